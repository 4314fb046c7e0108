"""`finfo` and `iinfo`."""

import numpy as np
import pytest

import rushlight as rl


@pytest.mark.parametrize("name", ["float16", "float32", "float64", "complex64", "complex128"])
def test_finfo_agrees_with_numpy(name):
    ours, theirs = rl.finfo(getattr(rl, name)), np.finfo(name)
    for field in ("bits", "eps", "max", "min", "tiny", "smallest_normal"):
        assert getattr(ours, field) == float(getattr(theirs, field))
    assert ours.resolution == 10.0**-theirs.precision
    assert ours.dtype == theirs.dtype.name


@pytest.mark.parametrize("name", ["uint8", "int8", "int16", "int32", "int64"])
def test_iinfo_agrees_with_numpy(name):
    ours, theirs = rl.iinfo(getattr(rl, name)), np.iinfo(name)
    assert (ours.bits, ours.min, ours.max, ours.dtype) == (theirs.bits, theirs.min, theirs.max, name)


def test_repr():
    assert repr(rl.iinfo(rl.int8)) == "iinfo(min=-128, max=127, dtype=int8)"
    assert repr(rl.finfo(rl.bfloat16)) == (
        "finfo(resolution=0.01, min=-3.38953e+38, max=3.38953e+38, eps=0.0078125, "
        "smallest_normal=1.17549e-38, tiny=1.17549e-38, dtype=bfloat16)"
    )


def test_defaults_and_python_types():
    assert rl.finfo() == rl.finfo(rl.float32) != rl.finfo(float)
    rl.set_default_dtype(rl.float64)
    assert rl.finfo() == rl.finfo(float)
    assert rl.iinfo(int) == rl.iinfo(rl.int64)


@pytest.mark.parametrize(
    ("info", "kind"), [(rl.finfo, rl.int32), (rl.finfo, "float32"), (rl.iinfo, rl.bool), (rl.iinfo, rl.float32)]
)
def test_the_wrong_kind_of_dtype_is_refused(info, kind):
    with pytest.raises(TypeError, match=f"{info.__name__}: argument 'type'"):
        info(kind)


def test_limits_cannot_be_changed():
    with pytest.raises(AttributeError):
        rl.finfo().eps = 0
