"""What `mercer verify` finds out."""

from dataclasses import dataclass

from mercer.grading.results import Mark
from mercer.properties.runners.cases import Profile
from mercer.properties.running import PropertyResult
from mercer.status import Status


@dataclass(frozen=True)
class Line:
    """One function or claim."""

    name: str
    mark: Mark  # as the grader would give it
    results: tuple[PropertyResult, ...]
    points: float | None = None  # None: it is not for credit
    earned: float | None = None  # None also where only the grader can tell
    rests_on: tuple[str, ...] = ()  # of a claim: the functions that it tests and that have not passed

    @property
    def status(self) -> Status:
        """The thorough profile may find a fault that the grade's cases miss."""
        is_missed = self.mark.status == "passed" and not self.mark.helpers and not self.holds
        return "failed" if is_missed else self.mark.status

    @property
    def holds(self) -> bool:
        """Whether it is right as it stands, with the student's own helpers."""
        return self.mark.status == "passed" and all(result.status == "passed" for result in self.results)


@dataclass(frozen=True)
class Report:
    target: str
    profile: Profile
    seed: int
    lines: tuple[Line, ...]
    notes: tuple[str, ...] = ()  # what this run cannot check

    @property
    def passed(self) -> bool:
        """Whether everything was checked, and held."""
        return bool(self.lines) and all(line.holds for line in self.lines)

    @property
    def is_undecided(self) -> bool:
        """Nothing was found wrong, but something could not be checked."""
        return not self.passed and all(line.holds or line.status == "inconclusive" for line in self.lines)

    @property
    def statuses(self) -> dict[str, Status]:
        return {line.name: line.status for line in self.lines}

    @property
    def results(self) -> list[PropertyResult]:
        return [result for line in self.lines for result in line.results]

    @property
    def score(self) -> float:
        """The points earned, without those for functions that could not be checked."""
        return round(sum(line.earned or 0.0 for line in self.lines), 6)

    @property
    def max_score(self) -> float:
        return round(sum(line.points or 0.0 for line in self.lines), 6)
