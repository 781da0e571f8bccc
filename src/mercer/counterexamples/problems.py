"""From a kernel as it comes to what the search takes: a matrix function for each domain."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mercer.counterexamples.adapters import Kernel, adapt
from mercer.counterexamples.criteria import Kind
from mercer.counterexamples.items.pairs import ItemProbe, PairTable, adapt_items
from mercer.counterexamples.outputs import Blocks
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.domains import Domain
from mercer.domains import Kernel as MatrixFunction
from mercer.domains.items import Items
from mercer.domains.outputs import WithOutputs
from mercer.errors import InputError
from mercer.runtime.budget import Budget
from mercer.runtime.fixed_shapes import FixedShapes

_SAMPLE = 9  # points from which a function's style is told
_ALWAYS_TRIED = 2  # dimensions, however slow the kernel
_PREPARING = 0.2  # of the time, after which a slow kernel's is better spent on the dimensions so far


@dataclass(frozen=True)
class Problem:
    """A matrix function on a domain. With several outputs, its matrix is laid out point by point."""

    kernel: MatrixFunction
    domain: Domain
    kind: Kind = "kernel"
    outputs: int = 1

    def probes(self, budget: Budget) -> tuple[Probe, Probe]:
        """One for judging sets, and one for measuring the kernel on plain points."""
        if isinstance(self.domain, Items):
            if not isinstance(table := self.kernel, PairTable):
                raise TypeError("a search among items takes the matrix of `adapt_items`")
            return ItemProbe(table, budget, self.kind), ItemProbe(table, budget, self.kind, both_ways=True)
        kernel = self.kernel if isinstance(self.kernel, FixedShapes) else FixedShapes(self.kernel)
        if self.outputs == 1:
            return (probe := Probe(kernel, self.domain, budget, self.kind)), probe
        if self.kind != "kernel":
            raise InputError("a variogram has one output; for several, test the covariance as a kernel")
        blocks = Blocks(kernel, WithOutputs(self.domain, self.outputs), budget)
        return Probe(blocks.mixed, blocks.domain, budget), Probe(blocks.trace, self.domain, budget)


@dataclass(frozen=True)
class Question:
    """A kernel with all that the user has said about it, apart from its domain."""

    kernel: object
    parameters: Mapping[str, Any]
    style: str = "auto"
    kind: Kind = "kernel"
    outputs: int | None = None

    def on(self, domain: Domain) -> tuple[Problem, Kernel]:
        if isinstance(domain, Items):
            adapted = adapt_items(
                self.kernel, domain, style=self.style, parameters=self.parameters, outputs=self.outputs
            )
        else:
            points = domain.sample(np.random.default_rng(0), _SAMPLE)
            adapted = adapt(self.kernel, points, style=self.style, parameters=self.parameters, outputs=self.outputs)
        return Problem(adapted.matrix, domain, self.kind, adapted.outputs), adapted

    def on_each(self, domains: list[Domain], budget: Budget) -> list[tuple[Problem, Kernel]]:
        """Of several dimensions, those that the kernel cannot be called in are left out."""
        usable: list[tuple[Problem, Kernel]] = []
        # The lowest two and the highest say most, if there is no time for all.
        for domain in dict.fromkeys([*domains[:2], domains[-1], *domains]) if len(domains) > 1 else ():
            with suppress(InputError, KernelFault):
                problem, adapted = self.on(domain)
                # More points than dimensions, so that no shape fits by coincidence.
                problem.probes(Budget())[1](domain.sample(np.random.default_rng(0), domain.dim + 1), finite=False)
                usable.append((problem, adapted))
            if len(usable) >= _ALWAYS_TRIED and not budget.affords(0, budget.elapsed, share=_PREPARING):
                break
        return sorted(usable, key=lambda pair: pair[0].domain.dim) or [self.on(domains[0])]
