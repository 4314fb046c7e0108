"""What a tensor says about itself, its storage, and the methods that rebind it."""

import weakref

import pytest
from oracle import expect

import rushlight as rl


def test_geometry():
    x = rl.zeros(2, 3, 4, dtype=rl.float64)[:, 1:, ::2]
    assert (x.shape, x.size(), x.size(-1), len(x)) == ((2, 2, 2), (2, 2, 2), 2, 2)
    assert (x.stride(), x.stride(0), x.storage_offset()) == ((12, 4, 2), 12, 4)
    assert (x.dim(), x.ndim, x.numel(), x.element_size(), x.nbytes) == (3, 3, 8, 8, 64)
    assert (x.device, x.layout, x.is_contiguous()) == (rl.device("cpu"), rl.strided, False)


def test_memory_formats():
    x = rl.empty(2, 3, 4, 5, memory_format=rl.channels_last)
    assert x.stride() == x.clone().stride() == (60, 1, 15, 3)
    assert x.is_contiguous(memory_format=rl.channels_last) and not x.is_contiguous()
    assert x.contiguous(memory_format=rl.channels_last) is x
    assert x.contiguous().stride() == (60, 20, 5, 1)


def test_size_is_a_tuple_that_stays_a_size():
    size = rl.zeros(2, 3, 4).shape
    assert size == (2, 3, 4) and size.numel() == 24
    assert {type(each) for each in (size[1:], size + size[:1], size * 2)} == {rl.Size}
    assert repr(size) == "rushlight.Size([2, 3, 4])"


def test_devices():
    assert rl.device("cuda:1") == rl.device("cuda", 1) != rl.device("cuda")
    assert repr(rl.device("cuda", 1)) == "device(type='cuda', index=1)"
    assert rl.zeros(1, device="cpu").to(rl.device("cpu")).is_cpu
    for text in ("gpu", "cpu:x", "cpu:-1", ""):
        with pytest.raises(RuntimeError, match="device"):
            rl.device(text)


def test_python_protocols():
    x = rl.tensor([[1, 2], [0, 4]])
    assert [row.tolist() for row in x] == x.tolist() == [[1, 2], [0, 4]]
    assert (int(x[0, 1]), float(x[1, 1:]), bool(x[1, 0]), "abc"[x[0, 1]]) == (2, 4.0, False, "c")
    assert 4 in x and 3 not in x
    assert {x: "found"}[x] == "found"
    assert [type(rl.tensor(each).item()) for each in (True, 1, 1.0, 1j)] == [bool, int, float, complex]


def test_attributes_and_weak_references():
    x = rl.zeros(1)
    x.note, reference = "mine", weakref.ref(x)
    assert x.add_(1).note == "mine" and reference() is x
    del x
    assert reference() is None


def test_views_share_one_storage_object():
    x = rl.tensor([1, 2], dtype=rl.int16)
    storage = x.untyped_storage()
    assert x[1:].untyped_storage() is storage
    assert (storage.nbytes(), storage.data_ptr(), storage.tolist()) == (4, x.data_ptr(), [1, 0, 2, 0])
    copy, storage[1] = storage.clone(), 1
    assert (x.tolist(), copy[1]) == ([257, 2], 0)
    assert storage.resize_(2).nbytes() == 2


def test_set_():
    source, x = rl.arange(6.0), rl.zeros(1)
    assert x.set_(source[2:]).data_ptr() == source[2:].data_ptr()
    expect(x.set_(source.untyped_storage(), 1, (2, 2), (1, 3)), [[1, 4], [2, 5]])
    expect(x.set_(source.untyped_storage()), range(6))
    assert x.set_().shape == (0,)


def test_rebinding_a_tensor_to_itself_is_harmless():
    x = rl.arange(4.0)[1:]
    x = x.mul_(x).set_(x)
    x.data = x
    expect(x, [1, 4, 9])


def test_data_shares_memory_and_can_be_replaced():
    x = rl.zeros(2)
    x.data.add_(1)
    expect(x, [1, 1])
    x.data = rl.tensor([[7]])
    expect(x, [[7]], rl.int64)


def test_resize_keeps_the_elements_and_the_views_of_a_storage_that_moves():
    x = rl.arange(6)
    view = x[4:]
    expect(x.resize_(2, 2), [[0, 1], [2, 3]])
    x.resize_(100_000)[5] = 50
    expect(x[:6], [0, 1, 2, 3, 4, 50])
    expect(view, [4, 50])


def test_memory_that_is_exported_or_borrowed_does_not_move():
    x = rl.zeros(2)
    array = x.numpy()
    for tensor in (x, rl.from_numpy(array)):
        with pytest.raises(RuntimeError, match="cannot grow"):
            tensor.resize_(1000)
        assert tensor.shape == (2,)
    del array, tensor
    assert x.resize_(1000).shape == (1000,)


def test_views_in_place_refresh_the_cached_geometry():
    x = rl.zeros(2, 3)
    assert x.shape == (2, 3)
    assert x.t_().unsqueeze_(0).shape == (1, 3, 2) and not x.is_contiguous()
    assert x.resize_([1] * 20).stride() == (1,) * 20
    assert x.squeeze_().shape == ()
