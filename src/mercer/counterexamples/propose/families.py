"""Which families of candidates are tried, and how they divide the work."""

from collections.abc import Callable

from mercer.counterexamples.propose.forecast_sets import tuned_grids, tuned_lattices, tuned_rods, tuned_spheres
from mercer.counterexamples.propose.proposals import (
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

Family = tuple[str, Callable[[Proposer], Proposals], float, float]

# (what to call it, the family, the work done before it starts, its priority: from then on, work is in proportion)
IN_SPACE: tuple[Family, ...] = (
    ("random points", scattered, 0.0, 0.3),
    ("clusters at many scales", clusters, 0.0, 2.0),
    ("dense lines", lines, 0.0005, 1.0),
    ("the least k(x, x)", low_diagonal, 0.001, 0.7),
    ("lattices and spheres", lattices, 0.002, 3.0),
    ("tuned lattices", tuned_lattices, 0.002, 10.0),
    ("tuned spheres", tuned_spheres, 0.003, 10.0),
    ("tuned rods", tuned_rods, 0.01, 4.0),
    ("gradient descent", descents, 0.02, 1.0),
    ("tuned grids", tuned_grids, 0.004, 10.0),
)
IN_DATA: tuple[Family, ...] = (
    ("random rows and neighbourhoods", subsets, 0.0, 3.0),
    ("every row", every_row, 0.0, 1.0),
)
FORECAST = {name for name, *_ in IN_SPACE if name.startswith("tuned")}
