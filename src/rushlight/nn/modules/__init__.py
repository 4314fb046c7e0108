"""The longer paths of `nn`'s classes, as in `from torch.nn.modules.batchnorm import _BatchNorm`.

Every submodule offers every class, so that no list of which is where has to be kept.
"""

import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

from rushlight import nn
from rushlight.nn import _loading

_SUBMODULES = (
    "activation adaptive batchnorm channelshuffle container conv distance dropout flatten fold instancenorm lazy "
    "linear loss module normalization padding pixelshuffle pooling rnn sparse transformer upsampling utils"
)


def _ntuple(n: int) -> Callable[[Any], tuple[Any, ...]]:
    return lambda value: tuple(value) if isinstance(value, Iterable) else (value,) * n


_layers = {name: each for name in nn.__all__ if isinstance(each := getattr(nn, name), type)}
# Programs import these although they have underscores: above all the base classes, for `isinstance`.
_bases = {
    base.__name__: base for layer in _layers.values() if issubclass(layer, nn.Module) for base in layer.__mro__[:-1]
}
_contents = {
    **_layers,
    **_bases,
    "_ConvNd": _bases["_Convolution"],
    "_ConvTransposeNd": _bases["_ConvTranspose"],
    "_DropoutNd": _bases["_Dropout"],
    "_EXTRA_STATE_KEY_SUFFIX": _loading.EXTRA_STATE,
    "_IncompatibleKeys": _loading.IncompatibleKeys,
    "_ntuple": _ntuple,
    **{name: _ntuple(n) for n, name in enumerate(("_single", "_pair", "_triple", "_quadruple"), 1)},
}
globals().update(_layers)

for _name in _SUBMODULES.split():
    _path = f"{__name__}.{_name}"
    globals()[_name] = sys.modules[_path] = module_from_spec(ModuleSpec(_path, None))
    vars(sys.modules[_path]).update(_contents)
