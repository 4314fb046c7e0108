"""Steps with sparse gradients and parameters, against dense ones."""

import numpy as np
import pytest

import rushlight as rl
from rushlight import optim


def stepped(optimizer, grads):
    (parameter,) = optimizer.param_groups[0]["params"]
    for parameter.grad in grads:
        optimizer.step()
    return parameter


def sparse_grads():
    return [rl.sparse_coo_tensor([rows], rl.ones(len(rows), 2), (3, 2)) for rows in ([0, 0, 1], [0])]


@pytest.mark.parametrize(
    ("kind", "settings"), [(optim.SGD, {}), (optim.SGD, {"momentum": 0.5}), (optim.Adagrad, {"maximize": True})]
)
def test_a_sparse_gradient_gives_the_step_of_the_dense_one(kind, settings):
    sparse, dense = (
        stepped(kind([rl.ones(3, 2)], 0.1, **settings), map(form, sparse_grads()))
        for form in (rl.Tensor.clone, rl.Tensor.to_dense)
    )
    np.testing.assert_array_equal(sparse, dense)


def test_sparse_adam_leaves_the_other_rows_alone():
    parameter = stepped(optim.SparseAdam([rl.zeros(3, 2)], 0.1), sparse_grads())
    first_row = stepped(optim.Adam([rl.zeros(1)], 0.1), rl.tensor([[2.0], [1]]))
    assert parameter[:, 1].tolist() == pytest.approx([first_row.item(), -0.1, 0], rel=1e-5)
    with pytest.raises(RuntimeError, match="is dense"):
        stepped(optim.SparseAdam([parameter]), [rl.ones(3, 2)])
    with pytest.raises(RuntimeError, match="is sparse"):
        stepped(optim.Adam([parameter]), sparse_grads())


@pytest.mark.parametrize("form", [rl.Tensor.clone, rl.Tensor.to_sparse_csr])
def test_a_sparse_parameter_moves_at_its_entries(form):
    parameter = rl.nn.Parameter(form(rl.sparse_coo_tensor([[1, 0, 1], [0, 1, 0]], [1.0, 2, 3])))
    optimizer = optim.SGD([parameter], 0.5, momentum=0.5)
    for _ in range(2):
        optimizer.zero_grad()
        (parameter @ rl.tensor([[1.0], [2]])).sum().backward()
        optimizer.step()
    assert parameter.to_dense().tolist() == [[0, 2 - 1 - 1.5], [4 - 0.5 - 0.75, 0]]
