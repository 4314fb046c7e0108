"""Transforms, against autograd and against the distributions that they should give."""

import pickle

import pytest
from oracle import expect

import rushlight as rl
from rushlight import distributions as D

X = rl.tensor([[0.3, 1.2, 2.0], [0.7, 0.1, 1.5]], dtype=rl.float64)
SCALES = rl.tensor([2, -0.5, 3], dtype=rl.float64)
BIJECTIONS = [
    D.ExpTransform(),
    D.SigmoidTransform(),
    D.SoftplusTransform().inv,
    D.TanhTransform(),
    D.PowerTransform(SCALES),
    D.AffineTransform(1, SCALES),
    D.ComposeTransform([D.AffineTransform(0, -2), D.ExpTransform()]),
    D.identity_transform,
]


@pytest.mark.parametrize("transform", BIJECTIONS, ids=lambda each: type(each).__name__)
def test_the_inverse_the_sign_and_the_jacobian(transform):
    x = X.clone().requires_grad_()
    (slope,) = rl.autograd.grad(transform(x).sum(), x)
    y = transform(X)
    expect(transform.inv(y), X.numpy(), rtol=1e-12)
    expect(transform.log_abs_det_jacobian(X, y).exp(), slope.abs().numpy(), rtol=1e-12)
    expect(transform.inv.log_abs_det_jacobian(y, X).exp(), 1 / slope.abs().numpy(), rtol=1e-12)
    assert (slope.sign() == transform.sign).all()
    assert pickle.loads(pickle.dumps(transform)) == transform == transform.inv.inv != D.AbsTransform()
    joined = D.IndependentTransform(transform, 1)
    expect(joined.log_abs_det_jacobian(X, joined(X)).exp(), slope.abs().prod(1).numpy(), rtol=1e-12)


def test_a_squashed_policy_scores_a_saturated_action_through_its_cache():
    mean = rl.tensor([30.0, 0.0], requires_grad=True)
    policy = D.TransformedDistribution(D.Independent(D.Normal(mean, 1), 1), D.TanhTransform().with_cache())
    action = policy.rsample()
    assert action[0] == 1 and (policy.batch_shape, policy.event_shape) == ((), (2,))
    assert rl.autograd.grad(policy.log_prob(action), mean)[0][0].item() == pytest.approx(2)


def test_a_transform_widens_the_batch_and_joins_events():
    standard = D.Normal(X.new_zeros(()), 1)
    d = D.TransformedDistribution(standard, [D.AffineTransform(X, SCALES, event_dim=0), D.ExpTransform()])
    same = D.LogNormal(X, SCALES.abs())
    assert d.expand((4, 2, 3)).sample().shape == (4, 2, 3)
    for name in ("log_prob", "cdf", "icdf"):
        expect(getattr(d, name)(X.sigmoid()), getattr(same, name)(X.sigmoid()).numpy(), rtol=1e-9)
    rows = D.TransformedDistribution(D.Normal(X, 1), D.AffineTransform(0, SCALES, event_dim=1))
    expect(rows.log_prob(X), D.Normal(X * SCALES, SCALES.abs()).log_prob(X).sum(1).numpy(), rtol=1e-12)
    other = D.TransformedDistribution(D.Normal(X + 2, 1), rows.transforms)
    expect(D.kl_divergence(rows, other), [6, 6], rtol=1e-12)
    with pytest.raises(NotImplementedError, match="same transforms"):
        D.kl_divergence(rows, d)


def test_a_transform_of_ones_own_may_be_a_module():
    class Stretch(D.Transform, rl.nn.Module):
        domain = codomain = D.constraints.real

        def __init__(self):
            super().__init__(cache_size=1)
            self.log_scale = rl.nn.Parameter(rl.ones(()))

        def _call(self, x):
            return x * self.log_scale.exp()

        def log_abs_det_jacobian(self, x, y):
            return self.log_scale.expand_as(x)

    stretch = Stretch()
    d = D.TransformedDistribution(D.Normal(0, 1), stretch)
    d.log_prob(d.rsample((3,))).sum().backward()
    assert [each.grad.item() for each in stretch.parameters()] == [-3]


def test_maps_that_lose_information():
    expect(D.SoftmaxTransform().inv(D.SoftmaxTransform()(X)), X.log_softmax(1).numpy(), rtol=1e-12)
    expect(D.AbsTransform().inv(D.AbsTransform()(-X)), X.numpy())
