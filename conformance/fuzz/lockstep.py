"""Runs a program's steps in two libraries, and compares every tensor after each."""

import marshal
import re
from typing import NamedTuple

import numpy as np
from vocabulary import vocabulary

TOLERANCES = {"bfloat16": 3e-2, "float16": 4e-3, "float32": 2e-5, "complex64": 2e-5}
TOLERANCES |= {"complex32": TOLERANCES["float16"], "float64": 1e-12, "complex128": 1e-12}
_LISTED_UP_TO = 1000  # elements; `tolist` needs no kernel, but is slow
TENSOR = re.compile(r"\bt\d+(?:\[\d+\])?")  # such as t07, or t07[1] if that step gave several


class Step(NamedTuple):
    """`name = text`, or only `text`. `rounding` says what errors are measured against:

    None: there may be none. "element": each element. "sum": the largest operand.
    "gradient": the largest value anywhere, in the narrowest dtype anywhere.
    """

    name: str | None
    text: str
    rounding: str | None = None

    def __str__(self):
        return f"{self.name} = {self.text}" if self.name else self.text


class Difference(NamedTuple):
    kind: str
    details: str
    ours: object = None  # the values, or the exceptions
    theirs: object = None


def dtype_of(tensor):
    return str(tensor.dtype).partition(".")[2]


def array_of(tensor):
    if tensor.numel() > _LISTED_UP_TO:
        copy = tensor.detach().clone()  # a storage that an array has shared can no longer grow
        return (copy.float() if dtype_of(copy) in ("bfloat16", "float16") else copy).numpy()
    return np.array(tensor.tolist(), dtype=np.complex128 if tensor.is_complex() else None).reshape(tuple(tensor.shape))


def _layout(tensor):
    """Strides that reach no other element do not matter."""
    shape = tuple(tensor.shape)
    strides = [step for size, step in zip(shape, tensor.stride(), strict=True) if size > 1 and 0 not in shape]
    return {"dtype": dtype_of(tensor), "shape": shape, "strides": strides, "requires_grad": tensor.requires_grad}


def _state(tensor):
    values = tensor.tolist() if tensor.numel() <= _LISTED_UP_TO else (tuple(tensor.shape), array_of(tensor).tobytes())
    return marshal.dumps((values, tensor.requires_grad), 2)  # the same bytes only for the same bits


class Side:
    """One library, and the tensors that the program has made in it."""

    def __init__(self, library, threads=None):
        self.library, self.threads, self.scope, self.live = library, threads, vocabulary(library), {}
        self.owners = {}  # by the address of each storage, its first tensor

    def run(self, code):
        if self.threads:
            self.library.set_num_threads(self.threads)
        try:
            return eval(code, self.scope)
        except Exception as error:
            return error

    def take(self, text, mode):
        return self.run(compile(text, "step", mode))

    def place_of(self, name, tensor):
        """The first live tensor whose storage this one shares, and where."""
        if tensor.numel():
            address = tensor.untyped_storage().data_ptr()
            owner = self.owners.get(address)
            if owner in self.live and self.live[owner].untyped_storage().data_ptr() == address:  # `out=` may move it
                return owner, tensor.storage_offset()
            if any(tensor is each for each in self.live.values()):  # an `out` that moved as it grew
                sharing = (other for other, each in self.live.items() if each.untyped_storage().data_ptr() == address)
                return next(sharing), tensor.storage_offset()
            self.owners[address] = name
        return None


class Lockstep:
    def __init__(self, ours, theirs, exact=False):
        self.ours, self.theirs, self.exact = ours, theirs, exact
        self.states = {}  # of our tensors after the last step
        self.has_parted = False  # a step that raised may have left something behind
        self.dtypes = set()

    def take(self, step, their_text=None):
        """The first `Difference` that the step makes, or None."""
        mode = "eval" if step.name else "exec"
        self.operands = [tensor for name, tensor in self.theirs.live.items() if name.partition("[")[0] in step.text]
        versions = self._versions()
        ours, theirs = self.ours.take(step.text, mode), self.theirs.take(their_text or step.text, mode)
        if isinstance(theirs, Exception) or isinstance(ours, Exception):
            self.has_parted = versions != self._versions() or step.rounding == "gradient"
            return self._compare_failures(ours, theirs)
        if step.name:
            self.ours.scope[step.name], self.theirs.scope[step.name] = ours, theirs
            if found := self._admit(step.name, ours, theirs):
                return found
        for name, tensor in self.ours.live.items():
            self.states[name] = _state(tensor)
            if self.states[name] != _state(self.theirs.live[name]) and (found := self._compare_values(name, step)):
                return found
        return None

    def _versions(self):
        return [tensor._version for side in (self.ours, self.theirs) for tensor in side.live.values()]

    def _compare_failures(self, ours, theirs):
        kinds = [type(each).__name__ if isinstance(each, Exception) else "a result" for each in (ours, theirs)]
        kinds = [kind.replace("NotImplemented", "Runtime") for kind in kinds]  # the one is a kind of the other
        if kinds[0] != kinds[1]:
            said = " | ".join(str(each)[:200] for each in (ours, theirs) if isinstance(each, Exception))
            return Difference(f"{kinds[0]}, not {kinds[1]}", said, ours, theirs)
        for name, tensor in self.ours.live.items():
            if _state(tensor) != self.states[name]:
                return Difference("changed by a call that raised", f"{name}: {ours}")
            self.has_parted |= _state(self.theirs.live[name]) != self.states[name]
        return None

    def _admit(self, name, ours, theirs):
        """Compares all but the values of a result, whose tensors then go live."""
        if isinstance(theirs, tuple | list) and theirs and isinstance(theirs[0], self.theirs.library.Tensor):
            if len(ours) != len(theirs):
                return Difference("count", f"{len(ours)}, not {len(theirs)}")
            pairs = enumerate(zip(ours, theirs, strict=True))
            return next(filter(None, (self._admit(f"{name}[{k}]", *pair) for k, pair in pairs)), None)
        if not isinstance(theirs, self.theirs.library.Tensor):
            return None if repr(ours) == repr(theirs) else Difference("result", f"{ours!r:.99}, not {theirs!r:.99}")
        a, b = _layout(ours), _layout(theirs)
        a["storage"], b["storage"] = self.ours.place_of(name, ours), self.theirs.place_of(name, theirs)
        for field in a if a != b else ():
            if a[field] != b[field]:
                return Difference(field, f"{name}: {a[field]}, not {b[field]}", ours, theirs)
        self.dtypes.add(b["dtype"])
        if not any(theirs is other for other in self.theirs.live.values()):
            self.ours.live[name], self.theirs.live[name] = ours, theirs
        return None

    def _compare_values(self, name, step):
        ours, theirs = self.ours.live[name], self.theirs.live[name]
        if ours.requires_grad != theirs.requires_grad:
            return Difference("requires_grad", f"{name}: {ours.requires_grad}, not {theirs.requires_grad}")
        if tuple(ours.shape) != tuple(theirs.shape):
            return Difference("shape", f"{name}: {ours.shape}, not {theirs.shape}")
        a, b = array_of(ours), array_of(theirs)
        same = a == b
        if dtype_of(ours) in TOLERANCES:
            same = np.isclose(a, b, *self._tolerances(step, ours, b), equal_nan=True)
        if not same.all():
            first = np.argwhere(~same)[0].tolist()
            said = f"{name}: {(~same).sum()} differ from {first} on: {a[~same][:4]}, not {b[~same][:4]}"
            return Difference("values", said, a[~same], b[~same])
        if not self.exact:
            self._adopt(ours, b)
            self.states[name] = _state(ours)
        return None

    def _tolerances(self, step, tensor, values):
        if self.exact or not step.rounding:
            return 0, 0
        others = self.theirs.live.values() if step.rounding == "gradient" else self.operands
        dtypes = self.dtypes if step.rounding == "gradient" else {dtype_of(each) for each in (tensor, *others)}
        relative = max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
        sizes = [np.abs(each) for each in (values, *map(array_of, others))] if step.rounding != "element" else []
        return relative, relative * max([1, *(each.max(initial=0, where=np.isfinite(each)) for each in sizes)])

    def _adopt(self, tensor, values):
        """Takes over their last bits, unseen by autograd, so that a later `floor` or `argmax` starts from the same."""
        library = self.ours.library
        source = library.from_numpy(values).to(tensor.dtype)
        bits = {library.bfloat16: library.int16, library.complex32: library.int32}.get(tensor.dtype, tensor.dtype)
        tensor.detach().view(bits).numpy()[...] = source.view(bits).numpy()
