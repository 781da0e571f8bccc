"""From a kernel as it comes to what the search and the checks take: a matrix function for each domain."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mercer.counterexamples.adapters import Kernel, adapt
from mercer.errors import InputError
from mercer.formulas.tree import Node
from mercer.runtime.limits import Budget
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.cost import FixedShapes
from mercer.subject.criteria import Kind
from mercer.subject.domains import Array, Domain
from mercer.subject.domains import Kernel as MatrixFunction
from mercer.subject.domains.items import Items
from mercer.subject.domains.outputs import WithOutputs
from mercer.subject.guards import Guarded
from mercer.subject.lending import on_copies
from mercer.subject.libraries.calling_styles import array_from
from mercer.subject.libraries.model import as_real, has_imaginary_part, is_complex_hermitian
from mercer.subject.outputs import Blocks, OutputSubject
from mercer.subject.pairs import ItemSubject, PairTable

SAMPLE, _ITEM_SAMPLE = 9, 5  # points, or items, from which a function's style is told
_NEARER = np.minimum(0.1 ** np.arange(-2, SAMPLE - 2), 1)  # three points stay, and each further one is nearer
_ALWAYS_TRIED = 2  # dimensions, however slow the kernel
_PREPARING = 0.2  # of the time, after which a slow kernel's is better spent on the dimensions so far

Wrap = Callable[[Kernel], Kernel]


@dataclass(frozen=True)
class Problem:
    """A matrix function on a domain. With several outputs, its matrix is laid out point by point."""

    kernel: MatrixFunction
    domain: Domain
    kind: Kind = "kernel"
    outputs: int = 1
    code: object = None  # as the user gave it; `deciding.with_guards_read` sets this and the next two
    guarded: Callable[[], Guarded | None] = lambda: None
    graph: Callable[[], Node | None] = lambda: None  # what the code computes for one pair, however long
    quick: MatrixFunction | None = None  # the same without compiling; it may be searched, but cannot accuse

    @property
    def quickest(self) -> "Problem":
        return replace(self, kernel=self.quick, quick=None) if self.quick and self.outputs == 1 else self

    def subjects(self, budget: Budget) -> tuple[Subject, Subject]:
        """One for judging sets, and one for measuring the kernel on plain points."""
        subjects = self._subjects(budget)
        for subject in subjects:
            subject.code, subject.guarded, subject.graph = self.code or self.kernel, self.guarded, self.graph
        return subjects

    def _subjects(self, budget: Budget) -> tuple[Subject, Subject]:
        if self.outputs > 1 and self.kind != "kernel":
            raise InputError("a variogram has one real output; for several, test the covariance as a kernel")
        if isinstance(self.domain, Items):
            if not isinstance(table := self.kernel, PairTable):
                raise TypeError("a search among items takes a `PairTable`")
            return ItemSubject(table, budget, self.kind), ItemSubject(table, budget, self.kind, both_ways=True)
        kernel = self.kernel if isinstance(self.kernel, FixedShapes) else FixedShapes(self.kernel)
        if self.outputs == 1:
            subject = Subject(kernel, self.domain, budget, self.kind)
            return subject, subject
        blocks = Blocks(kernel, WithOutputs(self.domain, self.outputs), budget)
        return OutputSubject(blocks), Subject(blocks.trace, self.domain, budget)


@dataclass(frozen=True)
class GivenKernel:
    """A kernel with all that the user has said about it, apart from its domain."""

    kernel: object
    parameters: Mapping[str, Any]
    style: str = "auto"
    kind: Kind = "kernel"
    outputs: int | None = None
    is_complex: bool | None = None  # unless it is known, a sample tells
    any_complex: bool = False  # a sample need not be Hermitian for that, since the checks report asymmetry themselves

    def on(self, domain: Domain, points: Array | None = None, wrap: Wrap | None = None) -> tuple[Problem, Kernel]:
        """`points` are a few of the domain's, for trial calls. `wrap` goes around the kernel, in place of lending."""
        if points is None:
            points = domain.sample(np.random.default_rng(0), _ITEM_SAMPLE if isinstance(domain, Items) else SAMPLE)
        sample = domain.at(points) if isinstance(domain, Items) else points
        adapted = adapt(
            self.kernel, sample, style=self.style, parameters=self.parameters, outputs=self.outputs, kind=self.kind
        )
        problem, kernel = self._posed(adapted, domain, wrap)
        if self._is_complex(problem, kernel, points):
            return self._posed(as_real(adapted), domain, wrap)
        return problem, kernel

    def _posed(self, kernel: Kernel, domain: Domain, wrap: Wrap | None) -> tuple[Problem, Kernel]:
        if wrap:
            kernel = wrap(kernel)
        matrix = kernel.matrix
        if isinstance(domain, Items):
            lent = kernel if wrap else on_copies(kernel)
            matrix = PairTable(domain, lent.matrix, lent.pair, kernel.outputs)
        return Problem(matrix, domain, self.kind, kernel.outputs, quick=kernel.uncompiled), kernel

    def _is_complex(self, problem: Problem, kernel: Kernel, points: Array) -> bool:
        if self.is_complex is not None:
            return self.is_complex
        if not self.any_complex and kernel.style not in ("matrix function", "pairwise function"):
            return False
        if isinstance(problem.kernel, PairTable):  # so that the search need not evaluate these pairs again
            points = problem.kernel.items.sample(np.random.default_rng(0), _ITEM_SAMPLE)
        elif not problem.domain.discrete:  # close pairs too, since between distant points every value may vanish
            points = problem.domain.project(points[0] + (points - points[0]) * _NEARER[:, None])
        matrix = array_from(problem.quick or problem.kernel, points, points)
        if matrix is None:
            return False
        return has_imaginary_part(matrix) if self.any_complex else is_complex_hermitian(matrix)

    def on_each(self, domains: list[Domain], budget: Budget) -> list[tuple[Problem, Kernel]]:
        """Of several dimensions, those that the kernel cannot be called in are left out."""
        usable: list[tuple[Problem, Kernel]] = []
        # The lowest two and the highest say most, if there is no time for all.
        for domain in dict.fromkeys([*domains[:2], domains[-1], *domains]) if len(domains) > 1 else ():
            with suppress(InputError, KernelFault):
                problem, adapted = self.on(domain)
                # More points than dimensions, so that no shape fits by coincidence.
                problem.quickest.subjects(Budget())[1](
                    domain.sample(np.random.default_rng(0), domain.dim + 1), finite=False
                )
                usable.append((problem, adapted))
            if len(usable) >= _ALWAYS_TRIED and not budget.affords(0, budget.elapsed, share=_PREPARING):
                break
        return sorted(usable, key=lambda pair: pair[0].domain.dim) or [self.on(domains[0])]
