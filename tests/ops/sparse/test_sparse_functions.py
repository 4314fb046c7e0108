"""Functions of the stored entries of a sparse tensor, against their dense forms."""

import math

import pytest
from oracle import expect

import rushlight as rl

DENSE = rl.tensor([[0, 0.5, -0.25], [0, 0, 0], [0.75, 0.125, 0]], dtype=rl.float64)


@pytest.mark.parametrize("name", ["asinh", "ceil", "erf", "log1p", "relu", "round", "signbit", "tan", "tanh_"])
def test_entries_at_one_position_add_up_first(name):
    halves = (DENSE / 2).to_sparse()
    split = rl.sparse_coo_tensor(halves.indices().repeat(1, 2), halves.values().repeat(2), DENSE.shape)
    result = getattr(split, name)()
    assert result.is_sparse and result.to_dense().equal(getattr(DENSE.clone(), name)())


@pytest.mark.parametrize("dim", [0, -1])
def test_softmax_leaves_out_what_is_not_stored(dim):
    wanted = DENSE.masked_fill(DENSE == 0, -math.inf).softmax(dim).nan_to_num()
    expect(rl.sparse.softmax(DENSE.to_sparse(), dim).to_dense(), wanted.numpy(), rtol=1e-12)
    expect(rl.sparse.log_softmax(DENSE.to_sparse(), dim).values().exp(), wanted[DENSE != 0].numpy(), rtol=1e-9)
    assert rl.autograd.gradcheck(
        lambda values: rl.sparse.softmax(rl.sparse_coo_tensor(DENSE.nonzero().t(), values), dim).to_dense(),
        DENSE[DENSE != 0].requires_grad_(),
    )


def test_softmax_of_a_dense_dimension_and_addmm():
    expect(rl.sparse.softmax(DENSE.to_sparse(1), 1).values(), DENSE[::2].softmax(1).numpy())
    expect(rl.sparse.addmm(DENSE, DENSE.to_sparse(), DENSE, beta=2), (2 * DENSE + DENSE @ DENSE).numpy())


@pytest.mark.parametrize(
    "call",
    [
        "a[2]",
        "a[:, -2]",
        "a[2, 1]",
        "rl.stack(list(a))",
        "a.permute(1, 0)",
        "rl.permute(a.unsqueeze(-1), (2, 0, 1))",
        "a.narrow_copy(1, 1, 2)",
        "rl.cat([a, a * 2], 1)",
        "rl.bmm(rl.stack([a, a.t()]), rl.stack([DENSE, DENSE + 1]))",
        "a.norm()",
        "a[1].norm(math.inf)",
    ],
)
def test_arranging_and_its_gradient(call):
    dense = DENSE.clone().requires_grad_()
    entries = dense.to_sparse()
    split = rl.sparse_coo_tensor(entries.indices().repeat(1, 2), entries.values().repeat(2) / 2, DENSE.shape)
    got, want = (eval(call, globals() | {"a": a}).to_dense() for a in (split, dense * (DENSE != 0)))
    rl.testing.assert_close(got, want)
    rl.testing.assert_close(*(rl.autograd.grad(each.exp().sum(), dense)[0] for each in (got, want)))


def test_a_sparse_buffer_loads_from_a_state_dict():
    module = rl.nn.Module()
    module.register_buffer("adjacency", rl.eye(3, dtype=rl.float64).to_sparse())
    module.load_state_dict({"adjacency": DENSE.to_sparse()})
    with pytest.raises(RuntimeError, match="layout"):
        module.load_state_dict({"adjacency": DENSE + 1})
    assert module.adjacency.to_dense().equal(DENSE)


@pytest.mark.parametrize(
    ("call", "expected", "by_factor"),
    [
        (lambda s, k: s * k, [[2, 2], [2, 2]], 2),
        (lambda s, k: s / k, [[0.5, 0.5], [0.5, 0.5]], -0.5),
        (lambda s, k: s[0] * k, [[2, 2], [0, 0]], 1),
        (lambda s, k: s[0, 1] * k, [[0, 2], [0, 0]], 0),
    ],
)
def test_a_dense_gradient_reaches_positions_that_are_not_stored(call, expected, by_factor):
    sparse, factor = rl.eye(2).to_sparse().requires_grad_(), rl.tensor(2.0, requires_grad=True)
    result = call(sparse, factor)
    result.backward(rl.ones(result.shape))
    assert (sparse.grad.tolist(), factor.grad.item()) == (expected, by_factor)
