"""The limits of each dtype."""

from typing import Any, NoReturn

from rushlight import _core
from rushlight._core import Category, dtype
from rushlight._dispatch.registry import export

# The bits of precision, and the bias of the exponent.
FLOAT_FORMATS = {
    _core.float8_e4m3fn: (4, 7),
    _core.float8_e4m3fnuz: (4, 8),
    _core.float8_e5m2: (3, 15),
    _core.float8_e5m2fnuz: (3, 16),
    _core.float16: (11, 15),
    _core.bfloat16: (8, 127),
    _core.float32: (24, 127),
    _core.float64: (53, 1023),
}
# These give their highest exponent to finite numbers.
_LARGEST = {_core.float8_e4m3fn: 448.0, _core.float8_e4m3fnuz: 240.0, _core.float8_e5m2fnuz: 57344.0}


def _named(given: Any, python_type: type, meaning: dtype, caller: str) -> dtype:
    if given is not python_type and not isinstance(given, dtype):
        raise TypeError(f"{caller}: argument 'type' must be a dtype or {python_type.__name__}, but is {given!r}")
    return given if isinstance(given, dtype) else meaning


class _Limits:
    bits: int
    dtype: str

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"the attributes of {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and self.dtype == other.dtype

    def __hash__(self) -> int:
        return hash(self.dtype)

    def _described(self, *names: str) -> str:
        limits = "".join(f"{name}={getattr(self, name):g}, " for name in names)
        return f"{type(self).__name__}({limits}dtype={self.dtype})"


@export
class finfo(_Limits):
    """The range and precision of a floating dtype, by default the default one, or of a complex dtype's parts."""

    eps: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    tiny: float

    def __init__(self, type: dtype | type[float] | None = None) -> None:
        kind = _named(_core.get_default_dtype() if type is None else type, float, _core.float64, "finfo")
        kind = kind.to_real()
        if not kind.is_floating_point:
            raise TypeError(f"finfo: argument 'type' must be a floating dtype, but is {kind._name}; use iinfo")
        precision, exponent = FLOAT_FORMATS[kind]
        eps, tiny = 2.0 ** (1 - precision), 2.0 ** (1 - exponent)
        largest = _LARGEST.get(kind, (2 - eps) * 2.0**exponent)
        digits = len(str(2 ** (precision - 1))) - 1
        vars(self).update(bits=8 * kind.itemsize, dtype=kind._name, eps=eps, max=largest, min=-largest)
        vars(self).update(resolution=10.0**-digits, smallest_normal=tiny, tiny=tiny)

    def __repr__(self) -> str:
        return self._described("resolution", "min", "max", "eps", "smallest_normal", "tiny")


@export
class iinfo(_Limits):
    """The range of an integer dtype."""

    max: int
    min: int

    def __init__(self, type: dtype | type[int]) -> None:
        kind = _named(type, int, _core.int64, "iinfo")
        if kind._category != Category.INTEGER:
            raise TypeError(f"iinfo: argument 'type' must be an integer dtype, but is {kind._name}")
        bits = 8 * kind.itemsize
        largest = 2 ** (bits - kind.is_signed) - 1
        vars(self).update(bits=bits, dtype=kind._name, max=largest, min=~largest if kind.is_signed else 0)

    def __repr__(self) -> str:
        return self._described("min", "max")
