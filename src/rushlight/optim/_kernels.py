"""One step of each optimiser for one element. Each returns the parameter, and then the state that it was given.

A setting that has no effect is left out, so that its arithmetic is not compiled. The others are arguments
of the loop, so a new learning rate compiles nothing.
"""

from collections.abc import Callable
from typing import Any

from rushlight._compiler.arithmetic import maximum, minimum, multiply_add, sqrt
from rushlight._compiler.ir import Value, select
from rushlight._dispatch.elementwise import private_elementwise
from rushlight.optim._stepping import step_operator

ABSENT: Any = None


def _step(*state: str) -> Callable[[Callable[..., Any]], Any]:
    """`state` names the last parameters, which are tensors. Those between them and `grad` are settings."""

    def decorate(element: Callable[..., Any]) -> Any:
        code = element.__code__
        settings = code.co_varnames[2 : code.co_argcount - len(state)]
        op = private_elementwise(tensors=("param", "grad", *state), coefficients=settings)(element)
        op.state, op.step = state, step_operator(op, state)
        return op

    return decorate


def _downhill(param: Value, grad: Value, sign: Value | None, weight_decay: Value | None) -> Value:
    """The gradient of what is minimised."""
    if sign is not None:
        grad = sign * grad
    return grad if weight_decay is None else multiply_add(weight_decay, param, grad)


def _given(*values: Value | None) -> tuple[Value, ...]:
    return tuple(value for value in values if value is not None)


@_step("momentum_buffer")
def sgd(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    lr: Value = ABSENT,
    momentum: Value = ABSENT,
    intake: Value = ABSENT,
    lookahead: Value = ABSENT,
    momentum_buffer: Value = ABSENT,
) -> tuple[Value, ...]:
    change = grad = _downhill(param, grad, sign, weight_decay)
    if momentum_buffer is not None:
        momentum_buffer = multiply_add(intake, grad, momentum * momentum_buffer)
        change = momentum_buffer if lookahead is None else multiply_add(lookahead, momentum_buffer, grad)
    return _given(multiply_add(-lr, change, param), momentum_buffer)


@_step("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
def adam(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    shrink: Value = ABSENT,
    step_size: Value = ABSENT,
    intake: Value = ABSENT,
    beta2: Value = ABSENT,
    square_intake: Value = ABSENT,
    root_correction: Value = ABSENT,
    eps: Value = ABSENT,
    exp_avg: Value = ABSENT,
    exp_avg_sq: Value = ABSENT,
    max_exp_avg_sq: Value = ABSENT,
) -> tuple[Value, ...]:
    grad = _downhill(param, grad, sign, weight_decay)
    exp_avg = multiply_add(intake, grad - exp_avg, exp_avg)
    square = exp_avg_sq = multiply_add(square_intake * grad, grad, beta2 * exp_avg_sq)
    if max_exp_avg_sq is not None:
        square = max_exp_avg_sq = maximum(max_exp_avg_sq, exp_avg_sq)
    if shrink is not None:
        param = shrink * param
    param = param - step_size * exp_avg / (sqrt(square) / root_correction + eps)
    return _given(param, exp_avg, exp_avg_sq, max_exp_avg_sq)


@_step("square_avg", "momentum_buffer", "grad_avg")
def rmsprop(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    lr: Value = ABSENT,
    alpha: Value = ABSENT,
    intake: Value = ABSENT,
    eps: Value = ABSENT,
    momentum: Value = ABSENT,
    square_avg: Value = ABSENT,
    momentum_buffer: Value = ABSENT,
    grad_avg: Value = ABSENT,
) -> tuple[Value, ...]:
    grad = _downhill(param, grad, sign, weight_decay)
    spread = square_avg = multiply_add(intake * grad, grad, alpha * square_avg)
    if grad_avg is not None:
        grad_avg = multiply_add(intake, grad - grad_avg, grad_avg)
        spread = square_avg - grad_avg * grad_avg
    change = grad / (sqrt(spread) + eps)
    if momentum_buffer is not None:
        change = momentum_buffer = momentum * momentum_buffer + change
    return _given(multiply_add(-lr, change, param), square_avg, momentum_buffer, grad_avg)


@_step("sum")
def adagrad(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    lr: Value = ABSENT,
    eps: Value = ABSENT,
    sum: Value = ABSENT,
) -> tuple[Value, ...]:
    grad = _downhill(param, grad, sign, weight_decay)
    sum = multiply_add(grad, grad, sum)
    return param - lr * grad / (sqrt(sum) + eps), sum


@_step("square_avg", "acc_delta")
def adadelta(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    lr: Value = ABSENT,
    rho: Value = ABSENT,
    intake: Value = ABSENT,
    eps: Value = ABSENT,
    square_avg: Value = ABSENT,
    acc_delta: Value = ABSENT,
) -> tuple[Value, ...]:
    grad = _downhill(param, grad, sign, weight_decay)
    square_avg = multiply_add(intake * grad, grad, rho * square_avg)
    change = sqrt(acc_delta + eps) / sqrt(square_avg + eps) * grad
    return multiply_add(-lr, change, param), square_avg, multiply_add(intake * change, change, rho * acc_delta)


@_step("exp_avg", "exp_inf")
def adamax(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    step_size: Value = ABSENT,
    intake: Value = ABSENT,
    beta2: Value = ABSENT,
    eps: Value = ABSENT,
    exp_avg: Value = ABSENT,
    exp_inf: Value = ABSENT,
) -> tuple[Value, ...]:
    grad = _downhill(param, grad, sign, weight_decay)
    exp_avg = multiply_add(intake, grad - exp_avg, exp_avg)
    exp_inf = maximum(beta2 * exp_inf, abs(grad) + eps)
    return param - step_size * exp_avg / exp_inf, exp_avg, exp_inf


@_step("exp_avg", "exp_avg_sq")
def nadam(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    shrink: Value = ABSENT,
    intake: Value = ABSENT,
    beta2: Value = ABSENT,
    square_intake: Value = ABSENT,
    root_correction: Value = ABSENT,
    eps: Value = ABSENT,
    grad_step: Value = ABSENT,
    mean_step: Value = ABSENT,
    exp_avg: Value = ABSENT,
    exp_avg_sq: Value = ABSENT,
) -> tuple[Value, ...]:
    grad = _downhill(param, grad, sign, weight_decay)
    exp_avg = multiply_add(intake, grad - exp_avg, exp_avg)
    exp_avg_sq = multiply_add(square_intake * grad, grad, beta2 * exp_avg_sq)
    change = multiply_add(grad_step, grad, mean_step * exp_avg) / (sqrt(exp_avg_sq) / root_correction + eps)
    return (param if shrink is None else shrink * param) - change, exp_avg, exp_avg_sq


@_step("prev", "step_size")
def rprop(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    shrink: Value = ABSENT,
    grow: Value = ABSENT,
    least: Value = ABSENT,
    most: Value = ABSENT,
    prev: Value = ABSENT,
    step_size: Value = ABSENT,
) -> tuple[Value, ...]:
    grad = _downhill(param, grad, sign, None)
    has_turned = grad * prev < 0
    step_size = select(has_turned, shrink * step_size, select(grad * prev > 0, grow * step_size, step_size))
    step_size = minimum(maximum(step_size, least), most)
    grad = select(has_turned, 0, grad)  # so it rests for a step, and the next one neither grows nor shrinks
    return param - select(grad > 0, step_size, select(grad < 0, -step_size, 0)), grad, step_size


@_step("ax")
def asgd(
    param: Value,
    grad: Value,
    sign: Value = ABSENT,
    weight_decay: Value = ABSENT,
    shrink: Value = ABSENT,
    eta: Value = ABSENT,
    mu: Value = ABSENT,
    ax: Value = ABSENT,
) -> tuple[Value, ...]:
    param = multiply_add(-eta, _downhill(param, grad, sign, weight_decay), shrink * param)
    return param, select(mu == 1, param, multiply_add(mu, param - ax, ax))
