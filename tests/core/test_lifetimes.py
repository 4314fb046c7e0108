"""The core frees tensors and walks graphs with CPython's checks bypassed. Unusual Python must not get past its own."""

import copy
import gc
import sys
import threading
import weakref
from contextlib import suppress

import pytest

import rushlight as rl


class Plain(rl.Tensor):
    pass


class Slotted(rl.Tensor):
    __slots__ = ("note",)


def test_a_dead_tensor_lets_go_of_its_attributes():
    for cls in (rl.Tensor, Plain, Slotted, rl.nn.Parameter):
        tensor, note = cls(rl.ones(1)), set()
        tensor.note, watcher = note, weakref.ref(note)
        del tensor, note
        assert watcher() is None
        assert not hasattr(rl.ones(1), "note")


def test_attributes_outlive_a_tensor_in_its_dictionary():
    tensor = rl.ones(1)
    tensor.note = "kept"
    attributes = vars(tensor)
    del tensor
    other = rl.ones(1)
    other.note = "new"
    assert attributes == {"note": "kept"}


@pytest.mark.parametrize("cls", [rl.Tensor, Plain])
def test_a_tensor_that_its_finaliser_revives_is_whole(cls, monkeypatch):
    revived = []
    tensor = rl.full((2,), 7).as_subclass(cls)
    tensor.note = "mine"
    with monkeypatch.context() as patch:
        patch.setattr(cls, "__del__", lambda self: revived.append(self), raising=False)
        del tensor
    others = [rl.zeros(2) for _ in range(100)]
    assert [(each.tolist(), each.note) for each in revived] == [([7, 7], "mine")]
    assert all(each is not revived[0] for each in others)


def test_changing_class_keeps_the_classes_counts_right(monkeypatch):
    gc.collect()
    before = sys.getrefcount(Plain)
    for _ in range(100):
        rl.ones(1).__class__ = Plain
        rl.ones(1).as_subclass(Plain).__class__ = rl.Tensor
        assert type(rl.ones(1) + 1) is rl.Tensor
    with monkeypatch.context() as patch:
        patch.setattr(rl.Tensor, "__del__", lambda self: setattr(self, "__class__", Plain), raising=False)
        for _ in range(100):
            rl.ones(1)
    after = sys.getrefcount(Plain)
    assert after == before


def test_a_callback_may_make_and_free_tensors_while_one_dies():
    made = []
    for _ in range(200):
        base = rl.ones(3)
        view = base[1:]
        for dying in (base, view):
            weakref.finalize(dying, lambda: made.append([rl.ones(3) + n for n in range(70)][-1]))
        del base, view, dying
    assert [each.tolist() for each in made] == [[70] * 3] * 400


def test_threads_share_the_dead_tensors():
    def count(start, results):
        total = rl.full((3,), start)
        for _ in range(3000):
            total = (total + 1)[:].clone()
        results[start] = total.tolist()

    results, interval = {}, sys.getswitchinterval()
    threads = [threading.Thread(target=count, args=(n, results)) for n in range(4)]
    sys.setswitchinterval(1e-5)
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    sys.setswitchinterval(interval)
    assert results == {n: [3000 + n] * 3 for n in range(4)}


NONSENSE = [None, 5, [], [None], [5], [(None, 0)], [(None, None, None)], [(5, rl.float32)], [([1], rl.float32)], {0: 5}]


@pytest.mark.parametrize("function", [rl.exp, rl.sum, lambda x: x.flip(0), lambda x: x[:]])
@pytest.mark.parametrize("attribute", ["edges", "outputs", "hooks", "steps", "turn"])
def test_nonsense_in_a_node_does_not_crash(function, attribute):
    x = rl.ones(1, requires_grad=True)
    for value in NONSENSE:
        y = function(x)
        with suppress(Exception):
            setattr(y.grad_fn, attribute, value)
            (y * 2).sum().backward()
    assert rl.autograd.grad((x * 2).sum(), x)[0].tolist() == [2]


@pytest.mark.parametrize("function", [rl.exp, lambda x: x.flip(0)])
def test_a_node_that_recorded_nothing_refuses_to_run(function):
    node = function(rl.ones(1, requires_grad=True)).grad_fn
    for blank in (type(node).__new__(type(node)), type(node)(None)):
        with pytest.raises((AttributeError, RuntimeError)):
            blank.backward([rl.ones(1)], [True])
        blank.release()
    with pytest.raises(TypeError):
        copy.copy(node)
