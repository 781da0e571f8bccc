"""Each way to spell a guard, once around a valid formula and once around an invalid one.

They are synthetic and model-labelled. The guard must not be blamed on the first, nor hide the fault of the second.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from benchmarks.zoo.model import Kernel, Profile, dist, expanded_sq, invalid, lengths, sq, valid

EPS = np.finfo(float).eps


def by_mask(X: Any, Z: Any) -> Any:
    r = dist(X, Z)
    r[r == 0.0] += 1e-6
    return r


def by_assignment(X: Any, Z: Any) -> Any:
    squares = sq(X, Z)
    squares[squares < 1e-8] = 1e-8
    return np.sqrt(squares)


DISTANCES: dict[str, Kernel] = {
    "floor": lambda X, Z: np.sqrt(np.maximum(expanded_sq(X, Z), 1e-6)),
    "padding": lambda X, Z: dist(X, Z) + 1e-7,
    "epsilon": lambda X, Z: np.sqrt(np.abs(sq(X, Z)) + EPS),
    "two_ends": lambda X, Z: np.sqrt(np.clip(sq(X, Z), 1e-9, 1e9)),
    "mask": by_mask,
    "assignment": by_assignment,
    "product": lambda X, Z: dist(X, Z) * (dist(X, Z) > 1e-4),
    "double_where": lambda X, Z: np.where(sq(X, Z) > 1e-10, np.sqrt(np.where(sq(X, Z) > 1e-10, sq(X, Z), 1.0)), 0.0),
}
COSINES: dict[str, Kernel] = {
    "shrunk": lambda X, Z: 0.99999 * (X @ Z.T) / (lengths(X, Z) + 1e-12),
    "clipped": lambda X, Z: np.clip(X @ Z.T / np.maximum(lengths(X, Z), EPS), -1 + 1e-6, 1 - 1e-6),
    "under_the_root": lambda X, Z: X @ Z.T / np.sqrt(np.outer((X * X).sum(1), (Z * Z).sum(1)) + 1e-10),
    "zeroed": lambda X, Z: np.clip(np.where(lengths(X, Z) > 1e-7, X @ Z.T / (lengths(X, Z) + 1e-30), 0), -1, 1),
}
DECAYS: dict[str, Profile] = {
    "clip": lambda t: np.exp(-np.clip(t, 0, 15)),
    "cut": lambda t: np.where(t > 40, 0.0, np.exp(-t)),
    "sparse": lambda t: np.exp(-t) * (np.exp(-t) >= 1e-8),
    "value_clip": lambda t: np.clip(np.exp(-t), 1e-5, 1),
}


def scalar_floor(profile: Callable[[float], float]) -> Kernel:
    def kernel(x: Any, y: Any) -> Any:
        r = math.dist(x, y)
        if r < 1e-5:
            r = 1e-5
        return profile(r)

    return kernel


def scalar_stand_in(wave: float) -> Kernel:
    def kernel(x: Any, y: Any) -> Any:
        r: Any = np.linalg.norm(x - y)
        if r == 0:
            r = 1e-8
        return r**0.25 * special.kv(0.25, r) * (np.cos(wave * r) if wave else 1)

    return kernel


def of(outer: Profile, inner: Kernel) -> Kernel:
    return lambda X, Z: outer(inner(X, Z))


# For each quantity: its spellings, the valid functions of it, and the invalid ones. All are in the plane.
_FAMILIES: list[tuple[dict[str, Kernel], dict[str, Profile], dict[str, Profile]]] = [
    (
        DISTANCES,
        {"laplace": lambda r: 2.5 * np.exp(-r / 0.7), "askey": lambda r: np.maximum(1 - r, 0) ** 2},
        {
            "tent": lambda r: np.maximum(1 - r, 0),
            "stable": lambda r: np.exp(-(r**2.01)),
            "damped_wave": lambda r: np.exp(-r) * np.cos(1.9 * r),
            "narrow_term": lambda r: np.exp(-r * r) + 0.003 * np.exp(-((r / 0.01) ** 3)),
        },
    ),
    (
        COSINES,
        {"angle": lambda c: np.pi - np.arccos(c), "cubic": lambda c: (1 + c) ** 3},
        {
            "squared_angle": lambda c: np.exp(-(np.arccos(c) ** 2) / 4),
            "sigmoid": lambda c: np.tanh(c + 1),
            "offset": lambda c: c - 1e-4,
        },
    ),
    (
        {"squared": lambda X, Z: 2 * sq(X, Z)},
        DECAYS,
        {name: lambda t, decay=decay: decay(t**1.01) for name, decay in DECAYS.items()},  # type: ignore[misc]
    ),
]

GUARDED_VALID = [
    *(
        valid(f"{law}_{way}", of(outer, inner), 2, -3, 3, "a guard")
        for ways, laws, _ in _FAMILIES
        for law, outer in laws.items()
        for way, inner in ways.items()
    ),
    valid("scalar_floor", scalar_floor(lambda r: 1.7 * math.exp(-r)), 2, -3, 3, "a floor in a Python `if`"),
    valid("scalar_stand_in", scalar_stand_in(0), 2, -3, 3, "a stand-in in a Python `if`"),
    valid("typed_pi", lambda X, Z: 3.1415 - np.arccos(COSINES["zeroed"](X, Z)), 2, -3, 3, "π to five digits"),
    valid("typed_third", of(lambda r: (1 + 2.236 * r + 1.667 * r * r) * np.exp(-2.236 * r), dist), 2, -3, 3, "Matérn"),
]
GUARDED_FAULTS = [
    *(
        invalid(f"wrong_{law}_{way}", of(outer, inner), 2, -3, 3, "a fault behind a guard")
        for ways, _, faults in _FAMILIES
        for law, outer in faults.items()
        for way, inner in ways.items()
    ),
    invalid("wrong_scalar_floor", scalar_floor(lambda r: max(1 - r, 0)), 2, -3, 3, "the tent in the plane"),
    invalid("wrong_scalar_stand_in", scalar_stand_in(9), 2, -3, 3, "too fast a wave"),
    invalid("wrong_pi", lambda X, Z: 1.57 - np.arccos(COSINES["zeroed"](X, Z)) - 0.01, 2, -3, 3, "less than π/2"),
]
