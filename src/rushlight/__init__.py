"""PyTorch's tensor library, rebuilt in Python: `import rushlight as torch`."""

from os import environ as _environ

from rushlight import _moved as _moved
from rushlight._deferred import SUBMODULES as _SUBMODULES
from rushlight._dispatch.registry import FUNCTIONS as _FUNCTIONS
from rushlight._namespace import PUBLIC as _PUBLIC

globals().update(_PUBLIC)
__all__ = sorted({*_PUBLIC, *_FUNCTIONS.homes})
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Imports a public subpackage, or a family of operators, on first use."""
    if name in _FUNCTIONS.homes:
        return globals().setdefault(name, _FUNCTIONS[name])
    if name not in _SUBMODULES.split():
        raise AttributeError(f"module 'rushlight' has no attribute {name!r}")
    return __import__(f"rushlight.{name}", fromlist=[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_SUBMODULES.split()})


# Under mpiexec, programs read RANK before they import `distributed`, and a rank that fails early must end the job.
if "MPI_LOCALRANKID" in _environ or "OMPI_COMM_WORLD_RANK" in _environ:
    __import__("rushlight.distributed")
