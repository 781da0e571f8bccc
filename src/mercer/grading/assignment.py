"""An assignment: what earns points, by which properties, and under what rules."""

import importlib.util
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.added import public
from mercer.grading.added.files import InstructorFiles
from mercer.grading.added.reading import Added, read_added
from mercer.grading.course_files import read_course_files
from mercer.grading.results import Item
from mercer.grading.salvage.loader import Request
from mercer.grading.salvage.surroundings import stand_in
from mercer.grading.sandbox.stand_ins import find_callable
from mercer.grading.schema import AssignmentFile, MarkingTable, read_file, read_functions, unknown
from mercer.properties.catalogue import TITLES, everything
from mercer.properties.contracts.reference import REFERENCE
from mercer.properties.domain import OPTIONAL, REQUIRED, SIGNATURES
from mercer.properties.forms import Form
from mercer.properties.model import Property
from mercer.properties.narrowing import Narrowing
from mercer.properties.translation import Conventions
from mercer.status import Status

TOOLS = ("sq_dists",)  # the lecture builds its kernels from these, and makes no claim about them
UNGRADED_SECONDS = 30  # for a function; right code written with plain loops needs a fiftieth of this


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
    marking: MarkingTable
    domains: Mapping[str, Narrowing]  # of each item whose domain is narrowed
    path: Path | None
    sources: tuple[Path, ...]  # the instructor's code that it names, and what that imports
    solution: Path | None  # a file that holds every function
    solutions: tuple[Path, ...]  # every file that students must not get
    modules: tuple[str, ...]  # the course's own code and data, as the assignment file lists them
    course_files: Mapping[str, bytes]  # what those hold
    template: str | None  # the course's own starter file
    examples: tuple[Path, ...]  # the files whose calls are cases
    weak: Mapping[str, str]  # for each item whose cases may let a mistake through, the reason
    instructor: InstructorFiles

    @property
    def lacks_solution(self) -> bool:
        """As a student's copy does."""
        return not all(self.instructor.has(str(path)) for path in self.solutions)

    @property
    def tools(self) -> set[str]:
        return {form.name for form in self.conventions.forms if form.lecture in TOOLS}

    @property
    def added(self) -> dict[str, Added]:
        return {item.name: item.added for item in self.functions if item.added}

    @property
    def withheld(self) -> tuple[str, ...]:
        """Added functions that can be checked only in part, as in a student's copy."""
        return tuple(name for name, each in self.added.items() if each.absent)

    @property
    def solution_of(self) -> dict[str, tuple[Path, str | None]]:
        """For each added function that has a solution: its file, and its name there unless a scenario uses it."""
        return {
            name: (each.solution_file, each.solution_name) for name, each in self.added.items() if each.solution_file
        }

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
        wanted = tuple(dict.fromkeys(name for item in self.functions for name in item.needs))
        forbidden = tuple(name for item in self.functions for name in item.forbidden)
        return Request(wanted, self.allowed_imports, self.seconds, course_files=self.course_files, forbidden=forbidden)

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
        for name, each in self.added.items():
            for role, file in each.absent.items():
                raise InputError(f"{self.path}: the file that holds the {role} of {name} does not exist: {file}")
        if self.solution and not self.solution.exists():
            raise InputError(f"{self.path}: the solution {self.solution.name} does not exist")
        for path in (path for path in self.examples if not path.exists()):
            raise InputError(f"{self.path}: {path.name}, under `examples`, does not exist")
        if absent := [package for package in self.packages if not is_installed(package)]:
            raise InputError(f"{self.path} allows {absent[0]}, which is not installed here: install it first")
        if unknown := [name for name in self.request.forbidden if find_callable(name) is None]:
            raise InputError(
                f"{self.path} forbids {unknown[0]}, which is no function or class of a module that is installed here. "
                'Give its full name, as in "numpy.linalg.svd". For a whole package, use allowed_imports'
            )


def is_installed(package: str) -> bool:
    """Looking a top-level name up runs none of its code."""
    return package in sys.modules or importlib.util.find_spec(package) is not None


def load_assignment(path: Path | None = None, work: Path | None = None) -> Assignment:
    """Without a file: the lecture's sixteen functions and seven claims, at one point each.

    `work` is a file to be checked. A student may have given it the solution's name, so public cases come before it.
    """
    spec = AssignmentFile() if path is None else read_file(path)
    try:
        return _build(spec, path, work)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def whole_lecture(extras: Collection[str]) -> Assignment:
    """For `verify`: with these further groups, for no points, and the parts of the claims that run on the reference."""
    points = dict.fromkeys(REQUIRED, 1) | {name: 0 for name in OPTIONAL if name in extras}
    spec = AssignmentFile.model_validate({"functions": points, "limits": {"seconds": UNGRADED_SECONDS}})
    lecture = _build(spec, None, None)
    properties = everything(extras)
    claims = [replace(claim, properties=_of(claim.name, properties)) for claim in lecture.claims]
    if promises := _of(REFERENCE.name, properties):
        claims.insert(0, Item(REFERENCE.name, REFERENCE.title, 0, promises, 0, ()))
    return replace(lecture, claims=tuple(claims))


def _build(spec: AssignmentFile, path: Path | None, work: Path | None) -> Assignment:
    _require_known(spec.names, SIGNATURES, "names")
    if misplaced := [key for key in spec.functions or () if key in AssignmentFile.model_fields]:
        raise InputError(unknown(misplaced[0], (), "functions"))
    conventions, tables = read_functions(spec.functions, spec.names, spec.conventions)
    if twice := tables.keys() & spec.custom:
        raise InputError(f"two functions are named {min(twice)}")
    folder = path.parent if path else Path()
    files = InstructorFiles(folder, without=work if (folder / public.FILE).exists() else None)
    shared = spec.domain.within() if spec.domain else Narrowing()
    own = {name: table.domain for name, table in tables.items()} | {name: it.domain for name, it in spec.custom.items()}
    domains = {name: table.within(shared) if table else shared for name, table in own.items()}
    properties = conventions.translate_all(everything(OPTIONAL))
    share = spec.marking.edge_share
    functions = [_lecture_item(form, tables[form.label].points, properties, share) for form in conventions.forms]
    claims = list(_claims(spec.claims, properties, conventions, spec.marking))
    domains |= {claim.name: _common([domains[name] for name in claim.tests]) for claim in claims}
    functions, claims = ([_narrowed(item, domains[item.name]) for item in each] for each in (functions, claims))
    added = {name: read_added(name, spec, files, domains[name]) for name in spec.custom}
    graded = {*(form.name for form in conventions.forms), *added}
    functions += [_added_item(name, each, spec.custom[name].points, graded, share) for name, each in added.items()]
    forbid = {name: tuple(table.forbid) for each in (tables, spec.custom) for name, table in each.items()}
    functions = [replace(item, forbidden=forbid[item.name]) for item in functions]
    solution = files.path(spec.solution) if spec.solution else None
    solutions = tuple(dict.fromkeys(filter(None, [solution, *(each.solution_file for each in added.values())])))
    examples = tuple(map(files.path, spec.examples))
    if examples and not solution:
        raise InputError("`examples` needs the key solution, whose calls they record")
    assignment = Assignment(
        title=spec.title,
        file=spec.file,
        seed=spec.seed,
        functions=tuple(functions),
        claims=tuple(claims),
        conventions=conventions,
        allowed_imports=None if spec.allowed_imports is None else tuple(spec.allowed_imports),
        seconds=spec.limits.seconds,
        memory_mb=spec.limits.memory_mb,
        marking=spec.marking,
        domains={name: domain for name, domain in domains.items() if domain != Narrowing()},
        path=path,
        sources=tuple(dict.fromkeys([*files.sources, *filter(Path.exists, (*solutions, *examples))])),
        solution=solution,
        solutions=solutions,
        modules=tuple(spec.modules),
        course_files=read_course_files(files.folder, spec.modules, private=solutions),
        template=spec.template,
        examples=examples,
        weak={name: each[name].weak for each in (tables, spec.custom) for name in each if each[name].weak},
        instructor=files,
    )
    if not assignment.max_score:
        raise InputError("nothing earns any points")
    return assignment


def _lecture_item(form: Form, points: float, properties: Sequence[Property], edge_share: float) -> Item:
    own = _of(form.label, properties)
    names = (form.name,)
    signature = form.signature
    return Item(form.label, signature.returns, points, own, edge_share, names, names, signature=signature, form=form)


def _added_item(name: str, added: Added, points: float, graded: Collection[str], edge_share: float) -> Item:
    """A scenario may also call functions that have marks of their own."""
    title, signature, needs = added.signature.returns, added.signature, added.usage.needs
    defines = (name,) if name in needs else tuple(each for each in needs if each not in graded)
    return Item(name, title, points, added.properties, edge_share, needs, defines, signature=signature, added=added)


def _claims(
    listed: dict[str, float] | None, properties: Sequence[Property], conventions: Conventions, rules: MarkingTable
) -> Iterator[Item]:
    """Without a list, every claim that the chosen functions bear on."""
    names = {name.removeprefix("claim "): name for name in TITLES}
    _require_known(listed or (), names, "claims")
    in_lecture = {prop.name: prop.needs for prop in everything()}
    for number, name in names.items():
        if listed is not None and number not in listed:
            continue
        if own := _of(name, properties):
            forms = {each: conventions.in_claims[each] for prop in own for each in in_lecture[prop.name]}.values()
            needs = tuple(dict.fromkeys(form.name for form in forms))
            tests = tuple(form.label for form in forms)
            has_tools = rules.follow_through and any(form.lecture not in TOOLS for form in forms)
            tools = tuple(form.label for form in forms if has_tools and form.lecture in TOOLS)
            points = listed[number] if listed else 1.0
            yield Item(name, TITLES[name], points, own, rules.edge_share, needs, tests=tests, tools=tools)
        elif listed:
            raise InputError(f"{name} needs functions that [functions] leaves out: take it out of [claims]")


def _common(domains: Sequence[Narrowing]) -> Narrowing:
    """A claim stays inside the domain of every function that it calls."""
    without = tuple(dict.fromkeys(edge for each in domains for edge in each.without))
    limits: dict[str, tuple[float, float]] = {}
    for name, (low, high) in (limit for each in domains for limit in each.limits.items()):
        least, most = limits.get(name, (low, high))
        limits[name] = max(low, least), min(high, most)
    return Narrowing(without, limits)


def _narrowed(item: Item, domain: Narrowing) -> Item:
    return replace(item, properties=tuple(map(domain.apply, item.properties)))


def _of(group: str, properties: Sequence[Property]) -> tuple[Property, ...]:
    return tuple(prop for prop in properties if prop.group == group)


def _require_known(keys: Collection[str], known: Collection[str], table: str) -> None:
    if strangers := [key for key in keys if key not in known]:
        raise InputError(unknown(strangers[0], known, table))
