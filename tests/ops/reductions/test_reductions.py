"""Reductions and scans. A new reduction takes one row in REDUCTIONS."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import DTYPES, FLOATS, LAYOUTS, expect, layouts, name_of, shapes, tensor_of, whole_numbers

import rushlight as rl

pytestmark = pytest.mark.kernels


def widened(dtype):
    return dtype if dtype.is_floating_point else rl.int64


def truth(dtype):
    return rl.uint8 if dtype is rl.uint8 else rl.bool


# name: (the oracle, the dtypes taken, the dtype of the result)
REDUCTIONS = {
    "sum": (np.sum, DTYPES, widened),
    "prod": (np.prod, DTYPES, widened),
    "mean": (np.mean, FLOATS, widened),
    "norm": (np.linalg.norm, FLOATS, widened),
    "amax": (np.max, DTYPES, lambda dtype: dtype),
    "amin": (np.min, DTYPES, lambda dtype: dtype),
    "argmax": (np.argmax, DTYPES[1:], lambda dtype: rl.int64),
    "argmin": (np.argmin, DTYPES[1:], lambda dtype: rl.int64),
    "any": (np.any, DTYPES, truth),
    "all": (np.all, DTYPES, truth),
    "count_nonzero": (np.count_nonzero, DTYPES, lambda dtype: rl.int64),
    "cumsum": (np.cumsum, DTYPES, widened),
}
# Along and across rows, in one pass and in several, with rows too short for a vector.
LONG_CASES = [((20_001,), 0), ((3, 9000), 1), ((1100, 67), 0), ((70, 2100), 0), ((5000, 3), 0), ((5000, 3), 1)]


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
@pytest.mark.parametrize("name", REDUCTIONS)
def test_values(name, dtype):
    oracle, dtypes, result = REDUCTIONS[name]
    x = whole_numbers((5, 77), dtype, -1, 3)
    x[0], x[1] = 0, np.where(x[1] == 0, 1, x[1])
    if dtype not in dtypes:
        with pytest.raises(RuntimeError, match=f"^{name}: "):
            getattr(rl, name)(tensor_of(x, dtype), dim=1)
        return
    with np.errstate(over="ignore"):
        wanted = oracle(x.astype(float if dtype.is_floating_point else np.int64), axis=1)
    expect(getattr(rl, name)(tensor_of(x, dtype), dim=1), wanted, result(dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["sum", "amin", "argmax", "count_nonzero", "cumsum"])
def test_long_dimensions(name, layout):
    for shape, dim in LONG_CASES:
        x = whole_numbers(shape, low=-700, high=700)
        expect(getattr(rl, name)(tensor_of(x, layout=layout), dim), REDUCTIONS[name][0](x, axis=dim))


@given(shapes, layouts, st.booleans(), st.data())
def test_any_dimensions_of_any_layout(shape, layout, keepdim, data):
    x = whole_numbers(shape)
    dims = tuple(dim - len(shape) for dim in range(len(shape)) if data.draw(st.booleans()))
    result = tensor_of(x, layout=layout).sum(dims, keepdim)
    expect(result, x.sum(dims or None, keepdims=keepdim))
    assert result.is_contiguous()


def test_several_long_dimensions_that_do_not_merge():
    x = whole_numbers((600, 3, 20, 2, 9))
    expect(tensor_of(x).sum((0, 2, 4)), x.sum((0, 2, 4)))
    expect(tensor_of(x, layout="gapped").mean(), x.mean(dtype=float), rtol=1e-6)


def test_expanded_and_overlapping_inputs():
    x = rl.arange(5.0)
    expect(x.expand(1000, 5).sum(0), [0, 1000, 2000, 3000, 4000])
    expect(x.unfold(0, 3, 1).sum(1), [3, 6, 9])


@pytest.mark.parametrize("dim", [0, 1])
def test_the_first_of_equals_wins_and_nan_beats_every_number(dim):
    lines = np.zeros((9, 20_000), np.float32)
    lines[1, [37, 38, 9000]] = 1
    lines[2, [5, 8200, 19_999]] = [np.inf, np.nan, np.nan]
    lines[3] = -np.inf
    x = tensor_of(lines if dim else lines.T)
    for result, oracle in ((x.max(dim), np.max), (x.min(dim), np.min)):
        expect(result.values, oracle(lines, 1))
    expect(x.max(dim).indices, [0, 37, 8200, *[0] * 6])
    expect(x.argmin(dim), [0, 0, 8200, *[0] * 6])
    expect(x.amax(dim), lines.max(1))


def test_argmax_without_a_dim_counts_in_row_major_order():
    x = rl.tensor([[0, 9], [9, 0], [0, 0]]).t()
    expect(x.argmax(), 1)
    expect(x.argmax(keepdim=True), [[1]])


@pytest.mark.parametrize("shape", [(2**21,), (2**17, 16)])
def test_the_rounding_error_of_a_long_sum_stays_small(shape):
    expect(rl.full(shape, 0.1).sum(0), np.full(shape[1:], shape[0] * float(np.float32(0.1))), rtol=3e-6)


@pytest.mark.parametrize("dtype", [rl.float16, rl.bfloat16], ids=name_of)
def test_half_precision_accumulates_in_more(dtype):
    x = rl.ones(8192, dtype=dtype)
    assert x.sum().item() == x.cumsum(0)[-1].item() == 8192
    assert (x * 1024).mean().item() == 1024


@pytest.mark.parametrize(("dtype", "value"), [(rl.bool, 1), (rl.uint8, 255), (rl.int16, -32768), (rl.int32, 2**31 - 1)])
def test_integer_sums_do_not_overflow_their_narrow_accumulators(dtype, value):
    x = rl.full((100_000,), value, dtype=dtype)
    assert (x.sum().item(), x.count_nonzero().item()) == (100_000 * value, 100_000)


def test_reductions_of_nothing_give_the_identity():
    x = rl.zeros(2, 0)
    for name, identity in {"sum": 0, "prod": 1, "any": False, "all": True, "mean": np.nan, "count_nonzero": 0}.items():
        expect(getattr(rl, name)(x, 1), [identity] * 2)
    assert x.amax(0).shape == x.argmax(0).shape == (0,)


@pytest.mark.parametrize("p", [0, 1, 2, 3, 0.5, -1, np.inf, -np.inf])
def test_norms(p):
    x = np.random.default_rng(0).normal(size=(3, 40))
    expect(tensor_of(x).norm(p, dim=1), np.linalg.norm(x, p, axis=1), rtol=1e-13)


def test_dtype_converts_the_elements_first():
    x = rl.tensor([1.75, 1.75])
    expect(x.sum(dtype=rl.int32), 2, rl.int32)
    expect(x.cumsum(0, dtype=rl.int32), [1, 2], rl.int32)
    expect(rl.sum(x, 0, out=rl.empty((), dtype=rl.float64)), 3.5, rl.float64)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_dim_may_be_a_numpy_integer_or_be_called_axis(name):
    x = rl.tensor([[1.0, 0.0], [3.0, 4.0]])
    wanted = getattr(x, name)(dim=1).tolist()
    assert getattr(x, name)(dim=np.int64(1)).tolist() == getattr(x, name)(axis=1).tolist() == wanted
