"""A kernel in the one form that the search and the checks use."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]
Parameters = Mapping[str, Any]
THROUGH_ADAPT = "adapt(kernel, X).matrix(X, Z)"  # the source of a kernel that no plain call reproduces

_IMAGINARY = 1e-12  # of the largest entry: what rounding may leave of the imaginary part of a real result


@dataclass(frozen=True)
class Gradient:
    """∂K/∂θ, in whichever coordinates θ the library differentiates."""

    names: tuple[str, ...]
    theta: tuple[float, ...]
    at: Callable[[NDArray[Any]], Callable[[Points], Any]]  # θ -> the function X -> K(X)
    slope_at: Callable[[NDArray[Any]], Callable[[Points], Any]]  # θ -> X -> its own gradient, (n, n, len(θ))
    beside: Callable[[Points], Any] | None = None  # K(X) as it is returned along with the gradient
    _moved: dict[tuple[int, float], Callable[[Points], Any]] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def slope(self) -> Callable[[Points], Any]:
        return self.slope_at(np.array(self.theta))

    @cached_property
    def shifted(self) -> "Gradient":
        """The same at other parameters, all unequal: defaults of 1 hide a missing factor or a swap."""
        shifts = 0.1 + 0.2 * (0.618 * np.arange(1, len(self.theta) + 1) % 1)
        return Gradient(self.names, tuple(self.theta - shifts), self.at, self.slope_at)

    def moved(self, index: int, step: float) -> Callable[[Points], Any]:
        """X -> K(X), with one parameter moved by `step`. Libraries are slow to build a kernel, so it is kept."""
        if (index, step) not in self._moved:
            self._moved[index, step] = self.at(np.array(self.theta) + step * (np.arange(len(self.theta)) == index))
        return self._moved[index, step]


@dataclass(frozen=True)
class Hyperparameter:
    """One number that an optimiser may move, and the values that the library allows it."""

    name: str  # in a formula
    path: str  # in the library
    value: float
    low: float
    high: float
    closed: bool = False  # the finite ends are allowed too


class Chooser(Protocol):
    def __call__(self, path: str, values: Any, low: Any, high: Any, closed: bool = False) -> Any:
        """The values with a symbol for each that is to be varied, or None if none is."""


def keeping_sign(choose: Chooser, path: str, values: Any) -> Any:
    """For a library that has no constraints: a positive number stays positive, and any other is free."""
    return choose(path, values, np.where(np.asarray(values) > 0, 0, -np.inf), np.inf)


@dataclass(frozen=True)
class Kernel:
    """`matrix(X, Z)`, and whatever else the kernel offers. Nothing here validates a result.

    With p outputs, every result is laid out point by point: row i·p + a is output a of point i.
    """

    name: str
    style: str  # "matrix function", "pairwise function" or a library's name
    matrix: Callable[[Points, Points], Any]
    source: str  # `matrix(X, Z)` as a Python expression in `kernel`, `X`, `Z` and `np`
    gram: Callable[[Points], Any] | None = None  # k(X), which may add white noise to k(X, X)
    diag: Callable[[Points], Any] | None = None
    gradient: Gradient | None = None
    pair: Callable[[Any, Any], Any] | None = None  # a pairwise function itself, with its parameters bound
    outputs: int = 1
    output_names: tuple[str, ...] = ()  # where the library says what each output is
    derivatives: bool = False  # the library says that the first 1 + dim outputs are f, ∂f/∂x[0], ∂f/∂x[1], …
    precision: str = "float64"  # what the user's own object runs in; where there is a choice, `matrix` takes float64
    single: "Kernel | None" = None  # where there is a choice, the same kernel run in float32, to which it casts points
    variogram: "Kernel | None" = None  # where the library's object is also a variogram
    formula: Callable[[], str | None] = lambda: None  # the text of its formula, if a registered adapter gives one
    recorded: "Kernel | None" = (
        None  # of JAX code: the same through its jaxpr, which takes symbols and does not compile
    )
    is_mapped: bool = False  # the library maps one function over the pairs, so no set's size can matter
    uncompiled: Callable[[Points, Points], Any] | None = None  # the same for `matrix`, in the precision that it runs in
    input_gradient: Callable[[Points, Points], Any] | None = None  # ∂k/∂x, (n, m, dim), by the library's own means
    varying: "Callable[[Chooser], Kernel] | None" = None  # a copy of a library's object, with symbols in it
    given: "Callable[[Parameters], Kernel] | None" = None  # a function called in the same way, with other parameters


@dataclass(frozen=True)
class Dimensions:
    """The numbers of coordinates that a kernel accepts."""

    fixed: int | None = None  # the only one, as when each axis has its own length scale
    least: int = 1  # more than 1 when the kernel picks columns
    ignores_rest: bool = False  # it is built for `fixed` columns, and leaves any further ones alone

    @classmethod
    def picking(cls, columns: Iterable[int]) -> "Dimensions":
        """Of a kernel that uses these columns, counted as Python does, and ignores the others."""
        return cls(least=max((int(column) + 1 if column >= 0 else -int(column) for column in columns), default=1))

    @classmethod
    def shared_by(cls, parts: Iterable["Dimensions"]) -> "Dimensions":
        """Of a sum or a product."""
        every = [cls(), *parts]
        return cls(next((part.fixed for part in every if part.fixed), None), max(part.least for part in every))


def slopes_by_entry(weighted: Callable[[NDArray[Any]], Any], rows: int) -> NDArray[Any]:
    """∂K/∂θ, from a library that gives only the gradient of Σ W∘K for a matrix W of weights."""
    slopes = [np.array(weighted(weights.reshape(rows, rows))) for weights in np.eye(rows * rows)]
    return np.reshape(slopes, (rows, rows, -1))


def labelled(kernel: Any, parts: Iterable[str] = ()) -> str:
    """The class's name, with those of the kernels that it is made of."""
    return type(kernel).__name__ + (f"({inside})" if (inside := ", ".join(parts)) else "")


def with_attributes(kernel: Any, parameters: Parameters) -> Any:
    return set_attributes(copy.deepcopy(kernel), parameters) if parameters else kernel


def set_attributes(kernel: Any, parameters: Parameters) -> Any:
    """A name such as "base.scale" reaches into a part."""
    for name, value in parameters.items():
        *path, last = name.split(".")
        owner = reduce(getattr, path, kernel)
        getattr(owner, last)  # a misspelt name must not make a new attribute
        setattr(owner, last, value)
    return kernel


@dataclass(frozen=True)
class Adapter:
    """How to use one library's kernel objects. None of these functions may change the object."""

    wrap: Callable[[Any, int], Kernel]  # the object, for points with this many coordinates
    dimensions: Callable[[Any], Dimensions] = lambda kernel: Dimensions()
    configured: Callable[[Any, Parameters], Any] = with_attributes
    label: Callable[[Any], str] = labelled
    constructor_names: Callable[[type], set[str]] | None = None  # where a constructor swallows unknown keywords
    takes_items: Callable[[Any], bool] = lambda kernel: False  # lists of any objects, not only arrays
    indices: Callable[[Any], dict[int, int]] = (
        lambda kernel: {}
    )  # for each column that numbers tasks, how many there are


def as_keywords(parameters: Parameters) -> list[str]:
    return [f"{name}={value!r}" for name, value in parameters.items()]


def entry_names(name: str, size: int) -> list[str]:
    """A name for each number in a parameter."""
    return [f"{name}[{index}]" for index in range(size)] if size > 1 else [name]


def has_imaginary_part(matrix: Any) -> bool:
    return bool(matrix.dtype.kind == "c" and np.abs(matrix.imag).max() > _IMAGINARY * np.abs(matrix).max())


def is_complex_hermitian(matrix: Any) -> bool:
    if matrix.ndim != 2 or len(matrix) != len(matrix.T) or not has_imaginary_part(matrix):
        return False
    return bool(np.abs(matrix - matrix.conj().T).max() <= np.finfo(matrix.dtype).eps ** 0.5 * np.abs(matrix).max())


def is_complex(kernel: Kernel) -> bool:
    """Did `as_real` make it?"""
    return kernel.style.startswith("complex")


def as_real(kernel: Kernel) -> Kernel:
    """Each entry a + ib as the block [[a, −b], [b, a]]. That is symmetric and semidefinite exactly when K is."""

    def real(function: Any) -> Any:
        def blocks(*sets: Any) -> Any:
            K = np.asarray(function(*sets))
            if K.ndim != 2:
                return K.real.repeat(2)
            whole = np.empty((2 * len(K), 2 * K.shape[1]), K.real.dtype)
            whole[::2, ::2] = whole[1::2, 1::2] = K.real
            whole[1::2, ::2], whole[::2, 1::2] = K.imag, -K.imag
            return whole

        return function and blocks

    names = kernel.output_names or [f"output {output}" for output in range(kernel.outputs)]
    return Kernel(
        kernel.name,
        f"complex {kernel.style}",
        real(kernel.matrix),
        f"(lambda K: np.kron(K.real, np.eye(2)) + np.kron(K.imag, [[0, -1], [1, 0]]))(np.asarray({kernel.source}))",
        gram=real(kernel.gram),
        diag=real(kernel.diag),
        pair=kernel.pair,
        outputs=2 * kernel.outputs,
        output_names=tuple(
            f"{part} part" + f" of {name}" * (kernel.outputs > 1) for name in names for part in ("real", "imaginary")
        ),
    )
