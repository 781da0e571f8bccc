"""Tell whether the kernels still give the same results on the stated domain, without the properties' oracles."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from mercer import kernels
from mercer.kernels.arguments import Array
from mercer.properties.contracts.lecture import CONTRACTS
from mercer.properties.domain import SIGNATURES
from mercer.runtime.hypothesis_driver import sample

CHANGED = 1e-9  # of the result's largest entry
SEED = 12345  # not the seed that the properties run with

# Any features or basis with these products is the same result.
_UP_TO_ROTATION = {"poly2_features", "monomial_features", "pca_fit", "kernel_pca", "nystrom_features"}


def _result(function: str, arguments: tuple[Any, ...]) -> Array:
    if function == "combination":
        rbf = partial(kernels.rbf_kernel, sigma=1.5)
        combined = kernels.kernel_sum(kernels.kernel_product(rbf, kernels.linear_kernel), kernels.scaled_kernel(rbf, 3))
        return combined(*arguments)
    if function == "make_sine":
        return np.array(kernels.make_sine(arguments[0], np.random.default_rng(0), arguments[1]))
    value = np.asarray(getattr(kernels, function)(*arguments), dtype=np.float64)
    return value @ value.T if function in _UP_TO_ROTATION else value


def _inputs() -> Iterator[tuple[str, tuple[Any, ...]]]:
    for contract in CONTRACTS:
        for case in sample(contract.properties[0].strategy, examples=60, seed=SEED):
            yield contract.name, tuple(case[name] for name in SIGNATURES[contract.name].parameters)
    rng = np.random.default_rng(SEED)
    for n, d in rng.integers(1, (65, 17), (30, 2)).tolist():
        X, count = rng.normal(size=(n, d)) * 10 ** rng.uniform(-2, 1), int(rng.integers(1, min(n, d) + 1))
        yield "combination", (X, X[::2])
        yield "make_sine", (n, d / 10)
        yield "monomial_count", (d, count)
        yield "monomial_features", (X[:4, :5], count % 6 + 1, float(d % 3))
        yield "pca_fit", (X, count)
        yield "kernel_pca", (X @ X.T, count)
        yield "nystrom_features", (X @ X[: d + 2].T, X[: d + 2] @ X[: d + 2].T)
        yield "random_fourier_features", (X, d / 4, 2 * count, n % 3)


def _differs(result: Array, original: Array, share: float) -> bool:
    return result.shape != original.shape or not np.abs(result - original).max() <= share * np.abs(original).max()


def _is_well_conditioned(function: str, arguments: tuple[Any, ...], original: Array) -> bool:
    """At a tie or a huge condition number, rounding alone changes the result."""
    rng = np.random.default_rng(SEED)
    moved = (a + 1e-15 * np.abs(a).max() * rng.normal(size=a.shape) if np.ndim(a) else a for a in arguments)
    return not _differs(_result(function, tuple(moved)), original, CHANGED / 100)


def record_results() -> Callable[[], str | None]:
    """Call this on the unchanged kernels. The function returned names a function whose result has changed since."""
    recorded = [(function, arguments, _result(function, arguments)) for function, arguments in _inputs()]
    recorded = [subject for subject in recorded if _is_well_conditioned(*subject)]

    def changed() -> str | None:
        for function, arguments, original in recorded:
            try:
                if _differs(_result(function, arguments), original, CHANGED):
                    return function
            except Exception:
                return function
        return None

    return changed
