"""While code is traced, its own names for compiled functions point at versions that take symbols."""

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from mercer.formulas.tracing.symbols import Traced, current_run, marked, refuse

Namespace = dict[str, Any]
_ABSENT = object()


def _is_symbolic(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_symbolic, value))
    return isinstance(value, Traced) or (isinstance(value, np.ndarray) and value.dtype == object)


def _gaps(X: Any, Z: Any) -> Any:
    return marked(np.asarray(X, dtype=object))[:, None] - marked(np.asarray(X if Z is None else Z, dtype=object))


def _lengths(X: Any) -> Any:
    return np.sqrt((X * X).sum(axis=1))


def _distances(X: Any, Z: Any = None, metric: str = "euclidean", *, p: float = 2, V: Any = None, VI: Any = None) -> Any:
    gaps = _gaps(X, Z)
    if metric in ("euclidean", "l2", "sqeuclidean") or (metric == "minkowski" and p == 2):
        return (gaps**2).sum(axis=2) if metric == "sqeuclidean" else np.sqrt((gaps**2).sum(axis=2))
    if metric in ("cityblock", "manhattan", "l1", "minkowski"):
        return abs(gaps).sum(axis=2) if metric != "minkowski" or p == 1 else (abs(gaps) ** p).sum(axis=2) ** (1 / p)
    if metric == "chebyshev":
        return abs(gaps).max(axis=2)
    if metric == "cosine":
        return 1 - (X @ Z.T) / (_lengths(X)[:, None] * _lengths(Z))
    if (metric, V is None, VI is None) in (("seuclidean", False, True), ("mahalanobis", True, False)):
        return np.sqrt((gaps**2 / V if VI is None else gaps @ VI * gaps).sum(axis=2))
    return refuse(f"it measures distance by {metric!r}")


def _one_distance(metric: str) -> Callable[..., Any]:
    return lambda x, z, **options: _distances(x[None], z[None], metric, **options)[0, 0]


def _rate(gamma: float | None, X: Any) -> float:
    return 1 / X.shape[1] if gamma is None else gamma


# By the module that defines it, and its name. They serve only where an argument is a symbol.
_ON_SYMBOLS: dict[str, dict[str, Callable[..., Any]]] = {
    "builtins": {
        "max": lambda *values: reduce(np.maximum, values if len(values) > 1 else values[0]),
        "min": lambda *values: reduce(np.minimum, values if len(values) > 1 else values[0]),
    },
    "math": {
        **{name: getattr(np, name) for name in "exp expm1 log1p sqrt sin cos tan sinh cosh tanh fabs".split()},  # noqa: SIM905
        "acos": np.arccos,
        "asin": np.arcsin,
        "atan": np.arctan,
        "pow": np.power,
        "fsum": sum,
        "log": np.log,
        **{name: lambda t, name=name: getattr(t, name)() for name in ("erf", "erfc", "gamma")},
        "dist": lambda x, z: _one_distance("euclidean")(np.asarray(x), np.asarray(z)),
        "hypot": lambda *parts: np.sqrt(sum(part**2 for part in parts)),
    },
    "numpy": dict.fromkeys(
        ("array", "asarray", "asanyarray", "ascontiguousarray"),
        lambda value, dtype=None, **options: (
            marked(np.array(value, dtype=object, ndmin=options.get("ndmin", 0)))
            if dtype is None or np.dtype(float if dtype is _Float else dtype).kind in "fO"
            else refuse("it rounds")
        ),
    ),
    "scipy.spatial.distance": {
        "cdist": _distances,
        **{name: _one_distance(name) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev")},
    },
    "scipy.spatial": {"distance_matrix": lambda X, Z, p=2: _distances(X, Z, "minkowski", p=p)},
    "scipy.linalg": {"norm": np.linalg.norm},
    "sklearn.metrics.pairwise": {
        "pairwise_distances": _distances,
        "euclidean_distances": lambda X, Y, squared=False: _distances(X, Y, "sqeuclidean" if squared else "euclidean"),
        "manhattan_distances": partial(_distances, metric="l1"),
        "cosine_similarity": lambda X, Y: 1 - _distances(X, Y, "cosine"),
        "linear_kernel": lambda X, Y: X @ Y.T,
        "rbf_kernel": lambda X, Y, gamma=None: np.exp(-_rate(gamma, X) * _distances(X, Y, "sqeuclidean")),
        "laplacian_kernel": lambda X, Y, gamma=None: np.exp(-_rate(gamma, X) * _distances(X, Y, "l1")),
        "polynomial_kernel": lambda X, Y, degree=3, gamma=None, coef0=1: (
            (_rate(gamma, X) * (X @ Y.T) + coef0) ** degree
        ),
    },
    "mercer.kernels": {
        "sq_dists": partial(_distances, metric="sqeuclidean"),
        "linear_kernel": lambda X, Z: X @ Z.T,
        "poly_kernel": lambda X, Z, degree, c: (X @ Z.T + c) ** degree,
        "rbf_kernel": lambda X, Z, sigma: np.exp(-_distances(X, Z, "sqeuclidean") / 2 / sigma / sigma),
        "laplacian_kernel": lambda X, Z, sigma: np.exp(-_distances(X, Z) / sigma),
        "tanh_kernel": lambda X, Z, a, c: np.tanh(a * (X @ Z.T) + c),
        "box_kernel": lambda X, Z, r: 1.0 * (_distances(X, Z) < r),
    },
}
_ALLOCATORS = ("zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like")


class _FloatType(type):
    dtype = np.dtype(float)  # so that NumPy takes it as a dtype

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, float)

    def __call__(cls, value: Any = 0.0) -> Any:
        return np.asarray(value, dtype=object).item() if _is_symbolic(value) else float(value)


class _Float(metaclass=_FloatType):
    """In place of `float`."""


def _allocating(original: Callable[..., Any]) -> Callable[..., Any]:
    """An array that is to be filled in must be able to hold symbols."""

    def allocate(*args: Any, **options: Any) -> Any:
        array = original(*args, **options)
        if current_run() is None or array.dtype.kind not in "fO":
            return array
        return marked((np.zeros(array.shape) if "empty" in original.__name__ else array).astype(object))

    return allocate


def _either(original: Callable[..., Any], on_symbols: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **options: Any) -> Any:
        if original in (max, min) and len(args) == 1:
            args = (list(args[0]),)
        return (on_symbols if _is_symbolic(args) else original)(*args, **options)

    return function


class StandIns:
    def __init__(self) -> None:
        self.by_identity: dict[int, Any] = {id(float): _Float}
        self.by_identity |= {id(function := getattr(np, name)): _allocating(function) for name in _ALLOCATORS}
        for module, functions in _ON_SYMBOLS.items():
            for name, on_symbols in functions.items() if module in sys.modules else ():
                original = getattr(sys.modules[module], name)
                self.by_identity[id(original)] = _either(original, on_symbols)

    def __call__(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] in (
            "math",
            "numpy",
            "scipy",
            "sklearn",
            "mercer",
        ):
            return _Module(value, self)
        if isinstance(value, partial) and id(value.func) in self.by_identity:
            return partial(self(value.func), *value.args, **value.keywords)
        return self.by_identity.get(id(value), value)

    @contextmanager
    def within(self, namespaces: list[Namespace]) -> Iterator[None]:
        changed = []
        for namespace in namespaces:
            visible = {name: getattr(builtins, name) for name in ("float", "max", "min")} | namespace
            for name, value in visible.items():
                if (other := self(value)) is not value:
                    changed.append((namespace, name, namespace.get(name, _ABSENT)))
                    namespace[name] = other
        try:
            yield
        finally:
            for namespace, name, value in changed:
                if value is _ABSENT:
                    del namespace[name]
                else:
                    namespace[name] = value


class _Module:
    def __init__(self, module: ModuleType, stand_ins: StandIns) -> None:
        self._module, self._stand_ins = module, stand_ins

    def __getattr__(self, name: str) -> Any:
        return self._stand_ins(getattr(self._module, name))


def own_namespaces(call: Callable[[], object]) -> list[Namespace]:
    """The globals of the user's own functions that this call runs."""
    found: dict[int, Namespace] = {}

    def watch(frame: FrameType, event: str, _: object) -> None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in ("mercer", "numpy", "scipy", "sklearn", *sys.stdlib_module_names) or package == "__main__":
            found[id(frame.f_globals)] = frame.f_globals

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(before)
    return list(found.values())
