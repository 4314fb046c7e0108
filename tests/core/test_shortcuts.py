"""Calls that the core answers without their Python front."""

import pytest

import rushlight as rl


@pytest.mark.kernels
@pytest.mark.parametrize(
    "call",
    [
        lambda x: (x.view, (3, -1)),
        lambda x: (x.__getitem__, ((1, slice(1, None)),)),
        lambda x: (rl.cat, ([x, x[:1]],)),
        lambda x: (x.to, (x.dtype,)),
        lambda x: (x.to, (rl.device("cpu"),)),
        lambda x: (rl.zeros, (2, 3)),
    ],
)
def test_a_compiled_shortcut_agrees_with_the_front_that_it_skips(call):
    (quick, args), (bound, plain_args) = (call(rl.arange(6.0).view(2, 3)) for _ in range(2))
    found = quick(*args)
    if hasattr(bound, "__self__"):
        bound, plain_args = bound.__func__, (bound.__self__, *plain_args)
    expected = bound.implementation(*plain_args)
    assert (found.tolist(), found.dtype, found.stride()) == (expected.tolist(), expected.dtype, expected.stride())
