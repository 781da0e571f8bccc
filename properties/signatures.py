"""Each function's parameters and result, as a student is told them."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    parameters: tuple[str, ...]
    returns: str
    shapes: str


def _signature(parameters: str, returns: str, shapes: str = "X (n, d), Z (m, d) -> (n, m)") -> Signature:
    return Signature(tuple(parameters.split()), returns, shapes)


REQUIRED: Mapping[str, Signature] = {
    "sq_dists": _signature("X Z", "‖x − z‖²"),
    "linear_kernel": _signature("X Z", "xᵀz"),
    "poly_kernel": _signature("X Z degree c", "(xᵀz + c)^degree"),
    "rbf_kernel": _signature("X Z sigma", "exp(−‖x − z‖² / (2σ²))"),
    "laplacian_kernel": _signature("X Z sigma", "exp(−‖x − z‖₂ / σ)"),
    "tanh_kernel": _signature("X Z a c", "tanh(a·xᵀz + c)"),
    "box_kernel": _signature("X Z r", "1 where ‖x − z‖ < r, else 0"),
    "poly2_features": _signature("X c", "features with φ(x)ᵀφ(z) = (xᵀz + c)²", "X (n, d) -> (n, any)"),
    "rbf_taylor_features_1d": _signature(
        "x sigma n_terms", "exp(−u²/2)·uᵏ/√(k!) for k < n_terms, with u = x/σ", "x (n,) -> (n, n_terms)"
    ),
    "gram_min_eig": _signature("K", "the smallest eigenvalue of (K + Kᵀ)/2", "K (n, n) -> a number"),
    "kernel_lms": _signature(
        "K y lr n_steps", "β after n_steps of β ← β + lr·(y − Kβ) from β = 0", "K (n, n), y (n,) -> (n,)"
    ),
    "fit_kernel_ridge": _signature("K y lam", "(K + λI)⁻¹y", "K (n, n), y (n,) -> (n,)"),
    "effective_dof": _signature("K lam", "tr K(K + λI)⁻¹", "K (n, n) -> a number"),
    "pca_fit": _signature(
        "X n_components", "an orthonormal D that best reconstructs X, uncentred", "X (n, d) -> (d, n_components)"
    ),
    "pca_encode": _signature("X D", "the code Dᵀx of each point", "X (n, d), D (d, l) -> (n, l)"),
    "pca_decode": _signature("C D", "the reconstruction Dc of each code", "C (n, l), D (d, l) -> (n, d)"),
}
OPTIONAL: Mapping[str, Signature] = {
    "random_fourier_features": _signature(
        "X sigma n_features seed",
        "random features, fixed by the seed, whose inner products estimate exp(−‖x − z‖² / (2σ²))",
        "X (n, d) -> (n, n_features)",
    ),
    "nystrom_features": _signature(
        "C W", "Φ with ΦΦᵀ = CW⁺Cᵀ, from C = k(X, L) and W = k(L, L)", "C (n, m), W (m, m) -> (n, any)"
    ),
    "kernel_pca": _signature(
        "K n_components", "the codes V√Λ from the top eigenpairs of K, uncentred", "K (n, n) -> (n, n_components)"
    ),
}
SIGNATURES: Mapping[str, Signature] = {**REQUIRED, **OPTIONAL}
