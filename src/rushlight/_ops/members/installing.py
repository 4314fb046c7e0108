"""Taking PyTorch's place in a process."""

import os
import sys
from importlib import import_module

from rushlight._dispatch.registry import export

# Holds a package named `torch`, its distribution's metadata, and `torch_scatter`.
STAND_IN_FOLDER = os.path.join(sys.modules["rushlight"].__path__[0], "_compat", "path")


@export
def install_as_torch() -> None:
    """Makes `import torch`, its submodules and `torch_scatter` give rushlight, here and in worker processes.

    Call it before anything imports PyTorch. It cannot be undone, and a second call does nothing.
    """
    found = getattr(sys.modules.get("torch"), "__file__", None) or ""
    if found.startswith(STAND_IN_FOLDER):
        return
    if sys.modules.get("torch") is not None:
        raise RuntimeError(
            f"install_as_torch: PyTorch is imported already ({found or 'by another name'}), and the two cannot "
            "be mixed. Call this before any import that uses torch, or run the program with `python -m rushlight`"
        )
    sys.modules.pop("torch", None)  # None there blocks the import
    sys.path.insert(0, STAND_IN_FOLDER)
    import_module("torch")
    sys.path.insert(1, sys.path.pop(0))  # programs take the first entry for their own folder
