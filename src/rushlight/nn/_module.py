"""The base class of every layer and model."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import rushlight
from rushlight import Tensor
from rushlight._compiler.ir import is_inexact
from rushlight._devices import DeviceLike
from rushlight._nn.clearing import clear_gradients
from rushlight._nn.hook_tables import Hook, add_hook, hooks_for
from rushlight._ops.gradients import RemovableHandle
from rushlight.nn import _loading
from rushlight.nn._hooks import call_with_hooks
from rushlight.nn._members import Members, show
from rushlight.nn.parameter import Buffer, Parameter, is_lazy

_TABLES = ("_parameters", "_modules", "_buffers")
_PROBES = (rushlight.float32, rushlight.float64)


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Module:
    """Holds parameters, buffers and other modules. A subclass assigns them in `__init__`, and defines `forward`."""

    # Private names are long, so that they do not meet those of a subclass.
    training: bool
    _parameters: dict[str, Any]
    _buffers: dict[str, Any]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]
    _hooks_on_call: OrderedDict[Any, Hook]
    _hooks_on_state: OrderedDict[Any, Hook]
    _version: ClassVar[int] = 1  # of the class's entries in a state dict
    _repr_attributes: ClassVar[tuple[str, ...]] = ()  # the attributes in its repr

    def __init__(self) -> None:
        vars(self).update(
            {table: Members(self) for table in _TABLES},
            training=True,
            _non_persistent_buffers_set=set(),
            _hooks_on_call=OrderedDict(),
            _hooks_on_state=OrderedDict(),
        )

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._hooks_on_call:
            return call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs) if kwargs else self.forward(*args)

    if TYPE_CHECKING:
        forward: Callable[..., Any]

        def __getattr__(self, name: str) -> Any: ...

    else:

        def forward(self, *args: Any, **kwargs: Any) -> Any:
            """What calling the module computes."""
            raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    def _overrides_method(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Module, method)

    # Members

    def _put_member(self, table: str, name: str, value: Any) -> None:
        vars(self)[table][name] = value
        show(self, name, value)  # the table may have come from another module's `__dict__`

    def _check_member(self, table: str, name: str, value: Any) -> None:
        wanted: Any = {"_parameters": Parameter, "_modules": Module, "_buffers": Tensor}[table]
        kind = table[1:-1]
        if table not in vars(self):
            raise AttributeError(f"cannot assign {kind} '{name}' before Module.__init__() call")
        if not isinstance(name, str):
            raise TypeError(f"the name of a {kind} must be a string, not {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f"the name of a {kind} must not be empty or contain '.', but is {name!r}")
        if value is not None and not isinstance(value, wanted):
            raise TypeError(
                f"cannot assign '{type(value).__name__}' as {kind} '{name}' ({wanted.__name__} or None expected)"
            )

    def _register_member(self, table: str, name: str, value: Any) -> None:
        self._check_member(table, name, value)
        if name not in vars(self)[table] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")
        self._put_member(table, name, value)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds a parameter. None keeps its place, but is not listed."""
        self._register_member("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds a tensor that is not trained. Unless `persistent`, it is left out of the state dict."""
        self._register_member("_buffers", name, tensor)
        self._set_persistent(name, persistent)

    def add_module(self, name: str, module: "Module | None") -> None:
        """Adds a child."""
        self._register_member("_modules", name, module)

    register_module = add_module

    def _set_persistent(self, name: str, persistent: bool) -> None:
        (self._non_persistent_buffers_set.discard if persistent else self._non_persistent_buffers_set.add)(name)

    def _table_of(self, name: str) -> str | None:
        attributes = self.__dict__
        for table in _TABLES:
            if name in attributes.get(table, ()):
                return table
        return None

    def __setattr__(self, name: str, value: Any) -> None:
        table = held_in = self._table_of(name)
        if isinstance(value, Parameter):
            table = "_parameters"
        elif isinstance(value, Module) and held_in != "_parameters":
            table = "_modules"
        elif isinstance(value, Buffer) and held_in is None:
            table = "_buffers"
        if table is not None:
            self._check_member(table, name, value)
            if held_in not in (None, table):
                delattr(self, name)
            self._put_member(table, name, value)
            if isinstance(value, Buffer):
                self._set_persistent(name, value.persistent)
        elif name in _TABLES:
            entries = dict(value)
            for old in vars(self).get(name, ()):
                vars(self).pop(old, None)
            vars(self)[name] = Members(self, entries)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if (table := self._table_of(name)) is None:
            return super().__delattr__(name)
        del vars(self)[table][name]
        vars(self).pop(name, None)
        return self._set_persistent(name, True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_hooks_on_call" not in state:  # PyTorch pickled it
            if hooked := [name for name, table in state.items() if name.endswith("_hooks") and table]:
                raise NotImplementedError(f"a {type(self).__name__} that PyTorch saved has {hooked[0]}; remove them")
            Module.__init__(self)
        vars(self).update(state)
        vars(self).update({table: Members(self, state[table]) for table in _TABLES})

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name[0].isdigit()]

    def _member_at(self, target: str, wanted: Any) -> Any:
        path, _, name = target.rpartition(".")
        if not isinstance(found := getattr(self.get_submodule(path), name), wanted):
            raise AttributeError(f"'{target}' is not a {wanted.__name__}")
        return found

    def get_submodule(self, target: str) -> "Module":
        """The module at a dotted path, such as "blocks.0.norm"."""
        return self._member_at(target, Module) if target else self

    def set_submodule(self, target: str, module: "Module", strict: bool = False) -> None:
        """Puts a module at a dotted path. With `strict`, there must be one there already."""
        if not target or not isinstance(module, Module):
            raise ValueError("set_submodule: needs a path that is not empty, and a Module")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            self.get_submodule(target)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        return self._member_at(target, Parameter)

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        if name not in (buffers := self.get_submodule(path)._buffers):
            raise AttributeError(f"'{target}' is not a buffer")
        return buffers[name]

    # Walking the tree

    def named_modules(
        self, memo: "set[Module] | None" = None, prefix: str = "", remove_duplicate: bool = True
    ) -> "Iterator[tuple[str, Module]]":
        """This module and all below it, each with its dotted path, parents first."""
        memo = set() if memo is None else memo
        if self not in memo:
            if remove_duplicate:
                memo.add(self)
            yield prefix, self
            for name, child in self._modules.items():
                if child is not None:
                    yield from child.named_modules(memo, _joined(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> "Iterator[Module]":
        """This module and all below it, parents first."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def _named_in_table(
        self, table: str, prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, module in self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]:
            for name, member in module.__dict__[table].items():
                if member is not None and id(member) not in seen:
                    if remove_duplicate:
                        seen.add(id(member))
                    yield f"{path}.{name}" if path else name, member

    def named_children(self) -> "Iterator[tuple[str, Module]]":
        """The modules directly below this one, each once, with their names."""
        return self._named_in_table("_modules", "", False, True)

    def children(self) -> "Iterator[Module]":
        """The modules directly below this one, each once."""
        return (child for _, child in self.named_children())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters with their dotted paths. A shared one comes under its first."""
        return self._named_in_table("_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters of this module and of all below it, each once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers with their dotted paths. A shared one comes under its first."""
        return self._named_in_table("_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The buffers of this module and of all below it, each once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Any], object]) -> Self:
        """Calls `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Training

    def train(self, mode: bool = True) -> Self:
        """Sets `training` throughout, which dropout and batch normalisation go by."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: argument 'mode' must be a bool, not {type(mode).__name__}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freezes or thaws every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradient of every parameter, or fills it with zeros."""
        clear_gradients(self.parameters(), set_to_none)

    # Hooks

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args)` before `forward`. It may return other arguments.

        `with_kwargs` makes that `hook(module, args, kwargs)`, which may return the pair.
        """
        return add_hook(self._hooks_on_call, "pre forward", hook, prepend, with_kwargs=with_kwargs)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args, output)` after `forward`. It may return another output.

        `with_kwargs` passes `kwargs` after `args`. With `always_call` it runs even if `forward` raises.
        """
        return add_hook(self._hooks_on_call, "forward", hook, prepend, with_kwargs=with_kwargs, always_call=always_call)

    def register_full_backward_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Calls `hook(module, grad_output)` when the outputs' gradients are known. It may return others."""
        return add_hook(self._hooks_on_call, "pre backward", hook, prepend)

    def register_full_backward_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        """Calls `hook(module, grad_input, grad_output)` when the arguments' gradients are known.

        It may return another `grad_input`.
        """
        return add_hook(self._hooks_on_call, "backward", hook, prepend)

    def register_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(module, prefix, keep_vars)` before the module's entries are made."""
        return add_hook(self._hooks_on_state, "pre save", hook)

    def register_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(module, state_dict, prefix, local_metadata)` after the module's entries are made."""
        return add_hook(self._hooks_on_state, "save", hook)

    def register_load_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls a hook that may change the entries before they are checked.

        It is given `(module, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)`.
        """
        return add_hook(self._hooks_on_state, "pre load", hook)

    def _register_state_dict_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """The older `register_state_dict_post_hook`, whose hook may return another state dict."""
        return add_hook(self._hooks_on_state, "save", hook, may_replace=True)

    def _register_load_state_dict_pre_hook(
        self, hook: Callable[..., Any], with_module: bool = False
    ) -> RemovableHandle:
        """The older `register_load_state_dict_pre_hook`, whose hook is given the module only on request."""
        return add_hook(self._hooks_on_state, "pre load", hook, without_module=not with_module)

    def register_load_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(module, incompatible_keys)` after a state dict has been accepted and loaded."""
        return add_hook(self._hooks_on_state, "load", hook)

    # State

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep something other than a tensor in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        """Takes back what `get_extra_state` gave."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state")

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        for name, tensor in _loading.saved_tensors(self):
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if self._overrides_method("get_extra_state"):
            destination[prefix + _loading.EXTRA_STATE] = self.get_extra_state()

    def state_dict(self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted path. They share memory with the module's."""
        if destination is None:
            destination = OrderedDict()
            vars(destination)["_metadata"] = OrderedDict()
        metadata = getattr(destination, "_metadata", {})[prefix[:-1]] = {"version": self._version}
        for hook, _ in hooks_for(self._hooks_on_state, "pre save"):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for hook, options in hooks_for(self._hooks_on_state, "save"):
            if (changed := hook(self, destination, prefix, metadata)) is not None and options.get("may_replace"):
                destination = changed
        return destination

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Called twice, to check and then to write. Models override it to rename the keys of old checkpoints."""
        assign = local_metadata.get("assign_to_params_buffers", False)
        if local_metadata.get("check_only"):
            keys = _loading.IncompatibleKeys(missing_keys, unexpected_keys)
            _loading.check_own_entries(self, state_dict, prefix, assign, keys, error_msgs)
        else:
            _loading.write_own_entries(self, state_dict, prefix, assign)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _loading.IncompatibleKeys:
        """Copies in the entries of a state dict, or with `assign` takes its very tensors.

        A misshapen entry is an error, and so with `strict` is a missing or an unexpected one. Nothing is
        loaded then. Returns the `missing_keys` and `unexpected_keys`.
        """
        return _loading.load(self, state_dict, strict, assign)

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def _changed_settings(self, **defaults: Any) -> list[str]:
        """The settings that differ from these defaults, as a repr shows them."""
        return [f"{name}={value}" for name, default in defaults.items() if (value := getattr(self, name)) != default]

    def extra_repr(self) -> str:
        """What a repr shows between the parentheses, before the children."""
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in self._repr_attributes)

    def _labelled_children(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        lines = [line for part in (self.extra_repr(), *self._labelled_children()) for line in part.splitlines()]
        if len(lines) > 1 or self._modules:
            return "\n  ".join([f"{self._get_name()}(", *lines]) + "\n)"
        return f"{self._get_name()}({''.join(lines)})"

    # Conversion

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Replaces the data of each tensor. A parameter stays the same object, which optimisers rely on."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with rushlight.no_grad():
            for parameter in self._parameters.values():
                if parameter is not None:
                    parameter.data = fn(parameter)
                    if parameter.grad is not None:
                        parameter.grad.data = fn(parameter.grad)
        for name, buffer in self._buffers.items():
            if is_lazy(buffer):
                buffer.data = fn(buffer)
            elif buffer is not None:
                self._put_member("_buffers", name, fn(buffer))
        return self

    def to(self, *args: Any, memory_format: rushlight.memory_format | None = None, **kwargs: Any) -> Self:
        """Moves the parameters and buffers in place, and converts the inexact ones. It takes what `Tensor.to` does.

        `memory_format` applies to tensors of four or five dimensions.
        """
        # Whether a dtype was named shows in two probes ending up with the same one.
        probes = [rushlight.empty(0, dtype=each, device="cpu").to(*args, **kwargs) for each in _PROBES]
        kind, other = (probe.dtype for probe in probes)
        named = args[0] if args else kwargs.get("device")
        place = probes[0].device if isinstance(named, (str, int, rushlight.device, Tensor)) else None
        if kind is other and not is_inexact(kind):
            raise TypeError(f"to: a module takes only floating and complex dtypes, but got {kind}")

        def convert(tensor: Tensor) -> Tensor:
            wanted = kind if kind is other and is_inexact(tensor.dtype) else tensor.dtype
            return tensor.to(
                place or tensor.device, wanted, memory_format=memory_format if tensor.ndim in (4, 5) else None
            )

        return self._apply(convert)

    def to_empty(self, *, device: DeviceLike | None, recurse: bool = True) -> Self:
        """Gives the parameters and buffers new memory on `device`, and does not copy their elements."""
        return self._apply(lambda tensor: rushlight.empty_like(tensor, device=device), recurse)

    def type(self, dst_type: Any) -> Self:
        """Converts every parameter and buffer to a dtype, the integer ones too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def share_memory(self) -> Self:
        """Calls `share_memory_` on every parameter and buffer."""
        return self._apply(lambda tensor: tensor.share_memory_())

    def cpu(self) -> Self:
        """`to("cpu")`."""
        return self.to("cpu")

    def cuda(self, device: DeviceLike | None = None) -> Self:
        """`to("cuda")`."""
        return self.to("cuda" if device is None else device)

    def float(self) -> Self:
        """`to(float32)`."""
        return self.to(rushlight.float32)

    def double(self) -> Self:
        """`to(float64)`."""
        return self.to(rushlight.float64)

    def half(self) -> Self:
        """`to(float16)`."""
        return self.to(rushlight.float16)

    def bfloat16(self) -> Self:
        """`to(bfloat16)`."""
        return self.to(rushlight.bfloat16)
