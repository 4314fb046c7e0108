"""Strides of results that a later `view` depends on. The expected ones were observed in PyTorch 2.13."""

import pytest

import rushlight as rl

STRIDES = {
    "2 ** x.T": (3, 1),
    "rl.pow(2, x.T)": (3, 1),
    "x.T ** 2": (1, 4),
    "1 - x.T": (1, 4),
    "rl.arange(3).expand(4, 3) + x.T": (3, 1),
    "rl.arange(3.0).expand(4, 3) + x.T": (1, 4),
    "x.T * rl.ones(3).bool().expand(4, 3)": (1, 4),
    "rl.where(rl.ones(3).bool().expand(4, 3), x.T, 0)": (1, 4),
    "x.nonzero()": (1, 11),
    "x.quantile(rl.tensor([0.1, 0.5]), 0)": (1, 2),
    "rl.einsum('dab->ba', rl.ones(5, 2, 3))": (2, 1),
    "rl.einsum('bcd,edf->dbe', rl.ones(3, 4, 5), rl.ones(6, 5, 7))": (18, 6, 1),
    "rl.einsum('ij,jk->ki', x, rl.ones(4, 5))": (3, 1),
    "rl.einsum('bji,bjk->bki', rl.ones(2, 3, 4), rl.ones(2, 3, 5))": (20, 4, 1),
    "rl.einsum('e,cad->dea', rl.ones(6), rl.ones(4, 2, 5))": (12, 2, 1),
}


@pytest.mark.parametrize("call", STRIDES)
def test_strides(call):
    assert eval(call, {"rl": rl, "x": rl.arange(12.0).view(3, 4)}).stride() == STRIDES[call]


def test_copied_operands_keep_their_values_and_gradients():
    x = rl.arange(6.0).view(2, 3).requires_grad_()
    result = rl.arange(2).expand(3, 2) * 2**x.T
    assert result.tolist() == [[0, 8], [0, 16], [0, 32]]
    (grad,) = rl.autograd.grad((rl.arange(2).expand(3, 2) * x.T).sum(), x)
    assert grad.tolist() == [[0, 0, 0], [1, 1, 1]]
