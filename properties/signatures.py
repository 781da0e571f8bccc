"""Each function's parameters and result, as the lecture states them."""

from collections.abc import Mapping
from dataclasses import dataclass

Shape = tuple[str, ...]  # a name for the length of each axis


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
