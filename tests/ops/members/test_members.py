"""Questions about a tensor, callbacks on its elements, and the tensor types."""

import pytest
from oracle import expect

import rushlight as rl


def test_tensor_types():
    x = rl.LongTensor([[1, 2]])
    expect(x, [[1, 2]], rl.int64)
    assert rl.FloatTensor(2, 3).shape == (2, 3)
    assert isinstance(x, rl.LongTensor)
    assert not isinstance(x, rl.IntTensor)
    assert x.type(x.type()) is x
    assert x.type(rl.DoubleTensor).dtype == x.type("torch.DoubleTensor").dtype == x.type(rl.float64).dtype


def test_questions():
    x = rl.zeros(2, 3, 4, 5)
    assert (x.get_device(), rl.get_device(x.to("meta"))) == (-1, -1)
    assert (rl.is_nonzero(rl.tensor([[2]])), rl.tensor(0.0).is_nonzero()) == (True, False)
    assert (x.is_same_size(x.long()), x.is_same_size(x[0])) == (True, False)
    assert (x.is_signed(), x.byte().is_signed(), x.is_inference()) == (True, False, False)
    assert (x.is_set_to(x.detach()), x[0].is_set_to(x[1]), x.is_set_to(x.clone())) == (True, False, False)
    assert (x.dim_order(), x.to(memory_format=rl.channels_last).dim_order()) == ((0, 1, 2, 3), (0, 2, 3, 1))
    names = list(map(rl.typename, (x, 1, rl.nn.ReLU, rl.nn.ReLU())))
    assert names == ["rushlight.FloatTensor", "int", "rushlight.nn.ReLU", "rushlight.nn.ReLU"]
    with pytest.raises(RuntimeError, match="is_nonzero"):
        x.is_nonzero()


def test_callbacks_write_all_or_nothing():
    x = rl.arange(4).view(2, 2).T
    assert x.apply_({0: 5, 1: 6, 2: 7, 3: 8}.get) is x
    assert x.map_(rl.tensor([1, 2]), pow).tolist() == [[5, 49], [6, 64]]
    assert x.map2_(rl.tensor(6), rl.tensor(0), min).tolist() == [[0, 0], [0, 0]]
    answers = [1, 2]
    with pytest.raises(IndexError):
        x.apply_(lambda _: answers.pop())
    assert not x.any()
    with pytest.raises(RuntimeError, match="apply_"):
        rl.ones(1, requires_grad=True).apply_(abs)


@pytest.mark.parametrize("kind", [rl.DoubleTensor, "torch.DoubleTensor"])
def test_the_default_tensor_type_is_the_default_dtype(kind):
    rl.set_default_tensor_type(kind)
    assert rl.ones(1).dtype is rl.float64
    with pytest.raises(TypeError, match="set_default_tensor_type"):
        rl.set_default_tensor_type("torch.cuda.FloatTensor")
