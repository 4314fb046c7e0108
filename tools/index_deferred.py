"""Writes `_deferred.py`, which says where each name that is loaded on first use is defined: `make stubs`.

An argument names another folder to write to.
"""

import sys
import textwrap
import types
from collections import defaultdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(find_spec("rushlight").origin).parent
HEADER = '''# Written by tools/index_deferred.py: run `make stubs`, and do not edit.
"""The names that are loaded on first use, by the module that defines them."""
'''

# The present index may be stale, so the package starts without one.
blank = sys.modules["rushlight._deferred"] = types.ModuleType("rushlight._deferred")
vars(blank).update(FUNCTIONS={}, METHODS={}, SUBMODULES="")
registry = import_module("rushlight._dispatch.registry")


class WatchedTable(registry.Table):
    """Notes which module was being imported when each new name was entered."""

    def __setitem__(self, name, value):
        frame = sys._getframe()
        while frame.f_code.co_name != "<module>":
            frame = frame.f_back
        module = frame.f_globals["__name__"].removeprefix("rushlight.")
        if name in self and (name not in self.found[module] or self[name] is not value):
            sys.exit(f"{module} defines '{name}', which exists already")
        self.found[module].add(name)
        super().__setitem__(name, value)


def module_names():
    """Every module that may define an operator. `_compat` only stands in for PyTorch's internals."""
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        if parts[0] not in ("_core", "_compiler", "_loops", "_compat", "__main__"):
            yield ".".join(parts).removesuffix("__init__").removesuffix(".")


def quoted(names, indent):
    lines = textwrap.wrap(" ".join(sorted(names)), 100) or [""]
    return "(\n" + "".join(f'{indent}    "{line} "\n' for line in lines) + f"{indent})"


def listing(title, table):
    rows = [f'    "{module}": {quoted(names, "    ")},\n' for module, names in sorted(table.found.items())]
    return f"{title}: dict[str, str] = {{\n{''.join(rows)}}}\n"


if __name__ == "__main__":
    tables = {"FUNCTIONS": registry.FUNCTIONS, "METHODS": registry.METHODS}
    for table in tables.values():
        table.__class__, table.found = WatchedTable, defaultdict(set)
    modules = sorted(filter(None, module_names()), key=lambda name: "sparse" in name)  # its kernels name the others
    for module in modules:
        import_module(f"rushlight.{module}")
    public = {module for module in modules if "." not in module and not module.startswith("_")}
    blocks = [HEADER, *(listing(*each) for each in tables.items()), f"SUBMODULES = {quoted(public, '')}\n"]
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else PACKAGE
    (folder / "_deferred.py").write_text("\n".join(blocks), encoding="utf-8")
