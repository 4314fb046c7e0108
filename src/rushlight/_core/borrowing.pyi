from rushlight._core import dtype
from rushlight._tensor import Tensor

def over_array(array: object, kind: dtype) -> Tensor | None: ...
