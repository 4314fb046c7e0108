"""Derivatives as functions. Arguments and results may be tensors, or tuples, lists and dicts of them.

`argnums` is the position of the argument to differentiate by, or a tuple of positions. With `has_aux`, `func`
returns a pair, whose second part is handed on. A result requires grad only if something outside the transform does.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import wraps
from typing import Any

from rushlight import Tensor, is_grad_enabled, zeros_like
from rushlight._autograd.graph import Gradients, Node, attach_result, edge_of, next_turn
from rushlight._autograd.modes import inference_mode
from rushlight._compiler.ir import is_inexact
from rushlight._dispatch.modes import in_mode
from rushlight.autograd._passes import Passes
from rushlight.func._batching import RandomStates, check_chunk_size, check_randomness
from rushlight.func._tangents import refuse_own_gradients, refusing_lost_tangents
from rushlight.utils._pytree import TreeSpec, tree_flatten, tree_map_only, tree_unflatten

Function = Callable[..., Any]
ArgNums = int | tuple[int, ...]

_FORWARD = ("jvp", "jacfwd", "hessian")


class TransformInput(Node):
    """Where a variable enters a transform's graph. Its gradient goes on to the caller's tensor, if that has one."""

    __slots__ = ()

    def backward(self, grads: Gradients, needs: Sequence[Any]) -> Gradients:
        return grads


def _variable(tensor: Tensor) -> Tensor:
    variable = tensor.detach()
    attach_result(variable, TransformInput([edge_of(tensor)]))
    return variable


def _positions(name: str, argnums: ArgNums, count: int) -> list[int]:
    given = argnums if isinstance(argnums, tuple) else (argnums,)
    positions = [each % count for each in given if isinstance(each, int) and -count <= each < count]
    if not given or len(set(positions)) < len(given):
        raise RuntimeError(f"{name}: 'argnums' must be distinct positions among {count} arguments, but is {argnums!r}")
    return positions


class _Call(Passes):
    """One recorded call of the user's function."""

    def __init__(
        self, name: str, func: Function, args: Sequence[Any], kwargs: dict[str, Any], argnums: ArgNums, has_aux: bool
    ) -> None:
        super().__init__(name, False)
        self.start = next_turn()
        self.outside: set[Node] = set()  # those of the vectors, which may be later than the start
        positions = _positions(name, argnums, len(args))
        given, chosen = tree_flatten(tuple(args[n] for n in positions))
        self.input_spec = chosen if isinstance(argnums, tuple) else chosen.children_specs[0]
        self.inputs = list(map(_variable, self.checked(given, "its inputs", ValueError)))
        with inference_mode(False):  # copies, since `func` may write to them
            copies = tree_unflatten([each.clone() for each in self.inputs], chosen)
            replaced = dict(enumerate(args)) | dict(zip(positions, copies, strict=True))
            with refusing_lost_tangents(name, self.inputs) if name in _FORWARD else nullcontext():
                returned = func(*replaced.values(), **kwargs)
        if has_aux and not (isinstance(returned, tuple) and len(returned) == 2):
            raise RuntimeError(f"{name}: with 'has_aux', 'func' must return a pair, not {type(returned).__name__}")
        self.value, self.aux = (returned[0], [returned[1]]) if has_aux else (returned, list[Any]())
        self.outputs, self.output_spec = tree_flatten(self.value)
        self.checked(self.outputs, "what 'func' returns", RuntimeError, takes_integers=True)
        if name in _FORWARD:
            refuse_own_gradients(name, self.outputs, self.inputs)
        self.record_if_needed()

    def checked(self, values: list[Any], what: str, error: type[Exception], takes_integers: bool = False) -> Any:
        if not values or not all(isinstance(each, Tensor) for each in values):
            raise error(f"{self.name}: {what} must be tensors, not {[type(each).__name__ for each in values]}")
        if not takes_integers and not all(is_inexact(each.dtype) for each in values):
            raise RuntimeError(f"{self.name}: {what} must be floating or complex")
        return values

    def is_followed(self, tensors: Iterable[Tensor], unfollowed: set[Node]) -> bool:
        """Whether anything outside this call wants their gradient. `unfollowed` saves repeated walks."""
        pending, seen = [edge_of(each) for each in tensors], set()
        while pending:
            if (edge := pending.pop()) is None or (node := edge[0]) in seen or node in unfollowed:
                continue
            if node.turn > self.start or node in self.outside:  # an earlier call, or a leaf
                return True
            seen.add(node)
            pending.extend(node.edges)
        unfollowed |= seen
        return False

    def record_if_needed(self, vectors: Sequence[Tensor] = ()) -> None:
        self.outside = {edge[0] for edge in map(edge_of, vectors) if edge}
        self.create_graph = is_grad_enabled() and self.is_followed([*vectors, *self.outputs], set())

    def vectors(self, given: Any, what: str, models: Sequence[Tensor], spec: TreeSpec) -> list[Tensor]:
        vectors, found = tree_flatten(given)
        self.checked(vectors, what, RuntimeError, takes_integers=True)
        shapes, wanted = ([list(each.shape) for each in tensors] for tensors in (vectors, models))
        if found != spec or shapes != wanted:
            problem = f"must have the shapes {wanted}, but have {shapes}" if shapes != wanted else "are nested wrongly"
            raise RuntimeError(f"{self.name}: {what} {problem}")
        self.record_if_needed(vectors)
        return vectors

    def weight_for(self, output: Tensor) -> Tensor:
        weight = zeros_like(output)
        return _variable(weight) if is_inexact(output.dtype) else weight

    def handed_out(self, results: Any) -> Any:
        unfollowed: set[Node] = set()

        def settled(tensor: Tensor) -> Tensor:
            is_kept = not tensor.requires_grad or (is_grad_enabled() and self.is_followed([tensor], unfollowed))
            return tensor if is_kept else tensor.detach()

        return tree_map_only(Tensor, settled, results)

    def with_aux(self, result: Any) -> Any:
        return self.handed_out((result, *self.aux) if self.aux else result)

    def gradient(self) -> Any:
        if not isinstance(value := self.value, Tensor) or value.ndim or value.is_complex():
            found = f"{value.dtype._name} {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
            raise RuntimeError(f"{self.name}: 'func' must return a real tensor of no dimensions, not {found}")
        return tree_unflatten(self.pull([value], self.inputs, [value.new_ones(())]), self.input_spec)

    def jacobian(self, blocks_of: Callable[..., list[list[Tensor]]]) -> Any:
        if any(each.is_complex() for each in (*self.inputs, *self.outputs)):
            raise RuntimeError(f"{self.name}: the inputs and the results of 'func' must be real")
        rows = [tree_unflatten(row, self.input_spec) for row in blocks_of(self.outputs, self.inputs)]
        return self.with_aux(tree_unflatten(rows, self.output_spec))


def grad(func: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """The function that gives the gradient of `func`, which returns one number."""

    @wraps(func, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        call = _Call("grad", func, args, kwargs, argnums, has_aux)
        return call.with_aux(call.gradient())

    return gradient


def grad_and_value(func: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """Like `grad`, but the new function gives a pair: the gradient, and all that `func` returns."""

    @wraps(func, updated=())
    def both(*args: Any, **kwargs: Any) -> Any:
        call = _Call("grad_and_value", func, args, kwargs, argnums, has_aux)
        return call.handed_out(call.gradient()), call.with_aux(call.value)

    return both


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`func(*primals)`, and a function from cotangents like that value to their product with its Jacobian."""
    call = _Call("vjp", func, primals, {}, tuple(range(len(primals))), has_aux)
    call.checked(call.outputs, "what 'func' returns", RuntimeError)

    def product(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        """One result for each primal. Without `retain_graph`, this is the last call."""
        if not call.inputs:
            raise RuntimeError("vjp: its function was called before with retain_graph=False")
        with inference_mode(not (is_grad_enabled() if create_graph is None else create_graph)):
            vectors = call.vectors(cotangents, "the cotangents", call.outputs, call.output_spec)
            results = call.handed_out(tree_unflatten(call.pull(call.outputs, call.inputs, vectors), call.input_spec))
        if not retain_graph:
            call.inputs, call.outputs, call.value, call.aux = [], [], None, []
        return results

    return call.handed_out((call.value, product, *call.aux))


def jvp(
    func: Function, primals: tuple[Any, ...], tangents: tuple[Any, ...], *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    """`func(*primals)`, and its Jacobian times `tangents`. With `strict`, each result must depend on the primals."""
    if not isinstance(primals, tuple):
        raise RuntimeError(f"jvp: 'primals' must be a tuple, not {type(primals).__name__}")
    call = _Call("jvp", func, primals, {}, tuple(range(len(primals))), has_aux)
    if strict and not all(each.requires_grad for each in call.outputs):
        raise RuntimeError("jvp: a result of 'func' is independent of the primals, and 'strict' is set")
    pushed = call.push(call.outputs, call.inputs, call.vectors(tangents, "'tangents'", call.inputs, call.input_spec))
    return call.handed_out((call.value, tree_unflatten(pushed, call.output_spec), *call.aux))


def jacrev(func: Function, argnums: ArgNums = 0, *, has_aux: bool = False, chunk_size: int | None = None) -> Function:
    """The function that gives the Jacobian of `func`, with the result's dimensions and then the argument's.

    It takes a pass for each element of the result, so no `chunk_size` saves any more memory.
    """
    check_chunk_size("jacrev", chunk_size)

    @wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        call = _Call("jacrev", func, args, {}, argnums, has_aux)
        call.checked(call.outputs, "what 'func' returns", RuntimeError)
        return call.jacobian(call.by_rows)

    return jacobian


def jacfwd(func: Function, argnums: ArgNums = 0, has_aux: bool = False, *, randomness: str = "error") -> Function:
    """Like `jacrev`, with a pass for each element of the argument. `func` runs once, so all see the "same" draws."""
    check_randomness("jacfwd", randomness)
    if randomness == "different":
        raise NotImplementedError("jacfwd: 'randomness' cannot be 'different', since 'func' runs once")

    @wraps(func, updated=())
    def jacobian(*args: Any) -> Any:
        random = RandomStates(each for each in tree_flatten(args)[0] if isinstance(each, Tensor))
        with in_mode(random.note_generators):
            call = _Call("jacfwd", func, args, {}, argnums, has_aux)
        if randomness == "error":
            random.refuse_draws("jacfwd")
        return call.jacobian(call.by_columns)

    return jacobian


def hessian(func: Function, argnums: ArgNums = 0) -> Function:
    """The function that gives the Jacobian of the Jacobian of `func`."""
    first = jacrev(func, argnums)

    @wraps(func, updated=())
    def second(*args: Any) -> Any:
        call = _Call("hessian", first, args, {}, argnums, False)
        return call.jacobian(call.by_rows)

    return second
