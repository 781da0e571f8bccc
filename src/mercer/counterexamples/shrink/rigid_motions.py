"""The same point set, turned or moved to where its coordinates may be plainer. Only the kernel can say if it may."""

from collections.abc import Iterator

import numpy as np

from mercer.subject.domains import Array, Box, Sphere


def poses(domain: Box | Sphere, points: Array) -> Iterator[Array]:
    """Turned onto the first axes, moved to the origin, or left as it is; the plainest first."""
    if isinstance(domain, Sphere):
        yield from (_turned(points), points)
        return
    home = domain.project(np.zeros(domain.dim))
    # Along a line, count from one end.
    offsets = points - points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmax() if len(points) < 5 else 0]
    outwards = np.argsort(-np.linalg.norm(offsets, axis=1), kind="stable")
    moving = np.ptp(points, axis=0) > 0
    shapes = _turned(offsets[outwards]), np.hstack([offsets[:, moving], offsets[:, ~moving]]), offsets
    for pose in (*(home + shape for shape in shapes), _turned(points), np.where(moving, points, home), points):
        yield domain.project(domain.shifted_inside(pose))


def _turned(points: Array) -> Array:
    """Rotated about the origin so that each point uses one more axis than the one before."""
    triangle = np.linalg.qr(points[points.any(axis=1)].T)[1]
    turned = np.zeros_like(points)
    turned[points.any(axis=1), : len(triangle)] = triangle.T * np.where(np.diagonal(triangle) < 0, -1, 1)
    return turned
