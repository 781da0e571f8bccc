"""Run a JAX function through its jaxpr, on symbols or on NumPy's floats. Neither way compiles it for each shape."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial, wraps
from importlib import import_module
from typing import Any

import numpy as np

from mercer.formulas.function_table import COMPARISONS
from mercer.formulas.tracing import operations
from mercer.formulas.tracing.libraries import in_order
from mercer.formulas.tracing.operations import FEW, as_exact, as_floats, clipped, each, rearranged, reduced
from mercer.formulas.tracing.symbols import current_run, holds_reals, is_symbolic, marked, refuse, varies

jax = import_module("jax")
enable_x64 = (jax if hasattr(jax, "enable_x64") else import_module("jax.experimental")).enable_x64
_MOST_TURNS = 1000  # of a while loop on symbols


def _broadcast(a: Any, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> Any:
    sizes = dict(zip(broadcast_dimensions, a.shape, strict=True))
    return np.broadcast_to(a.reshape([sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _iota(*, shape: Any, dimension: int, **_: Any) -> Any:
    return _broadcast(np.arange(shape[dimension]), shape=shape, broadcast_dimensions=[dimension])


def _contracted(a: Any, b: Any, *, dimension_numbers: Any, **_: Any) -> Any:
    """As a stack of matrix products."""
    summed, stacked = dimension_numbers

    def as_matrices(array: Any, side: int) -> tuple[Any, list[int]]:
        own = [axis for axis in range(array.ndim) if axis not in (*summed[side], *stacked[side])]
        groups = [stacked[side], own, summed[side]]
        sizes = [int(np.prod([array.shape[axis] for axis in group])) for group in groups]
        matrices = array.transpose([axis for group in groups for axis in group]).reshape(sizes)
        return matrices if stacked[side] else matrices[0], [array.shape[axis] for axis in own]

    (left, rows), (right, columns) = as_matrices(a, 0), as_matrices(b, 1)
    return (left @ right.swapaxes(-1, -2)).reshape([*(a.shape[axis] for axis in stacked[0]), *rows, *columns])


def _selected(which: Any, *cases: Any, **_: Any) -> Any:
    if len(cases) == 2:
        return each("where", which, cases[1], cases[0]) if is_symbolic(which) else np.where(which, cases[1], cases[0])
    return np.choose(_as_index(which), cases)


def _as_index(values: Any) -> Any:
    return refuse("it uses a value that depends on the points as an index") if is_symbolic(values) else values


def _sliced(a: Any, *, start_indices: Any, limit_indices: Any, strides: Any) -> Any:
    return a[(*map(slice, start_indices, limit_indices, strides or [1] * a.ndim), ...)]


def _window(a: Any, starts: Sequence[Any], sizes: Sequence[int]) -> tuple[Any, ...]:
    """JAX moves a window that sticks out back inside."""
    spans = zip(starts, sizes, a.shape, strict=True)
    firsts = [min(max(int(_as_index(start)), 0), whole - size) for start, size, whole in spans]
    return (*(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True)), ...)


def _updated(a: Any, update: Any, *starts: Any) -> Any:
    result = np.array(a, dtype=np.result_type(a, update))
    result[_window(a, starts, update.shape)] = update
    return result


def _called(*args: Any, **params: Any) -> list[Any]:
    return _interpreted(next(params[name] for name in ("jaxpr", "call_jaxpr", "fun_jaxpr") if name in params), args)


def _branched(index: Any, *args: Any, branches: Any, **_: Any) -> list[Any]:
    if not is_symbolic(index):
        return _interpreted(branches[int(np.clip(index, 0, len(branches) - 1))], args)
    if len(branches) != 2:
        refuse("it switches between more than two branches")
    otherwise, then = (_interpreted(branch, args) for branch in branches)
    test = index if index.item().node.op in COMPARISONS else each("gt", index, 0)
    return [each("where", test, *pair) for pair in zip(then, otherwise, strict=True)]


def _scanned(*args: Any, jaxpr: Any, length: int, reverse: bool, num_consts: int, num_carry: int, **_: Any) -> Any:
    constants, carried, stacks = args[:num_consts], args[num_consts:][:num_carry], args[num_consts + num_carry :]
    turns = {}
    for turn in reversed(range(length)) if reverse else range(length):
        results = _interpreted(jaxpr, [*constants, *carried, *(stack[turn, ...] for stack in stacks)])
        carried, turns[turn] = tuple(results[:num_carry]), results[num_carry:]
    return [*carried, *map(np.stack, zip(*(turns[turn] for turn in range(length)), strict=True))]


def _looped(*args: Any, cond_jaxpr: Any, cond_nconsts: int, body_jaxpr: Any, body_nconsts: int) -> Any:
    of_test, of_body = args[:cond_nconsts], args[cond_nconsts:][:body_nconsts]
    carried = list(args[cond_nconsts + body_nconsts :])
    for _ in range(_MOST_TURNS):
        [goes_on] = _interpreted(cond_jaxpr, [*of_test, *carried])
        if is_symbolic(goes_on) or goes_on.ndim:
            refuse("it loops for as long as a value that depends on the points says")
        if not goes_on:
            return carried
        carried = _interpreted(body_jaxpr, [*of_body, *carried])
    return refuse("it loops for too long")


def _solved(*args: Any, const_lengths: Any, jaxprs: Any) -> Any:
    first = const_lengths.matvec + const_lengths.vecmat
    return _interpreted(jaxprs.solve, [*args[first:][: const_lengths.solve], *args[sum(const_lengths) :]])


def _reduction(name: str) -> Callable[..., Any]:
    return lambda a, *, axes, **_: reduced(name, a, axes)


def _running(name: str) -> Callable[..., Any]:
    def rule(a: Any, *, axis: int, reverse: bool) -> Any:
        backwards = (axis,) if reverse else ()
        return np.flip(getattr(np, name).accumulate(np.flip(a, backwards), axis), backwards)

    return rule


_CALLS = {"jit", "pjit", "closed_call", "core_call", "remat", "remat2", "checkpoint"}
_CALLS |= {"custom_jvp_call", "custom_vjp_call", "custom_vjp_call_jaxpr"}
_FOLDS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum", "or": "maximum", "and": "multiply"}
# They keep a constant's symbols as they are. Each takes the primitive's operands, and its parameters by name.
_ARRANGING: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_CALLS, _called),
    **dict.fromkeys(("convert_element_type", "copy", "copy_p", "stop_gradient", "real"), lambda a, **_: a),
    "cond": _branched,
    "scan": _scanned,
    "while": _looped,
    "custom_linear_solve": _solved,
    "select_n": _selected,
    "broadcast_in_dim": _broadcast,
    "reshape": lambda a, *, new_sizes, dimensions, **_: (a.transpose(dimensions) if dimensions else a).reshape(
        new_sizes
    ),
    "squeeze": lambda a, *, dimensions: a.squeeze(tuple(dimensions)),
    "transpose": lambda a, *, permutation: a.transpose(permutation),
    "rev": lambda a, *, dimensions: np.flip(a, tuple(dimensions)),
    "slice": _sliced,
    "dynamic_slice": lambda a, *starts, slice_sizes: a[_window(a, starts, slice_sizes)],
    "dynamic_update_slice": _updated,
    "concatenate": lambda *arrays, dimension: np.concatenate(arrays, dimension),
    "stack": lambda *arrays, axis: np.stack(arrays, axis),
    "unstack": lambda a, *, axis: list(np.moveaxis(a, axis, 0)),
    "tile": lambda a, *, reps: np.tile(a, reps),
    "split": lambda a, *, sizes, axis: np.split(a, np.cumsum(sizes)[:-1], axis),
    "dot_general": _contracted,
    "iota": _iota,
    **{f"reduce_{name}": _reduction(ufunc) for name, ufunc in _FOLDS.items()},
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "integer_pow": lambda a, *, y: each("square", a) if y == 2 else each("pow", a, y),
    "rsqrt": lambda a, **_: each("reciprocal", each("sqrt", a)),
    "clamp": lambda low, a, high: clipped(a, low, high),
    **{f"cum{name}": _running(_FOLDS[name]) for name in ("sum", "prod", "max", "min")},
}
_RENAMED = {"max": "maximum", "min": "minimum", "add_any": "add", "rem": "fmod", "integer_pow": "pow"}
_MOVING = {"gather": (0,), "scatter": (0, 2), "pad": (0, 1)}  # with the operands whose entries they move


def _bound(equation: Any, args: Sequence[Any]) -> Any:
    """By JAX itself, which compiles this one step."""
    return equation.primitive.bind(*args, **equation.params)


def _moved(equation: Any, args: Sequence[Any]) -> Any:
    places = _MOVING[equation.primitive.name]

    def move(*numbered: Any) -> Any:
        given = dict(zip(places, numbered, strict=True))
        return _bound(equation, [given[at] if at in given else _as_index(arg) for at, arg in enumerate(args)])

    if equation.params.get("fill_value") and np.isfinite(equation.params["fill_value"]):
        refuse("it fills in entries past the end of an array")
    return rearranged(move, *(args[at] for at in places))


def _linear(equation: Any, args: Sequence[Any]) -> Any:
    """Of a step that is linear in its last operand, so that its results on a basis tell all."""
    *fixed, last = args
    if equation.primitive.name == "scatter-add":
        start, fixed = fixed[0], [np.zeros(fixed[0].shape), *fixed[1:]]
    else:
        start = 0
    if any(map(varies, fixed)):
        refuse(f"it calls JAX's {equation.primitive.name} on a matrix or an index that depends on the points")
    fixed = [each if each.dtype.kind in "iu" else np.asarray(as_floats(each), float) for each in fixed]
    columns = np.array([_bound(equation, [*fixed, unit.reshape(last.shape)]) for unit in np.eye(last.size)])
    terms = np.matmul(np.asarray(as_exact(last)).ravel(), columns.reshape(last.size, -1).astype(object))
    return each("add", start, terms.reshape(columns.shape[1:]))


def _step(equation: Any, args: list[Any]) -> Any:
    name, kinds = equation.primitive.name, [getattr(var.aval.dtype, "kind", "V") for var in equation.invars]
    if name in _ARRANGING and "V" not in kinds:
        return _ARRANGING[name](*args, **equation.params)
    shared = operations.shared_name(_RENAMED.get(name, name))
    if current_run() is not None and not any(map(varies, args)):
        are_few = all(arg.size <= FEW and kind == "f" for arg, kind in zip(args, kinds, strict=True))
        floats = [as_floats(arg) if is_symbolic(arg) else arg for arg in args]
        is_exact = are_few and operations.is_algebraic(shared or name) and all(np.isfinite(arg).all() for arg in floats)
        args = [as_exact(arg) for arg in args] if is_exact else list(map(_typed, floats, equation.invars))
    if name in _ARITHMETIC:
        return _ARITHMETIC[name](*args, **equation.params)
    if shared and not (name == "div" and kinds[0] != "f"):  # which rounds whole numbers towards zero
        if is_symbolic(args) and operations.needs_truths(shared) and set(kinds) != {"b"}:
            refuse("it works on the bits of whole numbers")
        return each(shared, *args)
    return _on_symbols(equation, args) if is_symbolic(args) else _bound(equation, args)


def _on_symbols(equation: Any, args: list[Any]) -> Any:
    name = equation.primitive.name
    if name in _MOVING:
        return _moved(equation, args)
    if name in ("triangular_solve", "scatter-add"):
        return _linear(equation, args)
    if name == "sort" and len(args) == 1:
        return [in_order(args[0], equation.params["dimension"])]
    if name == "round":  # the two ways to round differ only at ties
        halves_up = each("mul", each("sign", args[0]), each("floor", each("add", each("abs", args[0]), 0.5)))
        return each("rint", args[0]) if equation.params["rounding_method"] else halves_up
    return refuse(f"it calls JAX's {name}, which formulas lack")


def _typed(value: Any, variable: Any) -> Any:
    dtype = variable.aval.dtype
    return np.asarray(value, dtype) if isinstance(dtype, np.dtype) else value  # a random key has a type of JAX's own


def _result(value: Any, equation: Any, variable: Any) -> Any:
    """With the shape and the type that JAX gives it."""
    dtype, name = variable.aval.dtype, equation.primitive.name
    if not is_symbolic(value):
        return _typed(value, variable)
    value = np.asarray(value, dtype=object)
    if not (varies(value) or holds_reals(dtype)):
        return _typed(as_floats(value), variable)
    if name == "convert_element_type" and dtype.kind == "b":
        return each("ne", value, 0)
    is_from_reals = name == "convert_element_type" and equation.invars[0].aval.dtype.kind == "f"
    if not holds_reals(dtype) and (is_from_reals or dtype not in (bool, np.int32, np.int64)):
        refuse(f"it casts its input to {dtype}")
    return marked(np.broadcast_to(value, variable.aval.shape))


def _interpreted(closed: Any, args: Sequence[Any]) -> list[Any]:
    jaxpr = getattr(closed, "jaxpr", closed)
    values = dict(zip(jaxpr.invars, args, strict=True))
    values |= {
        var: _typed(value, var) for var, value in zip(jaxpr.constvars, getattr(closed, "consts", ()), strict=True)
    }

    def read(var: Any) -> Any:
        return _typed(var.val, var) if hasattr(var, "val") else values[var]

    for equation in jaxpr.eqns:
        result = _step(equation, [read(var) for var in equation.invars])
        results = result if equation.primitive.multiple_results else [result]
        for var, value in zip(equation.outvars, results, strict=True):
            values[var] = _result(value, equation, var)
    return [read(var) for var in jaxpr.outvars]


@contextmanager
def _numpy_passing_tracers() -> Iterator[None]:
    """A wrapper often ends in np.asarray, which changes no value."""

    def passing(original: Any, value: Any = None, *args: Any, **options: Any) -> Any:
        return (jax.numpy.asarray if isinstance(value, jax.core.Tracer) else original)(value, *args, **options)

    before = np.asarray, np.array
    np.asarray, np.array = (partial(passing, each) for each in before)
    try:
        yield
    finally:
        np.asarray, np.array = before


def keeps_values(function: Callable[..., Any], shape: tuple[int, ...]) -> bool:
    """Does it store a value that it computes, as a cache does? Recording would then leave a tracer there."""
    points = jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(float))

    def can_be_recorded(*, watching: bool) -> bool:
        with suppress(Exception), jax.check_tracer_leaks(watching), _numpy_passing_tracers():
            jax.make_jaxpr(lambda X, Z: jax.numpy.asarray(function(X, Z)))(points, points)
            return True
        return False

    # JAX reports a leak by errors of several types, so it is told by the difference that watching makes.
    return not can_be_recorded(watching=True) and can_be_recorded(watching=False)


def through_jaxpr(
    function: Callable[..., Any], *, double: bool | None = None, otherwise: Any = None
) -> Callable[..., Any]:
    """The same function of sets of points, recorded once for each shape. Any other argument may hold symbols too.

    Symbols are always traced in float64, and floats as `double` says or else as JAX is set. Code that cannot be
    recorded still runs on floats: by JAX itself, or as `otherwise` says.
    """
    jaxprs: dict[object, Any] = {}

    def recorded(args: Any, options: Any) -> Any:
        leaves, tree = jax.tree_util.tree_flatten((args, options))
        given = {id(leaf): leaf for leaf in leaves if is_symbolic(leaf) or any(leaf is arg for arg in args)}
        inputs = [np.asarray(leaf, dtype=object) if is_symbolic(leaf) else np.asarray(leaf) for leaf in given.values()]
        types = [jax.dtypes.canonicalize_dtype(float if each.dtype == object else each.dtype) for each in inputs]

        def on_tracers(*tracers: Any) -> Any:
            standing = dict(zip(given, tracers, strict=True))
            args, options = tree.unflatten([standing.get(id(leaf), leaf) for leaf in leaves])
            return jax.numpy.asarray(function(*args, **options))

        shapes = tuple(jax.ShapeDtypeStruct(each.shape, dtype) for each, dtype in zip(inputs, types, strict=True))
        if (key := (shapes, tuple(id(leaf) for leaf in leaves if id(leaf) not in given))) not in jaxprs:
            with _numpy_passing_tracers():
                jaxprs[key] = jax.make_jaxpr(on_tracers)(*shapes), leaves  # which keeps their ids in use
        typed = [
            marked(each) if is_symbolic(each) else each.astype(dtype) for each, dtype in zip(inputs, types, strict=True)
        ]
        with np.errstate(all="ignore"):
            return _interpreted(jaxprs[key][0], typed)[0].copy()

    @wraps(function, updated=())
    def call(*args: Any, **options: Any) -> Any:
        if current_run() is not None:
            with enable_x64(True):
                try:
                    return recorded(args, options)
                except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):
                    refuse("it turns a JAX value into a Python or NumPy one, as an `if` or a boolean index does")
        with nullcontext() if double is None else enable_x64(double):
            with suppress(Exception):  # if the fault is the code's own, it is raised again below
                if not is_symbolic(args):  # balls
                    return recorded(args, options)
            return np.asarray((otherwise or function)(*args, **options))

    return call
