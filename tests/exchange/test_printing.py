"""Tensors as text. The layouts were observed from PyTorch 2.13."""

import pytest

import rushlight as rl
from rushlight import inf, nan


class Image(rl.Tensor):
    pass


@pytest.fixture(autouse=True)
def restore_print_options():
    yield
    rl.set_printoptions(profile="default")


@pytest.mark.parametrize(
    ("data", "kind", "expected"),
    [
        ([], None, "tensor([])"),
        ([], rl.int64, "tensor([], dtype=rushlight.int64)"),
        ([[], []], rl.bool, "tensor([], size=(2, 0), dtype=rushlight.bool)"),
        (1.5, None, "tensor(1.5000)"),
        (3.0, rl.float64, "tensor(3., dtype=rushlight.float64)"),
        ([1, -20], None, "tensor([  1, -20])"),
        ([True, False], None, "tensor([ True, False])"),
        ([1.0, nan, inf, -0.0], None, "tensor([1., nan, inf, -0.])"),
        ([0.0, 0.0, nan], None, "tensor([0., 0., nan])"),
        ([0.5, 500.0], None, "tensor([  0.5000, 500.0000])"),
        ([1.0, 1001.0], None, "tensor([1.0000e+00, 1.0010e+03])"),
        ([1e9, 0.0], None, "tensor([1.0000e+09, 0.0000e+00])"),
        ([5e-5], None, "tensor([5.0000e-05])"),
        ([0.1], rl.bfloat16, "tensor([0.1001], dtype=rushlight.bfloat16)"),
        ([1 + 2j, 3.5 - 1000j, 0], None, "tensor([1.0000+2.j, 3.5000-1000.j, 0.0000+0.j])"),
        ([[[1], [2]], [[3], [4]]], None, "tensor([[[1],\n         [2]],\n\n        [[3],\n         [4]]])"),
    ],
)
def test_notation(data, kind, expected):
    tensor = rl.tensor(data, dtype=kind)
    assert repr(tensor) == str(tensor) == expected


def test_long_rows_and_suffixes_wrap():
    assert repr(rl.tensor(range(20))).splitlines() == [
        "tensor([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,",
        "        18, 19])",
    ]
    assert repr(rl.tensor(range(14), dtype=rl.float64, requires_grad=True)).splitlines() == [
        "tensor([ 0.,  1.,  2.,  3.,  4.,  5.,  6.,  7.,  8.,  9., 10., 11., 12., 13.],",
        "       dtype=rushlight.float64, requires_grad=True)",
    ]


def test_a_huge_tensor_is_summarised_from_its_corners():
    rl.set_printoptions(edgeitems=2)
    assert repr(rl.arange(10)[:, None].expand(10, 10**15)).splitlines() == [
        "tensor([[0, 0,  ..., 0, 0],",
        "        [1, 1,  ..., 1, 1],",
        "        ...,",
        "        [8, 8,  ..., 8, 8],",
        "        [9, 9,  ..., 9, 9]])",
    ]
    rl.set_printoptions(edgeitems=0)
    assert repr(rl.ones(50, 50)) == "tensor([...], size=(50, 50))"


def test_the_default_dtype_goes_unsaid():
    rl.set_default_dtype(rl.float64)
    assert repr(rl.ones(1)) == "tensor([1.])"
    assert repr(rl.ones(1, dtype=rl.float32)) == "tensor([1.], dtype=rushlight.float32)"


def test_a_subclass_prints_its_name():
    assert repr(Image([[0, 1], [2, 3]])) == "Image([[0., 1.],\n       [2., 3.]])"


def test_a_recorded_result_names_its_node():
    result = rl.ones(1, requires_grad=True) * 2
    assert repr(result) == f"tensor([2.], grad_fn=<{type(result.grad_fn).__name__}>)"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"precision": 1}, "tensor([0.5, 1.0, 1.5, 2.0, 2.5])"),
        ({"profile": "short", "threshold": 4}, "tensor([0.50, 1.00,  ..., 2.00, 2.50])"),
        ({"precision": 1, "linewidth": 22}, "tensor([0.5, 1.0, 1.5,\n        2.0, 2.5])"),
        ({"precision": 1, "linewidth": inf}, "tensor([0.5, 1.0, 1.5, 2.0, 2.5])"),
        ({"precision": 0, "sci_mode": True}, "tensor([5e-01, 1e+00, 2e+00, 2e+00, 2e+00])"),
    ],
)
def test_options(options, expected):
    rl.set_printoptions(**options)
    assert repr(rl.tensor([0.5, 1, 1.5, 2, 2.5])) == expected


def test_an_unknown_profile_warns_and_the_other_options_hold():
    with pytest.warns(UserWarning, match="'long'"):
        rl.set_printoptions(profile="long", precision=1)
    assert repr(rl.tensor(0.25)) == "tensor(0.2)"


def test_the_full_profile_leaves_nothing_out():
    rl.set_printoptions(profile="full")
    assert repr(rl.ones(2000)).count("1.") == 2000


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [("precision", -1, ValueError), ("edgeitems", 1.5, TypeError)],
)
def test_a_bad_option_is_refused(name, value, error):
    with pytest.raises(error, match=name):
        rl.set_printoptions(linewidth=1, **{name: value})
    assert repr(rl.tensor([0.5, 1])) == "tensor([0.5000, 1.0000])"


def test_format():
    assert f"{rl.tensor(1.5)} {rl.tensor(1.5):.2f} {rl.tensor(7):>3d}" == "1.5 1.50   7"
    assert f"{rl.tensor([1.5])}" == "tensor([1.5000])"
    with pytest.raises(TypeError):
        f"{rl.tensor([1.5]):.2f}"
