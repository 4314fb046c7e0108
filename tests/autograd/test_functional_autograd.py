"""Jacobians, Hessians and their products with vectors, against formulas."""

import pytest

import rushlight as rl
from rushlight.autograd import functional, gradcheck
from rushlight.testing import assert_close

A = rl.tensor([[1.0, 2, 0], [-1, 3, 4]], dtype=rl.float64)
X = rl.tensor([0.5, -1, 2], dtype=rl.float64)
U = rl.tensor([2.0, -3], dtype=rl.float64)


def curved(x):
    return A @ x.sin()


def energy(x, u):
    return u @ A @ (x * x)


@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
def test_jacobians_are_nested_like_the_outputs_and_inputs(strategy):
    with rl.no_grad():
        found = functional.jacobian(lambda x, a: (a @ x, x.sum()), (X, A), vectorize=True, strategy=strategy)
    by_matrix = rl.eye(2)[:, :, None] * X
    assert_close(found, ((A, by_matrix), (rl.ones_like(X), rl.zeros_like(A))))
    assert not found[0][0].requires_grad
    assert functional.jacobian(lambda x: x[:0], X, strategy=strategy).shape == (0, 3)


def test_products_with_vectors():
    slopes, mixed = A * X.cos(), 2 * A * X
    assert_close(functional.vjp(curved, X, U), (curved(X), U @ slopes))
    assert_close(functional.jvp(curved, X, X), (curved(X), slopes @ X))
    assert_close(functional.hessian(energy, (X, U)), ((rl.diag(2 * U @ A), mixed.T), (mixed, A.new_zeros(2, 2))))
    for product in (functional.vhp, functional.hvp):
        assert_close(product(energy, (X, U), (X, U)), (energy(X, U), (2 * U @ mixed, mixed @ X)))


def test_one_tensor_passed_twice_is_two_inputs():
    x = X.clone().requires_grad_()
    assert_close(functional.vjp(lambda a, b: (a * 2 + b).sum(), (x, x), create_graph=True)[1], (X * 0 + 2, X * 0 + 1))


def test_create_graph_makes_results_differentiable():
    x = X.clone().requires_grad_()
    assert gradcheck(lambda x: functional.jacobian(curved, x, create_graph=True), [x])
    assert gradcheck(lambda x: functional.jvp(curved, x, x, create_graph=True), [x])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: functional.jacobian(lambda x, u: x, (X, U), strict=True), RuntimeError, "independent"),
        (lambda: functional.hessian(rl.sum, X, strict=True), RuntimeError, "independent"),
        (lambda: functional.hessian(curved, X), RuntimeError, "single element"),
        (lambda: functional.vjp(curved, X), RuntimeError, "'v'"),
        (lambda: functional.jvp(curved, X, U), RuntimeError, "'v' must have the shapes"),
        (lambda: functional.jacobian(curved, [X]), TypeError, "'inputs'"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
