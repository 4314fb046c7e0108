"""Small jobs on large tensors take no memory for the rest, and give what the plain way gives."""

import math

import pytest

import rushlight as rl
from rushlight._ops.indexing import indexed_loops, subscripts
from rushlight._ops.products import matrices as products

pytestmark = pytest.mark.kernels

ROWS, WIDTH = 3000, 24
INDEX = [5, 2900, 5, 17, 5]


def index():
    return rl.tensor(INDEX)


def rows_like(x, count=5):
    return (rl.arange(count * x.size(1)).view(count, -1) % 7 + 1).to(x.dtype)


def spread(x):
    return index().unsqueeze(1).expand(-1, x.size(1))


def sparse_rows(x):
    return rl.sparse_coo_tensor([[0, 1, 1, 0, 0], INDEX], rows_like(x)[:, 0], (2, len(x)))


UPDATES = {
    "index_add_": lambda x: x.index_add_(0, index(), rows_like(x), alpha=2),
    "index_put_": lambda x: x.index_put_((rl.tensor([5, 5 - len(x), 7]),), rows_like(x, 3), True),
    "index_put_pairs": lambda x: x.index_put_((index()[:, None], rl.tensor([1, -23, 2])), x.new_ones(()), True),
    "index_put_apart": lambda x: x.unflatten(1, (4, 6)).index_put_((index(), None, index() % 6), x.new_ones(4), True),
    "scatter_add_": lambda x: x.scatter_add_(0, spread(x), rows_like(x)),
    "scatter_across": lambda x: x.scatter_(1, rl.tensor([[3, 3, 1], [2, 0, 2]]), 3, reduce="multiply"),
    "put_": lambda x: x.put_(rl.tensor([[5, -1], [5, 999]]), rows_like(x)[0, :4], True),
    "take": lambda x: x.take(rl.tensor([[5, -1], [5, 999]])),
    "take_along_dim": lambda x: x.take_along_dim(index()),
    "into_itself": lambda x: rl.index_add(x, 0, index(), rows_like(x), out=x),
    "segment_mean": lambda x: rl.segment.scatter_mean(rows_like(x), index(), 0, out=x),
    "segment_max": lambda x: rl.segment.scatter(rows_like(x), spread(x), 0, out=x, reduce="max"),
    "sparse_product": lambda x: sparse_rows(x) @ x,
    "sparse_rows_product": lambda x: sparse_rows(x).to_sparse_csr() @ x,
    "sampled_product": lambda x: rl.sparse.sampled_addmm(sparse_rows(x).to_sparse_csr(), rows_like(x, 2), x.T).values(),
    "no_slices": lambda x: x.index_add_(0, index()[:0], x.new_ones(0, WIDTH), alpha=2),
    "no_elements": lambda x: x.scatter_reduce_(0, index()[:0, None], rows_like(x), "mean").take(index()[:0]),
    "no_segments": lambda x: rl.segment.scatter(x.new_ones(0, WIDTH), index()[:0], 0, out=x, reduce="max"),
    "no_entries": lambda x: rl.zeros_like(sparse_rows(x)) @ x,
    "masked_rows": lambda x: x.__setitem__(rl.arange(len(x)) == 5, 3),
    "masked_source": lambda x: rows_like(x).masked_scatter_(spread(x) == 5, x),
}
for reduce in ("prod", "mean", "amax"):
    for own in (True, False):
        UPDATES[f"scatter_{reduce}_{own}"] = lambda x, reduce=reduce, own=own: x.scatter_reduce_(
            0, spread(x).contiguous() // rl.arange(1, WIDTH + 1), rows_like(x), reduce, include_self=own
        )
        UPDATES[f"index_{reduce}_{own}"] = lambda x, reduce=reduce, own=own: x.index_reduce_(
            0, index(), rows_like(x), reduce, include_self=own
        )


def table(dtype, transposed):
    x = (rl.arange(ROWS * WIDTH) % 11).to(dtype)
    return x.view(WIDTH, ROWS).T if transposed else x.view(ROWS, WIDTH)


@pytest.mark.parametrize(("dtype", "transposed"), [(rl.bfloat16, False), (rl.float32, True), (rl.int16, False)])
@pytest.mark.parametrize("name", UPDATES)
def test_a_few_updates_give_what_a_copy_of_the_whole_gives(name, dtype, transposed, monkeypatch):
    quick, plain = table(dtype, transposed), table(dtype, transposed)
    result = UPDATES[name](quick)
    monkeypatch.setattr(indexed_loops, "_SMALL_TABLE", math.inf)
    monkeypatch.setattr(subscripts, "_SHORT_SLICE", math.inf)
    rl.testing.assert_close((quick, result), (plain, UPDATES[name](plain)), rtol=0, atol=0)


@pytest.fixture
def largest_result(monkeypatch):
    """Gives the most elements that any copy or product has had."""
    sizes = [0]

    def watch(module, name):
        original = getattr(module, name)

        def watched(*args):
            sizes.append((result := original(*args)).numel())
            return result

        monkeypatch.setattr(module, name, watched)

    for name in ("contiguous_copy", "converted", "full", "gather_at"):
        watch(rl._core, name)
    watch(products, "multiply_matrices")
    return lambda: max(sizes)


@pytest.mark.parametrize(("dtype", "transposed"), [(rl.bfloat16, False), (rl.float32, True)])
@pytest.mark.parametrize("name", UPDATES)
def test_a_few_updates_copy_no_more(name, dtype, transposed, request):
    x = table(dtype, transposed)
    largest_result = request.getfixturevalue("largest_result")
    UPDATES[name](x)
    assert largest_result() <= ROWS


def test_a_few_updates_with_a_bad_index_write_nothing():
    x = table(rl.bfloat16, True)
    for call in (
        lambda: x.index_add_(0, rl.tensor([1, ROWS]), rows_like(x, 2)),
        lambda: x.put_(rl.tensor([1, x.numel()]), x.new_ones(2)),
        lambda: x.scatter_reduce_(0, spread(x), rows_like(x, 2), "amax", include_self=False),
    ):
        with pytest.raises((IndexError, RuntimeError), match="index"):
            call()
    assert x.equal(table(rl.bfloat16, True))


def test_half_precision_accumulates_into_elements_that_share_memory():
    base = rl.zeros(3, dtype=rl.float16)
    base.expand(2, 3).index_put_((None, rl.tensor([0, 0, 2])), base.new_ones(()), accumulate=True)
    assert base.tolist() == [4, 0, 2]


@pytest.mark.parametrize(
    "shapes",
    [
        ((20, 24), (9, 24, 1)),
        ((9, 1, 24), (1, 24, 20)),
        ((3, 1, 20, 24), (5, 3, 4, 24, 2)),
        ((5, 3, 4, 2, 24), (3, 1, 24, 20)),
    ],
)
def test_the_gradient_of_a_broadcast_factor_takes_no_matrix_for_each_sample(shapes, request):
    a, b = (rl.randn(shape, dtype=rl.float64, requires_grad=True) for shape in shapes)
    grad = rl.randn_like(a @ b)
    plain = rl.autograd.grad((a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2), (a, b), grad)
    largest_result = request.getfixturevalue("largest_result")
    rl.testing.assert_close(rl.autograd.grad(a @ b, (a, b), grad), plain)
    assert largest_result() <= max(a.numel(), b.numel())


def test_einsum_of_many_operands():
    assert rl.einsum(",".join("i" * 300) + "->i", *[rl.tensor([1.0, -1, 0])] * 300).tolist() == [1, 1, 0]
    step = rl.tensor([[1, 1], [1, 0]])
    chain = [each for n in range(50) for each in (step, [n, n + 1])]
    assert rl.einsum(*chain, [0, 50]).equal(rl.linalg.matrix_power(step, 50))
