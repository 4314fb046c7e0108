"""PyTorch's tensor library, rebuilt in Python: `import rushlight as torch`."""

from rushlight._namespace import PUBLIC as _PUBLIC

globals().update(_PUBLIC)
__all__ = sorted(_PUBLIC)
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Imports a public subpackage on first use."""
    if name not in ("autograd", "cuda", "ext", "nn", "optim", "profiler", "segment", "sparse"):
        raise AttributeError(f"module 'rushlight' has no attribute {name!r}")
    return __import__(f"rushlight.{name}", fromlist=[name])
