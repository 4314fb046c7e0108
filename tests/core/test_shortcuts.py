"""Calls that the core answers without their Python front."""

import pytest

import rushlight as rl


@pytest.mark.kernels
@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: (x.sum, ()),
        lambda x, i: (x.sum, ([0, -1],)),
        lambda x, i: (x.mean, (1,)),
        lambda x, i: (x.view, (3, -1)),
        lambda x, i: (x.T.gather, (-1, i.T)),
        lambda x, i: (x.scatter_add_, (0, i, x + 1)),
        lambda x, i: (x.__getitem__, (i,)),
        lambda x, i: (rl.cat, ([x, x[:1]],)),
        lambda x, i: (rl.stack, ([x, x + 1],)),
        lambda x, i: (rl.stack, ([x.T, x.T + 1], -1)),
        lambda x, i: (rl.stack, ((x[0, 0], x[1, 1]),)),
        lambda x, i: (x.to, (x.dtype,)),
        lambda x, i: (x.to, (rl.device("cpu"),)),
        lambda x, i: (rl.zeros, (2, 3)),
        lambda x, i: (rl.ones, ([2, 0],)),
    ],
)
def test_a_compiled_shortcut_agrees_with_the_front_that_it_skips(call):
    index = rl.tensor([[1, 0, 1], [1, 1, 0]])
    (quick, args), (bound, plain_args) = (call(rl.arange(6.0).view(2, 3), index) for _ in range(2))
    found = quick(*args)
    if hasattr(bound, "__self__"):
        bound, plain_args = bound.__func__, (bound.__self__, *plain_args)
    expected = bound.implementation(*plain_args)
    assert (found.tolist(), found.dtype, found.stride()) == (expected.tolist(), expected.dtype, expected.stride())
