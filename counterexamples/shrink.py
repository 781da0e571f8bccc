"""Fewer points: drop those that matter least, move the rest to deepen the violation, and repeat."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from mercer.counterexamples.candidates import Candidate, algebra_work, examine
from mercer.counterexamples.confirm import shows_in_floats
from mercer.counterexamples.domains import Array, Rows
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.proposals import Proposer, low_diagonal
from mercer.counterexamples.refine import descend


def trim(probe: Probe, candidate: Candidate) -> Candidate:
    """Drop the points that add little. Cheap, and it makes the noise and the proof cheaper too."""
    order = np.argsort(-np.abs(candidate.weights * candidate.scales), kind="stable")
    for count in (1, 2, 3, 4, 6, 9, 14, 24, 48):
        if count > 0.7 * len(candidate):
            break
        if (part := candidate.subset(order[:count])).strength > max(candidate.strength / 2, 0):
            with suppress(KernelFault):
                return max(examine(probe, part.points), candidate, key=lambda c: c.strength * (1 + (c is not candidate)))
    return candidate


class Shrinker:
    """`found` lists ever smaller sets. It is kept up to date, since the budget or Ctrl-C can end the work at any time."""

    def __init__(
        self,
        proposer: Proposer,
        start: Candidate,
        least_strength: float,
        least_depth: float,
        progress: Callable[[str], None],
    ) -> None:
        self.proposer, self.probe, self.progress = proposer, proposer.probe, progress
        self.least_strength, self.least_depth = least_strength, least_depth
        self.found = [start]

    @property
    def best(self) -> Candidate:
        return self.found[-1]

    def holds(self, candidate: Candidate) -> bool:
        clear = candidate.strength > self.least_strength and candidate.depth > self.least_depth
        return clear and shows_in_floats(candidate)

    def run(self) -> None:
        self.reduce(self.best)
        if not isinstance(self.probe.domain, Rows):
            self.restart()
            # The deeper the violation, the rounder the numbers can be.
            if self.holds(deeper := descend(self.probe, self.best, 30)) and deeper.strength > self.best.strength:
                self.found.append(deeper)

    def reduce(self, current: Candidate) -> None:
        share = 0.3
        while len(current) > 1:
            if len(current) < len(self.best):
                self.found.append(current)
            self.progress(f"shrinking a counterexample: {len(self.best)} points")
            count = max(1, int(share * len(current)))
            smaller = next((c for c in self.without(current, count) if self.holds(c)), None)
            if smaller is not None:
                current = smaller
            elif count > 1:
                share /= 2
            else:
                return
        if len(self.best) > 1:
            self.found.append(current)

    def without(self, current: Candidate, count: int) -> Iterator[Candidate]:
        """Sets with `count` fewer points, the cheapest and likeliest first."""
        goal = max(30 * self.least_strength, 1e-4)
        with suppress(KernelFault):
            yield (plain := self.dropped(current, count))
            deeper = descend(self.probe, current, 20, stride=0.03)
            yield descend(self.probe, plain if deeper is current else self.dropped(deeper, count), 40, goal=goal)
            for skip in range(1, min(len(current), 4) if count == 1 else 0):
                yield descend(self.probe, self.dropped(deeper, 1, skip), 40, goal=goal)

    def dropped(self, current: Candidate, count: int, skip: int = 0) -> Candidate:
        """Drop a few at a time, since the loss of one point changes what its neighbours are worth."""
        target = len(current) - count
        while len(current) > target:
            self.probe.budget.spend(2 * algebra_work(len(current)))
            order = np.argsort(_worth(current), kind="stable")
            batch = min(max(1, count // 4), len(current) - target)
            current = current.subset(np.sort(np.delete(order, slice(skip, skip + batch))))
        return examine(self.probe, current.points)

    def restart(self) -> None:
        """Dropping points cannot change a set's kind of shape, so also try fresh, smaller sets."""
        proposer, rng = self.proposer, self.proposer.rng
        if len(self.best) > 1:
            for proposal, _ in zip(low_diagonal(proposer), range(18), strict=False):
                if isinstance(proposal, Candidate) and np.diagonal(proposal.gram).min() < 0:
                    self.reduce_from(proposer.attempt(proposal.points[[np.diagonal(proposal.gram).argmin()]]))
        failures = 0
        while (size := len(self.best)) > 2 and failures < (4 if size == 3 else 60):
            site = proposer.site(int(rng.choice([2, 3, 4, 6, 10])), rotated=failures % 3 == 2)
            count = size - 1 if failures % 2 or size == 3 else int(rng.integers(size // 2 + 1, min(2 * size, size + 30)))
            starts = [proposer.attempt(proposer.small_set(site, count)) for _ in range(4)]
            if usable := [start for start in starts if isinstance(start, Candidate)]:
                self.reduce_from(descend(self.probe, max(usable, key=_promise), 40, goal=1e-3))
            failures = failures + 1 if len(self.best) == size else 0

    def reduce_from(self, start: object) -> None:
        if isinstance(start, Candidate) and self.holds(start):
            self.reduce(start)


def _promise(candidate: Candidate) -> float:
    """A violation is best. Failing that, an eigenvalue that is small, but not merely because points nearly coincide."""
    lowest = candidate.lowest
    return 1 - lowest if lowest < -1e-9 else -abs(np.log10(max(lowest, 1e-16)) + 1.5)


def _worth(candidate: Candidate) -> Array:
    """How far the lowest eigenvalue would rise without each point, to first order in the secular equation."""
    values, vectors = candidate.spectrum
    gaps = np.maximum(values[1:] - values[0], 1e-14)
    return np.asarray(vectors[:, 0] ** 2 / ((vectors[:, 1:] ** 2 / gaps).sum(axis=1) + 1e-300))
