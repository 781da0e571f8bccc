"""The lecture's functions: their parameters and results, and the inputs that they must handle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_ROWS = 64
MAX_DIM = 16
MAX_COORDINATE = 100.0
MAX_ENTRY = 1e5
MAX_STEP = 1.9  # lr·λmax

RANGES: Mapping[str, tuple[float, float]] = {
    "sigma": (0.01, 100),
    "r": (0.01, 100),
    "degree": (1, 6),
    "c": (0, 10),
    "a": (1e-300, 10),
    "n_terms": (1, 64),
    "n_steps": (0, 500),
    "lr": (1e-300, np.inf),
    "lam": (1e-6, 100),
    "n_components": (1, MAX_DIM),
}
TANH_OFFSETS = (-10.0, 10.0)
COUNTS = ("degree", "n_terms", "n_steps", "n_components")  # the parameters that are whole numbers

# One letter for each axis. Axes with the same letter have the same length.
AXES: Mapping[str, str] = {"X": "nd", "Z": "md", "x": "n", "K": "nn", "y": "n", "C": "nl", "D": "dl"}

Shape = tuple[str, ...]  # a name for the length of each axis


def in_domain(case: Mapping[str, Any]) -> bool:
    """Whether these arguments, named as in the lecture, are ones that a function must handle."""
    lengths = axis_lengths(case)
    ranges = {**RANGES, "c": TANH_OFFSETS} if "a" in case else RANGES
    return (
        all(1 <= length <= (MAX_DIM if axis in "dl" else MAX_ROWS) for axis, length in lengths.items())
        and all(low <= case[name] <= high for name, (low, high) in ranges.items() if name in case)
        and all(
            np.abs(case[name]).max() <= (MAX_ENTRY if name == "K" else MAX_COORDINATE) for name in AXES & case.keys()
        )
        and case.get("n_components", lengths.get("l", 1)) <= min(lengths["n"], lengths.get("d", 1))
        and ("D" not in case or _is_orthonormal(case["D"]))
        and ("K" not in case or len(case) == 1 or _suits_learning(case["K"], case.get("lr", 0)))
    )


def axis_lengths(case: Mapping[str, Any]) -> dict[str, int]:
    return {
        axis: size for name in AXES if name in case for axis, size in zip(AXES[name], case[name].shape, strict=True)
    }


def _is_orthonormal(D: Any) -> bool:
    return bool(np.abs(D.T @ D - np.eye(D.shape[1])).max() <= 1e-14)


def _suits_learning(K: Any, lr: float) -> bool:
    values = np.linalg.eigvalsh(K)
    return bool((K == K.T).all() and values[0] >= -1e-14 * values[-1] and lr * values[-1] <= MAX_STEP)


@dataclass(frozen=True)
class Signature:
    """As a student is told it."""

    parameters: tuple[str, ...]
    returns: str
    shapes: str


@dataclass(frozen=True)
class LectureFunction:
    parameters: tuple[str, ...]
    returns: str
    arrays: Mapping[str, Shape]  # the other parameters are numbers
    result: Shape

    @property
    def is_kernel(self) -> bool:
        """Whether it has a value for each pair of points, as `sq_dists` has too."""
        return "Z" in self.arrays

    def result_shape(self, arguments: Sequence[Any]) -> tuple[int | None, ...]:
        """An axis of any length is None."""
        lengths = dict(zip(self.parameters, arguments, strict=False))
        for name, axes in self.arrays.items():
            lengths.update(zip(axes, np.shape(lengths[name]), strict=False))
        return tuple(map(lengths.get, self.result))


def _function(parameters: str, returns: str, result: str = "n m") -> LectureFunction:
    """An array's axes follow its name, as in X:nd."""
    axes = {name: tuple(letters) for name, _, letters in (each.partition(":") for each in parameters.split())}
    return LectureFunction(tuple(axes), returns, {name: it for name, it in axes.items() if it}, tuple(result.split()))


REQUIRED: Mapping[str, LectureFunction] = {
    "sq_dists": _function("X:nd Z:md", "‖x − z‖²"),
    "linear_kernel": _function("X:nd Z:md", "xᵀz"),
    "poly_kernel": _function("X:nd Z:md degree c", "(xᵀz + c)^degree"),
    "rbf_kernel": _function("X:nd Z:md sigma", "exp(−‖x − z‖² / (2σ²))"),
    "laplacian_kernel": _function("X:nd Z:md sigma", "exp(−‖x − z‖₂ / σ)"),
    "tanh_kernel": _function("X:nd Z:md a c", "tanh(a·xᵀz + c)"),
    "box_kernel": _function("X:nd Z:md r", "1 where ‖x − z‖ < r, else 0"),
    "poly2_features": _function("X:nd c", "features with φ(x)ᵀφ(z) = (xᵀz + c)²", "n any"),
    "rbf_taylor_features_1d": _function(
        "x:n sigma n_terms", "exp(−u²/2)·uᵏ/√(k!) for k < n_terms, with u = x/σ", "n n_terms"
    ),
    "gram_min_eig": _function("K:nn", "the smallest eigenvalue of (K + Kᵀ)/2", ""),
    "kernel_lms": _function("K:nn y:n lr n_steps", "β after n_steps of β ← β + lr·(y − Kβ) from β = 0", "n"),
    "fit_kernel_ridge": _function("K:nn y:n lam", "(K + λI)⁻¹y", "n"),
    "effective_dof": _function("K:nn lam", "tr K(K + λI)⁻¹", ""),
    "pca_fit": _function("X:nd n_components", "an orthonormal D that best reconstructs X, uncentred", "d n_components"),
    "pca_encode": _function("X:nd D:dl", "the code Dᵀx of each point", "n l"),
    "pca_decode": _function("C:nl D:dl", "the reconstruction Dc of each code", "n d"),
}
OPTIONAL: Mapping[str, LectureFunction] = {
    "random_fourier_features": _function(
        "X:nd sigma n_features seed",
        "random features, fixed by the seed, whose inner products estimate exp(−‖x − z‖² / (2σ²))",
        "n n_features",
    ),
    "nystrom_features": _function("C:nm W:mm", "Φ with ΦΦᵀ = CW⁺Cᵀ, from C = k(X, L) and W = k(L, L)", "n any"),
    "kernel_pca": _function(
        "K:nn n_components", "the codes V√Λ from the top eigenpairs of K, uncentred", "n n_components"
    ),
}
SIGNATURES: Mapping[str, LectureFunction] = {**REQUIRED, **OPTIONAL}
