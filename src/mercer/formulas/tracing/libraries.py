"""Versions on symbols of the library functions that would otherwise convert to floats."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from inspect import signature
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from flint import fmpq_poly, fmpz_poly

from mercer.formulas.tracing.symbols import applied, entrywise, is_symbolic, marked, refuse, take_as_finite

_ALIASES = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock", "corr": "correlation"}

_LARGEST_MATRIX = 4  # of symbols; its determinant has n! terms
_ONLY_CHECKING = {  # options of check_array that change no value
    *("accept_sparse", "accept_large_sparse", "allow_nd", "order", "estimator", "input_name", "force_all_finite"),
    *("ensure_2d", "ensure_all_finite", "ensure_min_samples", "ensure_min_features", "ensure_non_negative"),
}
_MATH = "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh fabs radians".split()  # noqa: SIM905


def as_symbols(values: Any) -> Any:
    return marked(np.asarray(values, dtype=object))


def lengths(X: Any) -> Any:
    return np.sqrt((X * X).sum(axis=-1))


def centred(X: Any) -> Any:
    return X - X.mean(axis=-1, keepdims=True)


def _cosine(x: Any, z: Any) -> Any:
    return 1 - (x * z).sum(axis=-1) / (lengths(x) * lengths(z))


def _minkowski(x: Any, z: Any, p: float = 2, w: Any = None) -> Any:
    if p == np.inf and w is None:
        return abs(x - z).max(axis=-1)
    total = (abs(x - z) ** p * (1 if w is None else w)).sum(axis=-1)
    if p == 1:
        return total
    return np.sqrt(total) if p == 2 else np.power(total, 1 / p)


def _haversine(x: Any, z: Any) -> Any:
    halves = np.sin((x - z) / 2) ** 2
    return 2 * np.arcsin(np.sqrt(halves[..., 0] + np.cos(x[..., 0]) * np.cos(z[..., 0]) * halves[..., 1]))


# Each takes points along the last axis.
METRICS: dict[str, Callable[..., Any]] = {
    "sqeuclidean": lambda x, z, w=1: ((x - z) ** 2 * w).sum(axis=-1),
    "euclidean": lambda x, z, w=1: np.sqrt(METRICS["sqeuclidean"](x, z, w)),
    "seuclidean": lambda x, z, V: np.sqrt(((x - z) ** 2 / V).sum(axis=-1)),
    "mahalanobis": lambda x, z, VI: np.sqrt(((x - z) @ np.asarray(VI) * (x - z)).sum(axis=-1)),
    "cityblock": lambda x, z, w=1: (abs(x - z) * w).sum(axis=-1),
    "chebyshev": lambda x, z: _minkowski(x, z, np.inf),
    "minkowski": _minkowski,
    "cosine": _cosine,
    "correlation": lambda x, z: _cosine(centred(x), centred(z)),
    "braycurtis": lambda x, z: abs(x - z).sum(axis=-1) / abs(x + z).sum(axis=-1),
    "hamming": lambda x, z: as_symbols(np.not_equal(np.asarray(x), np.asarray(z), dtype=object)).mean(axis=-1),
}


def between(X: Any, Y: Any = None, metric: Any = "euclidean", **options: Any) -> Any:
    X, Y = as_symbols(X), as_symbols(X if Y is None else Y)
    if callable(metric):
        return as_symbols([[metric(x, z, **options) for z in Y] for x in X])
    if metric == "haversine":  # scikit-learn's alone
        return _haversine(X[:, None], Y[None])
    if (name := _ALIASES.get(metric, metric)) not in METRICS:
        refuse(f"it measures distance by {metric!r}")
    return METRICS[name](X[:, None], Y[None], **options)


def within(X: Any, metric: Any = "euclidean", **options: Any) -> Any:
    return between(X, X, metric, **options)[np.triu_indices(len(X), 1)]


def square_form(distances: Any) -> Any:
    if np.ndim(distances) != 1:
        refuse("it condenses a square matrix")
    size = round((1 + np.sqrt(1 + 8 * len(distances))) / 2)  # n points have n(n − 1)/2 distances
    square = as_symbols(np.zeros((size, size), int))
    rows, columns = np.triu_indices(size, 1)
    square[rows, columns] = square[columns, rows] = distances
    return square


def _array(value: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: int = 0) -> Any:
    array = as_symbols(value)
    array = array.reshape((1,) * (ndmin - array.ndim) + array.shape) if ndmin > array.ndim else array
    return array.astype(dtype or float, copy=copy)


def _as_array(value: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return _array(value, dtype, copy=copy)


def _from_items(items: list[Any], dtype: Any, count: int = -1) -> Any:
    return _array(items if count < 0 else items[:count], dtype)


def _checked(X: Any, *, dtype: Any = "numeric", copy: bool = False, **options: Any) -> Any:
    if unknown := options.keys() - _ONLY_CHECKING:
        refuse(f"it gives check_array the option {min(unknown)}")
    if not isinstance(dtype, list | tuple):
        dtype = [float if dtype in (None, "numeric") else dtype]
    return _array(X, float if np.float64 in dtype else dtype[0], copy=copy)


def _extreme(ufunc: np.ufunc, *values: Any) -> Any:
    values = values if len(values) > 1 else values[0]
    if any(isinstance(each, list | tuple) for each in values):
        refuse("it orders lists")
    return reduce(ufunc, values)


def _of_one_number(ufunc: np.ufunc) -> Callable[[Any], Any]:
    """A ufunc would take a second argument as the place for its result."""
    return lambda t: ufunc(t)


def _minor(matrix: Any, row: int, column: int) -> Any:
    return (-1) ** (row + column) * _determinant(np.delete(np.delete(matrix, row, 0), column, 1))


def _determinant(matrix: Any) -> Any:
    if matrix.ndim != 2 or len(matrix) > _LARGEST_MATRIX:
        refuse("it inverts a large matrix that depends on the points")
    return sum(entry * _minor(matrix, 0, at) for at, entry in enumerate(matrix[0])) if len(matrix) else 1


def _inverse(matrix: Any) -> Any:
    whole = _determinant(matrix)
    axis = range(len(matrix))
    return as_symbols([[_minor(matrix, column, row) / whole for column in axis] for row in axis])


def linear(solve: Callable[..., Any], matrix: Any, right: Any, *args: Any, **options: Any) -> Any:
    """A solver is linear in its right-hand side, so its result on the identity tells all."""
    if is_symbolic(matrix) and solve is not np.linalg.solve:
        refuse("it factorises a matrix that depends on the points")
    return (_inverse(matrix) if is_symbolic(matrix) else solve(matrix, np.eye(len(right)), *args, **options)) @ right


def in_order(values: Any, axis: int = -1) -> Any:
    rows = list(np.moveaxis(as_symbols(values), axis, 0))
    for low, high in combinations(range(len(rows)), 2):
        rows[low], rows[high] = np.minimum(rows[low], rows[high]), np.maximum(rows[low], rows[high])
    return np.moveaxis(as_symbols(rows), 0, axis)


def _interpolated(t: Any, knots: Any, values: Any) -> Any:
    if not all(a < b for a, b in pairwise(knots)):
        refuse("it interpolates between knots that do not rise")
    pieces = zip(pairwise(knots), pairwise(values), strict=True)
    return values[0] + sum((v - u) / (b - a) * (np.clip(as_symbols(t), a, b) - a) for (a, b), (u, v) in pieces)


def _softmax(values: Any, axis: int | None = None) -> Any:
    return np.exp(values) / np.exp(values).sum(axis=axis, keepdims=True)


def _polynomial(family: Callable[[int], Any], degree: int, t: Any) -> Any:
    if degree != int(degree):
        refuse(f"it takes a polynomial of degree {degree}")
    return sum(Fraction(str(scale)) * t**power for power, scale in enumerate(family(int(degree)).coeffs()) if scale)


def _normal_density(x: Any, mean: Any = 0, cov: Any = 1) -> Any:
    gap = as_symbols(x) - mean
    cov = np.asarray(cov) * (1 if np.ndim(cov) == 2 else np.eye(gap.shape[-1]))
    return np.exp(-(gap @ np.linalg.inv(cov) * gap).sum(axis=-1) / 2) / np.sqrt(np.linalg.det(2 * np.pi * cov))


def _unit_rows(X: Any, norm: str = "l2") -> Any:
    if norm == "l2":
        sizes = lengths(X)
    elif norm == "l1":
        sizes = abs(X).sum(axis=1)
    else:
        sizes = abs(X).max(axis=1)
    return X / entrywise("where(a == 0, 1, a)", sizes)[:, None]


def _rate(gamma: float | None, X: Any) -> float:
    return 1 / X.shape[1] if gamma is None else gamma


def _chi_squared(X: Any, Y: Any) -> Any:
    return ((X[:, None] - Y) ** 2 * entrywise("where(a == 0, 0, 1/a)", X[:, None] + Y)).sum(axis=2)


_PAIRWISE_KERNELS: dict[str, Any] = {
    "linear_kernel": lambda X, Y: X @ Y.T,
    "cosine_similarity": lambda X, Y: _unit_rows(X) @ _unit_rows(Y).T,
    "rbf_kernel": lambda X, Y, gamma=None: np.exp(-_rate(gamma, X) * between(X, Y, "sqeuclidean")),
    "laplacian_kernel": lambda X, Y, gamma=None: np.exp(-_rate(gamma, X) * between(X, Y, "l1")),
    "polynomial_kernel": lambda X, Y, degree=3, gamma=None, coef0=1: (_rate(gamma, X) * (X @ Y.T) + coef0) ** degree,
    "sigmoid_kernel": lambda X, Y, gamma=None, coef0=1: np.tanh(_rate(gamma, X) * (X @ Y.T) + coef0),
    "additive_chi2_kernel": lambda X, Y: -_chi_squared(X, Y),
    "chi2_kernel": lambda X, Y, gamma=1: np.exp(-gamma * _chi_squared(X, Y)),
}


def _pairwise_kernel(X: Any, Y: Any, metric: Any = "linear", *, filter_params: bool = False, **options: Any) -> Any:
    options.pop("n_jobs", None)
    if hasattr(metric, "hyperparameters"):  # a Gaussian process kernel, which takes whole sets
        return metric(X, Y)
    if callable(metric):
        return between(X, Y, metric, **options)
    name = {"poly": "polynomial_kernel", "cosine": "cosine_similarity"}.get(metric, f"{metric}_kernel")
    if filter_params:
        options = {key: options[key] for key in options.keys() & signature(_PAIRWISE_KERNELS[name]).parameters}
    return _PAIRWISE_KERNELS[name](X, Y, **options)


def _of_one_set_or_two(kernel: Callable[..., Any]) -> Callable[..., Any]:
    return lambda X, Y=None, *args, **options: kernel(X, X if Y is None else Y, *args, **options)


def _of_two_points(metric: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, z, *args, **options: metric(as_symbols(x), as_symbols(z), *args, **options)


# By the module that defines it, and its name. They serve only where an argument is a symbol.
ON_SYMBOLS: dict[str, dict[str, Any]] = {
    "builtins": {"max": partial(_extreme, np.maximum), "min": partial(_extreme, np.minimum)},
    "math": {
        **{name: _of_one_number(getattr(np, name)) for name in _MATH},
        **{f"a{name}": _of_one_number(getattr(np, f"arc{name}")) for name in ("cos", "sin", "tan")},
        **{name: partial(applied, f"{name}(a)") for name in ("erf", "erfc", "gamma")},
        "atan2": np.arctan2,
        "pow": np.power,
        "fsum": sum,
        "dist": _of_two_points(METRICS["euclidean"]),
        "hypot": lambda *parts: np.sqrt(sum(part**2 for part in parts)),
    },
    "numpy": {
        **dict.fromkeys(("asarray", "asanyarray", "ascontiguousarray", "asarray_chkfinite"), _as_array),
        "array": _array,
        "require": lambda value, dtype=None, requirements=None: _as_array(value, dtype),
        "fromiter": _from_items,
        "nan_to_num": lambda values, copy=True, nan=0, posinf=None, neginf=None: _array(
            take_as_finite(values), copy=copy
        )[()],
        "sort": in_order,
        "interp": _interpolated,
        "corrcoef": lambda x, y: 1 - between(np.vstack([x, y]), metric="correlation"),
    },
    "numpy.linalg": {"det": _determinant, "inv": _inverse},
    "scipy.linalg": {"norm": np.linalg.norm, "det": _determinant, "inv": _inverse},
    "scipy.spatial": {"distance_matrix": lambda X, Z, p=2: between(X, Z, "minkowski", p=p)},
    "scipy.spatial.distance": {
        "cdist": between,
        "pdist": within,
        "squareform": square_form,
        **{name: _of_two_points(metric) for name, metric in METRICS.items()},
    },
    "scipy.special": {
        "softmax": _softmax,
        "logsumexp": lambda values, axis=None: np.log(np.exp(values).sum(axis=axis)),
        "eval_legendre": partial(_polynomial, fmpq_poly.legendre_p),
        "eval_chebyt": partial(_polynomial, fmpz_poly.chebyshev_t),
    },
    "scipy.stats": {
        "norm": {
            "pdf": lambda x, loc=0, scale=1: entrywise("exp(-a^2/2)/sqrt(2*pi)", (x - loc) / scale) / scale,
            "cdf": lambda x, loc=0, scale=1: entrywise("(1 + erf(a/sqrt(2)))/2", (x - loc) / scale),
        },
        "multivariate_normal": {"pdf": _normal_density},
    },
    "sklearn.utils": {"check_array": _checked},
    "sklearn.preprocessing": {"normalize": _unit_rows},
    "sklearn.metrics.pairwise": {
        **{name: _of_one_set_or_two(kernel) for name, kernel in _PAIRWISE_KERNELS.items()},
        "pairwise_kernels": _of_one_set_or_two(_pairwise_kernel),
        "check_pairwise_arrays": lambda X, Y, **options: (
            _checked(X, **options),
            _checked(X if Y is None else Y, **options),
        ),
        "haversine_distances": partial(between, metric="haversine"),
        "pairwise_distances": between,
        "euclidean_distances": lambda X, Y=None, squared=False: between(
            X, Y, "sqeuclidean" if squared else "euclidean"
        ),
        "manhattan_distances": partial(between, metric="l1"),
    },
    "mercer.kernels": {
        "sq_dists": partial(between, metric="sqeuclidean"),
        "linear_kernel": lambda X, Z: X @ Z.T,
        "poly_kernel": lambda X, Z, degree, c: (X @ Z.T + c) ** degree,
        "rbf_kernel": lambda X, Z, sigma: np.exp(-between(X, Z, "sqeuclidean") / 2 / sigma / sigma),
        "laplacian_kernel": lambda X, Z, sigma: np.exp(-between(X, Z) / sigma),
        "tanh_kernel": lambda X, Z, a, c: np.tanh(a * (X @ Z.T) + c),
        "box_kernel": lambda X, Z, r: 1.0 * (between(X, Z) < r),
    },
}
LINEAR = {"numpy.linalg": ("solve",), "scipy.linalg": ("solve", "solve_triangular", "cho_solve", "lu_solve")}


def _general_matern(kernel: Any, X: Any, Y: Any = None) -> Any:
    if kernel.nu in (0.5, 1.5, 2.5, np.inf):
        return NotImplemented
    lengths = np.squeeze(kernel.length_scale)
    distances = between(X / lengths, None if Y is None else Y / lengths)
    return entrywise("matern(a, sqrt(2*a)*b)", kernel.nu, distances)


def _overlap(nu: float, h: Any) -> Any:
    """Of two balls in 2ν + 1 dimensions: the integral of (1 − t²)^ν from h to 1, scaled to be 1 at 0."""
    if nu == 0.5:
        return entrywise("2/pi*(arccos(a) - a*sqrt(1 - a^2))", np.minimum(h, 1))
    if nu % 1:
        return NotImplemented
    terms = [Fraction((-1) ** i * math.comb(int(nu), i), 2 * i + 1) for i in range(int(nu) + 1)]
    polynomial = 1 - sum(h ** (2 * i + 1) * (term / sum(terms)) for i, term in enumerate(terms))
    return entrywise("where(a < 1, b, 0)", h, polynomial)


# These scale a compiled special function by a rounded constant, which would leave a jump of 1e-16 at distance 0.
METHODS: dict[str, dict[str, Callable[..., Any]]] = {
    "sklearn.gaussian_process.kernels": {"Matern.__call__": _general_matern},
    "gstools.covmodel.models": {
        "Matern.cor": lambda model, h: (
            NotImplemented if model.nu > 20 else entrywise("matern(a, sqrt(a)*b)", model.nu, h)
        ),
        "JBessel.cor": lambda model, h: entrywise("wave(a, b)", model.nu, h),
        "HyperSpherical.cor": lambda model, h: _overlap((model.dim - 1) / 2, h),
        "SuperSpherical.cor": lambda model, h: _overlap(model.nu, h),
    },
}
