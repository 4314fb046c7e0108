"""Convolutions in one and two dimensions, plain and transposed.

Three primitives are each other's derivatives: `_convolve`, its transpose `_spread`, and `_correlate`,
which gives the gradient of the weights. One dimension is two with a height of 1.
"""

from collections.abc import Sequence
from operator import index

from rushlight._core import Size, check_rank, check_same_dtype
from rushlight._core.errors import bad_argument
from rushlight._nn import convolution_plans as plans
from rushlight._nn.convolution_plans import Pair, Window
from rushlight._ops.product_kernel import check_multipliable
from rushlight._ops.recording import composite, derivative
from rushlight._ops.registry import private
from rushlight._tensor import Tensor

Sizes = int | Sequence[int]


@private("convolution")
def _convolve(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window, size: Pair) -> Tensor:
    return plans.convolve(input, weight, bias, window, size)


@private("transposed_convolution")
def _spread(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window, size: Pair) -> Tensor:
    return plans.spread(input, weight, bias, window, size)


@private("convolution_weight")
def _correlate(input: Tensor, output: Tensor, window: Window, size: Pair) -> Tensor:
    return plans.correlate(input, output, window, size)


def _plane(shape: Size) -> Pair:
    return shape[2], shape[3]


@derivative((_convolve, _spread), "bias")
def _bias_gradient(grad: Tensor) -> Tensor:
    return grad.sum((0, 2, 3))


@derivative(_convolve, "input")
def _convolved_input_gradient(grad: Tensor, weight: Tensor, window: Window, input_shape: Size) -> Tensor:
    return _spread(grad, weight, None, window, _plane(input_shape))


@derivative(_convolve, "weight")
def _convolved_weight_gradient(grad: Tensor, input: Tensor, window: Window, weight_shape: Size) -> Tensor:
    return _correlate(input, grad, window, _plane(weight_shape))


@derivative(_spread, "input")
def _spread_input_gradient(grad: Tensor, weight: Tensor, window: Window, input_shape: Size) -> Tensor:
    return _convolve(grad, weight, None, window, _plane(input_shape))


@derivative(_spread, "weight")
def _spread_weight_gradient(grad: Tensor, input: Tensor, window: Window, weight_shape: Size) -> Tensor:
    return _correlate(grad, input, window, _plane(weight_shape))


@derivative(_correlate, "input")
def _correlated_input_gradient(grad: Tensor, output: Tensor, window: Window, input_shape: Size) -> Tensor:
    return _spread(output, grad, None, window, _plane(input_shape))


@derivative(_correlate, "output")
def _correlated_output_gradient(grad: Tensor, input: Tensor, window: Window, output_shape: Size) -> Tensor:
    return _convolve(input, grad, None, window, _plane(output_shape))


def _pair(given: Sizes, name: str, dims: int, least: int) -> Pair:
    """One number for each dimension. In one dimension the height takes `least`, which changes nothing."""
    try:
        numbers = [index(each) for each in given] if isinstance(given, Sequence) else [index(given)]
    except TypeError:
        raise bad_argument(TypeError, name, f"must be an int or a sequence of ints, not {given!r}") from None
    if len(numbers) not in (1, dims):
        raise bad_argument(RuntimeError, name, f"must be one number or one for each of {dims} dimensions, not {given}")
    if min(numbers) < least or max(numbers) >= 1 << 31:
        raise bad_argument(RuntimeError, name, f"must be at least {least} and below 2**31, but is {given}")
    return numbers[0] if dims == 2 else least, numbers[-1]


def _check_layer(input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, dims: int, transposed: bool) -> None:
    check_rank(input, "input", dims + 1, dims + 2)
    check_rank(weight, "weight", dims + 2, dims + 2)
    check_same_dtype(weight, "weight", input, "input")
    check_multipliable(input.dtype)
    shape = list(weight.shape)
    if index(groups) < 1:
        raise bad_argument(RuntimeError, "groups", f"must be positive, but is {groups}")
    if not shape[0] or shape[0] % groups or 0 in shape[2:]:
        problem = f"has shape {shape}, but needs a kernel, and a first size that is a multiple of {groups} groups"
        raise bad_argument(RuntimeError, "weight", problem)
    taken, given = (shape[0], shape[1] * groups) if transposed else (shape[1] * groups, shape[0])
    if input.shape[-dims - 1] != taken:
        problem = f"has shape {list(input.shape)}, but 'weight' of shape {shape} in {groups} groups takes"
        raise bad_argument(RuntimeError, "input", f"{problem} {taken} channels")
    if 0 in input.shape[-dims:] and 0 not in input.shape[:-dims]:
        raise bad_argument(RuntimeError, "input", f"has shape {list(input.shape)}, but only a batch may be empty")
    if bias is not None:
        check_same_dtype(bias, "bias", input, "input")
        if bias.shape != (given,):
            raise bad_argument(RuntimeError, "bias", f"must have shape {[given]}, but has {list(bias.shape)}")


def _as_images(input: Tensor, weight: Tensor, dims: int) -> tuple[Tensor, Tensor]:
    if input.ndim == dims + 1:
        input = input.unsqueeze(0)
    return (input, weight) if dims == 2 else (input.unsqueeze(2), weight.unsqueeze(2))


def _ranked_like(input: Tensor, result: Tensor, dims: int) -> Tensor:
    result = result if dims == 2 else result.squeeze(2).contiguous()
    return result if input.ndim == dims + 2 else result.squeeze(0)


def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
    dims: int,
) -> Tensor:
    _check_layer(input, weight, bias, groups, dims, transposed=False)
    images, kernels = _as_images(input, weight, dims)
    strides, dilations = _pair(stride, "stride", dims, 1), _pair(dilation, "dilation", dims, 1)
    reach = [dilations[d] * (kernels.shape[2 + d] - 1) for d in range(2)]
    if not isinstance(padding, str):
        added = [2 * each for each in _pair(padding, "padding", dims, 0)]
    elif padding not in ("same", "valid"):
        raise bad_argument(RuntimeError, "padding", f"must be 'same', 'valid' or numbers, not {padding!r}")
    elif padding == "same" and strides != (1, 1):
        raise bad_argument(RuntimeError, "padding", f"cannot be 'same' with a stride of {stride}")
    else:
        added = reach if padding == "same" else [0, 0]
    height, width = ((images.shape[2 + d] + added[d] - reach[d] - 1) // strides[d] + 1 for d in range(2))
    if height < 1 or width < 1:
        padded, kernel = [images.shape[2 + d] + added[d] for d in range(2)], [each + 1 for each in reach]
        problem = f"has size {padded[-dims:]} with its padding, which is less than the kernel's {kernel[-dims:]}"
        raise bad_argument(RuntimeError, "input", problem)
    window = Window(strides, (added[0] // 2, added[1] // 2), dilations, index(groups))
    return _ranked_like(input, _convolve(images, kernels, bias, window, (height, width)), dims)


def _transposed_convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilation: Sizes,
    dims: int,
) -> Tensor:
    _check_layer(input, weight, bias, groups, dims, transposed=True)
    images, kernels = _as_images(input, weight, dims)
    strides, dilations = _pair(stride, "stride", dims, 1), _pair(dilation, "dilation", dims, 1)
    removed, added = _pair(padding, "padding", dims, 0), _pair(output_padding, "output_padding", dims, 0)
    if any(added[d] >= max(strides[d], dilations[d]) for d in range(2)):
        problem = f"must be less than the stride or the dilation, but is {output_padding}"
        raise bad_argument(RuntimeError, "output_padding", problem)
    height, width = (
        (images.shape[2 + d] - 1) * strides[d]
        + dilations[d] * (kernels.shape[2 + d] - 1)
        + 1
        + added[d]
        - 2 * removed[d]
        for d in range(2)
    )
    if height < 1 or width < 1:
        raise bad_argument(RuntimeError, "padding", f"would leave a result of size {[height, width][-dims:]}")
    window = Window(strides, removed, dilations, index(groups))
    return _ranked_like(input, _spread(images, kernels, bias, window, (height, width)), dims)


@composite
@private("conv1d")
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slides kernels `[outputs, channels / groups, size]` over `[batch, channels, length]`."""
    return _convolution(input, weight, bias, stride, padding, dilation, groups, 1)


@composite
@private("conv2d")
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slides kernels `[outputs, channels / groups, height, width]` over `[batch, channels, height, width]`."""
    return _convolution(input, weight, bias, stride, padding, dilation, groups, 2)


@composite
@private("conv_transpose1d")
def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The transpose of `conv1d`, with kernels `[channels, outputs / groups, size]`."""
    return _transposed_convolution(input, weight, bias, stride, padding, output_padding, groups, dilation, 1)


@composite
@private("conv_transpose2d")
def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The transpose of `conv2d`, with kernels `[channels, outputs / groups, height, width]`."""
    return _transposed_convolution(input, weight, bias, stride, padding, output_padding, groups, dilation, 2)
