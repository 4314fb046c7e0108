"""Publishes the names of a module of `nn`, of which the rarer are loaded on first use."""

from importlib import import_module
from typing import Any

from rushlight._dispatch.explanation import explained
from rushlight._dispatch.registry import METHODS


def publish(namespace: dict[str, Any], package: str, rare_modules: str, submodules: str = "") -> None:
    """What `__all__` lists and the namespace lacks is one of `submodules`, or in one of `package`'s `rare_modules`."""
    home, names = namespace["__name__"], namespace["__all__"]

    def adopt(found: dict[str, Any]) -> None:
        for name in names:
            # A pickle names a class or a function by these, so they must be the public ones.
            if callable(value := found.get(name)):
                if METHODS.get(name) is not value and not value.__module__.endswith(".parameter"):
                    if not home.endswith(".functional"):  # whose plain functions are too quick for it
                        value = explained(value)
                    value.__module__, value.__qualname__ = home, name
                namespace[name] = value

    def load(name: str) -> Any:
        if name in submodules.split():
            return import_module(f"{home}.{name}")
        if name not in names:
            raise AttributeError(f"module {home!r} has no attribute {name!r}")
        for module in rare_modules.split():
            found = vars(import_module(f"{package}.{module}"))
            adopt({each: value for each, value in found.items() if each not in namespace})
            if name in namespace:
                break
        return namespace[name]

    adopt(namespace)
    namespace.update(__getattr__=load, __dir__=lambda: sorted({*namespace, *names}))
