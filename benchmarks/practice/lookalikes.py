"""Invalid kernels that might pass for guarded ones: the fault is narrow, or in a small region, or faint.

They are synthetic and model-labelled. Each must be refuted.
"""

from typing import Any

import numpy as np
from scipy import special

from benchmarks.practice.guarded import rbf
from benchmarks.zoo.model import Case, Kernel, Profile, dist, invalid, lengths, sq

LAWS: dict[str, Kernel] = {
    "rbf": rbf,
    "laplace": lambda X, Z: np.exp(-dist(X, Z)),
    "quadratic": lambda X, Z: (1 + X @ Z.T / 9) ** 2,
}
INVALID_PROFILES: dict[str, Profile] = {
    "cubic": lambda r: np.exp(-(r**3)),
    "flat_cauchy": lambda r: 1 / (1 + r**4),
    "parabola": lambda r: np.maximum(1 - r * r, 0),
    "box": lambda r: 1.0 * (r < 1),
    "ring": lambda r: r * r * np.exp(-r * r),
    "hollow": lambda r: -np.exp(-r * r),
    "notch": lambda r: -np.maximum(1 - r, 0),
}
WINDOWS: dict[str, Profile] = {
    "gaussian": lambda r: np.exp(-r * r),
    "cauchy": lambda r: 1 / (1 + r * r),
    "cone": lambda r: np.maximum(1 - r, 0),
    "disc": lambda r: 1.0 * (r < 1),
}
SQUASHES: dict[str, Profile] = {"tanh": np.tanh, "erf": special.erf, "gudermann": lambda u: np.arctan(np.sinh(u))}


def narrow(law: str, profile: str, height: float, width: float) -> Case:
    def kernel(X: Any, Z: Any) -> Any:
        return LAWS[law](X, Z) + height * INVALID_PROFILES[profile](dist(X, Z) / width)

    return invalid(f"{law}_{profile}_{height:g}_{width:g}", kernel, 2, -3, 3, "an invalid term of short range")


def dented(law: str, window: str, depth: float, width: float) -> Case:
    def kernel(X: Any, Z: Any) -> Any:
        left, right = (WINDOWS[window](np.linalg.norm(P, axis=1) / width) for P in (X, Z))
        return LAWS[law](X, Z) - depth * np.outer(left, right)

    return invalid(f"{law}_{window}_dent_{depth:g}_{width:g}", kernel, 2, -3, 3, "a rank-one term taken away")


def steep(squash: str, gain: float, half_width: float) -> Case:
    def kernel(X: Any, Z: Any) -> Any:
        return SQUASHES[squash](gain * X @ Z.T)

    return invalid(f"{squash}_{gain:g}_{half_width:g}", kernel, 1, -half_width, half_width, "concave near the origin")


def faint(name: str, term: Kernel, height: float) -> Case:
    return invalid(f"faint_{name}_{height:g}", lambda X, Z: rbf(X, Z) + height * term(X, Z), 2, -3, 3, "a faint term")


def cosine(X: Any, Z: Any) -> Any:
    return X @ Z.T / np.maximum(lengths(X, Z), 1e-8)


LOOKALIKES = [
    *(
        narrow("rbf", profile, height, width)
        for profile in INVALID_PROFILES
        for height, width in ((0.003, 0.01), (0.3, 0.003), (1e-4, 0.001))
        if (profile, width) != ("box", 0.001)  # which is white noise under a loose test for equality
    ),
    narrow("rbf", "cubic", 1e-5, 0.01),
    narrow("rbf", "cubic", 0.003, 1e-4),
    narrow("rbf", "hollow", 1e-5, 0.01),
    *(narrow("laplace", profile, 0.03, 0.005) for profile in ("cubic", "parabola", "ring", "hollow")),
    *(narrow("quadratic", profile, 0.003, 0.01) for profile in ("cubic", "parabola", "notch")),
    *(dented("rbf", window, depth, width) for window in WINDOWS for depth, width in ((0.5, 0.003), (1e-3, 0.01))),
    dented("rbf", "gaussian", 1e-5, 0.1),
    dented("rbf", "gaussian", 0.5, 3e-4),
    dented("laplace", "gaussian", 0.3, 0.002),
    dented("quadratic", "gaussian", 0.01, 0.005),
    *(steep(squash, gain, half) for squash in SQUASHES for gain, half in ((1e6, 1), (1e5, 3), (1e8, 1))),
    *(faint("sigmoid", lambda X, Z: np.tanh(X @ Z.T - 1), height) for height in (1e-4, 3e-5)),
    *(faint("cone", lambda X, Z: -np.maximum(1 - dist(X, Z), 0), height) for height in (1e-4, 2e-6)),
    *(faint("negative_jitter", lambda X, Z: -1.0 * (sq(X, Z) == 0), height) for height in (1e-5, 1e-6)),
    faint("parabola", lambda X, Z: np.maximum(1 - sq(X, Z) / 4, 0), 1e-5),
    faint("distance", dist, 1e-5),
    faint("negative_brownian", lambda X, Z: -np.minimum(X[:, :1] + 3, Z[:, 0] + 3), 1e-5),
    invalid("offset", lambda X, Z: X @ Z.T - 1e-6, 2, -3, 3, "negative at the origin"),
    invalid("shifted_distance", lambda X, Z: np.exp(-((dist(X, Z) - 0.002) ** 2)), 2, -3, 3, "rises at first"),
    invalid(
        "guard_and_cubic", lambda X, Z: cosine(X, Z) + 0.003 * np.exp(-((dist(X, Z) / 0.01) ** 3)), 2, -3, 3, "both"
    ),
    invalid("guard_and_sigmoid", lambda X, Z: cosine(X, Z) + 1e-4 * np.tanh(X @ Z.T - 1), 2, -3, 3, "both"),
]
