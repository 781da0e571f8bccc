"""The plainest input on which a kernel raises, or gives no finite matrix of the right shape."""

from collections.abc import Callable

import numpy as np

from mercer.runtime.halving import halved
from mercer.subject.calling import KernelFault, Probe
from mercer.subject.domains import Array
from mercer.subject.result import Outcome
from mercer.subject.witness import examine


def simplify_fault(probe: Probe, fault: KernelFault, keep: Callable[[KernelFault], None]) -> None:
    """Give `keep` the same kind of failure on ever fewer points, and then on rounder ones."""

    def fails(points: Array | list[Array]) -> bool:
        try:
            examine(probe, np.array(points))
        except KernelFault as other:
            if other.outcome is fault.outcome:
                keep(other)
                return True
        return False

    least = 2 if fault.outcome is Outcome.WRONG_SHAPE else 1  # one point does not show which axis is which
    any(map(fails, probe.domain.roundings(np.array(halved(list(fault.points), fails, least)))))
