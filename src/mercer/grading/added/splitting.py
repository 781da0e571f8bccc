"""Split an added function's cases into public and graded ones. Students hold the answers to the first."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mercer.grading.added.inputs import Inputs
from mercer.grading.added.public import key_of, published
from mercer.properties.model import Case, Property
from mercer.properties.runners.cases import drawn_cases

PUBLIC_CASES = 30  # beside the ordinary ones


@dataclass(frozen=True)
class Split:
    prop: Property  # on its whole domain
    inputs: Inputs
    seed: int  # the assignment's
    folder: Path

    @cached_property
    def public_cases(self) -> list[Case]:
        """Those that `mercer init` writes."""
        drawn = drawn_cases(self.prop, self.seed + 1)
        if len(drawn) < self.prop.examples:  # there are hardly any others, so half are kept for the grade
            return drawn[1::2][:PUBLIC_CASES]
        return [*drawn[:PUBLIC_CASES], *self.inputs.ordinary_cases(self.prop, self.seed + 1)]

    @cached_property
    def _published(self) -> frozenset[str] | None:
        return published(self.folder, self.prop.group)

    @cached_property
    def _public(self) -> frozenset[str]:
        """Without the file, what it would hold: it may have been moved to where students get it."""
        return frozenset(map(key_of, self.public_cases)) if self._published is None else self._published

    def is_published(self, case: Case) -> bool:
        return bool(self._published and key_of(case) in self._published)

    def may_grade(self, case: Case) -> bool:
        return (self.prop.admits is None or self.prop.admits(case)) and key_of(case) not in self._public
