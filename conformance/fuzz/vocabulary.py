"""The few functions that a program calls besides the library's own, which it knows as `T`."""

import functools

import numpy as np

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0, 0.5]
# Each turns uniform numbers into values of one kind.
VALUES = {
    "tame": lambda u: np.array([-1, 0, 1, 1, 2])[(u * 5).astype(int)],  # no order of summing these rounds
    "small": lambda u: (u * 19).astype(int) - 9,
    "wide": lambda u: (u * 2**53).astype(np.int64) * 2039,  # wraps around in any integer dtype
    "eighths": lambda u: np.floor(u * 41) / 8 - 2.5,  # ties and zeros are common
    "real": lambda u: u * 6 - 3,
    "special": lambda u: np.where(u < 0.2, np.array(SPECIAL)[(u * 40).astype(int) % 8], u * 20 - 12),
}


@functools.lru_cache(maxsize=4)
def _uniform(bits):
    return np.random.default_rng(0).random(1 << bits)


@functools.lru_cache(maxsize=64)
def _memory(values, start, count, is_complex):
    uniform = _uniform(max(14, (start + count).bit_length()))[start : start + count]
    if isinstance(values, range):
        return (uniform * len(values)).astype(int) + values.start
    if isinstance(values, float):
        return uniform < values
    memory = VALUES[values](uniform)
    return memory + 1j * VALUES[values](uniform[::-1]) if is_complex else memory


def vocabulary(T):
    """The names that a program starts with."""

    def made(values, start, dtype, shape, strides, offset):
        """A tensor that is no view. `values` is a key of `VALUES`, a range, or the share of trues."""
        count = offset + 1 + sum(max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True))
        memory = T.from_numpy(_memory(values, start, count, dtype.is_complex))
        return memory.to(dtype, copy=True).as_strided(shape, strides, offset).detach()

    def dense(x):
        """For the results whose strides docs/differences.md leaves open."""
        return x.clone(memory_format=T.contiguous_format)

    def unrecorded(step):
        with T.no_grad():
            return step()

    def loss(tensors):
        """A number that depends on each element differently, or None if none has a gradient."""
        terms = []
        for position, x in enumerate(tensors):
            if x is not None and x.requires_grad:
                for start, part in enumerate((x.real, x.imag) if x.is_complex() else (x,), 2 * position):
                    weights = T.from_numpy(np.arange(start, start + x.numel()) % 7 / 4 - 0.625)
                    terms.append((part.double() * weights.view(x.shape)).sum())
        return sum(terms[1:], terms[0]) if terms else None

    def settled(gradients, inputs):
        pairs = zip(gradients, inputs, strict=True)
        return [dense(T.zeros_like(x) if gradient is None else gradient.detach()) for gradient, x in pairs]

    def grad(outputs, inputs, order=1):
        for more in reversed(range(order)):
            if (total := loss(outputs)) is None:
                return settled([None] * len(inputs), inputs)
            outputs = T.autograd.grad(total, inputs, None, True, create_graph=bool(more), allow_unused=True)
        return settled(outputs, inputs)

    def backward(outputs, leaves):
        loss(outputs).backward(retain_graph=True)
        if any(x.is_leaf and x.grad is not None and x.numel() and not is_laid_out_for(x.grad, x) for x in leaves):
            raise AssertionError("a .grad has other strides than its leaf")
        return settled([x.grad for x in leaves], leaves)

    def is_laid_out_for(gradient, x):
        """Like the leaf if that has no gaps, and else row-major."""
        is_dense = x.permute(sorted(range(x.dim()), key=x.stride, reverse=True)).is_contiguous()
        pairs = zip(x.shape, x.stride(), gradient.stride(), strict=True)
        return all(size == 1 or a == b for size, a, b in pairs) if is_dense else gradient.is_contiguous()

    def hooked(x, factor):
        x.register_hook(lambda gradient: None if gradient is None else gradient * factor)

    former_data = []  # kept, so that no later storage is known by the same address

    def rebound(x, data):
        former_data.append(x.data)
        x.data = data

    class Times(T.autograd.Function):
        """x * factor, perhaps in place."""

        @staticmethod
        def forward(ctx, x, factor, in_place):
            ctx.save_for_backward(factor)
            if in_place:
                ctx.mark_dirty(x)
            return x.mul_(factor) if in_place else x * factor

        @staticmethod
        def backward(ctx, gradient):
            return gradient * ctx.saved_tensors[0].conj(), None, None

    class Reversed(T.autograd.Function):
        """Returns its argument, and turns the gradient round."""

        @staticmethod
        def forward(ctx, x):
            return x

        @staticmethod
        def backward(ctx, gradient):
            return -gradient

    return {"T": T} | {
        each.__name__: each for each in (made, dense, unrecorded, grad, backward, hooked, rebound, Times, Reversed)
    }
