"""`with device(...)` and `set_default_device`."""

import threading

import pytest

import rushlight as rl

FACTORIES = [
    lambda: rl.zeros(2),
    lambda: rl.arange(3),
    lambda: rl.randn(2),
    lambda: rl.tensor([1.0]),
    lambda: rl.as_tensor([1]),
    lambda: rl.nn.Linear(2, 3).weight,
]


@pytest.mark.parametrize("make", FACTORIES)
def test_factories_follow_the_innermost_block(make):
    with rl.device("meta"):
        assert make().is_meta and rl.get_default_device() == rl.device("meta")
        with rl.device("cpu"):
            assert make().is_cpu
        assert make().is_meta
    assert make().is_cpu


def test_a_named_device_and_existing_tensors_are_left_alone():
    x = rl.tensor([3.0, 1.0, 2.0], requires_grad=True)
    with rl.device("meta"):
        assert rl.ones(1, device="cpu").is_cpu and rl.ones_like(x).is_cpu and x.new_zeros(1).is_cpu
        x.sort().values[0].backward()  # whose steps call factories of their own
    assert x.grad.tolist() == [0, 1, 0]


def test_drawing_on_meta_leaves_the_stream_where_it_was():
    rl.manual_seed(0)
    with rl.device("meta"):
        rl.rand(5)
    assert rl.randint(10, (4,)).tolist() == [4, 9, 3, 0]


def test_the_default_belongs_to_one_thread_and_can_be_taken_back():
    seen = []
    rl.set_default_device("meta")
    try:
        thread = threading.Thread(target=lambda: seen.append(rl.ones(1).device.type))
        thread.start()
        thread.join()
        seen.append(rl.ones(1).device.type)
    finally:
        rl.set_default_device(None)
    assert [*seen, rl.ones(1).device.type] == ["cpu", "meta", "cpu"]


def test_a_profiler_sees_calls_under_a_default_device():
    with rl.profiler.profile() as profiler, rl.device("meta"):
        assert rl.ones(2).is_meta
    assert [row.key for row in profiler.key_averages()] == ["ones"]
