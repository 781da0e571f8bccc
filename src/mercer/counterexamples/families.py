"""The families that follow a forecast, and how all the families divide the work."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.counterexamples import forecasts, shapes
from mercer.counterexamples.forecasts import Forecast, Profile
from mercer.counterexamples.local_frames import free_dim
from mercer.counterexamples.proposals import (
    LARGE,
    Proposals,
    Proposer,
    clusters,
    descents,
    every_row,
    lattices,
    lines,
    low_diagonal,
    scattered,
    subsets,
)
from mercer.subject.calling import KernelFault

_FORECAST_WORK, _ROD_FORECAST_WORK = 1.5e-3, 2.5e-3
_LIKELIEST = 5  # dimensions: enough for a kernel made for three to fail clearly, and few enough for a small set
_MOST_LATTICE_DIMS, _MOST_ROD_DIMS = 8, 7  # in more, the first few shells alone hold too many points
_SPHERES_FROM, _MOST_SPHERE_DIMS = 7, 256
_SPHERE_COUNTS = [int(24 * 1.7**step) for step in range(10)]  # each costs about three times the one before
_MOST_RODS = 3
_GRIDS_FROM = 4  # dimensions; in fewer, a round piece of a lattice is no wider
_MOST_GRIDS = 2  # the forecast is exact, so if these hold the kernel does not depend on distance alone


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    propose: Callable[[Proposer], Proposals]
    wait: float  # the work that is done before it starts
    priority: float  # from then on, work is in proportion to this
    is_forecast: bool = False


def tuned_lattices(proposer: Proposer, *, hollow: bool = False) -> Proposals:
    """The lattices on which the kernel should fail, smallest first."""
    most = min(free_dim(proposer.domain), _MOST_LATTICE_DIMS)
    dims = sorted(range(most, 0, -1), key=lambda dim: abs(dim - min(most, _LIKELIEST)))  # in a tie, the higher first
    for rotated in (False, True):
        with suppress(KernelFault):
            site = proposer.site(most, rotated=rotated, central=1.0)
            profile = Profile.at(proposer.surveyor, site)
            waiting: list[Forecast] = []
            for dim in dims:
                for kind in shapes.lattices_in(dim):
                    proposer.subject.budget.spend(_FORECAST_WORK)
                    waiting += [each for each in profile.forecasts(kind, dim) if each.count <= proposer.max_points]
                yield None
                waiting.sort(reverse=True)
                while waiting and (waiting[-1].count <= LARGE or dim == dims[-1]):  # large ones wait for the rest
                    forecast = waiting.pop()
                    shape = shapes.lattice(forecast.kind, forecast.dim, forecast.count, hollow=hollow)
                    yield from proposer.announced(site.first(forecast.dim).place(shape, forecast.spacing))


def tuned_grids(proposer: Proposer) -> Proposals:
    """The rectangular grids on which the kernel should fail, smallest first."""
    dim = min(free_dim(proposer.domain), forecasts.MOST_DIMS)
    if dim < _GRIDS_FROM:
        return
    with suppress(KernelFault):
        site = proposer.site(dim, rotated=False, central=1.0)
        proposer.subject.budget.spend(_FORECAST_WORK)
        room = np.array([site.widest(np.outer((0, 1), axis)) for axis in np.eye(dim)])
        grids = forecasts.failing_grids(Profile.at(proposer.surveyor, site.diagonal()), room)
        yield None
        for grid in [grid for grid in grids if grid.count <= proposer.max_points][:_MOST_GRIDS]:
            yield from proposer.announced(site.first(len(grid.sides)).place(grid.shape(), grid.spacing))


def tuned_rods(proposer: Proposer) -> Proposals:
    """The long, thin sets on which the kernel should fail, smallest first."""
    most = min(free_dim(proposer.domain), _MOST_ROD_DIMS)
    if most < 2:
        return
    likeliest = min(most, _LIKELIEST)
    for dim, rotated in dict.fromkeys([(likeliest, False), (most, False), (likeliest, True)]):
        with suppress(KernelFault):
            site = proposer.site(dim, rotated=rotated, central=1.0)
            profile, found = Profile.at(proposer.surveyor, site), []
            for kind in shapes.lattices_in(dim - 1):
                proposer.subject.budget.spend(_ROD_FORECAST_WORK)
                found += forecasts.failing_rods(profile, kind, dim)
                yield None
            for rod in sorted(rod for rod in found if rod.count <= proposer.max_points)[:_MOST_RODS]:
                yield from proposer.announced(site.place(rod.shape(), 1.0))


def tuned_spheres(proposer: Proposer) -> Proposals:
    """Spheres around a centre in many dimensions, for kernels that are valid in any slice of a few."""
    dim = min(free_dim(proposer.domain), proposer.max_points, _MOST_SPHERE_DIMS)
    if dim < _SPHERES_FROM:
        return
    with suppress(KernelFault):
        site = proposer.site(dim, rotated=False, central=1.0)
        profile, most = Profile.at(proposer.surveyor, site.diagonal()), proposer.max_points - 1
        for count in sorted({min(count, most) for count in _SPHERE_COUNTS}):
            proposer.subject.budget.spend(_FORECAST_WORK)
            if spheres := forecasts.failing_spheres(profile, dim, count):
                yield from proposer.announced(site.first(spheres.dim).place(spheres.shape(proposer.rng), 1.0))
            yield None


# The forecasts soon run out, so they can have most of the work while they last.
IN_SPACE = (
    Family("random points", scattered, wait=0.0, priority=0.3),
    Family("clusters at many scales", clusters, wait=0.0, priority=2.0),
    Family("dense lines", lines, wait=0.0005, priority=1.0),
    Family("the least k(x, x)", low_diagonal, wait=0.001, priority=0.7),
    Family("lattices and spheres", lattices, wait=0.002, priority=3.0),
    Family("tuned lattices", tuned_lattices, wait=0.002, priority=10.0, is_forecast=True),
    Family("tuned spheres", tuned_spheres, wait=0.003, priority=10.0, is_forecast=True),
    Family("tuned rods", tuned_rods, wait=0.01, priority=4.0, is_forecast=True),
    Family("gradient descent", descents, wait=0.02, priority=1.0),
    Family("tuned grids", tuned_grids, wait=0.004, priority=10.0, is_forecast=True),
)
IN_DATA = (
    Family("random rows and neighbourhoods", subsets, wait=0.0, priority=3.0),
    Family("every row", every_row, wait=0.0, priority=1.0),
)
