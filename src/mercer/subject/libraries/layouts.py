"""A function with several outputs, in whichever layout it gives them, rearranged point by point."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from mercer.subject.libraries import items, styles
from mercer.subject.libraries.model import Gradient, Kernel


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


def point_by_point(kernel: Kernel, points: Any) -> Kernel:
    layout = _BLOCKS if kernel.pair else _layout_of(kernel.matrix, points, kernel.outputs)
    return kernel if layout is _POINT_BY_POINT else _rearranged(kernel, layout)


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
    X, Z = items.repeated(points, n), items.repeated(points, m)  # they share points, so not every entry vanishes
    whole, part = styles.array_from(matrix, X, Z), styles.array_from(matrix, X[1:], Z)
    fitting = [layout for layout in _LAYOUTS if whole is not None and whole.shape == layout.shape(n, m, p)]
    if len(fitting) < 2 or part is None or part.shape != fitting[0].shape(n - 1, m, p):
        return fitting[0] if fitting else _POINT_BY_POINT

    def disagreement(layout: _Layout) -> float:
        expected, actual = layout.rearranged(whole, n, m, p)[p:], layout.rearranged(part, n - 1, m, p)
        with np.errstate(all="ignore"):
            return float(np.abs(np.nan_to_num(expected.astype(complex) - actual.astype(complex), posinf=0)).sum())

    return min(fitting, key=disagreement)
