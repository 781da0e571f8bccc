"""The plainest input on which a kernel raises, or gives no finite matrix of the right shape."""

from collections.abc import Iterator

import numpy as np

from mercer.counterexamples.candidates import examine
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.result import Outcome
from mercer.domains import Array, Box, Domain


def simpler_faults(probe: Probe, fault: KernelFault) -> Iterator[KernelFault]:
    """The same kind of failure on ever fewer points, and then on rounder ones."""

    def again(points: Array) -> KernelFault | None:
        try:
            examine(probe, points)
        except KernelFault as other:
            return other if other.outcome is fault.outcome else None
        return None

    least = 2 if fault.outcome is Outcome.WRONG_SHAPE else 1  # one point does not show which axis is which
    at, width = 0, max(1, len(fault.points) // 2)
    while width and (spare := len(fault.points) - least) > 0:
        if smaller := again(np.delete(fault.points, slice(at, at + min(width, spare)), axis=0)):
            yield (fault := smaller)
        else:
            at += width
        if at >= len(fault.points):
            at, width = 0, width // 2
    if rounder := next(filter(None, map(again, roundings(probe.domain, fault.points))), None):
        yield rounder


def roundings(domain: Domain, points: Array) -> Iterator[Array]:
    """To ever more decimals. Rows of data and points of a sphere are left as they are."""
    for decimals in range(7) if isinstance(domain, Box) else ():
        yield domain.project(points.round(decimals) + 0.0)
