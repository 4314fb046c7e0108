"""New tensors: from data, and from the factories."""

import numpy as np
import pytest
from oracle import DTYPES, expect, name_of

import rushlight as rl


@pytest.mark.parametrize(
    ("data", "values", "dtype"),
    [
        (True, True, rl.bool),
        ([True, 2], [1, 2], rl.int64),
        (((1, 2.5), [True, 4]), [[1, 2.5], [1, 4]], rl.float32),
        ([1, 2j], [1, 2j], rl.complex64),
        ([-(2**63), 2**63 - 1], [-(2**63), 2**63 - 1], rl.int64),
        ([], [], rl.float32),
        ([[], []], [[], []], rl.float32),
        (range(3), [0, 1, 2], rl.int64),
        (np.float64(2), 2, rl.float64),
        ([np.float64(1), 2], [1, 2], rl.float64),
        ([np.int32(1), np.int32(2)], [1, 2], rl.int32),
        ([np.ones(1, np.float16)] * 2, [[1], [1]], rl.float16),
        (np.arange(3)[::-1], [2, 1, 0], rl.int64),
        (np.array([1, 2], ">i4"), [1, 2], rl.int32),
        ([rl.tensor(1), rl.tensor(2.5)], [1, 2.5], rl.float32),
        ([rl.tensor([1.0]), rl.tensor([[2.0]]), 3], [1, 2, 3], rl.float32),
    ],
)
def test_the_shape_and_dtype_come_from_the_data(data, values, dtype):
    expect(rl.tensor(data), values, dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
def test_numbers_are_converted_to_the_dtype_asked_for(dtype):
    expect(rl.tensor([0, 1, 2.75, True], dtype=dtype), [0, 1, 2.75, 1], dtype)
    expect(rl.full((2, 3), 2.75, dtype=dtype), np.full((2, 3), 2.75), dtype)
    expect(rl.eye(2, 3, dtype=dtype), np.eye(2, 3), dtype)


@pytest.mark.parametrize(("kind", "dtype"), [(bool, rl.bool), (int, rl.int64), (float, rl.float64)])
def test_python_types_stand_for_dtypes(kind, dtype):
    assert rl.zeros(1, dtype=kind).dtype is rl.tensor([1], dtype=kind).dtype is rl.zeros(1).to(kind).dtype is dtype


def containing_itself():
    data = []
    data.append(data)
    return data


def doubling(depth):
    return [doubling(depth - 1)] * 2 if depth else 0.0


@pytest.mark.parametrize(
    ("data", "error"),
    [
        pytest.param([[1, 2], [3]], ValueError, id="ragged"),
        pytest.param([[], [1]], ValueError, id="ragged after an empty list"),
        pytest.param([[1], 2], TypeError, id="a number among lists"),
        pytest.param([1, [2]], TypeError, id="a list among numbers"),
        pytest.param(containing_itself(), ValueError, id="containing itself"),
        pytest.param(doubling(129), ValueError, id="too deep"),
        pytest.param(doubling(100), RuntimeError, id="too large"),
        pytest.param(["1"], TypeError, id="text"),
        pytest.param("1", TypeError, id="only text"),
        pytest.param([1, None], RuntimeError, id="None"),
        pytest.param([2**63], RuntimeError, id="overflow"),
    ],
)
def test_bad_data_is_refused_at_once(data, error):
    with pytest.raises(error, match=r"^tensor: "):
        rl.tensor(data)


def test_tensor_copies_and_as_tensor_shares():
    array = np.zeros(2)
    copied, shared = rl.tensor(array), rl.as_tensor(array)
    array += 1
    assert (copied.tolist(), shared.tolist()) == ([0, 0], [1, 1])
    assert rl.as_tensor(shared) is shared


def test_the_class_makes_a_tensor_from_data_or_from_sizes():
    expect(rl.Tensor([1, 2]), [1, 2], rl.float32)
    assert (rl.Tensor(1, 2).shape, rl.Tensor().shape) == ((1, 2), (0,))


def test_sizes_come_one_by_one_or_together():
    for x in (rl.ones(2, 3), rl.ones([2, 3]), rl.ones(size=(2, 3)), rl.ones(np.int64(2), rl.tensor(3))):
        expect(x, np.ones((2, 3)), rl.float32)


def test_factories_that_follow_another_tensor():
    model = rl.empty(3, 2, dtype=rl.int16).t()
    for x, value in ((rl.zeros_like(model), 0), (rl.ones_like(model), 1), (rl.full_like(model, 7), 7)):
        expect(x, np.full((2, 3), value), rl.int16)
        assert x.stride() == (1, 2)
    for x, value in ((model.new_zeros(1), 0), (model.new_ones(1), 1), (model.new_full([1], 7), 7)):
        expect(x, [value], rl.int16)


@pytest.mark.kernels
@pytest.mark.parametrize(
    "bounds", [(0,), (5,), (20_000,), (2, 11, 3), (5, -1, -2), (2**60, 2**60 + 3), (0, 1, 0.1), (1, 1.3, 0.1), (2.5,)]
)
def test_arange(bounds):
    wanted = np.arange(*bounds)
    expect(rl.arange(*bounds), wanted, rl.int64 if wanted.dtype.kind == "i" else rl.float32)


def test_the_older_constructors_share_an_array_of_their_dtype():
    array = np.zeros(1, np.float32)
    tensors = rl.Tensor(array), rl.FloatTensor(array), rl.DoubleTensor(array)
    array += 1
    assert [each.item() for each in tensors] == [1, 1, 0]


def test_the_older_constructors_copy_an_array_that_cannot_be_written():
    array = np.frombuffer(bytes(8), np.float32)
    assert rl.Tensor(array).add_(1).tolist() == [1, 1] and not array.any()


def test_linspace_is_exact_at_both_ends():
    points = rl.linspace(-0.3, 0.3, 7, dtype=rl.float64)
    assert (points[0].item(), points[-1].item()) == (-0.3, 0.3)
    expect(points[:3], -points.flip(0)[:3].numpy(), rl.float64)
    expect(rl.linspace(2, 9, 1), [2])
    expect(rl.linspace(0, 10, 4, dtype=rl.int64), [0, 3, 6, 10], rl.int64)
    expect(rl.linspace(-3e38, 3e38, 3), [-3e38, 0, 3e38], rl.float32)


def test_linspace_takes_steps_of_its_own_dtype_so_values_on_edges_get_pytorchs_bins():
    assert rl.linspace(-1, 1, 7)[:3].tolist() == [-1.0, -0.6666666269302368, -0.3333333134651184]
    assert rl.histogram(rl.tensor([-0.4]), 20, range=(-1, 1)).hist.argmax() == 5
