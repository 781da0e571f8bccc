"""An assignment: what earns points, by which properties, and under what rules."""

import importlib.util
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.custom import read_custom
from mercer.grading.results import Status
from mercer.grading.salvage.inert import stand_in
from mercer.grading.salvage.loader import Request
from mercer.grading.schema import AssignmentFile, read_file, unknown
from mercer.properties.catalogue import TITLES, lecture
from mercer.properties.conventions import Conventions
from mercer.properties.model import Property
from mercer.properties.signatures import OPTIONAL, REQUIRED, SIGNATURES, Signature


@dataclass(frozen=True)
class Item:
    """A function or a claim. It earns its points when all of its properties hold."""

    name: str  # the function's, as the students know it, or "claim 6"
    title: str
    points: float
    properties: tuple[Property, ...]
    signature: Signature | None = None  # a claim has none
    lecture_name: str | None = None  # of a function from the lecture

    @property
    def is_claim(self) -> bool:
        return self.signature is None

    @cached_property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for prop in self.properties for name in prop.needs))

    def earned(self, status: Status) -> float | None:
        return None if status == "not_graded" else self.points * (status == "passed")


@dataclass(frozen=True)
class Assignment:
    title: str
    file: str  # the name under which students hand their work in
    seed: int
    functions: tuple[Item, ...]
    claims: tuple[Item, ...]
    conventions: Conventions
    allowed_imports: tuple[str, ...] | None
    seconds: float
    memory_mb: int
    path: Path | None = None
    sources: tuple[Path, ...] = ()  # the instructor's Python files that it names
    withheld: tuple[str, ...] = ()  # added functions whose solution is absent, as in a student's copy
    modules: tuple[str, ...] = ()  # the course's own code and data, relative to the assignment file
    solution: Path | None = None  # a file that holds every function
    solutions: tuple[Path, ...] = ()  # every file that students must not get
    solution_of: Mapping[str, tuple[Path, str | None]] = field(default_factory=dict)  # of each added function

    @cached_property
    def items(self) -> tuple[Item, ...]:
        return self.functions + self.claims

    @property
    def properties(self) -> tuple[Property, ...]:
        return tuple(prop for item in self.items for prop in item.properties)

    @cached_property
    def max_score(self) -> float:
        return round(sum(item.points for item in self.items), 6)

    @property
    def files(self) -> tuple[Path, ...]:
        """The instructor's own, which are neither submissions nor readable by them."""
        return self.sources if self.path is None else (self.path, *self.sources)

    @property
    def request(self) -> Request:
        """How a submission is to be loaded."""
        return Request(tuple(item.name for item in self.functions), self.allowed_imports, self.seconds)

    @property
    def packages(self) -> list[str]:
        """Those that it promises to students, and that must therefore be installed."""
        allowed = {name.partition(".")[0] for name in self.allowed_imports or ()}
        return sorted(name for name in allowed - sys.stdlib_module_names if stand_in(name) is None)

    def score(self, statuses: Sequence[Status]) -> float | None:
        """The total for these statuses, one for each item. None unless every item has a verdict."""
        earned = [item.earned(status) for item, status in zip(self.items, statuses, strict=True)]
        return None if None in earned else round(sum((points or 0.0) for points in earned), 6)

    def require_gradable(self) -> None:
        """Grading needs the whole assignment, where a student's own check makes do with part."""
        if self.withheld:
            raise InputError(f"{self.path}: the file that holds the solution of {self.withheld[0]} does not exist")
        if absent := [package for package in self.packages if not is_installed(package)]:
            raise InputError(f"{self.path} allows {absent[0]}, which is not installed here: install it first")


def is_installed(package: str) -> bool:
    """Looking a top-level name up runs none of its code."""
    return package in sys.modules or importlib.util.find_spec(package) is not None


def load_assignment(path: Path | None = None) -> Assignment:
    """Without a file: the lecture's sixteen functions and seven claims, at one point each."""
    spec = AssignmentFile() if path is None else read_file(path)
    try:
        return _build(spec, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build(spec: AssignmentFile, path: Path | None) -> Assignment:
    points = dict.fromkeys(REQUIRED, 1.0) if spec.functions is None else spec.functions
    _require_known(points, SIGNATURES, "functions")
    _require_known(spec.names, SIGNATURES, "names")
    conventions = Conventions(names=spec.names, **spec.conventions.model_dump())
    chosen = [conventions.name(function) for function in points]
    everyone = [*map(conventions.name, REQUIRED.keys() - points.keys()), *chosen]
    if twice := [name for name, count in (Counter(everyone) | Counter([*chosen, *spec.custom])).items() if count > 1]:
        raise InputError(f"two functions are named {twice[0]}")
    properties = [prop for prop in lecture(conventions, OPTIONAL.keys() & points) if set(prop.needs) <= set(chosen)]
    functions = []
    for function, name in zip(points, chosen, strict=True):
        signature = conventions.signature(function)
        functions.append(Item(name, signature.returns, points[function], _of(name, properties), signature, function))
    customs = [read_custom(name, table, path.parent if path else Path()) for name, table in spec.custom.items()]
    functions += [Item(c.name, c.signature.returns, c.points, c.properties, c.signature) for c in customs]
    assignment = Assignment(
        title=spec.title,
        file=spec.file,
        seed=spec.seed,
        functions=tuple(functions),
        claims=tuple(_claims(spec.claims, properties)),
        conventions=conventions,
        allowed_imports=None if spec.allowed_imports is None else tuple(spec.allowed_imports),
        seconds=spec.limits.seconds,
        memory_mb=spec.limits.memory_mb,
        path=path,
        sources=tuple(dict.fromkeys(source for custom in customs for source in custom.sources)),
        withheld=tuple(custom.name for custom in customs if custom.is_withheld),
        modules=tuple(spec.modules),
    )
    if not assignment.max_score:
        raise InputError("nothing earns any points")
    return assignment


def _claims(listed: dict[str, float] | None, properties: list[Property]) -> Iterator[Item]:
    """Without a list, every claim that the chosen functions bear on."""
    names = {name.removeprefix("claim "): name for name in TITLES}
    _require_known(listed or (), names, "claims")
    for number, name in names.items():
        if listed is not None and number not in listed:
            continue
        if own := _of(name, properties):
            yield Item(name, TITLES[name], listed[number] if listed else 1.0, own)
        elif listed:
            raise InputError(f"{name} needs functions that [functions] leaves out: take it out of [claims]")


def _of(group: str, properties: list[Property]) -> tuple[Property, ...]:
    return tuple(prop for prop in properties if prop.group == group)


def _require_known(keys: Collection[str], known: Collection[str], table: str) -> None:
    if strangers := [key for key in keys if key not in known]:
        raise InputError(unknown(strangers[0], known, table))
