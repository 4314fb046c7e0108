"""Transforms every line of an array along one axis, on several threads.

The work is cut by the shape and the strides alone, so the bits are the same at any number of threads.
"""

from typing import Any

from rushlight._loops.python_threads import map_in_threads
from rushlight._ops.linalg.bridge import pocketfft

_PIECE = 1 << 17  # elements: a few times what starting a thread costs
_LINES = 16  # NumPy transforms several lines at once in the lanes of a vector, and leftover ones singly


def transform_lines(name: str, source: Any, scale: float, axis: int, target: Any) -> None:
    """Runs one of NumPy's transforms from one array to another, which may be the same."""
    if target.size < 2 * _PIECE or target.size == target.shape[axis]:
        pocketfft(name, source, scale, axis, target)
        return
    others = [each for each in range(target.ndim) if each != axis and target.shape[each] > 1]
    cut = max(others, key=target.strides.__getitem__)
    count = target.shape[cut]
    unit = _LINES if len(others) == 1 and count >= 2 * _LINES else 4 if len(others) == 1 and count >= 4 else 1
    step = max(_PIECE * count // target.size // unit, 1) * unit

    def transform_piece(start: int) -> None:
        piece = (*[slice(None)] * cut, slice(start, start + step))
        pocketfft(name, source[piece], scale, axis, target[piece])

    map_in_threads(transform_piece, range(0, count, step))
