"""A stable sort of lines of integer keys. Each key finds its own new place, so threads never wait for each other.

The first pass counts the smaller keys in a short run, and each later one merges two runs by binary search.
"""

from collections.abc import Callable

from rushlight._compiler.arithmetic import minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, loop, repeat_while
from rushlight._compiler.ir import Value, select
from rushlight._core import Kernel, int64
from rushlight._loops.cuda.call import Buffer, Call, Dim, count_of
from rushlight._loops.cuda.frame import Frame
from rushlight._loops.cuda.map import copy
from rushlight._loops.recipe import Recipe

_FIRST_RUN = 32


def _sorting_pass(frame: Frame) -> None:
    is_first, (length, run) = frame.variant, frame.scalars
    for i, line in frame.positions():
        keys, positions, new_keys, new_positions = (each + line for each in frame.extras)
        key, start = keys[i], i & -run
        if is_first:
            earlier = Variable(start)
            for j in loop(start, minimum(start + run, length)):
                earlier.set(earlier.get() + cast((keys[j] < key) | ((keys[j] == key) & (j < i)), int64))
            place = earlier.get()
        else:
            other = minimum(start ^ run, length)
            low, high = Variable(other), Variable(minimum(other + run, length))
            for _ in repeat_while(lambda: low.get() < high.get()):  # noqa: B023 (traced at once)
                middle = low.get() + high.get() >> 1
                is_earlier = (keys[middle] < key) | ((keys[middle] == key) & (other < start))
                low.set(select(is_earlier, middle + 1, low.get()))
                high.set(select(is_earlier, high.get(), middle))
            place = (i & ~run) + low.get() - other
        new_keys[place], new_positions[place] = key, i if is_first else positions[i]


_PASS = Kernel(None, skeleton=Recipe(_sorting_pass))  # with nothing to build for the CPU


def sorted_keys(call: Call, keys: Buffer, positions: Buffer, lines: int, length: int) -> Buffer:
    """Fills `positions` with where each key of a sorted line came from. All are dense, and `keys` is spoilt."""
    runs = [_FIRST_RUN, *[1 << n for n in range(_FIRST_RUN.bit_length() - 1, (length - 1).bit_length())]]
    all_keys = keys, call.device.temporary(keys.dtype, lines * length)
    all_positions = positions, call.device.temporary(int64, lines * length)
    for n, run in enumerate(runs):
        old, new = (len(runs) - n) % 2, (len(runs) - n - 1) % 2
        buffers = all_keys[n % 2], all_positions[old], all_keys[1 - n % 2], all_positions[new]
        Call(call.device, _PASS, (), ()).launch(
            not n, [[(length, (1, 0)), (lines, (0, length))]], buffers, (length, run)
        )
    return all_keys[len(runs) % 2]


def _plan_positions(call: Call, count: int) -> None:
    """The lines run along the inner dimension. The first result takes `count` positions, and the last has keys."""
    (length, _), *outer = call.dims
    lines, dims, step = count_of(outer), list[Dim](), 1
    for extent, strides in call.dims:
        dims.append((extent, (strides[0], step)))
        step *= extent
    keys, result = call.device.temporary(call.operands[-1].dtype, step), call.operands[1]
    call.launch(None, [dims], [keys])
    positions = result if count == length else call.device.temporary(int64, step)
    sorted_keys(call, keys, positions, lines, length)
    if count < length:
        copy(call, positions, result, [(count, (8, 8)), (lines, (8 * length, 8 * count))])


def plan_sort(call: Call) -> None:
    _plan_positions(call, call.dims[0][0])


def plan_selection(call: Call) -> None:
    _plan_positions(call, call.parameters[0])


def find_keys(frame: Frame, key: Callable[[Value], Value]) -> None:
    for offset, place in frame.positions():
        frame.extras[0][place] = key(frame.operands[0].load(offset))
