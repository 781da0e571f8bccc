"""Read a `[custom]` table: the instructor's solution, a strategy for the inputs, and perhaps a scenario."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from importlib.util import decode_source
from pathlib import Path
from types import FunctionType
from typing import Any

from hypothesis import strategies as st

from mercer.errors import InputError
from mercer.grading.added.answers import Answer
from mercer.grading.added.contracts import Setting, Solution, solution_contract, stated_property
from mercer.grading.added.files import InstructorFiles, split
from mercer.grading.added.inputs import Inputs
from mercer.grading.added.public import FILE, PublicCases, Split, code_digest, read_public, scenario_digest
from mercer.grading.added.scenarios import Usage, cut_out, usage_of
from mercer.grading.definitions import Definitions
from mercer.grading.drafting.freedoms import other_rounding
from mercer.grading.schema import AssignmentFile, CustomTable
from mercer.properties.domain import Signature
from mercer.properties.edges import Place, places_in
from mercer.properties.model import Case, Property
from mercer.properties.narrowing import Narrowing
from mercer.runtime.calls import Call, quiet
from mercer.runtime.scenarios import Code, Scenario


@dataclass(frozen=True)
class Added:
    signature: Signature
    usage: Usage
    properties: tuple[Property, ...]  # none in a student's copy that holds nothing to check it by
    scenario: Scenario | None
    solution_file: Path | None
    solution_name: str | None  # None where a scenario uses the whole file
    solution: Solution | None
    inputs: Inputs | None
    answer: Callable[[Case], Answer | None]
    split: Split | None  # None unless results are compared with a solution that is at hand
    absent: Mapping[str, str]  # what the instructor has kept from this copy, and the file that holds it
    is_unchecked: bool  # this copy cannot compare its results, though the grade will
    rules: str  # the table, as text
    checks: str  # a digest of the code that draws its inputs and sets its tolerances

    @property
    def references(self) -> dict[str, Callable[..., Any]]:
        """The solution's own version of each function and class that it needs."""
        definitions = self.solution.definitions if self.solution else {}
        return {name: definitions[name] for name in self.usage.needs if name in definitions}

    def places(self, case: Case) -> frozenset[Place]:
        """The edges in the arguments, and the ties that show only in the solution's result."""
        answer = self.answer(case)
        ties = {Place("ties", "the result")} if answer and any(answer.free) else set()
        return places_in(case) | ties

    def public_answers(self) -> list[Answer]:
        return list(filter(None, map(self.answer, self.split.public_cases if self.split else ())))


def read_added(name: str, spec: AssignmentFile, files: InstructorFiles, domain: Narrowing) -> Added:
    try:
        with quiet():
            return _Reader(name, spec, files, domain).read()
    except InputError as error:
        raise InputError(f"[custom.{name}]: {error}") from None


class _Reader:
    def __init__(self, name: str, spec: AssignmentFile, files: InstructorFiles, domain: Narrowing) -> None:
        self._name = name
        self._spec = spec
        self._files = files
        self._domain = domain
        self._table: CustomTable = spec.custom[name]
        self._absent: dict[str, str] = {}
        self._split: Split | None = None
        self._file, self._attribute = (
            split(given, name) if (given := self._table.solution or spec.solution) else ("", name)
        )
        if self._table.compare == "properties" and not self._table.properties:
            raise InputError('compare = "properties" needs the key properties')
        if not self._file and self._table.compare != "properties":
            raise InputError('it needs the key solution, unless compare = "properties"')
        if self._table.domain and self._table.domain.within().limits:
            raise InputError("its domain takes only `without`: its inputs set the limits")

    @cached_property
    def _home(self) -> Setting:
        return self._files.home(self._file, self._spec.modules)

    def read(self) -> Added:
        name, table, files = self._name, self._table, self._files
        inputs = self._inputs()
        definitions = self._definitions()
        public = read_public(files.folder, name, table.compare) if "solution" in self._absent else None
        if inputs is None and public is None:
            raise InputError(f"{self._absent.get('inputs') or self._file} does not exist")
        tolerance = self._find("tolerance", table.tolerance) if table.tolerance and definitions else None
        stated = [holds for reference in table.properties if (holds := self._find("properties", reference))]
        pattern = self._pattern(inputs, definitions, public, stated)
        if public and pattern.scenario and public.scenario != scenario_digest(pattern.scenario):
            raise InputError(f"its scenario has changed since {FILE} was written: ask for new copies of both")
        solution = None
        if definitions is not None:
            samples = inputs.samples if inputs else ()
            problems = files.problems(self._file)
            rounding = partial(other_rounding, files.solution(self._file)) if self._spec.examples else None
            solution = Solution(
                pattern, definitions, table.compare, tolerance, self._home, files.course, samples, problems, rounding
            )
        source = solution or public
        answer = source.answer if source else lambda case: None
        usage = self._usage(pattern, inputs, definitions, public)
        properties = list(self._properties(pattern, inputs, solution, public, stated))
        if len({prop.name for prop in properties}) < len(properties):
            raise InputError("its properties need distinct names, and none may be called values")
        checks = filter(files.has, (split(each)[0] for each in (table.inputs, table.tolerance) if each))
        return Added(
            signature=Signature(pattern.names, table.description, ""),
            usage=usage,
            properties=tuple(replace(prop, needs=usage.needs) for prop in properties),
            scenario=pattern.scenario,
            solution_file=files.path(self._file) if self._file else None,
            solution_name=None if table.scenario else self._attribute,
            solution=solution,
            inputs=inputs,
            answer=answer,
            split=self._split,
            absent=self._absent,
            is_unchecked=not any(prop.checks_values or table.compare == "properties" for prop in properties),
            rules=repr(table.model_dump(exclude={"points", "description", "weak"})),
            checks=code_digest(repr(table.compare), *(decode_source(files.path(file).read_bytes()) for file in checks)),
        )

    def _find(self, role: str, reference: str) -> Any:
        if self._files.has(file := split(reference)[0]):
            return self._files.find(reference)
        self._absent[role] = file
        return None

    def _inputs(self) -> Inputs | None:
        """A strategy with the parameter `solution` is given it, and so cannot be drawn from in a student's copy."""
        reference = self._table.inputs
        if (found := self._find("inputs", reference)) is None:
            return None
        if not isinstance(found, FunctionType) or "solution" not in inspect.signature(found).parameters:
            return Inputs.of(found, reference, self._files.course)
        if not self._file:
            raise InputError(f"{reference} takes a solution, so the table needs the key solution")
        if not self._files.has(self._file):
            return None
        return Inputs.of(partial(found, Code(self._files.solution(self._file))), reference, self._home)

    def _definitions(self) -> Mapping[str, Any] | None:
        if not self._file:
            return None
        if not self._files.has(self._file):
            self._absent = {"solution": self._file} | self._absent
            return None
        if self._table.scenario:
            return self._files.solution(self._file)
        return {self._name: self._files.solution(self._file, self._attribute)[self._attribute]}

    def _pattern(
        self,
        inputs: Inputs | None,
        definitions: Mapping[str, Any] | None,
        public: PublicCases | None,
        stated: list[Any],
    ) -> Call:
        """The call, without its arguments."""
        scenario = None
        function = self._find("scenario", self._table.scenario) if self._table.scenario else None
        if self._table.scenario and function is not None:
            if not isinstance(function, FunctionType):
                raise InputError(f"the scenario {self._table.scenario} must be a plain function")
            file, attribute = split(self._table.scenario)
            graded = Definitions(self._files.path(file).read_text("utf-8")).functions if file == self._file else ()
            scenario = cut_out(self._files.path(file), attribute, self._spec.modules, graded)
        if public is not None or inputs is None:
            names, keywords = (public.parameters, public.keywords) if public else ((), 0)
        elif function is not None:
            names, keywords = inputs.bound_to(function, skipped=1)
        elif definitions is not None and not self._table.scenario:
            names, keywords = inputs.bound_to(definitions[self._name])
        else:
            names = inputs.bound_to(stated[0] if stated else None, skipped=1)[0]
            keywords = 0
        return Call(self._name, (), names=names, keywords=keywords, is_nested=True, scenario=scenario)

    def _usage(
        self, pattern: Call, inputs: Inputs | None, definitions: Mapping[str, Any] | None, public: PublicCases | None
    ) -> Usage:
        """For a scenario, what it takes from the solution; failing that, what its source spells out."""
        if public is not None:
            return public.usage
        if pattern.scenario is None:
            return Usage((self._name,), {})
        if definitions is None or inputs is None:
            first = re.search(rf"def {pattern.scenario.name}\(\s*(\w+)", pattern.scenario.source)
            spelt = re.findall(rf"\b{first[1] if first else 'code'}\.(\w+)", pattern.scenario.source)
            return Usage(tuple(dict.fromkeys(spelt)), {})
        calls = [replace(pattern, args=tuple(map(case.get, pattern.names))) for case in inputs.samples]
        with self._home():
            return usage_of(calls, definitions)

    def _properties(
        self,
        pattern: Call,
        inputs: Inputs | None,
        solution: Solution | None,
        public: PublicCases | None,
        stated: list[Any],
    ) -> Iterator[Property]:
        if "scenario" in self._absent:
            return
        compare, course = self._table.compare, self._files.course
        if public and public.answers:
            known = st.sampled_from(public.cases)
            contract = solution_contract(pattern, known, partial(_known_answer, public), compare)
            yield replace(contract, corners=lambda: public.cases, examples=1)
            yield from (stated_property(pattern, known, holds, None, course) for holds in stated if inputs is None)
        if inputs is None:
            return
        drawn = [stated_property(pattern, inputs.strategy, holds, solution, course) for holds in stated]
        if solution and compare != "properties":
            drawn.insert(0, solution_contract(pattern, inputs.strategy, solution.answer, compare))
        if without := self._domain.without:
            drawn = [replace(prop, admits=partial(_avoids, without, inputs, solution)) for prop in drawn]
        if solution and drawn:
            drawn = [replace(prop, admits=partial(_is_answered, solution, prop.admits)) for prop in drawn]
        if drawn and drawn[0].checks_values:
            self._split = Split(drawn[0], inputs, self._spec.seed, self._files.folder)
            drawn = [replace(prop, admits=self._split.may_grade) for prop in drawn]
        recorded = partial(self._files.recorded, self._spec, self._name, pattern.names)
        corners = cache(lambda: [*recorded(), *inputs.ordinary_cases(drawn[0], seed=0)])
        yield from (replace(prop, corners=corners) for prop in drawn)


def _is_answered(solution: Solution, admits: Callable[[Case], bool] | None, case: Case) -> bool:
    return (admits is None or admits(case)) and solution.can_judge(case)


def _known_answer(public: PublicCases, case: Case) -> Answer:
    if (answer := public.answer(case)) is None:
        raise KeyError("not a public case")
    return answer


def _avoids(edges: Collection[str], inputs: Inputs, solution: Solution | None, case: Case) -> bool:
    """The arguments are looked at first, since the solution itself may fail at those edges."""
    return inputs.avoids(edges, case) and not ("ties" in edges and solution and any(solution.answer(case).free))
