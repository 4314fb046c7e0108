"""Derivatives of products with zeros, to the fourth order, against the same polynomial written with `*` alone."""

import itertools
import math

import pytest

import rushlight as rl

INDEX = [0, 1, 0, 0, 1, 0]


def running(x):
    return rl.stack([math.prod(x[: n + 1]) for n in range(len(x))])


def grouped(x, own):
    """The first two elements are the table, and the rest the updates."""
    members = [[x[group]] * own + [v for v, i in zip(x[2:], INDEX, strict=False) if i == group] for group in (0, 1)]
    return rl.stack([math.prod(each) for each in members])


def leibniz(x):
    size = math.isqrt(len(x))
    return sum(
        (-1) ** sum(a > b for a, b in itertools.combinations(order, 2))
        * math.prod(x[row * size + column] for row, column in enumerate(order))
        for order in itertools.permutations(range(size))
    )


def derivatives(function, values, dtype, order=4):
    """Gradients, each of the last one's sum under fixed weights."""
    x = rl.tensor(values, dtype=dtype, requires_grad=True)
    found, result, generator = [], function(x), rl.Generator().manual_seed(0)
    for _ in range(order):
        weights = rl.randn(result.shape, dtype=dtype, generator=generator)
        (result,) = rl.autograd.grad((result + 0 * x.sum() ** order), x, weights, create_graph=True)
        found.append(result.detach())
    return rl.stack(found)


def scattered(name, own):
    return lambda x: getattr(x[:2], name)(0, rl.tensor(INDEX[: len(x) - 2]), x[2:], "prod", include_self=own)


FORMS = {
    "prod": (lambda x: x.prod(), math.prod),
    "prod_along": (lambda x: x.view(-1, 2).prod(0), lambda x: rl.stack([math.prod(x[0::2]), math.prod(x[1::2])])),
    "cumprod": (lambda x: x.cumprod(0), running),
    "cumprod_along": (lambda x: x.view(-1, 2).cumprod(0), lambda x: rl.stack([running(x[0::2]), running(x[1::2])], 1)),
    "scatter": (scattered("scatter_reduce", True), lambda x: grouped(x, 1)),
    "scatter_without_self": (scattered("scatter_reduce", False), lambda x: grouped(x, 0)),
    "index_reduce": (scattered("index_reduce", True), lambda x: grouped(x, 1)),
}


@pytest.mark.parametrize("dtype", [rl.float64, rl.complex128])
@pytest.mark.parametrize("values", [[0, 2, 0, 3, 0, 5], [2, 0, 0, 0, 3, 0, 0, 2], [0, 0, 0, 0], [2, 3, 0, 5]])
@pytest.mark.parametrize("name", FORMS)
def test_products_with_zeros(name, values, dtype):
    values = [each * (1 + 0.5j) for each in values] if dtype.is_complex else values
    ours, plain = (derivatives(form, values, dtype) for form in FORMS[name])
    rl.testing.assert_close(ours, plain)


@pytest.mark.parametrize("dtype", [rl.float64, rl.complex128])
@pytest.mark.parametrize(
    "values",
    [
        [0] * 9,
        [1] * 16,
        [1, 0, 0, 0, 1, 0, 0, 0, 0],
        list(range(1, 10)),
        [n / 10 for n in range(1, 10)],  # singular but for rounding
        [2, 1, 0, 0, 3, 1, 5, 0, 1],
    ],
)
def test_determinants_of_singular_matrices(values, dtype):
    values = [each * (1 + 0.5j) for each in values] if dtype.is_complex else values
    size = math.isqrt(len(values))
    ours = derivatives(lambda x: x.view(size, size).det(), values, dtype)
    rl.testing.assert_close(ours, derivatives(leibniz, values, dtype))


def test_a_batch_of_singular_and_regular_determinants():
    values = [0, 0, 0, 0, 1, 2, 2, 4, 1, 2, 3, 4]
    ours = derivatives(lambda x: x.view(3, 2, 2).det(), values, rl.float64, 3)
    plain = derivatives(lambda x: rl.stack([leibniz(each) for each in x.view(3, 4)]), values, rl.float64, 3)
    rl.testing.assert_close(ours, plain)
