"""The inputs that an implementation of the lecture must handle."""

from collections.abc import Mapping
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
