"""PyTorch with its faults mended, and its needless refusals lifted, as docs/differences.md lists them.

An excuse ends a program. A correction lets it go on, so that our gradient is still checked.
"""

import contextlib

import torch
from lockstep import TENSOR, Side
from torch.overrides import TorchFunctionMode

CORRECTIONS = {}
PIECES = ("split", "chunk", "unbind")


def correction(names):
    """The function is given the original, and then its arguments."""
    return lambda function: CORRECTIONS.update(dict.fromkeys(names.split(), function))


def _is_recorded(*values):
    return torch.is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in values)


@correction(" ".join(PIECES))
def pieces_that_can_be_written_to(call, input, *args, **kwargs):
    pieces, dim = call(input, *args, **kwargs), kwargs.get("dim", args[-1])
    if call.__name__ == "unbind":
        return tuple(input.select(dim, n) for n in range(len(pieces)))
    sizes = [each.size(dim) for each in pieces]
    return tuple(input.narrow(dim, sum(sizes[:n]), size) for n, size in enumerate(sizes))


@correction("logical_and_ logical_or_ logical_xor_ logical_not_")
def logical_write_that_is_recorded(call, target, *others):
    """Like a comparison in place, it has a gradient of zero."""
    if not (_is_recorded(target, *others) and (target.is_floating_point() or target.is_complex())):
        return call(target, *others)
    truths = call(target.detach().clone(), *others)
    nothing = sum(torch.where(torch.tensor(False), each.sum().real, 0) for each in others)
    return target.copy_(truths + nothing)


@correction("eq_ ne_ lt_ le_ gt_ ge_")
def integers_that_need_no_gradient(call, target, other):
    with torch.set_grad_enabled(torch.is_grad_enabled() and (target.is_floating_point() or target.is_complex())):
        return call(target, other)


def _with_gradient_of(careful, result):
    """PyTorch's own values and strides, and the graph of another way to the same."""
    return torch.empty_like(result).copy_(careful) if result.requires_grad else result


@correction("clamp")
def clamp_with_one_bound_after_the_other(call, input, low, high):
    """Its own gradient is lost between equal bounds, and fails for broadcast ones."""
    result = call(input, low, high)
    if not (result.requires_grad and isinstance(low, torch.Tensor)):
        return result
    input, low, high = (each.to(result.dtype) for each in (input, low, high))
    return _with_gradient_of(input.clamp_min(low).clamp_max(high), result)


@correction("scatter_reduce scatter_reduce_ index_reduce index_reduce_")
def reducing_scatter(call, input, dim, index, source, reduce, include_self):
    """An old value that takes no part counts among the ties. In place, a complex product's gradient is wrong."""
    name, arguments = call.__name__.removesuffix("_"), (dim, index, source, reduce)
    is_tied = reduce in ("amax", "amin") and not include_self and input.is_floating_point()
    if not (_is_recorded(input, source) and (is_tied or (reduce == "prod" and input.is_complex()))):
        return call(input, *arguments, include_self=include_self)
    result = getattr(input, name)(*arguments, include_self=include_self)
    fill = torch.Tensor.scatter if name == "scatter_reduce" else torch.Tensor.index_fill
    start = fill(input, dim, index, torch.nan) if is_tied else input.clone()
    careful = getattr(start, name)(*arguments, include_self=include_self)
    if name == call.__name__:
        return _with_gradient_of(careful, result)
    call(input.detach(), dim, index, source.detach(), reduce, include_self=include_self)  # for its checks of overlap
    return input.copy_(careful.clone())


@correction("div")
def division_that_does_not_trap(call, input, other, **options):
    """The most negative integer over -1 would end the process. Here it wraps, which gives what it does over 1."""
    if options.get("rounding_mode") == "trunc" and (kind := torch.result_type(input, other)) in (
        torch.int32,
        torch.int64,
    ):
        divisor = torch.as_tensor(other).to(kind)
        if (traps := (input.to(kind) == torch.iinfo(kind).min) & (divisor == -1)).any():
            return call(input.to(kind), divisor.where(~traps, 1), **options)
    return call(input, other, **options)


class _Correcting(TorchFunctionMode):
    def __torch_function__(self, call, types, args=(), kwargs=None):
        mend = CORRECTIONS.get(call.__name__)
        return mend(call, *args, **kwargs or {}) if mend else call(*args, **kwargs or {})


class CorrectedTorch(Side):
    def __init__(self, corrected=CORRECTIONS):
        super().__init__(torch)
        self.corrected = corrected

    def take(self, text, mode):
        for name in TENSOR.findall(text):
            # Until it is asked for its node, a view whose base has since come to need a gradient is taken for a leaf.
            with contextlib.suppress(RuntimeError, AttributeError):
                _ = self.run(name).grad_fn
        needs_correction = any(f".{name}(" in text for name in self.corrected)
        with _Correcting() if needs_correction else contextlib.nullcontext():
            return super().take(text, mode)
