"""Memory goes back when the last view of it does, with no help from the cycle collector."""

import gc
import weakref
from contextlib import suppress

import numpy as np
import pytest
from oracle import expect

import rushlight as rl
from rushlight._core import memory_in_use


class Subclass(rl.Tensor):
    pass


CALLS = {
    "elementwise": lambda x: (x + x).exp_(),
    "out": lambda x: rl.neg(x, out=rl.empty(0)),
    "views": lambda x: x.t()[1:].unsqueeze(0).expand(2, -1, -1).unbind(),
    "reduction in passes": lambda x: x.view(-1).max(0),
    "scatter": lambda x: x.index_reduce(0, rl.zeros(200).long(), x, "mean"),
    "mask": lambda x: x[x > 0],
    "storage": lambda x: x.untyped_storage(),
    "array": lambda x: rl.from_numpy(x.numpy()),
    "subclass": lambda x: x.as_subclass(Subclass) * 2,
    "rebinding": lambda x: x.set_(x[1:]).resize_(100_000),
    "failure in a check": lambda x: x + x[:, :2],
    "failure in a loop": lambda x: x[rl.tensor([200])],
    "failure of a type": lambda x: rl.gather(x, 0, [0]),
}


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_leaves_nothing_allocated(name):
    before = memory_in_use()[0]
    with suppress(*(RuntimeError, IndexError, TypeError) if name.startswith("failure") else ()):
        CALLS[name](rl.ones(200, 200))
    assert memory_in_use()[0] == before


@pytest.mark.usefixtures("no_collector")
def test_a_view_keeps_borrowed_memory_alive_and_no_longer():
    array = np.arange(5)
    view, reference = rl.from_numpy(array)[3:], weakref.ref(array)
    del array
    expect(view, [3, 4])
    del view
    assert reference() is None


def test_collecting_a_cycle_frees_our_memory_and_not_an_arrays():
    gc.collect()
    before, array = memory_in_use()[0], np.ones(100)
    for make in (lambda: rl.from_numpy(array), lambda: rl.ones(100), lambda: rl.from_numpy(rl.ones(100).numpy())):
        x = make()
        x.own_view = x[1:]
        del x
        gc.collect()
        assert memory_in_use()[0] == before
    assert array.tolist() == [1] * 100


@pytest.mark.parametrize("nbytes", [1, 64, 65, 257, 5000, 300_000, 5_000_000])
def test_blocks_are_aligned_and_reused(nbytes):
    address = rl.empty(nbytes, dtype=rl.uint8).data_ptr()
    assert address % 64 == 0
    assert rl.empty(nbytes, dtype=rl.uint8).data_ptr() == address


def test_the_cache_of_freed_blocks_is_bounded():
    blocks = [rl.empty(100 << 20, dtype=rl.uint8) for _ in range(8)]  # never touched, so never really there
    del blocks
    assert memory_in_use()[1] <= 512 << 20
