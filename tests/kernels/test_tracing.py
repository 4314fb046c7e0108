"""Elementwise operators take traced values, so that one kernel can call another."""

import numpy as np
import pytest
from oracle import array_of, expect, name_of, tensor_of

import rushlight as rl
from rushlight._dispatch.elementwise import private_elementwise

pytestmark = pytest.mark.kernels

FORMULAS = {
    "maths": lambda x, y: rl.mul(rl.sigmoid(x), rl.tanh(rl.exp(y))),
    "numbers": lambda x, y: rl.clamp(rl.add(x, 0.5), min=-1),
    "a choice": lambda x, y: rl.where(rl.gt(x, y), rl.neg(x), rl.pow(y, 2)),
    "an option": lambda x, y: rl.div(x, y, rounding_mode="floor"),
    "a bool result": lambda x, y: rl.logical_and(rl.isfinite(x), rl.lt(y, 0)),
}


def fused(formula):
    @private_elementwise()
    def function(input, other):
        return formula(input, other)

    return function


@pytest.mark.parametrize("dtype", [rl.float32, rl.float64], ids=name_of)
@pytest.mark.parametrize("name", FORMULAS)
def test_a_fused_formula_gives_the_bits_of_the_separate_calls(name, dtype):
    x, y = (tensor_of(each, dtype) for each in np.random.default_rng(0).normal(size=(2, 75)))
    wanted = FORMULAS[name](x, y)
    expect(fused(FORMULAS[name])(x, y), array_of(wanted), wanted.dtype)


def test_a_requirement_of_the_inner_operator_still_holds():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        fused(rl.remainder)(rl.tensor([1, 2]), rl.tensor([1, 0]))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda x, y: x if x > y else y, "cannot branch"),
        (lambda x, y: rl.add(x, rl.ones(1)), "a traced value or a number"),
    ],
)
def test_what_cannot_be_traced_is_explained(formula, message):
    with pytest.raises(TypeError, match=message):
        fused(formula)(rl.ones(1), rl.ones(1))
