"""What is wrong with one function or claim, the fair status for that, and how it is put to the student."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mercer.grading.added.answers import Answer
from mercer.grading.hints import ENOUGH, Trial, likely_mistake
from mercer.grading.results import BLEMISHES, Blemish, Example, Item, Mark
from mercer.grading.suite import Step
from mercer.properties.edges import EDGES, Edge, is_breakdown_at_self, meets_itself
from mercer.properties.model import FIVE_DIGITS, THREE_DIGITS, Failure, evaluate
from mercer.properties.runners.wording import arguments, digits_to_differ, reproduce, shown
from mercer.properties.translation import lecture_calls
from mercer.runtime.calls import Outcome
from mercer.status import Status

Answers = Sequence[Sequence[Outcome]]  # to an item's cases, step by step
Failures = Mapping[int, Failure]  # by the position of the step

RARE = 1 / 40  # of the cases: an input that comes once in 100 is seldom drawn more often than this
_ROOT_MARGIN = 30  # the rounding goes with the points' squared lengths, and shows damped in the other entries
EARNING: tuple[Status, ...] = ("edge_only", "passed")  # the lesser first

_STOPS: Mapping[str, Status] = {"timed_out": "timed_out", "crashed": "crashed", "over_limit": "over_limit"}
_ERRORS: Mapping[str, Status] = {"NotImplementedError": "missing", "MemoryError": "over_limit"}
_NO_EDGE_EXCUSES = ("changed_argument", "overwritten", "history", "forbidden")  # wrong wherever they show
_UNFINISHED = ("NotImplementedError", "NameError", "UnboundLocalError", "AttributeError", "ImportError")
_MENDABLE: Mapping[str, Blemish] = {"changed_argument": "in_place", "wrong_shape": "shape"}


def merit(status: Status) -> int:
    return EARNING.index(status) + 1 if status in EARNING else 0


def claim_status(own: Status, functions: Collection[Status], need_right_functions: bool) -> Status:
    """A claim may hold by luck for a wrong formula, and fail for one that is nearly right. Neither must pay off."""
    if not all(map(merit, functions)):
        if not need_right_functions or not merit(own):
            return own
        return "blocked" if own == "passed" else "failed"
    return "edge_only" if own != "passed" and "edge_only" in functions else own


def failure_in(item: Item, step: Step, outcomes: Sequence[Outcome], overlooked: Collection[Blemish]) -> Failure | None:
    """Judge one case as if these blemishes were none."""
    if "in_place" in overlooked:
        outcomes = [each if each.value is None else each._replace(fault=None) for each in outcomes]
    if "shape" in overlooked:
        outcomes = _reshaped(item, step, outcomes)
    failure = evaluate(step.prop, step.experiment, outcomes)
    is_overlooked = failure is not None and "precision" in overlooked and failure.gap <= FIVE_DIGITS
    return None if is_overlooked else failure


def _reshaped(item: Item, step: Step, outcomes: Sequence[Outcome]) -> list[Outcome]:
    reshaped = []
    for call, outcome in zip(lecture_calls(step.experiment), outcomes, strict=True):
        if outcome.value is not None and item.form:
            outcome = outcome._replace(value=item.form.reshaped(outcome.value, call))
        elif outcome.value is not None and isinstance(answer := step.experiment.judge, Answer):
            result = Outcome.of(answer.reshaped(outcome.result))
            outcome = outcome._replace(value=result.value, layout=result.layout)
        reshaped.append(outcome)
    return reshaped


@dataclass(frozen=True)
class Finding:
    """What is wrong with the answers to one item's cases."""

    positions: tuple[int, ...]  # for each property that fails, the case that shows it best; the best of all first
    failed_cases: int
    hint: str = ""
    edges: tuple[Edge, ...] = ()  # if it is wrong only there
    blemishes: tuple[Blemish, ...] = ()  # if its values are right on ordinary cases
    is_forgiven: bool = False  # they are all that is wrong, and cost nothing
    overlooked: frozenset[Blemish] = frozenset()  # in the cases that show it


class Assessment:
    """Sorts an item's failures into blemishes, failures at edges, and those that nothing excuses."""

    def __init__(
        self, item: Item, steps: Sequence[Step], edges: Sequence[frozenset[Edge]], answers: Answers, failed: Failures
    ) -> None:
        self._item = item
        self._steps = steps
        self._edges = edges
        self._answers = answers
        self._failed = failed
        self._wrong = dict(failed)  # what is left once the blemishes are set aside
        self._blemished: dict[Blemish, set[int]] = {}
        if not item.is_claim:  # a claim follows its functions in this
            self._set_blemishes_aside()

    @property
    def blemishes(self) -> Collection[Blemish]:
        return self._blemished.keys()

    def finding(self, forgiven: Collection[Blemish], stateful: bool) -> Finding:
        """If `stateful`, it is shown on a case that spans several calls."""
        excuses = self._excuses()
        if (plain := next((position for position in self._wrong if not excuses[position]), None)) is not None:
            overlooked = frozenset(self.blemishes)
            positions = self._simplest(self._wrong, stateful, self._wrong[plain].kind)
            return Finding(positions, len(self._wrong), self._hint(overlooked), overlooked=overlooked)
        overlooked = frozenset(self.blemishes) & frozenset(forgiven)
        charged = {name: self._blemished[name] for name in BLEMISHES if name in set(self.blemishes) - overlooked}
        if not charged and not self._wrong:
            positions = self._simplest(self._failed, stateful)
            return Finding(positions, 0, blemishes=tuple(filter(overlooked.__contains__, BLEMISHES)), is_forgiven=True)
        blemishes = []
        telling: set[int] = set()
        for name, blemished in charged.items():
            ordinary = {position for position in blemished if not self._edges[position]}
            if ordinary or name == "in_place":
                blemishes.append(name)
                telling |= ordinary or blemished
            else:  # it is plainer to say where it fails
                excuses |= {position: self._edges[position] for position in blemished}
        positions = self._simplest(telling or excuses, stateful)
        count = len(set(self._wrong).union(*charged.values()))
        edges = _explaining(list(excuses.values()), self._edges)
        return Finding(positions, count, self._hint(overlooked), edges, tuple(blemishes), overlooked=overlooked)

    def _set_blemishes_aside(self) -> None:
        for position, failure in self._failed.items():
            self._mend(position, failure)
        is_imprecise = self._set_last_digits_aside()
        # A property that is stated of the exact result need not hold of a blemished one, once its values are right.
        has_values = any(failure.property.endswith(".values") for failure in self._failed.values())
        judge = self._steps[0].experiment.judge
        is_partly_stated = isinstance(judge, Answer) and "properties" in judge.hows
        if has_values and not is_partly_stated and (is_imprecise or (self._item.added and "shape" in self.blemishes)):
            for position, failure in list(self._wrong.items()):
                if failure.kind == "wrong_value" and not _compares_values(failure):
                    self._set_aside(position, "precision" if is_imprecise else "shape")

    def _set_last_digits_aside(self) -> bool:
        """Whether the function is imprecise throughout, and not only at edges."""
        compared = {at: _root_aside(it) for at, it in self._wrong.items() if _compares_values(it)}
        if not any(it.gap <= FIVE_DIGITS and not self._steps[at].is_stateful for at, it in compared.items()):
            return False  # a slight error after a slight change of the arguments comes from a cache
        gaps = [failure.gap for position, failure in compared.items() if not self._edges[position]]
        near = sum(gap <= FIVE_DIGITS for gap in gaps)
        is_imprecise = bool(gaps) and near >= len(gaps) / 2 and all(gap <= THREE_DIGITS for gap in gaps)
        for position, failure in compared.items():
            # What keeps five digits on ordinary inputs may keep none where they cancel, tie or underflow.
            edges = self._edges[position]
            is_hard = bool(edges) and (edges != {"single"} or failure.gap == math.inf)  # or the right one is 0
            if failure.gap <= FIVE_DIGITS or (is_imprecise and (is_hard or failure.gap <= THREE_DIGITS)):
                self._set_aside(position, "precision")
        return is_imprecise

    def _mend(self, position: int, failure: Failure | None) -> None:
        overlooked: set[Blemish] = set()
        while failure and (blemish := _MENDABLE.get(failure.kind)) and blemish not in overlooked:
            overlooked.add(blemish)
            failure = failure_in(self._item, self._steps[position], self._answers[position], overlooked)
        if failure and failure.kind == "wrong_shape":
            overlooked.discard("shape")
        for blemish in overlooked:
            self._set_aside(position, blemish)
        if failure:
            self._wrong[position] = failure

    def _set_aside(self, position: int, blemish: Blemish) -> None:
        self._blemished.setdefault(blemish, set()).add(position)
        self._wrong.pop(position, None)

    def _excuses(self) -> dict[int, frozenset[Edge]]:
        """For each wrong case, the edges that it can be put down to."""
        errors = Counter(failure.error for failure in self._wrong.values())
        right = (step for position, step in enumerate(self._steps) if position not in self._wrong)
        can_meet_itself = any(meets_itself(call) for step in right for call in step.experiment.calls)
        # If it often fails on later calls of a run, and never on a first one, it keeps something.
        is_later = [self._steps[position].is_stateful and it.call > 0 for position, it in self._wrong.items()]
        has_cache = len(is_later) >= ENOUGH and all(is_later)
        excuses = {}
        for position, failure in self._wrong.items():
            edges = self._edges[position]
            is_rare = failure.kind == "raised" and errors[failure.error] <= round(RARE * len(self._steps))
            if has_cache or failure.kind in _NO_EDGE_EXCUSES:
                edges = frozenset()
            elif can_meet_itself and is_breakdown_at_self(failure):
                edges |= {"repeated"}
            elif not edges and is_rare and failure.error not in _UNFINISHED:
                edges |= {"extreme"}
            excuses[position] = edges
        return excuses

    def _simplest(self, positions: Collection[int], stateful: bool, kind: str | None = None) -> tuple[int, ...]:
        def difficulty(position: int) -> tuple[bool, bool, tuple[int, int], int]:
            """What goes wrong on ordinary inputs matters most, though it may be shown on a smaller one."""
            step = self._steps[position]
            is_aside = kind is not None and self._wrong[position].kind != kind
            return step.is_stateful != stateful, is_aside, step.size, position

        firsts: dict[str, int] = {}
        for position in sorted(positions, key=difficulty):
            firsts.setdefault(self._steps[position].prop.name, position)
        return tuple(firsts.values())

    def _hint(self, overlooked: Collection[Blemish]) -> str:
        if self._item.is_claim:
            return ""
        mended = set(overlooked) - {"precision"}
        if any(failure.kind == "wrong_shape" for failure in self._wrong.values()):  # it is all one mistake
            mended.discard("shape")
        trials = []
        for position, (step, outcomes) in enumerate(zip(self._steps, self._answers, strict=True)):
            if (failure := self._failed.get(position)) and mended:
                outcomes = _reshaped(self._item, step, outcomes) if "shape" in mended else outcomes
                failure = failure_in(self._item, step, outcomes, mended)
            trials.append(Trial(step.experiment, outcomes, failure, not self._edges[position]))
        return likely_mistake(self._item.form, trials) or ""


def _compares_values(failure: Failure) -> bool:
    return failure.kind == "wrong_value" and failure.expected is not None


def _root_aside(failure: Failure) -> Failure:
    """On the diagonal of k(X, X), a distance that should be 0 errs by the root of the rounding that shows elsewhere."""
    right, given = failure.expected, failure.actual
    are_arrays = isinstance(right, np.ndarray) and isinstance(given, np.ndarray)
    if not (are_arrays and right.shape == given.shape == right.shape[:1] * 2 and right.ndim == 2 and right.any()):
        return failure
    elsewhere = float(np.abs(given - right)[~np.eye(len(right), dtype=bool)].max(initial=0) / np.abs(right).max())
    is_root = elsewhere < failure.gap <= _ROOT_MARGIN * math.sqrt(elsewhere) and elsewhere <= FIVE_DIGITS
    return replace(failure, gap=elsewhere) if is_root and meets_itself(failure.calls[failure.call]) else failure


def _explaining(failed: list[frozenset[Edge]], every: Sequence[frozenset[Edge]]) -> tuple[Edge, ...]:
    """A case may lie on several edges. The cause is one that many failed cases have, and few that passed."""
    totals = Counter(edge for each in every for edge in each)
    chosen: list[Edge] = []
    while failed:
        counts = Counter(edge for each in failed for edge in sorted(each))
        chosen.append(max(counts, key=lambda edge: counts[edge] ** 2 / max(totals[edge], counts[edge])))
        failed = [each for each in failed if chosen[-1] not in each]
    return tuple(chosen)


@dataclass(frozen=True)
class Flaw:
    """A failure, and the case that shows it."""

    step: Step
    failure: Failure
    finding: Finding = field(default_factory=lambda: Finding((), 0))  # an empty one, if the answers never came
    cases: int = 0
    others: tuple[Failure, ...] = ()  # one for each further property that fails
    digest: str = ""  # of all the answers

    def found(self, **changes: Any) -> "Flaw":
        return replace(self, finding=replace(self.finding, **changes))

    @property
    def is_stop(self) -> bool:
        """Whether it cost the process, so that the other cases are unknown."""
        return self.failure.kind in _STOPS

    @property
    def cause(self) -> Status:
        return _STOPS.get(self.failure.kind) or _ERRORS.get(self.failure.error, "failed")

    @property
    def status(self) -> Status:
        if self.finding.is_forgiven:
            return "passed"
        return "edge_only" if self.finding.edges or self.finding.blemishes else self.cause

    @property
    def edge_words(self) -> tuple[str, ...]:
        return tuple(EDGES[edge] for edge in self.finding.edges)

    def blaming(self, wrong: Collection[str]) -> "Flaw":
        """A claim that compares two functions cannot tell which is at fault; their own contracts can."""
        calls = self.failure.calls
        culprit = next((position for position, call in enumerate(calls) if call.function in wrong), None)
        if culprit is None or self.failure.function in wrong:
            return self
        function = calls[culprit].function
        message = "is wrong, and takes this claim with it: mend it first"
        return replace(
            self, failure=Failure(self.failure.property, "wrong_value", message, function, calls, call=culprit)
        )

    def mark(self, file: str) -> Mark:
        """`file` holds the function, for the snippet to import."""
        failure = self.failure
        message = f"{failure.function} {failure.message}"
        if self.status == "missing":
            return Mark("missing", f"{message}: it, or a function that it calls, is not written yet")
        if sum(call.function == failure.function for call in failure.calls) > 1 and not self.is_stop:
            message += f" (call {failure.call + 1} of {len(failure.calls)} in the snippet)"
        right = _right_value(self.step) if failure.expected is None else failure.expected
        digits = digits_to_differ(right, failure.actual)
        expected, actual = ("" if each is None else shown(each, digits) for each in (right, failure.actual))
        given = tuple(arguments(failure.calls[failure.call]))
        example = Example(self.step.prop.statement, given, expected, actual, reproduce(failure, file))
        finding = self.finding
        mark = Mark(self.status, message, finding.hint, example, finding.failed_cases, self.cases, self.edge_words)
        return replace(mark, blemishes=finding.blemishes)


def _right_value(step: Step) -> Any:
    """For a call that gave no numbers to judge: a judge that knows the value states it for an answer of no shape."""
    if len(step.experiment.calls) != 1:
        return None
    failure = evaluate(step.prop, step.experiment, [Outcome(np.empty((0, 0, 0)))])
    return failure.expected if failure else None
