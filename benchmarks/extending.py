"""Times users' kernels and reductions beside PyTorch and the built-in operators. Run it on an idle machine."""

import argparse
import statistics
import time
from functools import partial

import numpy as np
import torch

import rushlight
from rushlight.ext import Reduction


def gated(library):
    def formula(x, y):
        return x * library.sigmoid(1.702 * x) + 0.5 * library.tanh(y) - x * y

    return formula


def spring(library):
    def formula(x, y):
        stretch = library.sqrt(x * x + y * y + 0.01)
        return (1.0 - stretch) / stretch * x

    return formula


def with_backward(library, formula, x, y, grad):
    x, y = x.clone().requires_grad_(), y.clone().requires_grad_()
    return lambda: library.autograd.grad(formula(x, y), (x, y), grad)


def kernel_cases(random):
    arrays = random.standard_normal((3, 1_000_000), dtype=np.float32)
    ours, theirs = ([library.tensor(each) for each in arrays] for library in (rushlight, torch))
    for name, formula in (("8 arithmetic operations", spring), ("8 with sigmoid and tanh", gated)):
        fused, eager = rushlight.kernel(formula(rushlight)), formula(torch)
        yield f"kernel, {name}", "PyTorch", partial(fused, *ours[:2]), partial(eager, *theirs[:2])
        yield (
            "the same with backward",
            "PyTorch",
            with_backward(rushlight, fused, *ours),
            with_backward(torch, eager, *theirs),
        )


def scatter_cases(name, shape, random):
    total = Reduction(0, lambda a, b: a + b)
    rows, values = random.integers(50_000, size=shape[0]), random.standard_normal(shape, dtype=np.float32)

    def arguments(library):
        index = library.tensor(rows).view(-1, *[1] * (len(shape) - 1)).expand(shape)
        return library.zeros(50_000, *shape[1:]), 0, index, library.tensor(values)

    ours, theirs = arguments(rushlight), arguments(torch)
    yield name, "built-in", lambda: total.scatter(*ours), lambda: rushlight.scatter_add(*ours)
    yield name, "PyTorch", lambda: total.scatter(*ours), lambda: torch.scatter_add(*theirs)


def seconds(call, repeat):
    """The median, after a pause in which the other library's threads stop spinning."""
    time.sleep(0.2)
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def check_same(ours, theirs):
    for a, b in zip(*(each if isinstance(each, tuple) else (each,) for each in (ours, theirs)), strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=1e-4, atol=1e-4)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=50, help="calls to time in each case")
    repeat, random = parser.parse_args().repeat, np.random.default_rng(0)
    print(f"{'Case':<36}{'Peer':<10}{'Ours, ms':>10}{'Peer, ms':>10}{'Speed-up':>10}")
    for name, peer, ours, theirs in (
        *kernel_cases(random),
        *scatter_cases("Reduction.scatter, 4M elements", (4_000_000,), random),
        *scatter_cases("Reduction.scatter, 500k rows of 64", (500_000, 64), random),
    ):
        check_same(ours(), theirs())
        mine, other = seconds(ours, repeat), seconds(theirs, repeat)
        print(f"{name:<36}{peer:<10}{mine * 1e3:>10.3f}{other * 1e3:>10.3f}{other / mine:>9.2f}x")


if __name__ == "__main__":
    main()
