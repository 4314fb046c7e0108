"""`detect_anomaly`."""

import pytest
from oracle import expect

import rushlight as rl
from rushlight import autograd


def root_of_zero(x):
    return (x.sqrt() * 0).sum()


def test_the_node_that_made_a_nan_is_named_with_the_line_that_recorded_it():
    x = rl.zeros(2, requires_grad=True)
    with autograd.detect_anomaly(), pytest.raises(RuntimeError, match="SqrtBackward0 returned nan") as raised:
        root_of_zero(x + x).backward()
    assert raised.value.__notes__[0].rstrip().splitlines()[-1].strip() == "return (x.sqrt() * 0).sum()"
    assert x.grad is None and not rl.is_anomaly_enabled()
    with autograd.set_detect_anomaly(True, check_nan=False):
        assert rl.is_anomaly_enabled() and not rl.is_anomaly_check_nan_enabled()
        root_of_zero(x).backward()
    assert x.grad.isnan().all()


def test_any_failure_gets_the_line():
    with autograd.detect_anomaly(), pytest.raises(RuntimeError, match="inplace") as raised:
        y = rl.ones(2, requires_grad=True).exp()
        y.add_(1).sum().backward()
    assert ".exp()" in raised.value.__notes__[0]


def test_a_sound_pass_gives_the_same_gradients():
    def gradients():
        x, unused = rl.tensor([[1.0, 2], [3, 4]], requires_grad=True), rl.zeros(1, requires_grad=True)
        y = (x @ x.to_sparse().t()) * x[0] + x[1].double()
        y.register_hook(lambda grad: grad * 2)
        (first,) = autograd.grad(y.sum() + root_of_zero(unused), x, create_graph=True)
        first.square().sum().backward(inputs=[x])
        return rl.cat([first.detach(), x.grad])

    expect(autograd.detect_anomaly()(gradients)(), gradients().numpy())
