"""Chooses the loops that a convolution runs, and cuts it into their tasks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rushlight._tensor import Tensor

Pair = tuple[int, int]


class Window(NamedTuple):
    stride: Pair
    padding: Pair  # before the first element; what follows the last is as much as the result's size needs
    dilation: Pair
    groups: int


def _taps(window: Window, kernel: Any, large: Any, small: Any) -> Iterator[tuple[Any, Any, Any]]:
    def along(d: int) -> Iterator[tuple[int, slice, slice]]:
        step = window.stride[d]
        for tap in range(kernel[d]):
            shift = tap * window.dilation[d] - window.padding[d]
            first, stop = max(-(shift // step), 0), min((large[d] - 1 - shift) // step + 1, small[d])
            if first < stop:
                yield tap, slice(first * step + shift, (stop - 1) * step + shift + 1, step), slice(first, stop)

    for rows in along(0):
        for columns in along(1):
            yield tuple((..., a, b) for a, b in zip(rows, columns, strict=True))  # type: ignore[misc]


def _mixed(weights: Tensor, part: Tensor) -> Tensor:
    product = weights @ part.flatten(2).unflatten(1, (weights.shape[0], weights.shape[2]))
    return product.flatten(1, 2).unflatten(2, part.shape[2:])


def convolve(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window, size: Pair) -> Tensor:
    result = input.new_zeros((input.shape[0], weight.shape[0], *size))
    for tap, large, small in _taps(window, weight.shape[2:], input.shape[2:], size):
        result[small].add_(_mixed(weight[tap].unflatten(0, (window.groups, -1)), input[large]))
    return result if bias is None else result.add_(bias[:, None, None])


def spread(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window, size: Pair) -> Tensor:
    result = input.new_zeros((input.shape[0], weight.shape[1] * window.groups, *size))
    for tap, large, small in _taps(window, weight.shape[2:], size, input.shape[2:]):
        result[large].add_(_mixed(weight[tap].unflatten(0, (window.groups, -1)).mT, input[small]))
    return result if bias is None else result.add_(bias[:, None, None])


def correlate(input: Tensor, output: Tensor, window: Window, size: Pair) -> Tensor:
    result = input.new_zeros((output.shape[1], input.shape[1] // window.groups, *size))
    for tap, large, small in _taps(window, size, input.shape[2:], output.shape[2:]):
        a, b = (x.transpose(0, 1).flatten(1).unflatten(0, (window.groups, -1)) for x in (output[small], input[large]))
        result[tap].copy_((a @ b.mT).flatten(0, 1))
    return result
