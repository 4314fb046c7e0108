"""`rushlight.segment`, against plain loops over NumPy arrays."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rushlight as rl
from rushlight import segment
from rushlight._ops.segments import edges

pytestmark = pytest.mark.kernels

REDUCE = {"sum": np.sum, "mean": np.mean, "min": np.min, "max": np.max, "mul": np.prod}
UFUNCS = {"sum": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}
# The shape of the source, the shape of the index, and the dimension.
FORMS = [
    ((9,), (9,), -1),
    ((9, 3), (9,), 0),
    ((9, 21), (9, 1), 0),
    ((2, 9), (9,), -1),
    ((2, 9, 3), (9,), 1),
    ((2, 9, 3), (2, 9), 1),
    ((2, 9, 3), (1, 9, 3), -2),
    ((9, 2, 3), (9, 2), 0),
    ((0, 3), (0,), 0),
    ((9, 0), (9,), 0),
    ((2, 0), (0,), 1),
]


def sample(src_shape, index_shape, dim):
    """A source, an index that never names groups 1 and 4, and that index in the source's shape."""
    rng = np.random.default_rng(0)
    src, index = rng.normal(size=src_shape), rng.choice([0, 2, 3], index_shape)
    shape = (1,) * (dim % src.ndim) + index_shape if index.ndim == 1 else index_shape
    return src, index, np.broadcast_to(index.reshape(shape + (1,) * (src.ndim - len(shape))), src_shape)


def by_group(function, src, index, dim, size, empty):
    """`function(elements, their positions)` for every group."""
    src, index = np.moveaxis(src, dim, -1), np.moveaxis(index, dim, -1)
    result = np.full((*src.shape[:-1], size), float(empty))
    for *line, group in np.ndindex(result.shape):
        if len(positions := np.flatnonzero(index[*line] == group)):
            result[*line, group] = function(src[*line][positions], positions)
    return np.moveaxis(result, -1, dim)


def log_sum_exp(values, _):
    return np.logaddexp.reduce(values)


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("reduce", REDUCE)
def test_scatter(form, reduce):
    (src, index, full), dim = sample(*form), form[2]
    want = by_group(lambda values, _: REDUCE[reduce](values), src, full, dim, 5, reduce == "mul")
    assert_allclose(segment.scatter(rl.tensor(src), rl.tensor(index), dim, dim_size=5, reduce=reduce), want)
    named = getattr(segment, f"scatter_{reduce}")(rl.tensor(src), rl.tensor(index), dim, dim_size=5)
    assert_allclose(named[0] if reduce in ("min", "max") else named, want)


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("recorded", [False, True])
def test_extremes_and_their_first_positions(form, recorded):
    (src, index, full), dim = sample(*form), form[2]
    src = src.round()  # for ties
    for function, find in ((segment.scatter_max, np.argmax), (segment.scatter_min, np.argmin)):
        values, positions = function(rl.tensor(src, requires_grad=recorded), rl.tensor(index), dim, dim_size=5)
        assert positions.dtype is rl.int64
        assert_array_equal(positions, by_group(lambda v, at, f=find: at[f(v)], src, full, dim, 5, src.shape[dim]))
        assert_array_equal(values.detach(), by_group(lambda v, _, f=find: v[f(v)], src, full, dim, 5, 0))


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_statistics(form):
    (src, index, full), dim = sample(*form), form[2]
    src *= 500  # which overflows an exponential that is not shifted
    args = rl.tensor(src), rl.tensor(index), dim
    for unbiased in (False, True):
        want = by_group(lambda v, _, ddof=unbiased: v.std(ddof=ddof) if len(v) > 1 else 0, src, full, dim, 5, 0)
        assert_allclose(segment.scatter_std(*args, dim_size=5, unbiased=unbiased), want)
    totals = by_group(log_sum_exp, src, full, dim, 5, 0)
    assert_allclose(segment.scatter_logsumexp(*args, dim_size=5), totals)
    logs = src - np.take_along_axis(totals, full, dim)
    assert_allclose(segment.scatter_log_softmax(*args), logs, atol=1e-11)
    assert_allclose(segment.scatter_softmax(*args), np.exp(logs), atol=1e-11)


def test_the_default_size_is_just_enough():
    assert segment.scatter_add(rl.ones(3), rl.tensor([3, 0, 3], dtype=rl.int32)).tolist() == [1, 0, 0, 2]
    assert segment.scatter_sum(rl.ones(0, 2), rl.zeros(0, dtype=rl.int64), 0).shape == (0, 2)


def test_out_is_combined_with():
    src, index = rl.tensor([1.0, 5.0, 2.0]), rl.tensor([0, 0, 1])
    wanted = {"sum": [9, 4, -7], "mul": [15, 4, -7], "mean": [4.5, 4, -7], "max": [5, 2, -7], "min": [1, 2, -7]}
    for reduce, want in wanted.items():
        out = rl.tensor([3.0, 2.0, -7.0])
        assert segment.scatter(src, index, out=out, reduce=reduce) is out
        assert out.tolist() == want
    assert segment.scatter_max(src, index, out=rl.tensor([3.0, 2.0, -7.0]))[1].tolist() == [1, 3, 3]
    got = segment.scatter_logsumexp(src, index, out=rl.tensor([3.0, -rl.inf, -7.0]))
    assert_allclose(got, [np.logaddexp.reduce([1, 5, 3]), 2, -7], rtol=1e-6)


def test_infinities_and_nan():
    src, index = rl.tensor([-rl.inf, -rl.inf, 1.0, rl.nan, 2.0, rl.inf, 0.0]), rl.tensor([0, 0, 1, 1, 1, 2, 2])
    values, positions = segment.scatter_max(src, index, dim_size=4)
    assert_array_equal(values, [-np.inf, np.nan, np.inf, 0])
    assert positions.tolist() == [0, 3, 5, 7]
    assert_array_equal(segment.scatter(src, index, dim_size=4, reduce="max"), values)
    assert_array_equal(segment.scatter_logsumexp(src, index, dim_size=4), values)


@pytest.mark.parametrize("name", ["scatter_std", "scatter_logsumexp", "scatter_log_softmax", "scatter_softmax"])
def test_empty_and_single_groups_leave_no_nan_in_the_gradient(name):
    src = rl.tensor([1.0, 2.0, 2.0], requires_grad=True)
    getattr(segment, name)(src, rl.tensor([0, 2, 2]), dim_size=4).sum().backward()
    assert src.grad.isfinite().all()


def test_integers_and_half_precision():
    index = rl.tensor([0, 0, 2])
    mean = segment.scatter_mean(rl.tensor([-1, -2, 7], dtype=rl.int32), index)
    assert (mean.tolist(), mean.dtype) == ([-2, 0, 7], rl.int32)
    assert [each.tolist() for each in segment.scatter_min(rl.tensor([4, 3, 9]), index)] == [[3, 0, 9], [1, 3, 2]]
    ones, zeros = rl.ones(4096, dtype=rl.bfloat16), rl.zeros(4096, dtype=rl.int64)
    for total in (
        segment.scatter_sum(ones, zeros),
        segment.segment_csr(ones, rl.tensor([0, 4096])),
        segment.propagate(ones[:1], zeros, zeros, ones),
    ):
        assert (total.tolist(), total.dtype) == ([4096], rl.bfloat16)


@pytest.mark.parametrize("features", [(), (3,), (2, 43), (0,)], ids=str)
@pytest.mark.parametrize("pointers", [[1, 3, 3, 8], [[0, 2, 2, 9]], [[0, 4, 5, 9], [2, 2, 3, 7]]], ids=str)
def test_ranges(features, pointers):
    indptr = np.array(pointers)
    dim, src = indptr.ndim - 1, np.random.default_rng(0).normal(size=(*[2] * (indptr.ndim - 1), 9, *features))
    index = (np.arange(9)[:, None] >= indptr[..., None, :]).sum(-1) - 1  # -1 and 3 are outside every range
    full = np.broadcast_to(index.reshape(index.shape + (1,) * len(features)), src.shape)
    for reduce in UFUNCS:
        want = by_group(lambda values, _, name=reduce: REDUCE[name](values), src, full, dim, 3, 0)
        for recorded in (False, True):
            got = segment.segment_csr(rl.tensor(src, requires_grad=recorded), rl.tensor(indptr), reduce=reduce)
            assert_allclose(got.detach(), want)
        assert_allclose(segment.segment_csr(rl.tensor(src), rl.tensor(indptr), rl.tensor(want + 1), reduce), want)
        coo = segment.segment_coo(rl.tensor(src), rl.tensor(index % 4), dim_size=4, reduce=reduce)
        assert_allclose(coo.narrow(dim, 0, 3), want)
    picked = np.take_along_axis(want, full % 3, dim)
    assert_array_equal(segment.gather_coo(rl.tensor(want), rl.tensor(index % 3)), picked)
    spread = segment.gather_csr(rl.tensor(want), rl.tensor(indptr))
    assert_array_equal(spread, np.where(full % 4 < 3, picked, 0).take(range(indptr.max()), dim))
    kept = segment.gather_csr(rl.tensor(want), rl.tensor(indptr), rl.tensor(src))
    assert_array_equal(kept, np.where(full % 4 < 3, picked, src))


def test_uneven_ranges_are_the_same_bits_at_any_thread_count():
    rng = np.random.default_rng(0)
    lengths = rng.permutation([9000, *[0] * 500, *rng.integers(0, 9, 2000)])
    src = rng.normal(size=(lengths.sum(), 37)).astype(np.float32)
    want = np.zeros((len(lengths), 37), np.float32)
    np.add.at(want, np.repeat(range(len(lengths)), lengths), src)
    for threads in (1, 3):
        rl.set_num_threads(threads)
        assert_array_equal(segment.segment_csr(rl.tensor(src), rl.tensor([0, *lengths.cumsum().tolist()]).int()), want)


def graph(nodes, count, features):
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(nodes, *features)).astype(np.float32), rng.normal(size=count).astype(np.float32)
    return x, rng.integers(0, nodes, count), rng.integers(1, nodes, count), weight


def edges_in_order(x, source, target, weight, reduce):
    result = np.full_like(x, {"min": np.inf, "max": -np.inf}.get(reduce, 0))
    UFUNCS[reduce].at(result, target, x[source] if weight is None else (x[source].T * weight).T)
    counts = np.bincount(target, minlength=len(x)).astype(x.dtype)
    return np.where(counts, result.T / np.maximum(counts, 1) if reduce == "mean" else result.T, 0).T


@pytest.mark.parametrize("features", [(), (3,), (3, 13)], ids=str)
@pytest.mark.parametrize("reduce", UFUNCS)
@pytest.mark.parametrize("weighted", [False, True])
def test_propagate_is_the_edges_applied_in_order(features, reduce, weighted):
    x, source, target, weight = graph(300, 5000, features)
    want = edges_in_order(x, source, target, weight if weighted else None, reduce)
    rest = rl.tensor(source), rl.tensor(target), rl.tensor(weight) if weighted else None, reduce
    for threads, recorded in ((1, False), (3, False), (2, True)):
        rl.set_num_threads(threads)
        assert_array_equal(segment.propagate(rl.tensor(x, requires_grad=recorded), *rest).detach(), want)


@pytest.mark.parametrize("reduce", ["sum", "max"])
@pytest.mark.parametrize("weighted", [False, True])
def test_propagate_gives_the_same_bits_when_it_sorts_the_edges(monkeypatch, reduce, weighted):
    monkeypatch.setattr(edges, "_SORTED_FROM", 0)
    monkeypatch.setattr(edges, "_send", None)
    x, source, target, weight = graph(300, 5000, (39,))
    arrays = [x, source, target, weight][: 3 + weighted]
    want = edges_in_order(x, source, target, weight if weighted else None, reduce)
    for threads in (1, 3):
        rl.set_num_threads(threads)
        assert_array_equal(segment.propagate(*map(rl.tensor, arrays), reduce=reduce), want)
    for name, index in (("source", source), ("target", target)):
        index[-1] = 300
        with pytest.raises(IndexError, match=f"'{name}'.* holds 300"):
            segment.propagate(*map(rl.tensor, arrays), reduce=reduce)


def test_propagate_in_several_launches(monkeypatch):
    monkeypatch.setattr(edges, "_WORK_PER_LAUNCH", 20_000)
    arrays = graph(300, 5000, (39,))
    assert_array_equal(segment.propagate(*map(rl.tensor, arrays)), edges_in_order(*arrays, "sum"))


def test_propagate_takes_any_layout_and_promotes():
    x, pairs = rl.arange(6).view(2, 3).T, rl.tensor([[0, 3], [2, 3], [1, 0]], dtype=rl.int32)
    got = segment.propagate(x, pairs[:, 0], pairs[:, 1], rl.tensor([0.5]).expand(3), dim_size=4)
    assert (got.tolist(), got.dtype) == ([[0.5, 2], [0, 0], [0, 0], [1, 4]], rl.float32)
    for reduce in UFUNCS:
        none = segment.propagate(rl.ones(2, 3, requires_grad=True), pairs[:0, 0], pairs[:0, 1], reduce=reduce)
        assert none.tolist() == [[0] * 3] * 2


@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_propagate_has_the_gradients_of_its_three_steps(reduce):
    x, source, target, weight = map(rl.tensor, graph(300, 5000, (39,)))
    inputs, seed = [x.double().requires_grad_(), weight.double().requires_grad_()], x.double().cos()
    fused = segment.propagate(inputs[0], source, target, inputs[1], reduce)
    steps = segment.scatter(inputs[0][source] * inputs[1][:, None], target, 0, None, 300, reduce)
    for got, want in zip(rl.autograd.grad(fused, inputs, seed), rl.autograd.grad(steps, inputs, seed), strict=True):
        assert_allclose(got, want, atol=1e-12)


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_propagate_never_allocates_a_row_for_each_edge(reduce):
    x, source, target, weight = map(rl.tensor, graph(50, 4000, (64,)))
    sizes = []

    class Watched(rl.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            result = super().__torch_function__(func, types, args, kwargs)
            sizes.append(result.numel() if isinstance(result, rl.Tensor) else 0)
            return result

    x, weight = (each.as_subclass(Watched).requires_grad_() for each in (x, weight))
    result = segment.propagate.__wrapped__(x, source.as_subclass(Watched), target.as_subclass(Watched), weight, reduce)
    rl.autograd.grad(result, [x, weight], rl.ones(50, 64).as_subclass(Watched))
    assert 4000 <= max(sizes) <= 4001


ONES, GOOD = rl.ones(3, 8), rl.tensor([0, 1, 2])
BAD_CALLS = [
    (IndexError, "propagate: argument 'source'.* holds 3", lambda: segment.propagate(ONES, GOOD + 1, GOOD)),
    (IndexError, "propagate: argument 'target'.* holds -1", lambda: segment.propagate(ONES, GOOD, GOOD - 1)),
    (IndexError, "'source'.* holds -1", lambda: segment.propagate(ONES[:, 0], GOOD - 1, GOOD, reduce="max")),
    (IndexError, "'target'.* holds 2", lambda: segment.propagate(ONES[:, :0], GOOD, GOOD, dim_size=2)),
    (RuntimeError, "'target'.* must have shape", lambda: segment.propagate(ONES, GOOD, GOOD[:2])),
    (RuntimeError, "'weight'.* must have shape", lambda: segment.propagate(ONES, GOOD, GOOD, ONES)),
    (RuntimeError, "'source'.* int32 or int64", lambda: segment.propagate(ONES, GOOD.float(), GOOD)),
    (RuntimeError, "'reduce'.* one of", lambda: segment.propagate(ONES, GOOD, GOOD, reduce="mul")),
    (TypeError, "'x'.* must be Tensor", lambda: segment.propagate([1.0], GOOD, GOOD)),
    (IndexError, "scatter_max: argument 'index'.* holds -1", lambda: segment.scatter_max(ONES, GOOD - 1, 0)),
    (IndexError, "scatter_sum: argument 'index'.* holds 2", lambda: segment.scatter_sum(ONES.T, GOOD, dim_size=2)),
    (IndexError, "'index'.* holds 2", lambda: segment.scatter_sum(ONES[:, :0], GOOD, 0, dim_size=2)),
    (RuntimeError, "'index'.* does not broadcast", lambda: segment.scatter_sum(ONES, GOOD)),
    (RuntimeError, "'dim_size'.* negative", lambda: segment.scatter_sum(ONES, GOOD, 0, dim_size=-1)),
    (RuntimeError, "'out'.* must have shape", lambda: segment.scatter_sum(ONES, GOOD, 0, rl.ones(3, 7))),
    (ValueError, "scatter_softmax: argument 'src'.* floating", lambda: segment.scatter_softmax(GOOD, GOOD)),
    (RuntimeError, "segment_csr: argument 'indptr'.* has 2, 1", lambda: segment.segment_csr(ONES, GOOD[[0, 2, 1]])),
    (RuntimeError, "'indptr'.* has 2, 4", lambda: segment.segment_csr(ONES, GOOD * 2)),
    (RuntimeError, "'indptr'.* has -1, 0", lambda: segment.gather_csr(ONES[:2], GOOD - 1)),
    (RuntimeError, "'indptr'.* from 0 to 8", lambda: segment.segment_csr(ONES, GOOD[None] * 5)),
    (RuntimeError, "'indptr'.* must have 4 pointers", lambda: segment.gather_csr(ONES, GOOD)),
    (IndexError, "gather_coo: argument 'index'.* holds 3", lambda: segment.gather_coo(ONES, GOOD + 1)),
]


@pytest.mark.parametrize(("error", "message", "call"), BAD_CALLS, ids=[row[1] for row in BAD_CALLS])
def test_bad_arguments(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_a_bad_index_leaves_out_as_it_was():
    out = rl.ones(2)
    with pytest.raises(IndexError):
        segment.scatter_sum(rl.ones(3), GOOD, out=out)
    assert out.tolist() == [1, 1]


def test_meta_tensors_and_pickling_by_name():
    x, index = rl.ones(3, 8, device="meta"), GOOD.to("meta")
    assert segment.propagate(x, index, index, reduce="mean", dim_size=5).shape == (5, 8)
    assert segment.segment_csr(x, index, reduce="max").is_meta
    assert pickle.loads(pickle.dumps(segment.propagate)) is segment.propagate
