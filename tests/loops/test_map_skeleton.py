"""Each special loop of the map skeleton is reached, and agrees with the plain loop and with NumPy."""

import numpy as np
import pytest
from oracle import array_of, expect, name_of, tensor_of, whole_numbers

import rushlight as rl
from rushlight._core import Access, Mode
from rushlight._core.tuning import STREAM_FROM_BYTES
from rushlight._dispatch.elementwise import private_elementwise
from rushlight._loops.cpu import frame

pytestmark = pytest.mark.kernels

EACH_ITEMSIZE = pytest.mark.parametrize("dtype", [rl.uint8, rl.float16, rl.float32, rl.int64], ids=name_of)


class Difference:
    """A subtraction with loops of its own, which notes how they are specialised."""

    def __init__(self, monkeypatch):
        self.modes, self.accesses = set(), set()
        trace = frame.trace

        def noting(skeleton, target, mode, dtypes, accesses):
            self.modes.add(mode)
            self.accesses.update(accesses)
            return trace(skeleton, target, mode, dtypes, accesses)

        @private_elementwise()
        def difference(input, other):
            return input - other

        monkeypatch.setattr(frame, "trace", noting)
        self.apply = difference

    def check(self, a, b, out=None):
        left, right = np.broadcast_arrays(array_of(a), array_of(b))
        plain = rl.sub(tensor_of(left.ravel(), layout="gapped"), tensor_of(right.ravel(), layout="gapped"))
        result = self.apply(a, b, out=out)
        expect(result, left - right)
        expect(result, array_of(plain).reshape(left.shape))


@pytest.fixture
def difference(monkeypatch):
    return Difference(monkeypatch)


def sample(shape, dtype=rl.float32, layout="contiguous"):
    return tensor_of(whole_numbers(shape, dtype, high=100, seed=len(layout)), dtype, layout)


@EACH_ITEMSIZE
def test_dense_rows_of_every_length_write_nothing_beyond_their_end(difference, dtype):
    for length in (*range(70), 4096, 4097, 40_000):
        room = rl.full((length + 2,), 7, dtype=dtype)
        difference.check(sample(length, dtype), sample(length + 1, dtype)[1:], room[1:-1])
        assert room[0].item() == room[-1].item() == 7


@pytest.mark.parametrize("width", range(2, 8))
def test_short_rows(difference, width):
    difference.check(sample((1500, width)), sample((1500, 1)))
    difference.check(sample((1500, width), layout="gapped"), sample(width))
    assert width in difference.modes


@EACH_ITEMSIZE
@pytest.mark.parametrize("width", [2, 3, 7])
def test_short_rows_that_are_joined(difference, width, dtype):
    points, row = sample((2501, width), dtype), sample(width + 1, dtype)[1:]
    difference.check(points, row)
    difference.check(row, points, points.clone())
    difference.check(points, row, rl.empty(2501, 8, dtype=dtype)[:, :width])  # whose rows do not follow one another
    difference.check(sample((2501, 8), dtype)[:, :width], row)
    expected = np.where(array_of(row) > 50, array_of(points), 1)
    expect(rl.where(row > 50, points, 1), expected)
    expect(points.masked_fill_(row <= 50, 1), expected)


@EACH_ITEMSIZE
def test_transposed_tiles(difference, dtype):
    for shape in ((64, 64), (131, 45), (9, 301), (3, 70, 50)):
        difference.check(sample(shape, dtype), sample(shape, dtype, "transposed"))
    assert Access.TRANSPOSED in difference.accesses


@pytest.mark.parametrize("skipped", [0, 3])
def test_streaming_stores(difference, skipped):
    rows = STREAM_FROM_BYTES // 8 // 1024 + 8
    room = rl.zeros(rows, 1024, dtype=rl.float64)
    difference.check(sample((rows, 1), rl.float64), sample(1024 - skipped, rl.float64), room[:, skipped:])
    assert Mode.STREAM in difference.modes
    assert not room[:, :skipped].any()


@EACH_ITEMSIZE
def test_every_other_element_up_to_the_last(difference, dtype):
    for length in (4095, 4097, 4161):
        x = sample(length, dtype)
        difference.check(x[::2], x.flip(0)[::2])
    assert Access.EVERY_OTHER in difference.accesses


def test_a_new_number_or_size_compiles_nothing(difference):
    difference.apply(sample(5), 1.5), difference.apply(sample(5000), 1.5)
    difference.modes.clear()
    for size, number in ((6, 2.5), (7000, -1.0)):
        difference.apply(sample(size), number)
    assert not difference.modes


@pytest.mark.parametrize("shapes", [[(3, 5), (5,)], [(9,), (2, 3, 9)], [(2, 3, 4), (3, 4)], [(2, 1, 4), (4,)]], ids=str)
def test_small_rows_that_repeat(difference, shapes):
    a, b = (sample(shape) for shape in shapes)
    for _ in range(2):  # the first call makes the loop
        difference.check(a, b)
        difference.check(a, b, rl.empty(rl.broadcast_shapes(*shapes)))
        assert difference.apply(a, b).is_contiguous()


def test_small_rows_of_two_lengths():
    a, b, c = sample((2, 3, 4)), sample((3, 4)), sample((4,))
    for order in [(a, b, c), (c, b, a), (b, c, a), (c, a, c), (c, c, a)] * 2:
        expect(rl.addcmul(*order), array_of(order[0]) + array_of(order[1]) * array_of(order[2]))


def test_transposed_operands_that_are_staged_in_several_parts():
    a, b, c = (sample((300, 270), rl.float64, layout) for layout in ("contiguous", "transposed", "transposed"))
    expect(rl.addcmul(a, b, c), array_of(a) + array_of(b) * array_of(c))
