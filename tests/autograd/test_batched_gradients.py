"""`grad` with `is_grads_batched`."""

import pytest
from oracle import expect

import rushlight as rl


def test_the_rows_of_a_jacobian():
    x, unused = rl.tensor([1.0, 2], requires_grad=True), rl.ones(1, requires_grad=True)
    options = {"is_grads_batched": True, "allow_unused": True}
    rows, nothing = rl.autograd.grad(x**3, [x, unused], rl.eye(2), create_graph=True, **options)
    expect(rows.detach(), [[3, 0], [0, 12]])
    expect(rl.autograd.grad(rows.sum(), x)[0], [6, 12])
    assert nothing is None
    expect(rl.autograd.grad(x * x, x, rl.eye(2), **options)[0], [[2, 0], [0, 4]])
    with pytest.raises(RuntimeError, match="share a first size"):
        rl.autograd.grad(x.sum(), x, **options)
