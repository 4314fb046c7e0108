"""Forms that PyTorch has deprecated, and that programs still use."""

import numpy as np
import pytest
from oracle import expect

import rushlight as rl
from rushlight import nn
from rushlight.nn import functional as F
from rushlight.testing import assert_close


def test_a_factor_before_the_tensor_that_it_scales():
    x = rl.tensor([1.0, 2], requires_grad=True)
    y = x.add(2, x * x).addcmul_(3, x, x).sub_(4, x)
    expect(y.detach(), [2, 14])
    expect(rl.autograd.grad(y.sum(), x)[0], [7, 17])
    expect(rl.ones(2).addcdiv_(-2, x.detach(), rl.full((2,), 4.0)), [0.5, 0])
    for call in (lambda: x.add(2, x, alpha=3), lambda: x.add(x, 2), lambda: x.mul(2, x), lambda: x.round(1)):
        with pytest.raises(TypeError, match="positional"):
            call()


def test_typed_sparse_constructors():
    matrix = rl.sparse.FloatTensor(rl.tensor([[0, 1], [1, 0]]), rl.tensor([2.0, 3]), rl.Size([2, 2]))
    expect(rl.spmm(matrix, rl.eye(2)), [[0, 2], [3, 0]])
    expect(rl.sparse.LongTensor(1, 2).to_dense(), [[0, 0]], rl.int64)
    assert isinstance(matrix, rl.sparse.FloatTensor) and not isinstance(matrix.to_dense(), rl.sparse.FloatTensor)


def test_initialising_and_clipping_without_an_underscore():
    weight = nn.init.constant(nn.Parameter(rl.empty(4)), 2)
    weight.sum().backward()
    assert nn.utils.clip_grad_norm([weight], 1) == 2
    expect(weight.grad, [0.5] * 4, rtol=1e-5)


def test_a_required_setting():
    from rushlight.optim.optimizer import Optimizer, required

    assert Optimizer([{"params": rl.ones(1), "lr": 2}], {"lr": required}).param_groups[0]["lr"] == 2
    with pytest.raises(ValueError, match="required setting 'lr'"):
        Optimizer([rl.ones(1)], {"lr": required})


def test_data_parallel_on_one_device():
    layer = nn.Linear(2, 1)
    wrapped = nn.DataParallel(layer, device_ids=[0])
    x = rl.ones(3, 2, device=layer.weight.device)
    assert wrapped(input=x).equal(layer(x)) and list(wrapped.state_dict()) == ["module.weight", "module.bias"]


def test_a_typed_constructor_takes_a_size_and_the_cpu():
    assert rl.LongTensor(size=(2, 3), device="cpu").shape == (2, 3)
    with pytest.raises(RuntimeError, match="LongTensor: argument 'device'"):
        rl.LongTensor(2, device="meta")


def test_the_older_members():
    x = rl.arange(4)
    assert x.new([7.0]).tolist() == [7] and x.new(2, 3).shape == (2, 3) and reversed(x).tolist() == [3, 2, 1, 0]
    x.storage()[1] = 9
    assert x[2:].storage().tolist() == x.new(x.storage()).tolist() == x.tolist() == [0, 9, 2, 3]
    assert isinstance(x, rl.autograd.Variable) and rl.autograd.Variable(x.float(), requires_grad=True).is_leaf
    assert isinstance(rl.nn.BatchNorm2d(1), rl.nn.modules.batchnorm._BatchNorm)


def test_older_and_looser_calls():
    x, classes = rl.rand(2, 3), rl.tensor([0, 1])
    assert F.cross_entropy(x, classes, label_smoothing=-1) == F.cross_entropy(x, classes)
    with pytest.warns(UserWarning, match="deprecated"):
        assert F.mse_loss(x, x / 2, reduction="elementwise_mean") == F.mse_loss(x, x / 2)
    with pytest.warns(UserWarning, match="deprecated"):
        assert_close(F.embedding_bag(x, classes[None]), x.mean(0, True))
    assert_close(F.adaptive_avg_pool2d(x, 1), x.mean().view(1, 1))
    assert_close(F.elu_(rl.tensor([1.0, -1.0]), 1, 2, 3), rl.tensor([2, 2 * (np.e**-3 - 1)]))
    assert F.hardtanh_(x.clone(), 1, 0).tolist() == [[0] * 3] * 2
    assert F.normalize(x, out=rl.empty(0).double()).dtype is rl.float64
