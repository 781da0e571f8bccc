"""Forecast which spheres around a centre, in many dimensions, refute a kernel that depends only on distance.

Each sphere holds some orthonormal bases with their opposites, which spread better than random points do. With one
weight for the centre and one for each of two spheres, vᵀKv has three unknowns, and its entries are the profile's means.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.counterexamples.propose import shapes
from mercer.counterexamples.propose.lattice_forecast import Profile
from mercer.subject.domains import Array

_RADII = 32
_DOUBT = 2e-6  # of k(x, x): about the error of a mean of values read between the profile's
_LEAST_DIMS = 3


@dataclass(frozen=True)
class Spheres:
    dim: int
    radii: list[float]  # of each basis

    def shape(self, rng: np.random.Generator) -> Array:
        lengths = np.repeat(self.radii, 2 * self.dim)
        return np.vstack([np.zeros(self.dim), shapes.directions(rng, self.dim, len(lengths)) * lengths[:, None]])


def failing_spheres(profile: Profile, most_dims: int, count: int) -> Spheres | None:
    """Of at most `count` points besides the centre. More bases than the fewest leave room for fewer dimensions."""
    fewest = max(count // (2 * most_dims), 1)
    options = [(min(count // (2 * bases), most_dims), bases) for bases in (fewest, fewest + 1)]
    failing = [found for dim, bases in options if dim >= _LEAST_DIMS and (found := _lowest(profile, dim, bases))]
    return min(failing, key=lambda found: found[0])[1] if failing else None


def _lowest(profile: Profile, dim: int, bases: int) -> tuple[float, Spheres] | None:
    reach, own = profile.distances[-1], profile.values[0]
    radii = np.append(0, np.geomspace(min(0.5, reach / 8), min(reach / 2, 8), _RADII))
    # Between different bases, the cosine c has about the density (1 − c²)^((d − 3)/2) of random directions.
    cosines = np.linspace(-1, 1, 13) * min(0.97, 4.5 / dim**0.5)
    density = (1 - cosines**2) ** ((dim - 3) / 2)
    squares = (radii**2)[:, None, None] + (radii**2)[:, None] - 2 * np.outer(radii, radii)[..., None] * cosines
    means = profile.read(np.sqrt(np.abs(squares))) @ density / density.sum()
    # Within a basis a point meets itself, its opposite, and the rest at right angles.
    within = (own + profile.read(2 * radii) + (2 * dim - 2) * profile.read(2**0.5 * radii)) / (2 * dim)
    shares = np.array([1, bases] if bases == 1 else [1, bases // 2, bases - bases // 2])
    rows = np.arange(_RADII)[:, None] if bases == 1 else np.column_stack(np.triu_indices(_RADII))
    rows = np.insert(rows + 1, 0, 0, axis=1)
    excess = (within - means.diagonal())[rows] / shares + _DOUBT * abs(own)
    forms = means[rows[:, :, None], rows[:, None, :]] + np.eye(len(shares)) * excess[:, :, None]
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(forms)  # several times quicker than the eigenvalues
        return None
    lowest = np.linalg.eigvalsh(forms)[:, 0]
    return lowest.min(), Spheres(dim, np.repeat(radii[rows[lowest.argmin()]], shares)[1:].tolist())
