"""The longer paths of `nn`'s classes, as in `from torch.nn.modules.batchnorm import _BatchNorm`.

Every submodule offers every class, so that no list of which is where has to be kept.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from rushlight import nn
from rushlight.nn import _adaptive_softmax, _calling, _hook_tables, _linear, _loading, _making, _transformer

_SUBMODULES = (
    "activation adaptive batchnorm channelshuffle container conv distance dropout flatten fold instancenorm lazy "
    "linear loss module normalization padding pixelshuffle pooling rnn sparse transformer upsampling utils"
)
_FOR_ALL_MODULES = ("_global_", "register_module_")


def _ntuple(n: int, name: str = "") -> Callable[[Any], tuple[Any, ...]]:
    return lambda value: _making.per_dimension(value, n)


def _reverse_repeat_tuple(t: Sequence[Any], n: int) -> tuple[Any, ...]:
    return tuple(each for each in reversed(t) for _ in range(n))


def _list_with_default(out_size: Any, defaults: Sequence[int]) -> Any:
    if not isinstance(out_size, Iterable):
        return out_size
    pairs = zip(out_size := list(out_size), defaults[-len(out_size) :], strict=True)
    return [default if size is None else size for size, default in pairs]


def _addindent(s_: str, numSpaces: int) -> str:
    return s_.replace("\n", "\n" + " " * numSpaces)


class _WithGlobalHooks(ModuleType):
    """`nn.modules.module`. A table of hooks for all modules that is assigned here becomes the one in use."""

    @property
    def _global_is_full_backward_hook(self) -> bool | None:
        return _calling._global_is_full_backward_hook

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value
        if name.startswith("_global_"):
            setattr(_calling, name, value)
            _calling.note_global_hooks()


_layers = {name: each for name in nn.__all__ if isinstance(each := getattr(nn, name), type)}
# Programs import these although they have underscores: above all the base classes, for `isinstance`.
_bases = {
    base.__name__: base for layer in _layers.values() if issubclass(layer, nn.Module) for base in layer.__mro__[:-2]
}
_helpers = (
    _adaptive_softmax._ASMoutput,
    _addindent,
    _hook_tables._WrappedHook,
    _linear.NonDynamicallyQuantizableLinear,
    _list_with_default,
    _loading.consume_prefix_in_state_dict_if_present,
    _ntuple,
    _reverse_repeat_tuple,
    _transformer._get_activation_fn,
    _transformer._get_clones,
)
_contents = {
    **_layers,
    **_bases,
    **{each.__name__: each for each in _helpers},
    "_EXTRA_STATE_KEY_SUFFIX": _loading.EXTRA_STATE,
    "_has_any_global_hook": _calling.note_global_hooks,
    "_IncompatibleKeys": _loading.IncompatibleKeys,
    **{name: _ntuple(n) for n, name in enumerate(("_single", "_pair", "_triple", "_quadruple"), 1)},
}
globals().update(_layers)

for _name in _SUBMODULES.split():
    _path = f"{__name__}.{_name}"
    globals()[_name] = sys.modules[_path] = module_from_spec(ModuleSpec(_path, None))
    vars(sys.modules[_path]).update(_contents)
_module = sys.modules[f"{__name__}.module"]
vars(_module).update((name, each) for name, each in vars(_calling).items() if name.startswith(_FOR_ALL_MODULES))
_module.__class__ = _WithGlobalHooks
