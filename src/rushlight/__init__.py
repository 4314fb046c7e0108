"""PyTorch's tensor library, rebuilt in Python: `import rushlight as torch`."""

from rushlight._namespace import PUBLIC as _PUBLIC

globals().update(_PUBLIC)
__all__ = sorted(_PUBLIC)
__version__ = "0.1.0"
