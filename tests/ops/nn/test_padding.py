"""Padding and cropping, against NumPy's."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.nn import functional as F

pytestmark = pytest.mark.kernels

X = np.arange(40.0).reshape(2, 4, 5)


@pytest.mark.parametrize(
    ("mode", "numpy_mode"),
    [("constant", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")],
)
def test_each_mode(mode, numpy_mode):
    expected = np.pad(X, ((0, 0), (3, 0), (2, 4)), numpy_mode)
    np.testing.assert_array_equal(F.pad(rl.tensor(X), (2, 4, 3, 0), mode), expected)


@pytest.mark.parametrize(
    ("mode", "value", "expected"),
    [
        ("constant", np.float32(9), [3, 4, 9, 9]),
        ("reflect", None, [3, 4, 3, 2]),
        ("replicate", None, [3, 4, 4, 4]),
        ("circular", None, [3, 4, 3, 4]),
    ],
)
def test_a_negative_number_crops(mode, value, expected):
    assert F.pad(rl.tensor([[1, 2, 3, 4]]), (-2, 2), mode, value).tolist() == [expected]


@pytest.mark.parametrize(
    ("args", "error", "name"),
    [
        (((1,),), RuntimeError, "pad"),
        (((-3, -3),), RuntimeError, "pad"),
        (((5, 0), "reflect"), RuntimeError, "pad"),
        (((6, 0), "circular"), RuntimeError, "pad"),
        (((1, 1), "mirror"), NotImplementedError, "mode"),
        (((1, 1), "reflect", 1), RuntimeError, "value"),
    ],
)
def test_bad_arguments_are_named(args, error, name):
    with pytest.raises(error, match=f"pad: argument '{name}'"):
        F.pad(rl.tensor(X), *args)


def test_circular_padding_alone_gives_up_channels_last():
    image = rl.ones(2, 3, 4, 4).contiguous(memory_format=rl.channels_last)
    results = [rl.nn.functional.pad(image, (1, 1, 0, 1), mode) for mode in ("circular", "reflect")]
    assert [each.is_contiguous() for each in results] == [True, False]


def test_a_crop_is_a_copy_with_its_dimensions_in_the_same_order():
    x = rl.arange(12.0).view(3, 4).t()
    cropped = rl.nn.functional.pad(x, [-1, 0])
    assert (cropped.tolist(), cropped.stride(), cropped._base) == (x[:, 1:].tolist(), (1, 4), None)


@pytest.mark.parametrize(("mode", "numpy_mode"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")])
def test_margins_and_corners_of_padding(mode, numpy_mode):
    generator = np.random.default_rng(0)
    array = generator.standard_normal((2, 4, 5, 6))
    found = F.pad(rl.from_numpy(array), (5, 0, 2, 3, 0, 1), mode)
    np.testing.assert_array_equal(found.numpy(), np.pad(array, [(0, 0), (0, 1), (2, 3), (5, 0)], numpy_mode))
