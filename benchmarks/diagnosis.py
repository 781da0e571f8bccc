"""Time `mercer.diagnose` beside `numpy.linalg.eigvalsh`, or measure its memory, on a matrix for each cause.

python -m benchmarks.diagnosis [--rows N] [--memory | --nearest | --models] [--only WORD ...]
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from mercer import diagnose


def points(rows: int, dim: int, width: float = 1.0) -> Any:
    return np.random.default_rng(0).uniform(0, width, (rows, dim))


def gauss(X: Any) -> Any:
    K = cdist(X, X, "sqeuclidean")
    K *= -0.5
    return np.exp(K, out=K)


def changed(K: Any, value: float, *entries: tuple[int, int]) -> Any:
    for entry in entries:
        K[entry] = value
    return K


def repeated(rows: int) -> Any:
    X = points(rows, 20, 2)
    X[-30::3] = X[:10]
    return gauss(X)


MATRICES: dict[str, Callable[[int], Any]] = {
    "well conditioned": lambda n: gauss(points(n, 20, 2)),
    "dense points": lambda n: gauss(points(n, 2, 5)),
    "dense points, in four dimensions": lambda n: gauss(points(n, 4, 2.5)),
    "dense points, float32": lambda n: gauss(points(n, 3, 8)).astype(np.float32),
    "repeats in the last rows": repeated,
    "features of three quarters' rank": lambda n: (A := points(n, 3 * n // 4) - 0.5) @ A.T,
    "sigmoid": lambda n: np.tanh((X := points(n, 5) - 0.5) @ X.T + 1),
    "cone": lambda n: np.maximum(1 - cdist(X := points(n, 2, 10), X), 0),
    "one bad entry": lambda n: changed(gauss(points(n, 20, 2)), 1.5, (5, -1), (-1, 5)),
    "a fault spread over all rows": lambda n: np.eye(n) - 1.000001 / n * np.outer(s := np.sign(points(n, 1) - 0.5), s),
    "rounded to six decimals": lambda n: gauss(points(n, 3, 8)).round(6),
    "asymmetric": lambda n: changed(gauss(points(n, 20, 2)), 0.5, (5, -1)),
    "not finite": lambda n: changed(gauss(points(n, 20, 2)), np.nan, (5, -1), (-1, 5)),
    "variogram": lambda n: cdist(X := points(n, 5), X, "sqeuclidean"),
}


def seconds(function: Callable[[Any], object], K: Any) -> float:
    started = time.process_time()
    function(K)
    return time.process_time() - started


def time_nearest(rows: int) -> None:
    upper = np.triu(2 * points(rows, rows) - 1, 1)
    stressed = np.corrcoef(points(rows, rows // 5)) + (upper + upper.T) / 10
    sizes = np.random.default_rng(0).lognormal(size=rows)
    matrices = {
        "random correlations": np.eye(rows) + upper + upper.T,
        "stressed correlations": stressed,
        "covariances in mixed units": stressed * np.outer(sizes, sizes),
    }
    for name, K in matrices.items():
        peer, found = seconds(np.linalg.eigh, K), diagnose(K)
        free, kept = seconds(found.nearest, False), seconds(found.nearest, True)
        print(f"{name}: {free / peer:.1f} times eigh's time; with the diagonal kept {kept / peer:.0f}, or {kept:.2f} s")


def time_models(rows: int) -> None:
    from sklearn.gaussian_process import GaussianProcessRegressor

    X = points(rows, 2, 5)
    diagnose(GaussianProcessRegressor(), X[:9])  # for the imports
    peer = seconds(lambda X: GaussianProcessRegressor(alpha=0.1, optimizer=None).fit(X, X[:, 0]), X)
    for name, alpha in ("healthy", 0.1), ("singular", 0):
        took = seconds(partial(diagnose, GaussianProcessRegressor(alpha=alpha)), X)
        print(f"{name}: {took:.3f} s, or {took / peer:.1f} fits with fixed hyperparameters")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--memory", action="store_true", help="the peak, with the matrix, in multiples of the matrix")
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--nearest", action="store_true", help="time the nearest semidefinite matrix")
    parser.add_argument("--models", action="store_true", help="time scikit-learn's Gaussian process")
    args = parser.parse_args()
    if args.nearest or args.models:
        (time_nearest if args.nearest else time_models)(args.rows)
        return
    peer = 0.0 if args.memory else seconds(np.linalg.eigvalsh, gauss(points(args.rows, 20, 2)))
    for name, make in MATRICES.items():
        if not any(word in name for word in args.only):
            continue
        K = make(args.rows)
        if args.memory:
            tracemalloc.start()
        started, found = time.process_time(), diagnose(K, kind="variogram" if name == "variogram" else "kernel")
        took, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        figure = f"memory {1 + peak / K.nbytes:.2f}x" if args.memory else f"{peer / took:.1f}x eigvalsh's speed"
        print(f"{name}: {found.cause}, {len(found.rows)} rows, {took:.2f} s of processor time, {figure}", flush=True)


if __name__ == "__main__":
    main()
