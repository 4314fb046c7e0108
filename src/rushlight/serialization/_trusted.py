"""The unpickler for a file that may run code. It gives our classes and functions for PyTorch's."""

import pickle
from importlib import import_module
from typing import Any

import rushlight
from rushlight.serialization._names import Name
from rushlight.serialization._recipes import KNOWN

# PyTorch pickles a compiled function or method as an attribute of these.
_HOLDERS = {"_VariableFunctionsClass": rushlight, "TensorBase": rushlight.Tensor, "_TensorBase": rushlight.Tensor}
_PUBLIC_HOMES = {"torch._C._nn": "torch.nn.functional", "torch._C._special": "torch.special"}


def counterpart(module: str, name: str) -> Any:
    """PyTorch pickles a thing by the module that defines it, and we have it in that or in the package around it."""
    if (known := KNOWN.get(Name(module, name))) is not None:
        return known
    if name == "TorchVersion":
        return str
    if module == "torch._C" and name in _HOLDERS:
        return _HOLDERS[name]
    home = "torch.nn.modules" if module.startswith("torch.nn.modules.") else _PUBLIC_HOMES.get(module, module)
    # No further out, where a quantised `Linear` would be taken for the plain one.
    for path in filter(None, (module, home, home.rpartition(".")[0])):
        try:
            found = import_module("rushlight" + path.removeprefix("torch"))
            for part in name.split("."):
                found = getattr(found, part)
        except (ImportError, AttributeError):
            continue
        return found
    raise NotImplementedError(f"it holds a {module}.{name}, which rushlight lacks")


def _is_pytorchs(module: str) -> bool:
    return module.partition(".")[0] == "torch"


def _translating(base: Any) -> type:
    def find_class(self: Any, module: str, name: str) -> Any:
        return counterpart(module, name) if _is_pytorchs(module) else base.find_class(self, module, name)

    return type("Unpickler", (base,), {"find_class": find_class})


def trusting_unpickler(module: Any) -> Any:
    """A subclass of its unpickler, whose instances ask their attribute `resolve` for what is outside the pickle."""
    given = getattr(module, "Unpickler", pickle.Unpickler)  # cloudpickle has none of its own
    stock = next((each for each in (pickle.Unpickler, pickle._Unpickler) if issubclass(given, each)), given)
    bases: tuple[type, ...]
    if given is stock or getattr(given.find_class, "__module__", "").startswith("dill."):
        bases = (_translating(given),)  # dill passes names straight to the stock unpickler, which would import them
    else:
        bases = given, _translating(stock)  # so that a `find_class` of the program's own sees each name first
    members = {"persistent_load": lambda self, identity: self.resolve(identity)}
    return type("Unpickler", bases, members)
