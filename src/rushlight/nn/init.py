"""Fills tensors with starting values, in place and unrecorded. For one seed they are the values that PyTorch gives."""

import math

import rushlight
from rushlight import Generator, Tensor, no_grad
from rushlight._dispatch.explanation import explain_all, explained
from rushlight._dispatch.traits import Trait, traits
from rushlight._ops.nn.arguments import overridable

__all__ = [
    "calculate_gain", "constant_", "dirac_", "eye_", "kaiming_normal_", "kaiming_uniform_", "normal_", "ones_",
    "orthogonal_", "sparse_", "trunc_normal_", "uniform_", "xavier_normal_", "xavier_uniform_", "zeros_",
]  # fmt: skip

_LINEAR = ("linear", "sigmoid", *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_LINEAR, 1), "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_NORMAL_DRAWS_FROM = 0.3  # the share of a normal distribution within the bounds, above which it is drawn from directly


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on weights that keeps the variance steady through this function. `param` is a leaky slope."""
    if nonlinearity == "leaky_relu":
        if param is not None and (isinstance(param, bool) or not isinstance(param, (int, float))):
            raise ValueError(f"calculate_gain: argument 'param' must be a number, but is {param!r}")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain: argument 'nonlinearity' is {nonlinearity!r}, which has no known gain")
    return _GAINS[nonlinearity]


def _check_rank(caller: str, tensor: Tensor, least: int, most: int | None = None) -> None:
    if tensor.ndim < least or (most is not None and tensor.ndim > most):
        wanted = f"at least {least}" if most is None else least if least == most else f"{least} to {most}"
        raise ValueError(f"{caller}: argument 'tensor' must have {wanted} dimensions, but has {tensor.ndim}")


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """Under PyTorch's name, since many hand-written layers call it."""
    _check_rank("fan in and fan out", tensor, 2)
    field = math.prod(tensor.shape[2:])
    return tensor.shape[1] * field, tensor.shape[0] * field


# The other fills use these, under PyTorch's names: programs replace the public ones to skip only some initialisation.


@no_grad()
def _no_grad_uniform_(tensor: Tensor, a: float, b: float, generator: Generator | None = None) -> Tensor:
    return tensor.uniform_(a, b, generator=generator)


@no_grad()
def _no_grad_normal_(tensor: Tensor, mean: float, std: float, generator: Generator | None = None) -> Tensor:
    return tensor.normal_(mean, std, generator=generator)


@no_grad()
def _no_grad_fill_(tensor: Tensor, val: float) -> Tensor:
    return tensor.fill_(val)


@traits(Trait.IN_PLACE, Trait.RANDOM)
@overridable
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Evenly from [`a`, `b`)."""
    return _no_grad_uniform_(tensor, a, b, generator)


@traits(Trait.IN_PLACE, Trait.RANDOM)
@overridable
def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    """From a normal distribution."""
    return _no_grad_normal_(tensor, mean, std, generator)


@no_grad()
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """From the part of a normal distribution that lies in [`a`, `b`]. Rejected numbers are drawn again."""
    if not (std > 0 and a <= b and math.isfinite(mean)):
        raise ValueError(f"trunc_normal_: needs a finite mean, std > 0 and a <= b, but got {mean}, {std}, {a} and {b}")
    share = (math.erf((b - mean) / std / math.sqrt(2)) - math.erf((a - mean) / std / math.sqrt(2))) / 2
    log_peak = -0.5 * ((min(max(mean, a), b) - mean) / std) ** 2

    def draw() -> tuple[Tensor, Tensor]:
        values = rushlight.empty_like(tensor)
        if share > _NORMAL_DRAWS_FROM:
            values.normal_(mean, std, generator=generator)
            return values, (values < a) | (values > b)
        log_density = ((values.uniform_(a, b, generator=generator) - mean) / std).square() * -0.5 - log_peak
        return values, rushlight.empty_like(tensor).uniform_(generator=generator).log_() > log_density

    result, rejected = draw()
    while rejected.any():
        values, rejected_again = draw()
        result, rejected = rushlight.where(rejected, values, result), rejected & rejected_again
    return tensor.copy_(result)


@traits(Trait.IN_PLACE)
@overridable
def constant_(tensor: Tensor, val: float) -> Tensor:
    """With one number."""
    return _no_grad_fill_(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    """With 1."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """With 0."""
    return _no_grad_fill_(tensor, 0)


@no_grad()
def eye_(tensor: Tensor) -> Tensor:
    """With the identity matrix."""
    _check_rank("eye_", tensor, 2, 2)
    diagonal = tensor.diagonal()  # which refuses a sparse tensor while it is still whole
    tensor.zero_()
    diagonal.fill_(1)
    return tensor


@no_grad()
def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """With the weights of a convolution that passes on as many of its channels as it can."""
    _check_rank("dirac_", tensor, 3, 5)
    if groups < 1 or len(tensor) % groups:
        raise ValueError(f"dirac_: argument 'groups' must divide the {len(tensor)} output channels, but is {groups}")
    centres = tensor[(..., *(size // 2 for size in tensor.shape[2:]))]
    tensor.zero_()
    for group in centres.chunk(groups):
        eye_(group)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    fans = dict(zip(("fan_in", "fan_out"), _calculate_fan_in_and_fan_out(tensor), strict=True))
    if mode.lower() not in fans:
        raise ValueError(f"kaiming initialisation: argument 'mode' must be 'fan_in' or 'fan_out', but is {mode!r}")
    return fans[mode.lower()]


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    fan = _calculate_correct_fan(tensor, mode)
    return calculate_gain(nonlinearity, a) / math.sqrt(max(fan, 1))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Evenly, with a variance of 2 gain² / (fan in + fan out)."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Normally, with a variance of 2 gain² / (fan in + fan out)."""
    return _no_grad_normal_(tensor, 0, _xavier_std(tensor, gain), generator)


@traits(Trait.IN_PLACE, Trait.RANDOM)
@overridable
@explained
def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Evenly, with a variance of gain² / fan. `a` is the slope of a leaky rectifier."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Normally, with a variance of gain² / fan. `a` is the slope of a leaky rectifier."""
    return _no_grad_normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@no_grad()
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """With a random matrix whose rows or columns are orthonormal, times `gain`. Later dimensions count as one."""
    import numpy

    _check_rank("orthogonal_", tensor, 2)
    if not tensor.numel():
        return tensor
    drawn = tensor.new_empty(len(tensor), tensor[0].numel()).normal_(generator=generator).double().numpy()
    is_wide = drawn.shape[0] < drawn.shape[1]
    q, r = numpy.linalg.qr(drawn.T if is_wide else drawn)
    q = q * numpy.sign(r.diagonal()) * float(gain)  # without these signs some matrices would be likelier than others
    return tensor.copy_(rushlight.from_numpy(q.T if is_wide else q).reshape(tensor.shape))


@no_grad()
def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Normally, except that the share `sparsity` of each column is zero."""
    _check_rank("sparse_", tensor, 2, 2)
    zeros = math.ceil(sparsity * len(tensor))
    if not tensor.numel():
        return tensor
    for column in tensor.normal_(0, std, generator=generator).unbind(1):
        column[rushlight.randperm(len(column), generator=generator)[:zeros]] = 0
    return tensor


# The older names.
constant, dirac, eye, normal, uniform = constant_, dirac_, eye_, normal_, uniform_
kaiming_normal, kaiming_uniform, orthogonal, sparse = kaiming_normal_, kaiming_uniform_, orthogonal_, sparse_
xavier_normal, xavier_uniform = xavier_normal_, xavier_uniform_


explain_all(globals())
