"""Searches, counts and order statistics, against NumPy."""

import math

import numpy as np
import pytest
from oracle import expect

import rushlight as rl

NAN, INF = math.nan, math.inf


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def integers(bound, *shape):
    return np.random.default_rng(1).integers(-bound, bound, shape)


@pytest.mark.kernels
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_counts_few_boundaries_and_bisects_many(side):
    values = np.append(integers(60, 4999), [NAN, INF, -INF])
    for length in (0, 1, 7, 64, 65, 1000):
        line = np.sort(integers(50, length)).astype(float)
        expect(rl.searchsorted(rl.tensor(line), rl.tensor(values), side=side), np.searchsorted(line, values, side))


def test_searchsorted_by_rows_with_a_sorter():
    lines, values = floats(3, 9), floats(5, 3).T
    found = rl.searchsorted(rl.tensor(lines), rl.tensor(values), sorter=rl.tensor(lines).argsort())
    expect(found, [np.searchsorted(np.sort(line), row) for line, row in zip(lines, values, strict=True)])


def test_a_number_is_not_wrapped_to_fit_a_narrow_tensor():
    narrow = rl.tensor([1, 255], dtype=rl.uint8)
    assert rl.bucketize(-1, narrow).item() == 0
    assert rl.isin(narrow, -1).tolist() == [False, False]


@pytest.mark.parametrize(("count", "members"), [(5, 0), (5, 3), (20000, 1), (20000, 90)])
def test_isin(count, members):
    x, tested = np.append(integers(99, count), NAN), np.append(integers(50, members), NAN)[-members or 1 :]
    for invert in (False, True):
        expect(rl.isin(rl.tensor(x), rl.tensor(tested), invert=invert), np.isin(x, tested, invert=invert))


def test_take_along_dim_counts_from_the_end_but_does_not_wrap():
    x = rl.tensor([[1, 2], [3, 4]])
    assert x.take_along_dim(rl.tensor([[-1]]), 1).tolist() == [[2], [4]]
    with pytest.raises(RuntimeError, match="take_along_dim"):
        x.take_along_dim(rl.tensor([[2]]), 1)


def test_coordinates():
    expect(rl.stack(rl.unravel_index(rl.arange(24), (2, 3, 4))), np.unravel_index(np.arange(24), (2, 3, 4)))
    assert rl.tensor([0, 1, 1]).nonzero_static(size=3).tolist() == [[1], [2], [-1]]


def test_bincount_in_private_tables():
    x = abs(integers(100, 70003))
    rl.set_num_threads(3)
    expect(rl.tensor(x).bincount(minlength=120), np.bincount(x, minlength=120))
    expect(rl.tensor(x).bincount(rl.tensor(floats(70003))), np.bincount(x, floats(70003)))
    with pytest.raises(RuntimeError, match="bincount: argument 'input'"):
        rl.tensor([1, -1]).bincount()


@pytest.mark.parametrize("x", [integers(9, 50), abs(integers(9, 50)), integers(9, 50) * 2**59, integers(9, 5, 10) / 2])
def test_unique_by_table_and_by_sorting(x):
    found = rl.tensor(x).unique(return_inverse=True, return_counts=True)
    for ours, theirs in zip(found, np.unique(x, return_inverse=True, return_counts=True), strict=True):
        expect(ours, theirs)


@pytest.mark.parametrize(("columns", "same"), [(1, 0), (3, 0), (30, 0), (30, 20), (100, 90)])
def test_unique_rows(columns, same):
    x = integers(2, 20, columns)[abs(integers(19, 60))]
    x[:, :same] = 0
    found = rl.tensor(x).unique(dim=0, return_inverse=True, return_counts=True)
    for ours, theirs in zip(found, np.unique(x, axis=0, return_inverse=True, return_counts=True), strict=True):
        expect(ours, theirs)


def test_every_nan_is_distinct_and_the_first_zero_stays():
    x = rl.tensor([NAN, NAN, -0.0, 0.0, 1.0, 0.0])
    assert repr(x.unique().tolist()) == "[-0.0, 1.0, nan, nan]"
    assert x.unique_consecutive(return_counts=True)[1].tolist() == [1, 1, 2, 1, 1]


@pytest.mark.parametrize("length", [9, 301])
def test_medians_and_quantiles(length):
    x = floats(3, length)
    x[1, [2, 5]] = NAN
    tensor = rl.tensor(x)
    expect(tensor.median(1).values, np.median(x, 1))
    assert tensor.median(1).indices[1] == 2
    expect(tensor.nanmedian(1).values, np.nanmedian(x, 1))
    for how in ("linear", "lower", "higher", "nearest", "midpoint"):
        for q in (0.3, [0, 0.26, 0.5, 0.9, 1]):
            fractions = rl.tensor(q, dtype=rl.float64)
            expect(tensor.quantile(fractions, 1, interpolation=how), np.quantile(x, q, 1, method=how), rtol=1e-12)
            expect(tensor.nanquantile(fractions, interpolation=how), np.nanquantile(x, q, method=how), rtol=1e-12)


def test_the_mode_is_the_smallest_of_the_commonest_where_it_last_occurs():
    values, indices = rl.tensor([[2, 2, 1, 1, 3, 1, 2], [5] * 7]).mode()
    assert (values.tolist(), indices.tolist()) == ([1, 5], [5, 6])


def test_histograms():
    x, weight = floats(500, 2), abs(floats(500))
    x[0] = 1  # on the last edge
    tensor = rl.tensor(x)
    expect(tensor.histc(8, -1, 1), np.histogram(x, 8, (-1, 1))[0])
    expect(tensor.histogram(7).hist, np.histogram(x, 7)[0])
    found = rl.histogramdd(tensor, [3, 4], [-1, 1, -2, 1], rl.tensor(weight), density=True)
    expect(found.hist, np.histogramdd(x, [3, 4], [(-1, 1), (-2, 1)], True, weight)[0], rtol=1e-12)
    assert rl.tensor([NAN, 0.5]).histogram(rl.tensor([0.0, 1, 2])).hist.tolist() == [1, 0]


@pytest.mark.parametrize("requires_grad", [False, True])
def test_segment_reduce(requires_grad):
    data, lengths = rl.tensor([1, 2, 4], dtype=rl.float64, requires_grad=requires_grad), rl.tensor([1, 0, 2])
    wanted = {"sum": [1, 0, 6], "mean": [1, NAN, 3], "prod": [1, 1, 8], "max": [1, -INF, 4], "min": [1, INF, 2]}
    for how, values in wanted.items():
        expect(rl.segment_reduce(data, how, lengths=lengths).detach(), values)
    assert rl.segment_reduce(data, "max", offsets=rl.tensor([1, 2, 3]), initial=3).tolist() == [3, 4]
    with pytest.raises(RuntimeError, match="segment_reduce: argument 'lengths'"):
        rl.segment_reduce(data, "sum", lengths=rl.tensor([4, -1]))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: rl.cumprod(x, 0, out=out),
        lambda x, out: rl.logcumsumexp(x, 0, out=out),
        lambda x, out: rl.nanmean(x, 0, out=out),
        lambda x, out: rl.quantile(x, 0.5, 1, out=out),
        lambda x, out: rl.diff(x, out=out),
        lambda x, out: rl.histc(x, 3, out=out),
        lambda x, out: rl.aminmax(x, dim=0, out=None if out is None else (out.clone(), out)).max,
        lambda x, out: rl.median(x, 0, out=None if out is None else (out, out.long())).values,
    ],
)
def test_out_is_resized(call):
    x, out = rl.tensor(floats(3, 4)), rl.empty(0, dtype=rl.float64)
    assert call(x, out) is out
    assert out.equal(call(x, None))
