"""Tell from a few trial calls what a function takes and gives: sets or single points, which type, and which layout."""

import contextlib
import copy
import dataclasses
import functools
import inspect
import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.libraries.model import Gradient, Kernel, Points


def each_pair(function: Callable[..., Any], X: Points, Z: Points) -> Any:
    rows = list(Z)
    entries = [function(x, z) for x in X for z in rows]
    try:
        values = np.array(entries)
    except ValueError:  # on a line, max(0, 1 - abs(x - z)) is now a number and now an array of one
        values = np.array([np.squeeze(entry) for entry in entries])
    return values.reshape(len(X), len(Z), *(size for size in values.shape[1:] if size != 1))


def style_of(function: Callable[..., Any], name: str, points: Points, outputs: int = 1) -> str:
    """Tell the style from behaviour. What is not plainly pairwise goes on as a matrix function, faults and all."""
    n, m = (4, 5) if points.shape[1] in (2, 3, 6) else (2, 3)  # so that no shape fits by coincidence
    rows = np.resize(points, (n + m, points.shape[1]))
    X, Z = rows[:n], rows[n:]
    if outputs > 1:
        gives_block = getattr(array_from(function, X[0], Z[0]), "size", 0) == outputs**2
        gives_matrix = getattr(array_from(function, X, Z), "size", 0) == n * m * outputs**2
        return "pairwise" if gives_block and not gives_matrix else "matrix"
    capitals = [argument.name[0].isupper() for argument in arguments_of(function)[:2]] == [True, True]
    on_sets = array_from(function, X, Z)
    if capitals and on_sets is not None and on_sets.shape == (n, m):
        return "matrix"
    on_pairs = [array_from(function, X[0], Z[0]), array_from(function, X[0], X[0])]
    on_pair = next((value for value in on_pairs if value is not None), None)
    if on_pair is None or on_pair.size != 1 or on_pair.dtype.kind not in "biufc":
        return "matrix"
    on_square = array_from(function, X, X)
    gives_matrices = np.size(on_sets) == n * m or np.shape(on_square) == (n, n)  # type: ignore[arg-type]
    if not gives_matrices and not capitals:
        return "pairwise"
    if gives_matrices and (
        capitals
        or (on_pair.ndim == 2 and getattr(on_square, "ndim", 0) == 2)
        or _same_either_way(function, X, Z, on_sets)
    ):
        return "matrix"
    on_sets_it = "raises" if on_sets is None else f"returns shape {on_sets.shape}"
    conflict = "which disagrees" if gives_matrices else "though its arguments are named as matrices"
    evidence = f"on two single points it returns one number, and on sets of {n} and {m} points it {on_sets_it}"
    raise ambiguous(name, f"{evidence}, {conflict}")


def ambiguous(name: str, evidence: str) -> InputError:
    return InputError(
        f'the calling style of {name} is ambiguous: {evidence}. Pass style="pairwise" for k(x, z) or style="matrix" '
        "for k(X, Z); on the command line, --style"
    )


def same_values(first: Any, second: Any) -> bool:
    """Loose enough for float32: reading a function in the wrong style changes its leading digits."""
    try:
        first, second = np.asarray(first, complex), np.asarray(second, complex)
    except (TypeError, ValueError):
        return False
    return np.allclose(first, second, rtol=1e-3, atol=1e-3 * np.nanmax(np.abs(first), initial=0), equal_nan=True)


def _same_either_way(function: Callable[..., Any], X: Points, Z: Points, on_sets: Any) -> bool:
    if np.shape(on_sets) != (len(X), len(Z)):
        return False
    for A, B in ((X, Z), (X, X)):  # the second has entries that no short length scale sends to zero
        whole, by_pairs = array_from(function, A, B), array_from(functools.partial(each_pair, function), A, B)
        if whole is None or by_pairs is None or whole.shape != by_pairs.shape or not same_values(whole, by_pairs):
            return False
    return True


def array_from(function: Callable[..., Any], first: Any, second: Any) -> Points | None:
    result = result_of(lambda A, B: np.asarray(function(A, B)), first, second)
    return result if isinstance(result, np.ndarray) else None


def result_of(function: Callable[..., Any], first: Any, second: Any) -> object:
    """What the function returns, or None if it raises or exits. The call that matters will report that."""
    with (
        contextlib.suppress(Exception, SystemExit),
        warnings.catch_warnings(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        warnings.simplefilter("ignore")
        return function(copy.deepcopy(first), copy.deepcopy(second))
    return None


def arguments_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # compiled functions need not have a signature
        return []


def are_items(points: Any) -> bool:
    """Vectors come as the rows of an array. Items come as a list, or as a flat array of objects."""
    return not (isinstance(points, np.ndarray) and points.ndim == 2)


def repeated(points: Any, size: int) -> Any:
    """The first few points or items, starting again if there are too few."""
    if are_items(points):
        return [points[index % len(points)] for index in range(size)]
    return np.resize(points, (size, points.shape[1]))


def as_rows(items: Any) -> Points:
    """Items that are numbers, or arrays of one shape, for a formula or a library that takes only vectors."""
    try:
        if np.array(list(items)).dtype.kind in "SU":  # NumPy would read "01" as a number
            raise TypeError
        return np.array(list(items), dtype=float).reshape(len(items), -1)
    except (TypeError, ValueError):
        raise InputError("this kernel takes vectors, so the items must be numbers, or arrays of one shape") from None


def on_rows(kernel: Kernel) -> Kernel:
    return _converting(kernel, as_rows, "np.array({0}, float).reshape(len({0}), -1)")


def on_lists(kernel: Kernel) -> Kernel:
    return _converting(kernel, list, "{0}")


def with_indices(kernel: Kernel, counts: dict[int, int], points: Points) -> Kernel:
    """In a box, a column that numbers tasks is rounded down to the nearest task. Whole numbers are left as they are."""
    given = points[:, list(counts)]
    if (given == np.rint(given)).all():
        return kernel
    lasts = {column % points.shape[1]: count - 1 for column, count in counts.items()}

    def convert(X: Points) -> Points:
        return np.column_stack([x.clip(0, lasts[at]) // 1 if at in lasts else x for at, x in enumerate(X.T)])

    columns = (
        f"{{0}}[:, {at}]" + (f".clip(0, {lasts[at]}) // 1" if at in lasts else "") for at in range(len(points.T))
    )
    return _converting(kernel, convert, f"np.column_stack([{', '.join(columns)}])")


def on_collections(kernel: Kernel, items: Any, outputs: int, stated: bool) -> Kernel | None:
    """The function on two lists or, if it needs that, on two arrays of items. None if it takes two single items.

    An item may itself be a sequence, so a call on two items tells little, and is made only after one on lists works.
    """
    axes = {size for item in items for size in _axes(item)}
    n, m = islice((size for size in count(2) if size not in axes), 2)  # so that no shape fits by coincidence
    X, Z = repeated(items, n), repeated(items, n + m)[n:]
    for candidate in (on_lists(kernel), _converting(kernel, lambda items: np.array(list(items)), "np.array({0})")):
        on_sets = array_from(candidate.matrix, X, Z)
        if on_sets is not None and on_sets.size == n * m * outputs**2:
            on_pair = None if stated or outputs > 1 else array_from(kernel.matrix, X[0], Z[0])
            if on_pair is not None and not on_pair.ndim and not same_values(on_sets.flat[0], on_pair):
                raise ambiguous(kernel.name, "on two items it returns one number, and on two lists another")
            return candidate
    # A function on lists that fails on unequal lengths must not be taken for a pairwise one.
    on_square = array_from(kernel.matrix, Z, Z)
    return on_lists(kernel) if stated or getattr(on_square, "shape", ()) == (m * outputs,) * 2 else None


def _axes(item: Any) -> tuple[int, ...]:
    """The shape of an item that NumPy would take for an array."""
    if isinstance(item, list | tuple):
        return (len(item), *(_axes(item[0]) if item else ()))
    return tuple(item.shape) if isinstance(item, np.ndarray) else ()


def _converting(kernel: Kernel, convert: Callable[[Any], Any], template: str) -> Kernel:
    def converted(function: Any) -> Any:
        def call(*sets: Any) -> Any:
            given = {id(items): convert(items) for items in sets}  # k(X, X) still gets one object twice
            return function(*(given[id(items)] for items in sets))

        return function and call

    return dataclasses.replace(
        kernel,
        matrix=converted(kernel.matrix),
        source=re.sub(r"\b[XZ]\b", lambda name: template.format(name[0]), kernel.source),
        gram=converted(kernel.gram),
        diag=converted(kernel.diag),
        gradient=None,
        single=None,
        recorded=None,
        uncompiled=None,
        input_gradient=None,
        varying=None,
        variogram=kernel.variogram and _converting(kernel.variogram, convert, template),
    )


@dataclasses.dataclass(frozen=True)
class _Layout:
    """The order of four axes: point i with its output a, and point j with its output b."""

    axes: str
    flat: bool = False  # the first two are merged into rows, and the last two into columns

    def sizes(self, n: Any, m: Any, p: int) -> tuple[Any, ...]:
        return tuple({"i": n, "j": m}.get(axis, p) for axis in self.axes)

    def shape(self, n: int, m: int, p: int) -> tuple[int, ...]:
        sizes = self.sizes(n, m, p)
        return (sizes[0] * sizes[1], sizes[2] * sizes[3]) if self.flat else sizes

    @property
    def order(self) -> tuple[int, ...]:
        return tuple(map(self.axes.index, "iajb"))

    def rearranged(self, result: Any, n: int, m: int, p: int) -> Any:
        """A result of the wrong shape is left as it is, for the caller to report."""
        if np.shape(result) != self.shape(n, m, p):
            return result
        return np.asanyarray(result).reshape(self.sizes(n, m, p)).transpose(self.order).reshape(n * p, m * p)

    def source(self, result: str, p: int) -> str:
        sizes = ", ".join(map(str, self.sizes("len(X)", "len(Z)", p)))
        return f"np.reshape({result}, ({sizes})).transpose{self.order}.reshape({p} * len(X), -1)"


_POINT_BY_POINT, _OUTPUT_BY_OUTPUT, _BLOCKS = _Layout("iajb", flat=True), _Layout("aibj", flat=True), _Layout("ijab")
_LAYOUTS = (_POINT_BY_POINT, _OUTPUT_BY_OUTPUT, _BLOCKS, _Layout("abij"), _Layout("iajb"), _Layout("aibj"))


def point_by_point(kernel: Kernel, points: Any, outputs: int) -> Callable[[Kernel], Kernel]:
    """What lays out the results of this kernel, or of one like it."""
    layout = _BLOCKS if kernel.pair else _layout_of(kernel.matrix, points, outputs)

    def arranged(kernel: Kernel) -> Kernel:
        kernel = dataclasses.replace(kernel, outputs=outputs)
        return kernel if layout is _POINT_BY_POINT else _rearranged(kernel, layout)

    return arranged


def from_blocks(kernel: Kernel) -> Kernel:
    """Of a kernel that gives (n, m, p, p), a diagonal of (n, p) and a gradient of (n, n, p, p, parameters)."""
    p, gradient = kernel.outputs, kernel.gradient

    def flat(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(X: Any) -> Any:
            blocks = function(X)
            return blocks.swapaxes(1, 2).reshape(len(X) * p, len(X) * p, *blocks.shape[4:])

        return call

    return dataclasses.replace(
        _rearranged(kernel, _BLOCKS),
        gradient=gradient
        and Gradient(
            gradient.names, gradient.theta, lambda at: flat(gradient.at(at)), lambda at: flat(gradient.slope_at(at))
        ),
        single=kernel.single and from_blocks(kernel.single),
    )


def _rearranged(kernel: Kernel, layout: _Layout) -> Kernel:
    p = kernel.outputs

    def rearranging(function: Any) -> Any:
        return function and (lambda *sets: layout.rearranged(function(*sets), len(sets[0]), len(sets[-1]), p))

    def diag(X: Any) -> Any:
        assert kernel.diag
        values = np.asanyarray(kernel.diag(X))
        if values.shape == (len(X), p, p):
            return values.diagonal(axis1=1, axis2=2).flatten()
        if values.size != len(X) * p:
            return values
        return values.reshape(p, -1).T.flatten() if layout.axes[0] == "a" else values.flatten()

    return dataclasses.replace(
        kernel,
        matrix=rearranging(kernel.matrix),
        source=layout.source(kernel.source, p),
        gram=rearranging(kernel.gram),
        diag=kernel.diag and diag,
    )


def _layout_of(matrix: Callable[..., Any], points: Any, p: int) -> _Layout:
    """The shape tells all but the two flat layouts. In the right one, leaving a point out leaves its rows out."""
    n, m = [size for size in (3, 4, 5) if size != p][:2]
    X, Z = repeated(points, n), repeated(points, m)  # they share points, so not every entry vanishes
    whole, part = array_from(matrix, X, Z), array_from(matrix, X[1:], Z)
    fitting = [layout for layout in _LAYOUTS if whole is not None and whole.shape == layout.shape(n, m, p)]
    if len(fitting) < 2 or part is None or part.shape != fitting[0].shape(n - 1, m, p):
        return fitting[0] if fitting else _POINT_BY_POINT

    def disagreement(layout: _Layout) -> float:
        expected, actual = layout.rearranged(whole, n, m, p)[p:], layout.rearranged(part, n - 1, m, p)
        with np.errstate(all="ignore"):
            return float(np.abs(np.nan_to_num(expected.astype(complex) - actual.astype(complex), posinf=0)).sum())

    return min(fitting, key=disagreement)


@dataclass(frozen=True)
class Conversion:
    of_points: Callable[[Any], Any]
    source: str  # the converted function, as an expression in `kernel`
    of_result: Callable[[Any], Any] = lambda result: result
    context: Callable[[], Any] = nullcontext
    gives_tensors: bool = False

    def around(self, function: Any) -> Any:
        @functools.wraps(function, updated=())
        def call(*sets: Any, **parameters: Any) -> Any:
            given = {id(each): self.of_points(each) for each in sets}  # k(X, X) still gets one object twice
            with self.context():
                return self.of_result(function(*(given[id(each)] for each in sets), **parameters))

        return call


def needed_by(function: Any, points: Any) -> Conversion | None:
    """The first with which the function answers, if it does not answer on these points as they are."""

    def answers(function: Any) -> bool:
        return any(array_from(function, each, each) is not None for each in (points, points[0]))

    possible = [] if are_items(points) else list(_possible(points))
    if not possible or answers(function):
        return None
    return next((conversion for conversion in possible if answers(conversion.around(function))), None)


def _possible(points: Any) -> Iterator[Conversion]:
    template = "(lambda *sets, **named: kernel(*({} for each in sets), **named){})"
    if points.dtype.kind == "f" and (points == np.rint(points)).all():
        yield Conversion(lambda each: each.astype(int), template.format("each.astype(int)", ""))
    if torch := sys.modules.get("torch"):
        from mercer.subject.libraries.with_torch import one_thread

        for dtype in (torch.float64, torch.float32):
            source = template.format(f"torch.tensor(each, dtype={dtype})", ".detach().numpy()")
            as_tensor = functools.partial(torch.as_tensor, dtype=dtype)
            yield Conversion(as_tensor, source, lambda result: result.detach().numpy(), one_thread, gives_tensors=True)
