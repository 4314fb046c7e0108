"""Memory goes back when the last view of it does, with no help from the cycle collector."""

import gc
import os
import weakref
from contextlib import suppress

import numpy as np
import pytest
from oracle import expect

import rushlight as rl
from rushlight._core import memory_in_use

IS_GUARDED = bool(os.getenv("_RUSHLIGHT_GUARD_PAGES"))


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


@pytest.mark.skipif(IS_GUARDED, reason="guarded blocks are neither")
@pytest.mark.parametrize("nbytes", [1, 64, 65, 257, 5000, 300_000, 5_000_000])
def test_blocks_are_aligned_and_reused(nbytes):
    address = rl.empty(nbytes, dtype=rl.uint8).data_ptr()
    assert address % 64 == 0
    assert rl.empty(nbytes, dtype=rl.uint8).data_ptr() == address


def test_the_cache_of_freed_blocks_is_bounded():
    blocks = [rl.empty(100 << 20, dtype=rl.uint8) for _ in range(8)]  # never touched, so never really there
    del blocks
    assert memory_in_use()[1] <= 512 << 20


@pytest.mark.parametrize("length", [3, 300])
def test_a_reused_tensor_remembers_nothing(length):
    leaf = rl.ones(length, requires_grad=True)
    dead = [leaf * 2, leaf[1:], rl.ones(length).add_(1), rl.ones(length).data, rl.ones((1,) * 8)]
    dead[2].note, watcher, storage = "old", weakref.ref(dead[2]), dead[3].untyped_storage()
    del dead, leaf
    fresh = [rl.zeros(length) for _ in range(8)] + [rl.zeros(length)[:] for _ in range(8)]
    assert watcher() is None
    assert storage.tolist() == rl.ones(length).untyped_storage().tolist()
    for tensor in fresh:
        assert (vars(tensor), tensor.requires_grad, tensor.grad, tensor.grad_fn) == ({}, False, None, None)
        assert (tensor.shape, tensor._version, tensor.add_(1)._version) == ((length,), 0, 1)
    assert all(tensor._base is None for tensor in fresh[:8])


def test_finalisers_run_and_cycles_are_collected(monkeypatch):
    seen = []

    class Noisy(rl.Tensor):
        def __del__(self):
            seen.append(self.tolist())

    rl.ones(1).as_subclass(Noisy)
    cyclic = rl.ones(1)
    cyclic.itself, watcher = cyclic, weakref.ref(cyclic)
    del cyclic
    gc.collect()
    with monkeypatch.context() as patch:
        patch.setattr(rl.Tensor, "__del__", lambda self: seen.append(self.tolist()), raising=False)
        rl.zeros(2)
    assert (seen, watcher()) == ([[1], [0, 0]], None)


def test_a_long_chain_of_tensors_is_freed_without_recursion():
    last = rl.ones(1)
    watcher = weakref.ref(last)
    for _ in range(10 if IS_GUARDED else 200_000):
        last, previous = rl.ones(1), last
        last.previous = previous
    del last, previous
    assert watcher() is None


def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("length", [10, 5000, 10_000_000])
def test_a_storage_gives_its_memory_back_and_takes_it_again(length):
    x = rl.ones(length)
    view, storage, before = x[5:], x.untyped_storage(), resident()
    assert (storage.resize_(0).nbytes(), storage.data_ptr(), view.shape) == (0, 0, (length - 5,))
    assert length < 10**6 or before - resident() > 30 << 20
    with pytest.raises(RuntimeError, match="resized to 0 bytes"):
        view.sum()
    for use in (view.numpy, view.clone, view.neg, view.zero_, view[-1].item, view[-3:].tolist, view.__repr__):
        with suppress(RuntimeError, ValueError, TypeError):  # they have no right answer, but must not crash
            use()
    storage.resize_(4 * length)
    x.copy_(rl.full((length,), 2.0))
    assert (view.min().item(), view.max().item()) == (2, 2)
    assert storage.resize_(24).nbytes() == 24 and x[:6].sum().item() == 12
    assert storage.resize_(8 * length).nbytes() == 8 * length and x[:6].sum().item() == 12


@pytest.mark.usefixtures("no_collector")
def test_a_storage_that_shrank_is_freed_whole_and_one_in_use_cannot_shrink():
    before, x = memory_in_use()[0], rl.ones(100_000)
    array = x.numpy()
    with pytest.raises(RuntimeError, match="cannot shrink"):
        x.untyped_storage().resize_(0)
    del array
    x.untyped_storage().resize_(8)
    del x
    assert memory_in_use()[0] == before
