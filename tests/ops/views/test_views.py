"""Views show the same memory, with the strides that NumPy finds."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import LAYOUTS, expect, tensor_of

import rushlight as rl

ARRAY = np.arange(24.0).reshape(2, 1, 3, 4)
# name: (on a tensor, on an array)
VIEWS = {
    "permute": (lambda x: x.permute(3, 0, -2, 1), lambda a: a.transpose(3, 0, 2, 1)),
    "transpose": (lambda x: x.transpose(0, -1), lambda a: a.swapaxes(0, -1)),
    "t": (lambda x: x[0, 0].t(), lambda a: a[0, 0].T),
    "T": (lambda x: x[0, 0].T, lambda a: a[0, 0].T),
    "mT": (lambda x: x.mT, lambda a: a.mT),
    "narrow": (lambda x: x.narrow(-1, -3, 2), lambda a: a[..., 1:3]),
    "select": (lambda x: x.select(2, -1), lambda a: a[:, :, -1]),
    "squeeze": (lambda x: x.squeeze(), np.squeeze),
    "squeeze some": (lambda x: x[:1].squeeze((1, 2)), lambda a: a[:1, 0]),
    "unsqueeze": (lambda x: x.unsqueeze(-2), lambda a: np.expand_dims(a, -2)),
    "expand": (lambda x: x.expand(2, -1, 5, 3, 4), lambda a: np.broadcast_to(a, (2, 2, 5, 3, 4))),
    "broadcast_tensors": (
        lambda x: rl.broadcast_tensors(x, rl.zeros(2, 1, 1))[0],
        lambda a: np.broadcast_to(a, (2, 2, 3, 4)),
    ),
    "unflatten": (lambda x: x.unflatten(3, (2, -1)), lambda a: a.reshape(2, 1, 3, 2, 2)),
    "flatten": (lambda x: x.flatten(0, 1), lambda a: a[:, 0]),
    "diagonal above": (lambda x: x.diagonal(2, 2, 3), lambda a: a.diagonal(2, 2, 3)),
    "diagonal below": (lambda x: x.diagonal(-1, -1, 0), lambda a: a.diagonal(-1, -1, 0)),
    "unfold": (lambda x: x.unfold(3, 2, 2), lambda a: sliding_window_view(a, 2, 3)[:, :, :, ::2]),
    "split": (lambda x: x.split(3, -1)[1], lambda a: a[..., 3:]),
    "split by sizes": (lambda x: x.split([1, 0, 2], 2)[2], lambda a: a[:, :, 1:]),
    "chunk": (lambda x: x.chunk(2, 2)[0], lambda a: a[:, :, :2]),
    "unbind": (lambda x: x.unbind(3)[2], lambda a: a[..., 2]),
}


def steps(array):
    return [stride for size, stride in zip(array.shape, array.strides, strict=True) if size > 1]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", VIEWS)
def test_a_view_has_the_geometry_of_numpys(name, layout):
    x = tensor_of(ARRAY, layout=layout)
    view, wanted = VIEWS[name][0](x), VIEWS[name][1](x.numpy())
    assert (view.shape, view.data_ptr()) == (wanted.shape, wanted.ctypes.data)
    assert steps(view.numpy()) == steps(wanted)
    assert view.is_contiguous() == wanted.flags.c_contiguous
    assert view._base is x


@given(st.lists(st.tuples(st.sampled_from([1, 2, 3, 4]), st.sampled_from([0, 1, 2, 3, 4, 6, 12]))), st.data())
def test_view_succeeds_exactly_when_no_copy_is_needed(dimensions, data):
    shape, strides = [size for size, _ in dimensions[:4]], [stride for _, stride in dimensions[:4]]
    memory = np.arange(150)
    array, x = (
        as_strided(memory, shape, [8 * each for each in strides]),
        rl.from_numpy(memory).as_strided(shape, strides),
    )
    wanted = []
    while (rest := array.size // np.prod(wanted, dtype=int)) > 1:
        wanted.append(data.draw(st.sampled_from([size for size in range(2, rest + 1) if rest % size == 0])))
    wanted.insert(data.draw(st.integers(0, len(wanted))), 1)
    expect(x.reshape(wanted), array.reshape(wanted))
    if np.shares_memory(array.reshape(wanted), memory):
        expect(x.view(wanted), array.reshape(wanted))
        assert x.reshape(wanted).data_ptr() == x.data_ptr()
    else:
        with pytest.raises(RuntimeError, match="use reshape"):
            x.view(wanted)


def test_one_size_may_be_left_to_work_out():
    assert rl.zeros(6).view(-1, 2).shape == (3, 2)
    assert rl.zeros(0, 4).view(2, -1).shape == (2, 0)
    assert rl.zeros(1).view(()).shape == ()


def test_bytes_viewed_as_another_dtype():
    array = np.arange(8, dtype=np.float32).reshape(2, 4)
    for dtype, kind in ((rl.int32, np.int32), (rl.uint8, np.uint8), (rl.int64, np.int64)):
        expect(tensor_of(array)[:, 2:].view(dtype), array[:, 2:].view(kind))


@pytest.mark.parametrize(
    ("size", "stride", "offset"),
    [
        ([7], [1], 0),
        ([6], [1], 1),
        ([2, 2], [5, 1], 0),
        ([2], [-1], 3),
        ([1], [1], -1),
        ([3], [2**62], 0),
        ([1], [1], 2**62),
    ],
)
def test_no_view_reaches_outside_its_storage(size, stride, offset):
    with pytest.raises(RuntimeError, match=r"^as_strided: "):
        rl.zeros(6).as_strided(size, stride, offset)


def test_128_dimensions_and_no_more():
    x = rl.arange(6.0).view(2, *[1] * 126, 3)
    expect((x + x.transpose(0, 127).transpose(127, 0)).sum(0).squeeze(), [6, 10, 14])
    expect(x[..., [2, 0]].flatten(), [2, 0, 5, 3])
    for call in (lambda: x.unsqueeze(0), lambda: x[None], lambda: rl.zeros([1] * 129), lambda: x[[[0]], ...]):
        with pytest.raises(RuntimeError, match="at most 128 dimensions"):
            call()


def test_more_elements_than_fit_in_32_bits():
    x = rl.arange(3).expand(2**40, 3)
    assert (x.numel(), len(x), x[2**39 :: 2**38].tolist()) == (3 * 2**40, 2**40, [[0, 1, 2]] * 2)


def test_movedim_to_every_place():
    array = np.zeros((2, 3, 4, 5))
    for source, destination in itertools.product(itertools.permutations(range(-1, 3), 2), repeat=2):
        assert rl.from_numpy(array).movedim(source, destination).shape == np.moveaxis(array, source, destination).shape
