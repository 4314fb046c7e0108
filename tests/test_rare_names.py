"""The small questions, callbacks and settings that some programs use."""

import pytest

import rushlight as rl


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


def test_settings_say_what_is_so():
    rl.set_num_interop_threads(4)
    assert (rl.get_num_interop_threads(), rl.set_flush_denormal(True)) == (4, False)
    assert (rl.tensor(1e-40) * 1).item() > 0


def test_from_file_writes_back_only_if_shared(tmp_path):
    path = tmp_path / "numbers"
    rl.fill_(rl.from_file(path, shared=True, size=2, dtype=rl.int16), 257)
    assert rl.from_file(path, size=3, dtype=rl.uint8).add_(1).tolist() == [2, 2, 2]
    assert path.read_bytes() == b"\1\1\1\1"


def test_a_hook_sees_the_accumulated_gradient():
    x, seen = rl.ones(1, requires_grad=True), []
    with x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.item())):
        (x + x).backward()
        rl.autograd.grad(x * 5, x)
        (x * 3).backward(inputs=[x])
    x.backward()
    assert seen == [2, 5]


def test_list_functions_take_keywords_and_a_number_as_a_base():
    x = rl.tensor([1.0, -2.0])
    assert rl._foreach_pow(2, [x])[0].tolist() == [2, 0.25]
    assert rl._foreach_add(self=[x], other=[x], alpha=2)[0].tolist() == [3, -6]
    assert rl._foreach_addcmul([x], [x], [x], scalars=[2])[0].tolist() == [3, 6]
    assert rl._foreach_powsum(rl._foreach_clone([x]), 3)[0].item() == 9
