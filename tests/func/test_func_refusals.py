"""What a loop for `vmap`, and a differentiated backward pass for forward mode, would get wrong is refused."""

import pytest

import rushlight as rl
from rushlight import func


class Doubling(rl.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return rl.as_tensor(x.detach().numpy() * 2)

    @staticmethod
    def backward(ctx, grad):
        return -2 * grad


class WithRules(Doubling):
    @staticmethod
    def jvp(ctx, tangent):
        return 2 * tangent

    @staticmethod
    def vmap(info, in_dims, x):
        return x * 2, 0


def hooked(x):
    (y := x * 2).register_hook(lambda grad: grad * 0)
    return y


FORWARD = [lambda f, x: func.jvp(f, (x,), (x,)), lambda f, x: func.jacfwd(f)(x), lambda f, x: func.hessian(f)(x)]


@pytest.mark.parametrize("transform", FORWARD)
@pytest.mark.parametrize(
    ("function", "words"),
    [
        (Doubling.apply, "Function Doubling"),
        (WithRules.apply, "'jvp' rule"),
        (hooked, "hook"),
        (rl.no_grad(rl.sin), "no_grad"),
    ],
)
def test_a_tangent_that_would_be_lost_or_changed(transform, function, words):
    with pytest.raises(NotImplementedError, match=words):
        transform(lambda x: function(x) * x, rl.ones(2))


def test_what_no_tangent_goes_through_is_allowed():
    weight = rl.ones(2, requires_grad=True)

    def function(x):
        with rl.no_grad():
            constant = x.detach() * weight + x.argmax() + rl.zeros_like(x) + x.new_zeros(2) * rl.rand_like(x)
        return x * Doubling.apply(weight) * constant

    assert func.jvp(function, (rl.ones(2),), (rl.ones(2),))[1].tolist() == [2, 2]


def test_a_batching_rule_is_not_passed_over():
    assert rl.vmap(Doubling.apply)(rl.ones(2)).tolist() == WithRules.apply(rl.ones(2)).tolist() == [2, 2]
    with pytest.raises(NotImplementedError, match="'vmap' rule of WithRules"):
        rl.vmap(WithRules.apply)(rl.ones(2))


def test_state_that_the_rows_share_is_written_at_most_once():
    steps, norm = rl.zeros(()), rl.nn.BatchNorm1d(1)
    for function in (lambda x: x * steps.add_(1), norm):
        with pytest.raises(NotImplementedError, match="rows share"):
            rl.vmap(function)(rl.ones(3, 2, 1))
    assert (steps.item(), norm.num_batches_tracked.item()) == (1, 1)
    assert rl.vmap(lambda x: rl.zeros(()).add_(x.mul_(2)))(rl.ones(3)).tolist() == [2, 2, 2]


def test_the_rows_of_a_batch_share_one_graph():
    x = rl.tensor([1.0, 2.0], requires_grad=True)
    y = x * x
    assert rl.vmap(lambda row: rl.autograd.grad(y, x, row)[0])(rl.eye(2)).tolist() == [[2, 0], [0, 4]]


def test_randomness_governs_any_generator():
    generator = rl.Generator()

    def draw(x):
        return rl.rand((), generator=generator)

    assert len(set(rl.vmap(draw, randomness="same")(rl.ones(3)).tolist())) == 1
    with pytest.raises(RuntimeError, match="randomness"):
        rl.vmap(draw)(rl.ones(3))


def test_a_pullback_made_under_no_grad_records_when_it_is_called():
    x = rl.tensor(3.0, requires_grad=True)
    with rl.no_grad():
        value, pull = func.vjp(lambda x: x**2, x)
    assert not value.requires_grad
    assert rl.autograd.grad(pull(rl.tensor(1.0))[0], x)[0].item() == 2
