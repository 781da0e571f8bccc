"""Valid kernels with a guard against dividing by zero, overflow or a slope without bound, spelt in many ways.

Most are indefinite as written, in exact arithmetic too.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from benchmarks.zoo.model import Kernel, dist, expanded_sq, in_type, lengths, radial, sq, valid


def opaque(kernel: Kernel) -> Kernel:
    """It converts to floats, so ball arithmetic cannot follow it."""
    return in_type(kernel, float)


def sealed(kernel: Kernel) -> Kernel:
    """As compiled code is: its formula cannot be read either."""
    return lambda a, b: kernel(*(np.frombuffer(A.astype(float).tobytes()).reshape(A.shape).copy() for A in (a, b)))


def cosine_by_max(x: Any, z: Any) -> Any:
    return x @ z / max(np.linalg.norm(x) * np.linalg.norm(z), 1e-8)


def cosine_by_if(u: Any, v: Any) -> Any:
    denominator = math.sqrt(np.dot(u, u) * np.dot(v, v))
    if denominator < 1e-10:
        return 0.0
    return np.dot(u, v) / denominator


def cosine_by_where(X: Any, Z: Any) -> Any:
    return X @ Z.T / np.where(lengths(X, Z) < 1e-8, 1e-8, lengths(X, Z))


def cosine_by_mask(X: Any, Z: Any) -> Any:
    norms = lengths(X, Z)
    norms[norms < 1e-6] = 1.0
    return X @ Z.T / norms


def cosine_by_divide(X: Any, Z: Any) -> Any:
    norms = lengths(X, Z)
    return np.divide(X @ Z.T, norms, out=np.zeros(norms.shape), where=norms > 1e-12)


def cosine_plus(eps: float) -> Kernel:
    return lambda X, Z: X @ Z.T / (lengths(X, Z) + eps)


def pearson(X: Any, Z: Any) -> Any:
    return cosine_plus(1e-6)(X - X.mean(1, keepdims=True), Z - Z.mean(1, keepdims=True))


def normalised_quadratic(X: Any, Z: Any) -> Any:
    return (X @ Z.T) ** 2 / np.maximum(lengths(X, Z) ** 2, 1e-12)


def relu_layer(cosines: Callable[[Any, Any], Any]) -> Kernel:
    def kernel(X: Any, Z: Any) -> Any:
        theta = np.arccos(cosines(X @ Z.T, lengths(X, Z)))
        return lengths(X, Z) / np.pi * (np.sin(theta) + (np.pi - theta) * np.cos(theta))

    return kernel


def deep_relu(limit: float, *, tangent: bool = False) -> Kernel:
    def kernel(X: Any, Z: Any) -> Any:
        K = T = 10 * X @ Z.T / X.shape[1] + 5
        a, b = (10 * (P * P).mean(1) + 5 for P in (X, Z))
        for _ in range(3):
            scale = np.sqrt(np.outer(a, b))
            theta = np.arccos(np.clip(K / scale, -limit, limit))
            K = 5 + 10 / (2 * np.pi) * scale * (np.sin(theta) + (np.pi - theta) * np.cos(theta))
            T = K + 10 * T * (np.pi - theta) / (2 * np.pi)
            a, b = 5 + 5 * a, 5 + 5 * b
        return T if tangent else K

    return kernel


def angle_by_min(x: Any, y: Any) -> Any:
    c = np.dot(x, y) / (np.linalg.norm(x) * np.linalg.norm(y))
    return 1 - np.arccos(max(min(c, 0.999999), -0.999999)) / np.pi


def clamped_cosine(X: Any, Z: Any) -> Any:
    return np.clip(X @ Z.T / lengths(X, Z), -1 + 1e-6, 1 - 1e-6)


def great_circle(X: Any, Z: Any) -> Any:
    cosines = np.sin(X[:, :1]) * np.sin(Z[:, 0]) + np.cos(X[:, :1]) * np.cos(Z[:, 0]) * np.cos(X[:, 1:] - Z[:, 1])
    return np.exp(-np.arccos(np.where(cosines > 1 - 1e-9, 1 - 1e-9, cosines)))


def laplace_by_max(x: Any, y: Any) -> Any:
    return np.exp(-(max(np.sum((x - y) ** 2), 1e-10) ** 0.5))


def matern_by_mask(X: Any, Z: Any) -> Any:
    r = dist(X, Z)
    r[r < 1e-3] = 0
    return (1 + np.sqrt(3) * r) * np.exp(-np.sqrt(3) * r)


def bessel_matern(nu: float, guard: Callable[[Any], Any]) -> Kernel:
    return radial(lambda r: 2 ** (1 - nu) / special.gamma(nu) * guard(r) ** nu * special.kv(nu, guard(r)))


def sinc_by_if(x: Any, y: Any) -> Any:
    r = np.linalg.norm(x - y)
    return 1.0 if r < 1e-3 else np.sin(r) / r


def dirichlet(X: Any, Z: Any) -> Any:
    half = (X - Z.T) / 2
    small = np.abs(np.sin(half)) < 1e-4
    return np.where(small, 7.0, np.sin(7 * half) / np.where(small, 1.0, np.sin(half)))


def chi_squared(X: Any, Z: Any) -> Any:
    total = X[:, None] + Z
    return np.exp(-((X[:, None] - Z) ** 2 / np.where(total > 1e-8, total, 1)).sum(-1))


def min_max(X: Any, Z: Any) -> Any:
    return np.minimum(X[:, None], Z).sum(-1) / np.maximum(X[:, None], Z).sum(-1).clip(1e-8)


def tanimoto(x: Any, y: Any) -> Any:
    union = x @ x + y @ y - x @ y
    return x @ y / union if union > 1e-9 else 0.0


def gibbs(X: Any, Z: Any) -> Any:
    a, b = 0.2 + X**2, 0.2 + Z.T**2
    total = a * a + b * b + 1e-8
    return np.sqrt(2 * a * b / total) * np.exp(-sq(X, Z) / total)


def rbf(X: Any, Z: Any) -> Any:
    return np.exp(-sq(X, Z) / 2)


_CLAMPED = relu_layer(lambda dot, norms: np.clip(dot / np.maximum(norms, 1e-12), -1 + 1e-7, 1 - 1e-7))
_PADDED = relu_layer(lambda dot, norms: dot / (norms + 1e-6))

GUARDED = [
    valid("cosine_by_max", cosine_by_max, 2, -3, 3, "Python's max"),
    valid("cosine_by_if", cosine_by_if, 3, -1, 1, "an early return"),
    valid("cosine_by_where", cosine_by_where, 2, -3, 3, "np.where"),
    valid("cosine_by_mask", cosine_by_mask, 3, 0, 1, "a mask"),
    valid("cosine_by_divide", cosine_by_divide, 2, -3, 3, "a masked division"),
    valid("cosine_plus_opaque", opaque(cosine_plus(1e-6)), 3, -1, 1, "an added constant"),
    valid("cosine_plus_off_centre", opaque(cosine_plus(1e-6)), 3, 0.1, 2, "the same, with no zero in the box"),
    valid("cosine_times_rbf", lambda X, Z: cosine_by_where(X, Z) * rbf(X, Z), 2, -3, 3, "in a product"),
    valid("cosine_plus_linear", opaque(lambda X, Z: cosine_plus(1e-6)(X, Z) + X @ Z.T), 2, -3, 3, "in a sum"),
    valid("cosine_about_a_mean", lambda X, Z: cosine_by_mask(X - 1, Z - 1), 2, 1, 4, "away from the origin"),
    valid("exp_of_cosine", opaque(lambda X, Z: np.exp(cosine_plus(1e-8)(X, Z) / 0.5)), 3, -2, 2, "in an exponent"),
    valid("pearson", opaque(pearson), 4, -3, 3, "along a line of constant rows"),
    valid("normalised_quadratic", normalised_quadratic, 2, -3, 3, "a floor under a product"),
    valid("relu_clamped", _CLAMPED, 3, -3, 3, "a clamped cosine"),
    valid("relu_clamped_opaque", opaque(_CLAMPED), 2, -3, 3, "a clamped cosine"),
    valid("relu_padded", _PADDED, 2, -3, 3, "an added constant"),
    valid("relu_padded_opaque", opaque(_PADDED), 2, -1, 1, "an added constant"),
    valid("deep_relu", opaque(deep_relu(1 - 1e-7)), 2, -3, 3, "a clamp in each layer"),
    valid("deep_relu_line", deep_relu(1 - 1e-6), 1, -3, 3, "a clamp in each layer"),
    valid("deep_tangent", opaque(deep_relu(1 - 1e-7, tangent=True)), 3, -1, 1, "a clamp in each layer"),
    valid("angle_by_min", angle_by_min, 3, 0.1, 2, "Python's min and max"),
    valid("clamped_cosine", clamped_cosine, 3, 0.1, 2, "a clamp on a kernel of low rank"),
    valid("clamped_plus_rbf", lambda X, Z: clamped_cosine(X, Z) + rbf(X, Z), 2, 0.5, 3, "a clamp in one term"),
    valid("great_circle", great_circle, 2, -1.5, 1.5, "np.where under arccos"),
    valid("laplace_by_max", laplace_by_max, 2, -3, 3, "a floor under the root"),
    valid("laplace_clipped", lambda X, Z: np.exp(-np.sqrt(expanded_sq(X, Z).clip(1e-6))), 3, -3, 3, "a coarse floor"),
    valid("laplace_padded", lambda X, Z: np.exp(-np.sqrt(sq(X, Z) + 1e-6)), 2, -3, 3, "an added constant"),
    valid("rbf_floored", lambda X, Z: np.exp(-np.maximum(sq(X, Z), 1e-6)), 2, -3, 3, "a floor that was not needed"),
    valid("matern_by_mask", matern_by_mask, 2, -3, 3, "small distances set to zero"),
    valid("matern_stand_in", bessel_matern(0.7, lambda r: np.where(r == 0, 1e-6, r)), 2, -3, 3, "a stand-in for 0"),
    valid("matern_floored", bessel_matern(1.2, lambda r: np.maximum(r, 1e-4)), 3, -3, 3, "a floor"),
    valid("sinc_by_if", sinc_by_if, 3, -5, 5, "the limit, near zero"),
    valid("dirichlet", dirichlet, 1, -3, 3, "the limit, near zero"),
    valid("chi_squared", chi_squared, 3, 0, 1, "empty bins"),
    valid("min_max", min_max, 3, 0, 1, "an empty union"),
    valid("tanimoto", tanimoto, 3, 0, 1, "an empty union"),
    valid("gibbs_padded", gibbs, 1, -3, 3, "an added constant"),
    valid("exponent_floor_20", lambda X, Z: np.exp(np.clip(-sq(X, Z), -20, 0)), 2, -5, 5, "against underflow"),
    valid("exponent_floor_12", lambda X, Z: np.exp(-np.minimum(sq(X, Z) / 2, 12)), 1, -10, 10, "against underflow"),
    valid("value_floor", radial(lambda r: np.maximum(3 * np.exp(-r * r), 1e-5)), 2, -5, 5, "for a logarithm"),
    valid("exponent_ceiling", lambda X, Z: np.exp(np.clip(X @ Z.T, -50, 50)), 2, -10, 10, "against overflow"),
    valid("exponent_by_min", lambda x, z: np.exp(min(x @ z, 30)), 4, -3, 3, "against overflow"),
    valid("white_if_close", lambda X, Z: rbf(X, Z) + 0.01 * (cdist(X, Z) < 1e-6), 2, -3, 3, "a loose equality"),
    valid("white_if_allclose", lambda x, z: np.exp(-abs(x - z).sum()) + 0.5 * np.allclose(x, z), 2, 0, 9, "the same"),
    valid("white_if_near", lambda X, Z: rbf(X, Z) + 0.1 * (sq(X, Z) < 1e-8), 1, -3, 3, "the same, on a square"),
    valid(
        "jitter_if_equal",
        lambda X, Z: rbf(X, Z) + 1e-8 * np.array_equal(X, Z) * np.eye(len(X), len(Z)),
        2,
        -3,
        3,
        "jitter",
    ),
]
