"""`ext.Reduction`, against the built-in reductions and against Python."""

import functools
import itertools
import math
import operator

import numpy as np
import pytest

import rushlight as rl
from rushlight.ext import Reduction

pytestmark = pytest.mark.kernels

SUM = Reduction(0, lambda a, b: a + b)
LARGEST = Reduction(-math.inf, max)


def sample(*shape, dtype=rl.float32):
    return rl.tensor(np.random.default_rng(0).normal(size=shape) * 20).to(dtype)


@pytest.mark.parametrize("dtype", [rl.float32, rl.float16, rl.int64], ids=str)
def test_a_sum_is_the_built_in_one(dtype):
    x = sample(70, 300, dtype=dtype)
    for dim in (0, -1):
        assert rl.equal(SUM.reduce(x, dim), x.sum(dim))
        assert rl.equal(SUM.scan(x, dim), x.cumsum(dim))
    assert rl.equal(SUM.reduce(x), x.sum())
    assert rl.equal(SUM.reduce(x, (0, 1), keepdim=True), x.sum((0, 1), keepdim=True))
    table, rows = sample(9, 300, dtype=dtype), (rl.arange(70) % 9)[:, None].expand(70, 300)
    for index in (rows, rows.contiguous()):
        assert rl.equal(SUM.scatter(table, 0, index, x), table.scatter_add(0, index, x))
    assert rl.equal(table, sample(9, 300, dtype=dtype))


@pytest.mark.parametrize("dtype", [rl.float64, rl.int8, rl.bool], ids=str)
def test_branches_and_an_infinite_identity(dtype):
    x = (-sample(40, 130).abs() - 1).to(dtype) if dtype is not rl.bool else sample(40, 130) > 45
    for dim in (0, 1):
        assert LARGEST.reduce(x, dim).dtype is dtype
        assert rl.equal(LARGEST.reduce(x, dim), x.amax(dim))


def test_an_empty_reduction_gives_the_identity():
    assert LARGEST.reduce(rl.zeros(2, 0), 1).tolist() == [-math.inf] * 2
    assert Reduction(-1, operator.and_).reduce(rl.zeros(0, dtype=rl.uint8)).item() == 255


def test_a_guarded_division():
    def gcd_step(a, b):
        return a % b if b else a

    values = [7, 0, 5, 0, 3]
    expected = list(itertools.accumulate(values, gcd_step, initial=1000))[1:]
    assert Reduction(1000, gcd_step).scan(rl.tensor(values), 0).tolist() == expected


def test_scan_and_scatter_keep_the_order():
    def digits(a, b):
        return (a * 10 + b) % 10007

    ordered, x = Reduction(0, digits), rl.arange(40 * 33).view(40, 33) % 7
    for lines, found in ((x, ordered.scan(x, 1)), (x.t(), ordered.scan(x, 0).t())):
        assert found.tolist() == [list(itertools.accumulate(line, digits)) for line in lines.tolist()]
    src = rl.arange(100_000) % 7
    found = ordered.scatter(rl.ones(3, dtype=rl.int64), 0, rl.arange(100_000) % 3, src)
    assert found.tolist() == [functools.reduce(digits, src[n::3].tolist(), 1) for n in range(3)]


def test_sees_variables_that_are_rebound():
    modulus = 7
    reduction = Reduction(0, lambda a, b: (a + b) % modulus)
    assert reduction.reduce(rl.arange(100)).item() == 4950 % 7
    modulus = 13
    assert reduction.reduce(rl.arange(100)).item() == 4950 % 13


def test_never_drops_a_gradient():
    x, index = rl.ones(3, requires_grad=True), rl.arange(3)
    for call in (lambda: SUM.reduce(x, 0), lambda: SUM.scan(x, 0), lambda: SUM.scatter(x.detach(), 0, index, x)):
        with pytest.raises(NotImplementedError, match=r"Reduction\.\w+: has no derivative"):
            call()
        with rl.no_grad():
            assert not call().requires_grad


@pytest.mark.parametrize(
    ("call", "error", "problem"),
    [
        (lambda: Reduction("0", max), TypeError, "'identity'"),
        (lambda: Reduction(0, 0), TypeError, "'combine'"),
        (lambda: Reduction(0.5, max).reduce(rl.arange(3)), RuntimeError, "whole number"),
        (lambda: Reduction(300, min).reduce(rl.ones(3, dtype=rl.int8)), RuntimeError, "overflow"),
        (lambda: Reduction(1, lambda a, b: a / b).reduce(rl.arange(3)), RuntimeError, "gives float32 for int64"),
        (lambda: Reduction(0, lambda a, b: (a, b)).scan(rl.ones(3), 0), TypeError, "one result"),
        (lambda: Reduction(0, math.hypot).reduce(rl.ones(3)), TypeError, "cannot become a Python number"),
        (lambda: Reduction(0, lambda a, b: math.hypot(a, b)).reduce(rl.ones(3)), TypeError, "a Python number"),
        (lambda: SUM.reduce([1.0], 0), TypeError, "'x'"),
        (lambda: SUM.reduce(rl.ones(3), 1), IndexError, "'dim'"),
        (lambda: SUM.scatter(rl.ones(3), 0, rl.tensor([3]), rl.ones(1)), RuntimeError, "out of range"),
        (lambda: SUM.scatter(rl.ones(3), 0, rl.tensor([0]), rl.arange(1)), RuntimeError, "'src'"),
    ],
)
def test_errors(call, error, problem):
    with pytest.raises(error, match=rf"^Reduction.*{problem}"):
        call()
