"""A traced function gives the current value of whatever it reads, at no more cost than that needs."""

import collections
import contextvars
import copy
import dataclasses
import enum
import functools
import gc
import itertools
import math
import os
import random
import threading
import time
import types
import weakref

import numpy as np
import pytest

import rushlight as rl
from rushlight import ext
from rushlight._compiler import jit
from rushlight._kernels import following

# Each source defines `read()`, and `write(v)`, after which `read()` gives `v`. These can be guarded:
GUARDED = {
    "global": "read = lambda: S\ndef write(v):\n global S; S = v",
    "builtin shadowed": "read = lambda: abs(-1.0)\ndef write(v):\n globals()['abs'] = lambda _: v",
    "cell": "def make():\n s = 0\n def write(v):\n  nonlocal s; s = v\n return lambda: s, write\nread, write = make()",
    "nested code": "read = lambda: [(lambda: S)() for _ in 'a'][0]\ndef write(v):\n global S; S = v",
    "attribute": "o = types.SimpleNamespace()\nread = lambda: o.s\ndef write(v): o.s = v",
    "attribute in hand": "class C: pass\no = C()\nread = lambda: (lambda p: p.s)(o)\ndef write(v): o.s = v",
    "either object": "class C: s = 0\na, b = C(), C()\nread = lambda: (a if a else b).s\ndef write(v): a.s = v",
    "attribute of a module": "m = rl.nn.Module()\nread = lambda: m.s\ndef write(v): m.s = v",
    "attributes replaced": "class C: pass\no = C()\nread = lambda: o.s\ndef write(v): o.__dict__ = {'s': v}",
    "slot": "class C: __slots__ = 's',\no = C()\nread = lambda: o.s\ndef write(v): o.s = v",
    "slot in hand": "class C: __slots__ = 's',\no = [C()]\nread = lambda: o[0].s\ndef write(v): o[0].s = v",
    "class attribute": "class C: pass\nread = lambda: C.s\ndef write(v): C.s = v",
    "base's attribute": "class B: pass\nclass C(B): pass\no = C()\nread = lambda: o.s\ndef write(v): B.s = v",
    "class shadowed": "class C: s = 1.0\no = C()\nread = lambda: o.s\ndef write(v):\n if v != 1: o.s = v",
    "class replaced": "class C: pass\no = C()\nread = lambda: o.s\ndef write(v): o.__class__ = type('D', (), {'s': v})",
    "property": "class C: s = property(lambda o: o.t)\no = C()\nread = lambda: o.s\ndef write(v): o.t = v",
    "__getattr__": "class C: __getattr__ = lambda o, n: D[n]\no, D = C(), {}\nread = lambda: o.s\n"
    "def write(v): D['s'] = v",
    "__float__": "class C: __float__ = lambda o: o.t\no = C()\nread = lambda: float(o)\ndef write(v): o.t = v",
    "__str__": "class C: __str__ = lambda o: str(o.t)\no = C()\nread = lambda: float(f'{o}')\ndef write(v): o.t = v",
    "__init__": "class C:\n def __init__(o): o.s = S\nread = lambda: C().s\ndef write(v):\n global S; S = v",
    "method": "class C: f = lambda o: o.s\no = C()\nread = o.f\ndef write(v): o.s = v",
    "super": "class B: f = lambda o: S\nclass C(B):\n def f(o): return super().f()\nread = C().f\n"
    "def write(v):\n global S; S = v",
    "dataclass": "@dataclasses.dataclass\nclass C: s: float\no = [C(0)]\nread = lambda: o[0].s\n"
    "def write(v): o[0].s = v",
    "named tuple": "o = collections.namedtuple('T', 's')([0])\nread = lambda: o.s[0]\ndef write(v): o.s[0] = v",
    "list": "o = []\nread = lambda: o[-1]\nwrite = o.append",
    "dict": "o = {'a': {}, 'b': time.time}\nread = lambda: o['a']['s']\ndef write(v): o['a']['s'] = v",
    "dict in hand": "o = {}\nread = lambda: sum(o.values())\ndef write(v): o['s'] = v",
    "order": "o = collections.OrderedDict.fromkeys([1., 2., 3., 4., 5.])\nread = lambda: list(o)[-1]\n"
    "write = o.move_to_end",
    "set": "o = set()\nread = lambda: max(o)\ndef write(v): o.clear(); o.add(v)",
    "default": "def read(s=0): return s\ndef write(v): read.__defaults__ = (v,)",
    "keyword default": "def read(*, s=0): return s\ndef write(v): read.__kwdefaults__['s'] = v",
    "code": "def read(): pass\ndef write(v): read.__code__ = eval(f'lambda: {v}').__code__",
    "function's attribute": "def read(): return read.s\ndef write(v): read.s = v",
    "attribute gained": "def f(): pass\ndef read(g=f):\n try: return g.s\n except AttributeError: return 1.0\n"
    "def write(v):\n if v != 1: f.s = v",
    "partial": "o = [0]\nread = functools.partial(max, o)\ndef write(v): o[0] = v",
    "helper's global": "m = types.ModuleType('m')\nexec('f = lambda: S', vars(m))\nread = lambda: m.f()\n"
    "def write(v): m.S = v",
    "pure calls": "read = lambda: math.sqrt(S * S) * np.sqrt(1.0) + 0 * rl.finfo(rl.float32).eps\n"
    "def write(v):\n global S; S = np.float64(v)",
}
# And these cannot, or need not.
OTHERS = {
    "array": "o = np.zeros(1)\nread = lambda: o[0]\nwrite = o.fill",
    "tensor": "o = rl.zeros(1)\nread = lambda: o.item()\nwrite = o.numpy().fill",
    "parameter": "m = rl.nn.Linear(1, 1)\nread = lambda: m.bias.item()\ndef write(v): m.bias.data.fill_(v)",
    "bytearray": "o = bytearray(1)\nread = lambda: o[0]\ndef write(v): o[0] = int(v)",
    "deque": "o = collections.deque(maxlen=1)\nread = lambda: o[0]\nwrite = o.append",
    "iterator": "D = {}\no = iter(lambda: D['s'], None)\nread = lambda: next(o)\ndef write(v): D['s'] = v",
    "context": "o = contextvars.ContextVar('o')\nread = lambda: o.get()\nwrite = o.set",
    "thread's": "o = threading.local()\nread = lambda: o.s\ndef write(v): o.s = v",
    "weak": "class C: pass\nk = C(); o = weakref.ref(k)\nread = lambda: o().s\ndef write(v): k.s = v",
    "getattr": "class C: pass\no = C()\nread = lambda: getattr(o, 's')\ndef write(v): o.s = v",
    "format": "class C: pass\no = C()\nread = lambda: float('{0.s}'.format(o))\ndef write(v): o.s = v",
    "__dict__": "class C: pass\no = C()\nread = lambda: o.__dict__['s']\ndef write(v): o.s = v",
    "globals()": "read = lambda: globals()['S']\ndef write(v):\n global S; S = v",
    "match": "class C: pass\no = C()\ndef read():\n match o:\n  case C(s=s): return s\ndef write(v): o.s = v",
    "enum": "E = enum.Enum('E', {'A': [0]})\nread = lambda: E.A.value[0]\ndef write(v): E.A.value[0] = v",
    "import": "def read():\n import random; return random._s\ndef write(v): patch(random, '_s', v, raising=False)",
    "setting": "read = lambda: rl.get_num_threads()\ndef write(v): rl.set_num_threads(int(v))",
    "long list": "o = [0] * 100_000\nread = lambda: o[-1]\ndef write(v): o[-1] = v",
}
MODULES = (collections, contextvars, dataclasses, enum, functools, math, random, threading, time, types, weakref)


def reader_and_writer(name, monkeypatch):
    scope = {each.__name__: each for each in MODULES} | {"np": np, "rl": rl, "patch": monkeypatch.setattr}
    exec((GUARDED | OTHERS)[name], scope)
    return scope["read"], scope["write"]


@pytest.fixture
def traces(monkeypatch):
    """Grows with each trace."""
    seen = []
    monkeypatch.setattr(following, "trace", lambda *args, trace=following.trace: seen.append(1) or trace(*args))
    return seen


@pytest.fixture
def links(monkeypatch):
    """Grows with each loop that is made."""
    seen = []
    monkeypatch.setattr(jit, "link", lambda program, link=jit.link: seen.append(1) or link(program))
    monkeypatch.setattr(following, "_families", following._Families())
    return seen


@pytest.mark.parametrize("name", GUARDED | OTHERS)
def test_a_kernel_gives_the_current_value(name, monkeypatch, traces):
    read, write = reader_and_writer(name, monkeypatch)
    kernel, x = rl.kernel(lambda x: x * read()), rl.ones(1)
    for value in (1.0, 2.0, 3.0, 4.0, 5.0):
        write(value)
        assert kernel(x).item() == kernel(x).item() == value
        before = len(traces)
        assert kernel(x).item() == value
        assert name not in GUARDED or len(traces) == before


def test_what_draws_counts_or_tells_the_time_runs_at_every_call():
    count, calls, clock, x = itertools.count(), [], iter(time.perf_counter_ns, 0), rl.zeros(1, dtype=rl.float64)
    for read in (
        lambda: random.random(),
        lambda: np.random.rand(),
        lambda: rl.rand(()).item(),
        lambda: rl.normal(0.0, 1.0, ()).item(),
        lambda: rl.Tensor([0.0]).normal_().item(),
        lambda: next(count),
        lambda: next(clock),
        lambda: calls.append(0) or len(calls),
        lambda: int.from_bytes(os.urandom(6)),
    ):
        kernel = rl.kernel(lambda x, read=None, *, draw=read: x + draw())
        assert len({kernel(x).item() for _ in range(5)}) == 5


def test_a_method_that_is_given_to_tensor_is_followed(monkeypatch):
    scale = [2]
    monkeypatch.setattr(rl.Tensor, "scaled", lambda x: x * scale[0], raising=False)
    kernel, x = rl.kernel(lambda x: x.scaled()), rl.ones(1)
    assert kernel(x).item() == 2
    scale[0] = 3
    assert kernel(x).item() == 3
    rl.Tensor.scaled = lambda x: -x
    assert kernel(x).item() == -1


def test_an_ordinary_kernel_is_traced_once_for_each_dtype(traces):
    inner = rl.kernel(lambda x: rl.where(x > 0, x.exp(), x.to(rl.float64).to(x.dtype)))
    kernel = rl.kernel(lambda x, y=2: rl.nn.functional.gelu(inner(x)) * math.pi + max(x, y) + rl.zeros_like(x))
    for _ in range(2):  # the first round may load operators, which is a change
        traces.clear()
        for x in (rl.ones(1), rl.ones(1).double(), rl.ones(1, requires_grad=True)) * 3:
            kernel(x)
    assert not traces and kernel.guards.hold()


def test_a_number_that_keeps_changing_compiles_nothing_more(links):
    state, x, out = types.SimpleNamespace(), rl.tensor([1.0, 2.0], requires_grad=True), rl.empty(2)
    kernel = rl.kernel(lambda x: x * x * state.scale + state.step if x > state.scale - 100 else x)
    reduction, index = ext.Reduction(0, lambda a, b: (a + b) % (state.step + 7)), rl.zeros(100, dtype=rl.int64)
    weighted = ext.Reduction(0.0, lambda a, b: a * state.scale + b)
    results = []
    for step in range(30):
        if step == 5:
            links.clear()
        state.step, state.scale = step + 1, (scale := step + 0.5)
        expected = [scale + step + 1, 4 * scale + step + 1]
        results.append(kernel(x))
        assert results[-1].tolist() == kernel(x.detach(), out=out).tolist() == expected
        assert kernel(x.detach().double()).tolist() == expected
        assert ext.TensorIterator(outputs=[None], inputs=[x.detach()]).run(kernel).tolist() == expected
        assert rl.kernel(lambda x: x * state.scale)(x.detach()).tolist() == [scale, 2 * scale]
        numbers = rl.arange(100)
        assert reduction.reduce(numbers).item() == reduction.scan(numbers, 0)[-1].item() == 4950 % (step + 8)
        assert reduction.scatter(index[:1], 0, index, numbers).item() == 4950 % (step + 8)
        assert weighted.scan(x.detach(), 0).tolist() == [1, scale + 2]
        (first,) = rl.autograd.grad(results[step // 2].sum(), x, create_graph=True)  # with the number of its own call
        assert first.tolist() == [2 * (step // 2 + 0.5), 4 * (step // 2 + 0.5)]
        assert rl.autograd.grad(first.sum(), x, retain_graph=True)[0].tolist() == [2 * (step // 2 + 0.5)] * 2
    assert not links


def test_a_number_that_has_become_an_operand_is_still_checked():
    divisor = [0]
    kernel, x = rl.kernel(lambda x: x % divisor[0]), rl.tensor([100], dtype=rl.uint8)
    for divisor[0] in (3, 7, 9, 11):
        assert kernel(x).item() == 100 % divisor[0]
    for divisor[0], problem in ((260, "overflow"), (0, "(?i)zero")):
        with pytest.raises(RuntimeError, match=problem):
            kernel(x)


def test_more_changing_numbers_than_a_loop_can_take_are_right_and_leave_little_code():
    terms, x = [], rl.ones(1, requires_grad=True)
    kernel = rl.kernel(lambda x: sum(x * each for each in terms))
    gc.collect()
    before = len(jit._linked)
    for step in range(8):
        terms[:] = [100.0 * step + n for n in range(1, 31)]
        assert kernel(x).item() == rl.autograd.grad(kernel(x), x)[0].item() == sum(terms)
    gc.collect()
    assert len(jit._linked) - before <= 6


def test_ever_new_functions_leave_bounded_machine_code(monkeypatch):
    def mappings_after(lengths):
        for length in lengths:
            chain = rl.kernel(lambda x, n=None, *, times=length: functools.reduce(rl.add, [x] * times))
            assert chain(rl.ones(1)).item() == length
        gc.collect()
        rl.kernel(eval(f"lambda x: x + {length}"))(rl.ones(1))  # the next link unloads
        with open("/proc/self/maps") as file:
            return len(file.readlines())

    monkeypatch.setattr(following, "_KEPT_BYTES", 1 << 18)
    assert -mappings_after(range(2, 8)) + mappings_after(range(8, 32)) < 16


def test_a_kernel_does_not_keep_its_owner_alive():
    class Layer(rl.nn.Module):
        def __init__(self):
            super().__init__()
            self.beta = 2.0
            self.kernel = rl.kernel(lambda x: x * self.beta)
            self.reduction = ext.Reduction(0.0, lambda a, b: a + b * self.beta)

    layer = Layer()
    assert layer.kernel(rl.ones(1)).item() == 2
    assert copy.deepcopy(layer).reduction.scan(rl.ones(2), 0).tolist() == [2, 4]
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None


def test_threads_each_get_their_own_value():
    local, x, wrong = threading.local(), rl.ones(1), []
    kernel = rl.kernel(lambda x: x * local.scale)

    def work(scale):
        local.scale = scale
        wrong.extend(found for _ in range(100) if (found := kernel(x).item()) != scale)

    threads = [threading.Thread(target=work, args=(scale,)) for scale in (2.0, 3.0, 4.0)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong
