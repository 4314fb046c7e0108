"""`rushlight.exp_(x)` for `x.exp_()`, and the like, for the operators that are loaded from the start."""

from rushlight._dispatch.registry import METHODS, publish

_NAMES = """
abs addmv as_strided ceil clamp clamp_max clamp_min clip cos erf exp expm1 fill fix floor frac log log10 log1p log2
neg negative reciprocal round rsqrt sigmoid sin sqrt square tanh trunc
"""

for _name in _NAMES.split():
    publish(METHODS[f"{_name}_"], f"{_name}_", function=True, method=False)
