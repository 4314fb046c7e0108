"""Checks gradients against finite differences. A complex number counts as its two parts."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import rushlight
from rushlight import Tensor, complex128, float64
from rushlight._autograd.api import grad
from rushlight._autograd.flips import resolved
from rushlight._autograd.graph import as_pairs
from rushlight._autograd.modes import enable_grad
from rushlight._dispatch.explanation import explained


class GradcheckError(RuntimeError):
    """A gradient that disagrees with finite differences, or with itself."""


def _tupled(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def _is_floating(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.dtype.is_floating_point or value.dtype.is_complex)


def _varying(values: Sequence[Any]) -> list[Tensor]:
    return [value for value in values if isinstance(value, Tensor) and value.requires_grad]


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    return rushlight.cat(
        [rushlight.empty(0, dtype=float64), *(as_pairs(resolved(each.detach())).reshape(-1).cpu() for each in tensors)]
    )


def _elements(tensors: Sequence[Tensor]) -> list[tuple[int, tuple[int, ...]]]:
    """Which tensor and which index each element of the joined tensors has."""
    shapes = [(*each.shape, 2) if each.is_complex() else each.shape for each in tensors]
    return [(n, index) for n, shape in enumerate(shapes) for index in itertools.product(*map(range, shape))]


def _by_differences(outputs_now: Callable[[], list[Tensor]], sources: list[Tensor], eps: float) -> list[Tensor]:
    """The columns of the Jacobian. Inputs change in place, so that a function may also reach them as globals."""
    columns = []
    for n, index in _elements(sources):
        data = sources[n].data
        element = (data.imag if index[-1] else data.real)[index[:-1]] if data.is_complex() else data[index]
        original = element.clone()
        try:
            element.copy_(original + eps)
            above = _joined(outputs_now())
            element.copy_(original - eps)
            columns.append((above - _joined(outputs_now())) / (2 * eps))
        finally:
            element.copy_(original)
    return columns


def _by_backward(outputs: list[Tensor], sources: list[Tensor]) -> list[Tensor]:
    """The rows of the Jacobian."""
    rows = []
    for n, index in _elements(outputs):
        if outputs[n].requires_grad:
            seed = outputs[n].new_zeros(outputs[n].shape)
            as_pairs(seed)[index] = 1
            rows.append(_joined(grad(outputs[n], sources, seed, retain_graph=True, materialize_grads=True)))
        else:
            rows.append(_joined(sources).zero_())
    return rows


def _disagreement(
    func: Callable[..., Any], inputs: tuple[Any, ...], eps: float, atol: float, rtol: float, nondet_tol: float
) -> str | None:
    sources, everything = _varying(inputs), _tupled(func(*inputs))
    # Beside outputs that have a gradient, one without is taken to be meant so. Alone, it must be constant.
    places = [n for n, each in enumerate(everything) if _is_floating(each) and each.requires_grad]
    places = places or [n for n, each in enumerate(everything) if _is_floating(each)]
    outputs = [everything[n] for n in places]
    if not _elements(outputs) or not _elements(sources):
        return None
    analytical = rushlight.stack(_by_backward(outputs, sources))
    if not rushlight.allclose(analytical, rushlight.stack(_by_backward(outputs, sources)), 0, nondet_tol, True):
        return "the same backward pass, run twice, gives gradients that differ by more than 'nondet_tol'"

    def outputs_now() -> list[Tensor]:
        results = _tupled(func(*inputs))
        return [results[n] for n in places]

    numerical = rushlight.stack(_by_differences(outputs_now, sources, eps), 1)
    wrong = (~rushlight.isclose(analytical, numerical, rtol, atol)).nonzero().tolist()
    if not wrong:
        return None
    row, column = wrong[0]
    (output, at), (source, by) = _elements(outputs)[row], _elements(sources)[column]
    position = next(n for n, each in enumerate(inputs) if each is sources[source])
    return (
        f"Jacobian mismatch in {len(wrong)} of {numerical.numel()} entries: the derivative of output "
        f"{places[output]} at {list(at)} by input {position} at {list(by)} is {analytical[row, column].item()}, "
        f"but finite differences give {numerical[row, column].item()}"
    )


@explained
@enable_grad()
def gradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    eps: float = 1e-06,
    atol: float = 1e-05,
    rtol: float = 0.001,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
) -> bool:
    """Whether the gradients of `func(*inputs)` agree with central differences of step `eps`.

    Inputs that require grad should be float64 or complex128.
    A mismatch raises `GradcheckError`, unless `raise_exception` is off.
    """
    arguments = _tupled(inputs)
    if not (sources := _varying(arguments)):
        raise ValueError("gradcheck: at least one of 'inputs' must require grad")
    for source in sources:
        if source.dtype not in (float64, complex128):
            warnings.warn("gradcheck: an input that requires grad is not float64, so this may well fail", stacklevel=5)
        if any(size > 1 and not step for size, step in zip(source.shape, source.stride(), strict=True)):
            raise RuntimeError("gradcheck: an input that requires grad is expanded; clone() it first")
    problem = _disagreement(func, arguments, eps, atol, rtol, nondet_tol)
    if problem and raise_exception:
        raise GradcheckError(f"gradcheck: {problem}")
    return not problem


@explained
@enable_grad()
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    grad_outputs: Tensor | Sequence[Tensor] | None = None,
    **options: Any,
) -> bool:
    """`gradcheck`, with its options, of the gradient of `func` as a function of `inputs` and `grad_outputs`.

    By default `grad_outputs` are random, from a generator of their own.
    """
    arguments = _tupled(inputs)
    if grad_outputs is None:
        generator = rushlight.Generator().manual_seed(0)
        grad_outputs = [
            rushlight.empty(each.shape, dtype=each.dtype)
            .uniform_(-1, 1, generator=generator)
            .to(each.device)
            .requires_grad_()
            for each in _varying(_tupled(func(*arguments)))
        ]

    def gradients(*values: Any) -> tuple[Tensor, ...]:
        given, seeds = values[: len(arguments)], values[len(arguments) :]
        outputs = _varying(_tupled(func(*given)))
        found = grad(outputs, _varying(given), seeds, create_graph=True, materialize_grads=True) if outputs else ()
        # One that has no graph is checked all the same: it claims to be constant.
        return tuple(each if each.requires_grad else each.detach().requires_grad_() for each in found)

    return gradcheck(gradients, (*arguments, *_tupled(grad_outputs)), **options)
