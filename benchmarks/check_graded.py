"""Faults in falling sizes, beside right code whose rounding looks like them: how faint a fault does a check see?

    python benchmarks/check_graded.py

It uses public names only, so that it also runs on another version of Mercer.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import hilbert
from scipy.spatial.distance import cdist

from mercer import check_kernel

Kernel = Callable[[Any, Any], Any]
Case = tuple[Kernel, dict[str, Any]]
SIZES = [mantissa * 10.0**power for power in range(-1, -13, -1) for mantissa in (3, 1)]


def rbf(X: Any, Z: Any) -> Any:
    return np.exp(-((X[:, None] - Z[None]) ** 2).sum(axis=2) / 2)


def cubic(X: Any, Z: Any) -> Any:
    return (1 + X @ Z.T) ** 3


BASES: dict[str, Kernel] = {"rbf": rbf, "linear": lambda X, Z: X @ Z.T, "cubic": cubic}
BASES["wide rbf"] = lambda X, Z: rbf(X / 30, Z / 30)
ASYMMETRIES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "drift": lambda K, X, Z: X[:, :1] - Z[:, 0],
    "wave": lambda K, X, Z: np.sin(X[:, :1]) - np.sin(Z[:, 0]),
    "one-sided": lambda K, X, Z: np.cos(X[:, :1]),
    "skew": lambda K, X, Z: X[:, :1] * Z[:, 1],
    "row scale": lambda K, X, Z: K * np.sin(X[:, :1]),
}
IN_FLOAT32: dict[str, Callable[[Any, float], Any]] = {
    "offset": lambda K, size: K + size,
    "scale": lambda K, size: K * (1 + size),
    "cut-off": lambda K, size: np.where(np.abs(K) < size, 0, K),
    "floor": lambda K, size: np.where(np.abs(K) < size, size, K),
}


def asymmetric(base: str, fault: str, size: float) -> Kernel:
    return lambda X, Z: (K := BASES[base](X, Z)) + size * ASYMMETRIES[fault](K, X, Z)


def wrong_in_float32(base: str, fault: str, size: float) -> Kernel:
    return lambda X, Z: IN_FLOAT32[fault](BASES[base](X, Z), size * (X.dtype == np.float32))


def with_inverses() -> Iterator[tuple[str, Case]]:
    """A computed inverse is not quite symmetric."""
    rng = np.random.default_rng(0)
    for inverse in (np.linalg.inv, np.linalg.pinv):
        for dim in (4, 5, 6, 7):
            yield f"{inverse.__name__} of Hilbert {dim}", (_form(inverse(hilbert(dim))), {"dim": dim})
        for power in (4, 6, 7, 8):
            basis = np.linalg.qr(rng.normal(size=(6, 6)))[0]
            matrix = basis * np.logspace(0, -power, 6) @ basis.T
            yield f"{inverse.__name__} at condition 1e{power}", (_form(inverse(matrix + matrix.T)), {"dim": 6})
        for start, count in ((20, 3), (200, 4), (2000, 5), (2000, 12)):
            design = np.vander(start + np.arange(count, dtype=float), 2)
            projector = np.eye(count) - design @ inverse(design.T @ design) @ design.T
            yield f"projector by {inverse.__name__}, {count} from {start}", (_form(projector), {"dim": count})
        for count, jitter, dim in [(n, j, d) for n, d in ((8, 1), (20, 1), (60, 2)) for j in (1e-3, 1e-4, 1e-6, 1e-8)]:
            sites = rng.uniform(-3, 3, (count, dim))
            nystrom = _form(inverse(rbf(sites, sites) + jitter * np.eye(count)), sites)
            name = f"{inverse.__name__}, {count} sites, jitter {jitter:g}"
            yield f"Nyström by {name}", (nystrom, {"dim": dim})
            yield f"posterior by {name}", (_minus(nystrom), {"dim": dim})


def with_cancellation() -> Iterator[tuple[str, Case]]:
    """Small values that are differences of large ones keep float32's rounding of those."""
    for low in (-6, -9, -12, -20):
        window = lambda X, Z: rbf(X, Z) * (1 + np.tanh(X + Z.T)) * np.cosh(X + Z.T)  # noqa: E731
        yield f"window from {low}", (window, {"dim": 1, "low": low, "high": 1})
    for count in (4, 7, 15, 30):
        sites = np.linspace(-3, 3, count)[:, None]
        factor = np.linalg.inv(np.linalg.cholesky(rbf(sites, sites) + 1e-8 * np.eye(count)))
        yield f"posterior on {count}", (_minus(_form(factor.T @ factor, sites)), {"dim": 1})
    origin = np.zeros((1, 2))
    yield "pinned", (lambda X, Z: rbf(X, Z) - rbf(X, origin) * rbf(origin, Z), {})
    yield "exp less one", (lambda X, Z: np.exp(X @ Z.T / 100) - 1, {})
    yield "Brownian", (lambda X, Z: np.hypot(*X.T)[:, None] + np.hypot(*Z.T) - cdist(X, Z), {})
    yield "bridge", (lambda X, Z: np.minimum(X, Z.T) - X * Z.T, {"dim": 1, "low": 0, "high": 1})
    yield "log cosh", (lambda X, Z: np.log(np.cosh(X + Z.T)) - np.log(np.cosh(X - Z.T)), {"dim": 1})


def _form(matrix: Any, sites: Any = None) -> Kernel:
    if sites is None:
        return lambda X, Z: X @ matrix @ Z.T
    return lambda X, Z: rbf(X, sites) @ matrix @ rbf(sites, Z)


def _minus(kernel: Kernel) -> Kernel:
    return lambda X, Z: rbf(X, Z) - kernel(X, Z)


def fails(kernel: Kernel, check: str, **options: Any) -> bool:
    return bool(check_kernel(kernel, checks=[check], **{"dim": 2, **options}).failures)


def main() -> None:
    for check, make, faults in (("symmetric", asymmetric, ASYMMETRIES), ("dtypes", wrong_in_float32, IN_FLOAT32)):
        for base, fault in [(base, fault) for base in BASES for fault in faults]:
            missed = next((at for at, size in enumerate(SIZES) if not fails(make(base, fault, size), check)), None)
            print(f"{check}, {base}, {fault}: caught down to {min(SIZES[:missed], default=np.inf):.0e}")
    for check, right in (("symmetric", dict(with_inverses())), ("dtypes", dict(with_cancellation()))):
        accused = [
            name
            for name, (kernel, options) in right.items()
            if any(fails(kernel, check, seed=seed, **options) for seed in range(3))
        ]
        print(f"{check} accuses {len(accused)} of {len(right)} right kernels: {'; '.join(accused)}")


if __name__ == "__main__":
    main()
