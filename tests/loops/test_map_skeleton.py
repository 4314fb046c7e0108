"""Each special loop of the map skeleton is reached, and agrees with the plain loop and with NumPy."""

import numpy as np
import pytest
from oracle import array_of, expect, name_of, positions, tensor_of, whole_numbers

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


@pytest.mark.parametrize("width", [1, 3, 4, 7, 8, 33, 200])
def test_gathers_and_scatters_of_rows_agree_with_those_of_elements(width):
    array, vector = whole_numbers((50, width)), positions(3000, 50)
    table, rows = tensor_of(array), tensor_of(vector)
    elements = rows[:, None].expand(3000, width).contiguous()
    for gathered in (table[rows], table.index_select(0, rows), table.gather(0, elements)):
        expect(gathered, array[vector])
    source = tensor_of(np.random.default_rng(0).normal(size=(3000, width)), rl.float32)
    np.add.at(array, vector, array_of(source))
    for summed in (table.index_add(0, rows, source), table.scatter_add(0, elements, source)):
        expect(summed, array)


@EACH_ITEMSIZE
def test_every_other_element_up_to_the_last(difference, dtype):
    for length in (4095, 4097, 4161):
        x = sample(length, dtype)
        difference.check(x[::2], x.flip(0)[::2])
    assert Access.EVERY_OTHER in difference.accesses


def test_a_streamed_gather():
    array, vector = whole_numbers((9, 64)), positions(STREAM_FROM_BYTES // 256 + 1, 9)
    expect(tensor_of(array)[tensor_of(vector)], array[vector])


def test_a_new_number_or_size_compiles_nothing(difference):
    difference.apply(sample(5), 1.5), difference.apply(sample(5000), 1.5)
    difference.modes.clear()
    for size, number in ((6, 2.5), (7000, -1.0)):
        difference.apply(sample(size), number)
    assert not difference.modes


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: (x.sum, ()),
        lambda x, i: (x.sum, ([0, -1],)),
        lambda x, i: (x.mean, (1,)),
        lambda x, i: (x.view, (3, -1)),
        lambda x, i: (x.T.gather, (-1, i.T)),
        lambda x, i: (x.scatter_add_, (0, i, x + 1)),
        lambda x, i: (x.__getitem__, (i,)),
        lambda x, i: (rl.cat, ([x, x[:1]],)),
        lambda x, i: (rl.stack, ([x, x + 1],)),
        lambda x, i: (rl.stack, ([x.T, x.T + 1], -1)),
        lambda x, i: (rl.stack, ((x[0, 0], x[1, 1]),)),
        lambda x, i: (x.to, (x.dtype,)),
        lambda x, i: (x.to, (rl.device("cpu"),)),
        lambda x, i: (rl.zeros, (2, 3)),
        lambda x, i: (rl.ones, ([2, 0],)),
    ],
)
def test_a_compiled_shortcut_agrees_with_the_front_that_it_skips(call):
    index = rl.tensor([[1, 0, 1], [1, 1, 0]])
    (quick, args), (bound, plain_args) = (call(rl.arange(6.0).view(2, 3), index) for _ in range(2))
    found = quick(*args)
    if hasattr(bound, "__self__"):
        bound, plain_args = bound.__func__, (bound.__self__, *plain_args)
    expected = bound.implementation(*plain_args)
    assert (found.tolist(), found.dtype, found.stride()) == (expected.tolist(), expected.dtype, expected.stride())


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


@pytest.mark.parametrize(("width", "dtype"), [(2, rl.float16), (3, rl.float32), (4, rl.int64), (3, rl.bool)], ids=str)
@pytest.mark.parametrize("dim", [0, 1])
def test_reductions_of_many_short_rows_agree_with_those_of_rows_that_lie_apart(width, dtype, dim):
    values = whole_numbers((8192 + 13, width), dtype, high=3).astype(float)
    values[8200, 1] = np.nan if dtype.is_floating_point else 0
    dense, apart = tensor_of(values, dtype), tensor_of(values, dtype, "gapped")
    for reduce in (lambda x: [x.sum(dim)], lambda x: x.max(dim)):
        for ours, plain in zip(reduce(dense), reduce(apart), strict=True):
            expect(ours, array_of(plain))


@pytest.mark.parametrize("dtype", [rl.int32, rl.int64], ids=name_of)
def test_indices_that_are_checked_in_groups(dtype):
    table, limits = rl.arange(50.0), rl.iinfo(dtype)
    for place in (0, 7, 8, 23, 26):
        index = rl.arange(27, dtype=dtype)
        index[place] = -50
        assert table[index].tolist() == [0 if n == place else n for n in range(27)]
        counts = rl.zeros(50).index_put((index,), rl.ones(27), accumulate=True)
        expect(counts, np.bincount(index.numpy() % 50, minlength=50))
        for outside in (50, -51, limits.max, limits.min):
            index[place] = outside
            with pytest.raises(IndexError):
                table[index]


def test_sums_down_many_short_rows_stay_accurate():
    assert rl.full((2**16, 2), 0.1).sum(0).tolist() == pytest.approx([2**16 * float(np.float32(0.1))] * 2, rel=5e-6)
