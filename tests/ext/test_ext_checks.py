import re

import pytest

import rushlight as rl
from rushlight import ext
from rushlight.ext import Arg, Geometry

A = Arg(rl.zeros(2, 3), "a", 1)
B = Arg(rl.zeros(3, 2, 1, dtype=rl.int64).transpose(0, 1), "b", 2)
META = Arg(rl.zeros(2, 3, device="meta"), "meta", 3)
SHAPE = Arg(Geometry([5]), "shape")
NONE = Arg(None, "none", 4)

# The check, arguments that pass, arguments that fail, and how the failure reads.
CASES = [
    (ext.check_defined, [A, SHAPE], [A, NONE], "'none' (position 4) must be a tensor, but is None"),
    (ext.check_dim, [SHAPE, 1], [A, 3], "'a' (position 1) must have 3 dimensions, but has 2"),
    (ext.check_dim, [A, 2], [NONE, 1], "'none' (position 4) must be a tensor, but is None"),
    (ext.check_dim_range, [A, 2, 2], [SHAPE, 2, 4], "'shape' must have 2 to 4 dimensions, but has 1"),
    (ext.check_same_dim, [NONE, A, META], [A, B], "'b' (position 2) must have 2 dimensions, like 'a', but has 3"),
    (ext.check_contiguous, [A, NONE, SHAPE], [A, B], "'b' (position 2) must be contiguous, but has shape [2, 3, 1]"),
    (ext.check_sizes, [A, (2, 3)], [A, [3, 2]], "'a' (position 1) must have shape [3, 2], but has [2, 3]"),
    (ext.check_size, [A, -1, 3], [A, 2, 3], "'a' (position 1) must have size 3 in dimension 2, but has shape [2, 3]"),
    (ext.check_same_sizes, [A, NONE, META], [A, SHAPE], "'shape' must have shape [2, 3], like 'a', but has [5]"),
    (ext.check_numel, [SHAPE, 5], [A, 5], "'a' (position 1) must have 5 elements, but has 6"),
    (ext.check_same_numel, [A, B, NONE], [A, SHAPE], "'shape' must have 6 elements, like 'a', but has 5"),
    (
        ext.check_dtype,
        [B, rl.int32, rl.int64],
        [A, rl.int32, rl.int64],
        "must have dtype int32 or int64, but has float32",
    ),
    (ext.check_same_type, [A, NONE, A], [A, B], "'b' (position 2) must have dtype float32, like 'a', but has int64"),
    (ext.check_same_type, [NONE], [A, META], "must have device type cpu, like 'a', but has meta"),
    (ext.check_device_type, ["cpu", A, NONE], ["cpu", A, META], "must have device type cpu, but has meta"),
    (
        ext.check_same_device,
        [A, NONE, B],
        [META, A],
        "'a' (position 1) must have device meta, like 'meta', but has cpu",
    ),
    (ext.check_layout, [rl.strided, A, NONE], [rl.sparse_coo, A], "must have layout sparse_coo, but has strided"),
    (ext.check_backend, [None, A, NONE], [None, META], "must belong with ordinary tensors, but belongs with the back"),
]


@pytest.mark.parametrize(("check", "good", "bad", "message"), CASES)
def test_a_check_passes_good_arguments_and_names_the_bad_one(check, good, bad, message):
    check("mine", *good)
    with pytest.raises(RuntimeError, match=f"^mine: argument .*{re.escape(message)}"):
        check("mine", *bad)


def test_every_check_has_a_case():
    assert {case[0].__name__ for case in CASES} == {name for name in ext.__all__ if name.startswith("check_")}


def test_a_bare_geometry_has_no_dtype():
    with pytest.raises(TypeError, match="bare geometry"):
        ext.check_dtype("mine", SHAPE, rl.float32)


def test_geometry_functions():
    assert Geometry([2, 0, 3]).stride() == (3, 3, 1)
    assert Geometry([2, 1, 3], [3, 99, 1]).is_contiguous() and not Geometry([2, 3], [1, 2]).is_contiguous()
    assert Geometry([2, 3], [6, 2], 1).storage_size(rl.float32) == 48
    assert Geometry([0, 3], None, 5).storage_size(rl.float32) == 0
    assert Geometry([4, 6], [12, 1]).view_strides([2, 2, -1]) == (24, 12, 1)
    assert Geometry([4, 6], [12, 1]).view_strides([24]) is None
    assert repr(Geometry(rl.zeros(4, 3)[1:].T)) == "Geometry([3, 3], [1, 3], 3)"


@pytest.mark.parametrize("arguments", [([-1],), ([2], [1, 1]), ([2], [-1]), ([2**62, 4],), ([2], None, -1)])
def test_an_impossible_geometry_is_refused(arguments):
    with pytest.raises(RuntimeError):
        Geometry(*arguments)


def test_the_data_pointer_of_none_is_null():
    x = rl.zeros(2)
    assert (ext.data_pointer(None), ext.data_pointer(x[1:])) == (0, x.data_ptr() + 4)
