"""Moves data between tensors and NumPy, whose answers the tests trust."""

import numpy as np
from hypothesis import strategies as st

import rushlight as rl

INTEGERS = (rl.uint8, rl.int8, rl.int16, rl.int32, rl.int64)
FLOATS = (rl.float16, rl.bfloat16, rl.float32, rl.float64)
DTYPES = (rl.bool, *INTEGERS, *FLOATS)
LAYOUTS = ("contiguous", "transposed", "gapped")

shapes = st.lists(st.integers(0, 4), max_size=4).map(tuple)
layouts = st.sampled_from(LAYOUTS)


def name_of(dtype):
    return str(dtype).removeprefix("rushlight.")


def held_as(values, dtype):
    """The values that a tensor of this dtype would hold. NumPy has no bfloat16, so those come as float32."""
    with np.errstate(all="ignore"):
        if dtype is not rl.bfloat16:
            return np.asarray(values).astype(name_of(dtype))
        wide = np.asarray(values).astype(np.float32).astype(np.float64)
        spacing = np.ldexp(1.0, np.maximum(np.frexp(wide)[1], -125) - 8)
        return np.asarray(np.rint(wide / spacing) * spacing, np.float32)


def tensor_of(values, dtype=None, layout="contiguous"):
    """A tensor with memory of its own, which NumPy lays out."""
    array = np.array(values) if dtype is None else held_as(values, dtype)
    if dtype is rl.bfloat16:
        array = np.asarray(array.view(np.int32) >> 16, np.int16)
    if layout == "gapped":
        room = np.zeros([2 * size + 1 for size in array.shape], array.dtype)[(*[slice(1, None, 2)] * array.ndim, ...)]
    else:
        room = np.zeros(array.shape, array.dtype, order="F" if layout == "transposed" else "C")
    room[...] = array
    return rl.from_numpy(room).view(dtype) if dtype is rl.bfloat16 else rl.from_numpy(room)


def array_of(tensor):
    if tensor.dtype is rl.bfloat16:
        return np.asarray(tensor.view(rl.int16).numpy().astype(np.int32) << 16).view(np.float32)
    return tensor.numpy().copy()


def whole_numbers(shape, dtype=rl.float32, low=-3, high=4, seed=0):
    """Small enough that sums of them are exact in any order."""
    low = max(low, 0) if dtype in (rl.bool, rl.uint8) else low
    return held_as(np.random.default_rng(seed).integers(low, 2 if dtype is rl.bool else high, shape), dtype)


def positions(shape, size, seed=1):
    return np.random.default_rng(seed).integers(0, size, shape)


def expect(tensor, values, dtype=None, rtol=0.0):
    """Checks the shape, the elements (exactly, unless `rtol` is given) and perhaps the dtype."""
    wanted = np.asarray(values) if dtype is None else held_as(values, dtype)
    assert tuple(tensor.shape) == wanted.shape
    assert dtype is None or tensor.dtype is dtype
    if rtol:
        np.testing.assert_allclose(array_of(tensor).astype(float), wanted.astype(float), rtol=rtol)
    else:
        np.testing.assert_array_equal(array_of(tensor), wanted)
