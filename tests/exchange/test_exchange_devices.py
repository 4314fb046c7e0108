"""Printing, pickling and copying tensors whose elements are not in a plain storage."""

import copy
import pickle

import pytest
from paths import DATA

import rushlight as rl
from rushlight._exchange.rebuild import FORMAT, rebuild_on_device
from rushlight.ext import Backend

# Written once, with protocol 5, by the release that brought in these kinds of tensor. Never write it again.
FORMAT_1 = DATA / "format_1_layouts.pickle"
DUPLICATES = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


class Shelf(Backend):
    def from_cpu(self, tensor):
        return self.wrap(tensor, None, tensor.dtype)

    def to_cpu(self, tensor):
        return self.payload(tensor)

    def sizes(self, payload):
        return payload.shape


SHELF = Shelf("shelf")


def test_printing():
    assert repr(rl.empty(2, 3, device="meta")) == "tensor(..., device='meta', size=(2, 3))"
    scalar = rl.empty((), dtype=rl.int64, device="meta")
    assert f"{scalar}" == "tensor(..., device='meta', size=(), dtype=rushlight.int64)"
    assert repr(rl.tensor([1.5, 2.0], device="shelf")) == "tensor([1.5000, 2.0000], device='shelf')"
    assert repr(rl.arange(2000).to("shelf")) == "tensor([   0,    1,    2,  ..., 1997, 1998, 1999], device='shelf')"


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_meta_tensor_keeps_its_geometry(duplicate):
    x = duplicate(rl.empty(4, 3, dtype=rl.float64, device="meta").t()[1:].requires_grad_())
    assert (x.is_meta, x.dtype, x.requires_grad) == (True, rl.float64, True)
    assert (x.shape, x.stride(), x.storage_offset()) == ((2, 4), (1, 3), 1)


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_back_ends_tensor_returns_to_its_device(duplicate):
    x = rl.tensor([[1, 2]], device="shelf")
    y = duplicate(x)
    SHELF.payload(x).zero_()
    assert (y.device, y.tolist()) == (SHELF.device, [[1, 2]])


def test_a_missing_back_end_is_named():
    with pytest.raises(pickle.UnpicklingError, match="back end for the device 'attic'"):
        rebuild_on_device(FORMAT, rl.Tensor, rl.ones(1), "attic", False)


def test_format_1_still_opens():
    coo, csr, meta, shelved = pickle.loads(FORMAT_1.read_bytes())
    assert (coo._indices().tolist(), coo._values().tolist(), coo.requires_grad) == ([[1, 0, 1]], [3, 4, 5], True)
    assert (csr.layout, csr.tolist()) == (rl.sparse_csr, [[0, 7], [0, 0]])
    assert (meta.is_meta, meta.shape, meta.stride()) == (True, (3, 2), (1, 3))
    assert (shelved.device, shelved.tolist()) == (SHELF.device, [1, 2])
