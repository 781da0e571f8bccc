"""The marks that np.linalg.eig leaves on PCA, whose matrix is symmetric."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..contracts.functions import Spectrum
from .observations import Seen

# Relative to the largest eigenvalue. Rounding leaves 1e-15, and a vector that is no eigenvector leaves about 1.
_NEGLIGIBLE = 1e-7
_CLOSE = 1e-3  # eig loses orthogonality by ε over the relative gap, which the contract notices from about here
# The real part of a complex unit vector is shorter than 1, but LAPACK makes its largest entry real.
_LENGTHS = (0.1, 1 + 1e-9)

_AT_TIES = (
    "It goes wrong only where eigenvalues are repeated or close, as the zeros of a singular matrix are. "
    "There np.linalg.eig can return vectors that are complex, or not orthogonal. Use np.linalg.eigh: "
    "the matrix is symmetric."
)
_UNSORTED = (
    "Your directions are eigenvectors, but not always those of the largest eigenvalues. np.linalg.eig does not sort "
    "them. np.linalg.eigh, which is made for a symmetric matrix, puts the largest last."
)


def general_eigenvalue_routine(calls: Sequence[Seen]) -> str | None:
    wrong = [call for call in calls if not call.is_right]
    real = [call for call in wrong if "complex" not in call.outcome.detail]
    if calls[0].function != "pca_fit" or not all(map(_holds_eigenvectors, real)):
        return None
    if not any(map(_takes_weaker_directions, real)):
        return _AT_TIES if any(map(_has_tie, wrong)) and not any(map(_is_orthonormal, real)) else None
    # Nothing but an unsorted list is sometimes right, where a choice among distinct eigenvalues had to be made.
    chose_well = any(call.is_right and call.is_finite and _had_a_choice(call) for call in calls)
    return _UNSORTED if chose_well else None


def _spectrum(call: Seen) -> Any:
    assert isinstance(call.truth, Spectrum)
    return call.truth


def _holds_eigenvectors(call: Seen) -> bool:
    spectrum, D = _spectrum(call), call.value
    if not call.is_finite or D.shape != (spectrum.X.shape[1], spectrum.count):
        return False
    lengths, images = np.linalg.norm(D, axis=0), spectrum.X.T @ (spectrum.X @ D)
    residuals = images - D * (D * images).sum(axis=0) / lengths**2
    is_unit = _LENGTHS[0] <= lengths.min() and lengths.max() <= _LENGTHS[1]
    return bool(is_unit and np.abs(residuals).max() <= _NEGLIGIBLE * spectrum.values[0])


def _takes_weaker_directions(call: Seen) -> bool:
    spectrum = _spectrum(call)
    strengths = ((spectrum.X @ call.value) ** 2).sum(axis=0) / (call.value**2).sum(axis=0)
    return bool(strengths.min() < spectrum.values[spectrum.count - 1] - _NEGLIGIBLE * spectrum.values[0])


def _is_orthonormal(call: Seen) -> bool:
    spectrum = _spectrum(call)
    return bool(np.abs(call.value.T @ call.value - np.eye(spectrum.count)).max() <= spectrum.skew)


def _has_tie(call: Seen) -> bool:
    values = _spectrum(call).values[:-1]
    return bool((-np.diff(values) <= _CLOSE * values[0]).any())


def _had_a_choice(call: Seen) -> bool:
    return _spectrum(call).count < call.arguments["X"].shape[1] and not _has_tie(call)
