"""A lazy back end in the manner of XLA: operators are recorded, and computed only when a value is asked for.

    python examples/lazy_backend.py

Recording a call works out the shapes of its results on the meta device, at no cost. Work that
nobody looks at is never done, and a call that was already recorded is shared. An operator whose
shape depends on the data, such as `nonzero`, leaves its shape open until someone asks.
"""

import weakref

import rushlight as rl
from rushlight import ext


class Value:
    """One result of a call: the payload of a lazy tensor. It never changes, so it may be shared."""

    def __init__(self, call=None, position=0, tensor=None):
        self.call, self.position, self.tensor = call, position, tensor


class Call:
    """A recorded operator. `inputs` are the values that stand, in order, for the tensors in its arguments."""

    def __init__(self, op, arguments, inputs):
        self.op, self.arguments, self.inputs = op, arguments, inputs
        self.results = None

    def run(self):
        tensors = iter([value.tensor for value in self.inputs])
        args, kwargs = ext.map_tensors(lambda _: next(tensors), self.arguments)
        self.results = []
        ext.map_tensors(self.results.append, self.op(*args, **kwargs))
        self.inputs = ()  # so that what led here can be freed


class Lazy(ext.Backend):
    def __init__(self):
        super().__init__("lazy")
        self.executed = []  # the names of the operators that have run, in order
        self._recorded = weakref.WeakValueDictionary()

    def from_cpu(self, tensor):
        return self.wrap(Value(tensor=tensor), tensor.shape, tensor.dtype)

    def to_cpu(self, tensor):
        return self.compute(self.payload(tensor))

    def sizes(self, payload):
        return self.compute(payload).shape

    def compute(self, wanted):
        """Runs what `wanted` depends on, with a stack of its own, since a recording may be very deep."""
        pending = [wanted]
        while pending:
            value = pending[-1]
            if value.tensor is not None:
                pending.pop()
            elif value.call.results is not None:
                value.tensor, value.call = value.call.results[value.position], None
            elif missing := [each for each in value.call.inputs if each.tensor is None]:
                pending += missing
            else:
                with rl.no_grad():
                    value.call.run()
                self.executed.append(value.call.op.__name__)
        return wanted.tensor

    def record(self, op, args, kwargs):
        """The call, with meta tensors in place of the real ones; the same object if it was recorded before."""
        inputs = []

        def stand_in(tensor):
            is_lazy = tensor.device == self.device
            inputs.append(self.payload(tensor) if is_lazy else Value(tensor=tensor.detach().clone()))
            return rl.empty(tensor.shape, dtype=tensor.dtype, device="meta")

        arguments = ext.map_tensors(stand_in, (args, kwargs))
        key = (op, repr(ext.map_tensors(lambda _: Ellipsis, arguments)), *inputs)
        return self._recorded.setdefault(key, Call(op, arguments, inputs))

    def fallback(self, op, args, kwargs):
        name = op.__name__
        writes = name == "__setitem__" or (name.endswith("_") and not name.endswith("__")) or "out" in kwargs
        draws = name.startswith(("rand", "normal", "bernoulli", "dropout"))
        if writes or draws:  # these must happen now, in order
            return self.via_cpu(op, args, kwargs)
        call = self.record(op, args, kwargs)
        try:
            results = op(*call.arguments[0], **call.arguments[1])
        except RuntimeError:  # it needs the data, or it is a mistake that the CPU will word better
            return self.via_cpu(op, args, kwargs)
        positions = iter(range(2**31))

        def wrap(meta):
            is_view = meta._base is not None  # here it is a copy, so a write to it would be lost
            return self.wrap(Value(call, next(positions)), meta.shape, meta.dtype, read_only=is_view)

        return ext.map_tensors(wrap, results)


lazy = Lazy()


@lazy.register(rl.nonzero)
def nonzero(input, *, as_tuple=False):
    if as_tuple:
        return nonzero(input).unbind(1)
    return lazy.wrap(Value(lazy.record(rl.nonzero, (input,), {})), None, rl.int64)


@lazy.register(rl.clone)
def clone(input, *, memory_format=None):
    """Values never change and have no order in memory, so a copy needs no work at all."""
    return lazy.wrap(lazy.payload(input), input.shape, input.dtype)


def main():
    x = rl.arange(6.0, device="lazy").view(2, 3)
    unused = (x @ x.T).exp()
    y = (x * 2).sum(1) + (x * 2).amax(1)
    print(f"y has shape {list(y.shape)} and unused has {list(unused.shape)}; run so far: {lazy.executed}")
    print(f"y = {y.tolist()}; run so far: {lazy.executed}")

    found = (x > 2).nonzero()
    print(f"nonzero is recorded, not run: {'nonzero' not in lazy.executed}; it finds {len(found)} elements")

    weight = rl.ones(3, device="lazy", requires_grad=True)
    (x * weight).sum().backward()
    print(f"the gradient is on {weight.grad.device}: {weight.grad.tolist()}")


if __name__ == "__main__":
    main()
