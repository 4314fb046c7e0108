"""New shapes and numbers leave nothing behind. conformance/footprint.py is the long form."""

import gc

import pytest

import rushlight as rl
import rushlight.nn.functional as F
from rushlight._compiler import jit
from rushlight._core import caches, forget_plans, memory_in_use

CALLS = {
    "elementwise": lambda x, number: (x * number).clamp(max=number),
    "reduction": lambda x, number: x.var(1, correction=number),
    "scatter": lambda x, number: x.index_add(0, rl.zeros(len(x), dtype=rl.int64), x, alpha=number),
    "pooling": lambda x, number: F.avg_pool1d(x, 3),
}


def held_after(call, sizes):
    for size in sizes:
        x = rl.ones(2, size, requires_grad=True)
        call(x, 1 / size).sum().backward()
    del x
    forget_plans()  # test_replay.py holds them to their budget
    for _ in range(2):  # a pass stops tracking only one level of nested tuples
        gc.collect()
    return len(jit._linked), len(gc.get_objects()), memory_in_use()[0]


@pytest.mark.parametrize("name", CALLS)
def test_new_shapes_and_numbers_compile_and_keep_nothing(name, monkeypatch):
    monkeypatch.setattr(caches, "BUDGET", 0)
    kernels, objects, memory = held_after(CALLS[name], range(201, 801, 2))
    more_kernels, more_objects, more_memory = held_after(CALLS[name], range(200, 800, 2))
    assert more_kernels == kernels
    assert more_objects < objects + 100
    assert more_memory <= memory
