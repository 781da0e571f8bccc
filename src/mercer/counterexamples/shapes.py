"""Shapes to try, centred on the origin, with neighbours about one unit apart."""

import itertools
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from mercer.subject.domains import Array

# The Gram matrix of each lattice's basis. Different kernels fail on different ones, at different spacings.
_LATTICES: dict[str, Callable[[int], Array]] = {
    "cubic": lambda dim: np.eye(dim),
    "body-centred": lambda dim: (np.eye(dim) * (dim + 1) - 1) / dim,
    "close-packed": lambda dim: (np.eye(dim) + 1) / 2,
}


def lattices_in(dim: int) -> list[str]:
    """The kinds that differ in this dimension."""
    return list(_LATTICES)[:dim]


def basis(kind: str, dim: int) -> Array:
    """Lower triangular, with a row for each vector."""
    return np.asarray(np.linalg.cholesky(_LATTICES[kind](dim)), dtype=float)


def lattice(kind: str, dim: int, count: int, *, hollow: bool = False) -> Array:
    """The `count` lattice points nearest to one of them or, if `hollow`, to the middle of a cell."""
    power_of_two = 1 << (count - 1).bit_length()  # so that few lattices need to be kept
    return _lattice(kind, dim, max(64, power_of_two), hollow)[:count]


@lru_cache(maxsize=256)
def _lattice(kind: str, dim: int, count: int, hollow: bool) -> Array:
    # With a triangular basis each further coefficient fixes one more coordinate, so far points can be dropped early.
    vectors = basis(kind, dim)
    # The slight offset orders points that are equally far in the same way on every machine.
    centre = 0.5 if hollow else 0.0
    points = -(centre + 0.01 * np.sin(np.arange(1, dim + 1)))[None, :] @ vectors
    reach = int(count ** (1 / dim) * 0.7) + 1  # steps from the middle: a little over half of a cube's side
    squares = np.zeros(1)  # of each point's fixed coordinates
    for axis in reversed(range(dim)):
        steps = np.rint(-points[:, axis] / vectors[axis, axis])[:, None] + np.arange(-reach, reach + 1)
        squares = (squares[:, None] + (points[:, axis, None] + steps * vectors[axis, axis]) ** 2).ravel()
        kept = _least(squares.round(9), 2 * count)
        points = points.take(kept // steps.shape[1], axis=0) + steps.take(kept)[:, None] * vectors[axis]
        squares = squares[kept]
    points = points[:count]
    if not hollow:
        points = points - points[0]
    points.flags.writeable = False
    return points


def _least(values: Array, count: int) -> NDArray[np.intp]:
    """The start of a stable `argsort`, without sorting the rest."""
    last = min(count, len(values)) - 1
    among = np.flatnonzero(values <= np.partition(values, last)[last])
    return among[values[among].argsort(kind="stable")[:count]]


def cloud(rng: np.random.Generator, dim: int, count: int) -> Array:
    return rng.normal(0, count ** (1 / dim) / 3, (count, dim))


def nested(rng: np.random.Generator, dim: int, count: int) -> Array:
    """A cloud with points at distances from 0.03 to 3 of its middle."""
    return rng.standard_normal((count, dim)) * 0.03 * 100 ** (np.arange(count)[:, None] / max(count - 1, 1))


def grid(rng: np.random.Generator, dim: int, count: int) -> Array:
    """Mostly cubic, and mostly around one of its points, since those are the easiest to read."""
    kind = "cubic" if rng.random() < 0.6 else lattices_in(dim)[-1]
    return lattice(kind, dim, count, hollow=rng.random() < 0.3)


def star(rng: np.random.Generator, dim: int, count: int) -> Array:
    """A centre, its neighbours on the axes and corners of its cube, where other norms differ most from Euclid's."""
    arms, corners = _star(dim)
    arms = (1, 2, dim**0.5)[rng.integers(3)] * arms
    return np.concatenate([arms, corners.take(rng.permutation(len(corners))[:count], axis=0)])[:count]


@cache
def _star(dim: int) -> tuple[Array, Array]:
    arms = np.vstack([np.zeros(dim), np.eye(dim), -np.eye(dim)])
    return arms, np.array(list(itertools.product((-1.0, 1.0), repeat=dim)))


def directions(rng: np.random.Generator, dim: int, count: int) -> Array:
    """Unit vectors in many dimensions: orthonormal bases and their opposites, which spread better than random ones.

    They are cosine waves with random signs. No coordinate of such a vector is large, so it fits well in a box.
    """
    waves = np.cos(np.pi * np.outer(np.arange(dim) + 0.5, np.arange(dim) + 0.5) / dim) * (2 / dim) ** 0.5
    bases = [rng.permutation(waves, axis=1) * rng.choice([-1, 1], dim) for _ in range(count // (2 * dim) + 1)]
    return np.vstack([side * basis for basis in bases for side in (1, -1)])[:count]


def shells(rng: np.random.Generator, dim: int, count: int) -> Array:
    """Concentric spheres with their centre."""
    return _shells(dim, count, layers=int(rng.integers(1, 4 if count < 40 else 6)))


@lru_cache(maxsize=1024)
def _shells(dim: int, count: int, layers: int) -> Array:
    sizes = np.arange(1, layers + 1) ** (dim - 1.0)
    sizes = np.maximum(np.floor(sizes / sizes.sum() * (count - 1)), 1)
    spheres = [(layer + 1) * _sphere(dim, int(size)) for layer, size in enumerate(sizes)]
    points = np.vstack([np.zeros(dim), *spheres])[:count]
    points.flags.writeable = False
    return points


@lru_cache(maxsize=512)
def _sphere(dim: int, count: int) -> Array:
    """Unit vectors, spread evenly."""
    if dim == 1:
        return np.array([[-1.0], [1.0]])
    if dim == 2:
        angles = 2 * np.pi * np.arange(count) / count
        return np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.random.default_rng(0).standard_normal((count, dim))
    for _ in range(12):  # let them repel each other
        points /= np.sqrt(np.add.reduce(points * points, axis=1, keepdims=True))
        nearness = 1 / np.square(2.001 - np.dot(2 * points, points.T))  # 1 / distance⁴, kept finite
        nearness.ravel()[:: count + 1] = 0
        points = 1.5 * points - np.dot(nearness, points) / (2 * np.add.reduce(nearness, axis=1, keepdims=True) + 2e-9)
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))
