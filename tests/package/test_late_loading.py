"""Every name is loaded on its first use, whatever comes first, and in any thread."""

import os
import pickle
import subprocess
import sys
import textwrap
from importlib import import_module

import pytest

from rushlight._deferred import HOMES

PUBLIC_MODULES = "nn nn.functional nn.init nn.utils optim linalg fft special masked sparse segment signal.windows"


def run(program):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(program)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_package_and_its_tables_load_no_operator():
    run("""
        import sys, rushlight.nn.functional, rushlight.optim
        loaded = [name for name in sys.modules if name.startswith(("rushlight._ops", "rushlight._dispatch"))]
        assert not loaded, loaded
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="a fork is the quick way to a fresh process")
def test_any_module_can_be_the_first():
    run("""
        import os, pathlib, rushlight
        root, failed = pathlib.Path(rushlight.__file__).parent, []
        for path in sorted(root.rglob("*.py")):
            parts = path.relative_to(root).with_suffix("").parts
            if parts[0] in ("_core", "_compat", "__main__", "__init__"):
                continue
            if not (child := os.fork()):
                __import__(".".join(("rushlight", *parts)).removesuffix(".__init__"))
                os._exit(0)
            if os.waitpid(child, 0)[1]:
                failed.append(parts)
        assert not failed, failed
    """)


@pytest.mark.parametrize("seed", range(3))
def test_threads_that_load_at_once_all_get_whole_operators(seed):
    run(f"""
        import random, sys
        from concurrent.futures import ThreadPoolExecutor
        from importlib import import_module
        import rushlight as rl
        from rushlight._deferred import HOMES

        def declared(value):
            return {{name for name in ("rules", "record", "spares_from") if hasattr(value, name)}}

        def load(number):
            wanted = [(owner, *each) for owner in HOMES if owner != "sparse kernels" for each in HOMES[owner].items()]
            random.Random({seed} * 8 + number // 2).shuffle(wanted)
            seen = []
            for owner, home, names in wanted:
                if number % 4 == 3:
                    # Python locks a module before its package, and so deadlocks with an `__init__` that imports it.
                    import_module(f"rushlight.{{home}}".rpartition(".")[0])
                    import_module(f"rushlight.{{home}}")
                value = getattr(rl.Tensor if owner == "Tensor" else import_module(owner), names.split()[0])
                seen.append((value, declared(value)))
            return seen

        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(8) as pool:
            for seen in list(pool.map(load, range(8))):
                assert all(declared(value) == then for value, then in seen)
    """)


def test_what_a_program_replaced_before_its_first_use_stays_replaced():
    run("""
        import rushlight as rl, rushlight.nn.functional as F
        rl.Tensor.sin = rl.sin = F.relu6 = rl.nn.Linear = mine = lambda *args: "mine"
        x = rl.zeros(1)
        assert x.cos().item() == rl.cos(x).item() == 1 and F.relu(x).item() == 0 and rl.nn.Identity()(x) is x
        assert x.sin() == rl.sin(x) == "mine" and F.relu6 is rl.nn.Linear is vars(rl)["sin"] is mine
    """)


def test_a_member_can_be_patched_and_restored_before_its_first_use():
    run("""
        from unittest import mock
        import rushlight as rl
        from rushlight._core import Operator
        x, original = rl.zeros(1), vars(rl.Tensor)["cos"]
        with mock.patch.object(rl.Tensor, "cos", lambda self: original(self) + 1):
            assert x.cos().item() == 2
        assert x.cos().item() == 1 and isinstance(vars(rl.Tensor)["cos"], Operator)
        x.cumsum = 5
        assert x.cumsum == 5 and rl.ones(2).cumsum(0).tolist() == [1, 2]
        del x.grad
    """)


def test_a_module_s_dict_has_every_name():
    run("""
        import rushlight as rl
        assert rl.optim.__dict__["RAdam"] is rl.optim.RAdam and "GELU" in vars(rl.nn) and "tan" in vars(rl)
    """)


@pytest.mark.parametrize(
    "value", ["rl.float16", "rl.sparse_coo", "rl.UntypedStorage(2)", "rl.device('meta')", "rl.ones(1)", "rl.nn"]
)
def test_pickling_can_be_the_first_use(value):
    run(f"import pickle, rushlight as rl; x = {value}; assert type(pickle.loads(pickle.dumps(x))) is type(x)")


def test_every_hook_that_is_provided_is_declared():
    hooks = import_module("rushlight._core.hooks")
    assert set(" ".join(HOMES[hooks.__name__].values()).split()) <= set(hooks.__annotations__)


@pytest.mark.parametrize("name", ["", *PUBLIC_MODULES.split()])
def test_everything_public_pickles_by_a_public_path(name):
    module = import_module(f"rushlight.{name}".rstrip("."))
    for value in filter(callable, (getattr(module, each) for each in module.__all__)):
        assert "._" not in value.__module__ or value is module.dtype, value  # a compiled class cannot be renamed
        assert pickle.loads(pickle.dumps(value)) is value
