"""The search: propose, refine, confirm, shrink, prove."""

import math

import numpy as np

from mercer.counterexamples.budget import Budget
from mercer.counterexamples.domains import Domain, Kernel
from mercer.counterexamples.noise import noise_near
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.result import Outcome, Result


def search(
    kernel: Kernel,
    domain: Domain,
    *,
    seconds: float = math.inf,
    work: float = math.inf,
    seed: int = 0,
    shrink: bool = True,
    max_points: int = 2000,
) -> Result:
    probe, rng = Probe(kernel, domain, Budget(seconds, work)), np.random.default_rng(seed)
    with probe.budget.portion(1.0):
        while True:
            points = domain.sample(rng, min(max_points, int(rng.integers(1, 12))))
            try:
                gram = probe(points)
            except KernelFault as fault:
                return Result(fault.outcome, domain, fault.points, detail=fault.detail)
            values, vectors = np.linalg.eigh(gram)
            if values[0] < -1e-6 * abs(gram).max() and values[0] < -8 * len(points) * noise_near(probe, points, gram):
                return Result(Outcome.INVALID, domain, points, vectors[:, 0], gram, values[0])
    return Result(Outcome.NONE_FOUND, domain)
