"""The assignment file's keys, and plain words for what is wrong with one."""

import ast
import difflib
import keyword
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import tomli
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mercer.errors import InputError
from mercer.grading.added.comparing import Compare
from mercer.properties.domain import REQUIRED, SIGNATURES
from mercer.properties.forms import (
    FIXABLE,
    Bandwidth,
    Directions,
    Form,
    Layout,
    Penalty,
    choices,
    omissible,
    parameters_in,
    parse_header,
)
from mercer.properties.narrowing import Narrowing
from mercer.properties.translation import Conventions

MAX_BYTES = 1 << 20
STARTER_NAME = r"^\w[\w.-]*\.py$"


def is_python_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _python_name(name: str) -> str:
    if not is_python_name(name):
        raise ValueError(f"{name!r} is not a name that Python accepts")
    return name


Name = Annotated[str, AfterValidator(_python_name)]
DottedName = Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")]
Points = Annotated[float, Field(ge=0, le=1e6)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)


def unknown_key(key: str, known: Collection[str], place: str) -> str:
    close = difflib.get_close_matches(key.lower(), list(known), n=1)
    advice = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(known)}."
    where = f" in [{place}]" if place else ""
    return f"unknown key {key!r}{where}. {advice}"


class DomainTable(Table):
    """Beside `without`, each key is a limit, such as `rows = [2, 30]`."""

    model_config = Table.model_config | ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]]

    without: list[str] = Field(default_factory=list)

    def within(self, outer: Narrowing | None = None) -> Narrowing:
        """One function's domain adds to the assignment's."""
        outer = outer or Narrowing()
        limits = {name: (low, high) for name, (low, high) in self.__pydantic_extra__.items()}
        return Narrowing(tuple(dict.fromkeys([*outer.without, *self.without])), {**outer.limits, **limits})


def _header(text: str) -> str:
    try:
        header = parse_header(text)
        for default in filter(None, (*header.defaults, *header.kw_defaults)):
            ast.literal_eval(default)
    except (SyntaxError, ValueError):
        raise ValueError('it should list the parameters with plain defaults, as in "X, Y, gamma=1.0"') from None
    return ast.unparse(header)


def _constant(value: object) -> object:
    if not isinstance(value, bool | int | float | str):
        raise ValueError("it should be a number, a string, true or false")
    return value


class ConventionsTable(Table):
    """For every function that does not say otherwise."""

    bandwidth: Bandwidth = "sigma"
    kernels: Literal["matrix", "pairwise"] = "matrix"
    points: Literal["rows", "columns"] = "rows"
    penalty: Penalty = "lambda"
    pca_centred: bool = False


class FunctionTable(Table):
    points: Points = 1.0
    lecture: str | None = None
    name: Name | None = None
    signature: Annotated[str, AfterValidator(_header)] = ""
    arguments: list[Name] | None = None
    fixed: dict[Name, Annotated[Any, AfterValidator(_constant)]] = Field(default_factory=dict)
    layout: Layout | None = None
    bandwidth: Bandwidth | None = None
    penalty: Penalty | None = None
    centred: bool | None = None
    directions: Directions | None = None
    root: bool | None = None
    result: int | None = Field(default=None, ge=0)
    forbid: list[DottedName] = Field(default_factory=list)
    weak: str = ""
    domain: DomainTable | None = None


# `rbf_kernel = 3` is short for a table with the points alone.
FunctionEntry = Annotated[FunctionTable, BeforeValidator(lambda it: it if isinstance(it, dict) else {"points": it})]


def read_functions(
    tables: Mapping[str, FunctionTable] | None, names: Mapping[str, str], shared: ConventionsTable
) -> tuple[Conventions, dict[str, FunctionTable]]:
    """The forms of the functions, and the table of each label."""
    tables = dict.fromkeys(REQUIRED, FunctionTable()) if tables is None else tables
    forms = []
    labelled = {}
    for key, table in tables.items():
        if (table.lecture or key) not in SIGNATURES:
            raise InputError(_not_in_lecture(key, table))
        form = _form(key, table, names, shared)
        if fault := _fault(form):
            raise InputError(f"[functions.{key}]: {fault}")
        if form.label in labelled:
            raise InputError(f"two functions are named {form.label}")
        forms.append(form)
        labelled[form.label] = table
    return Conventions(tuple(forms)), labelled


def _not_in_lecture(key: str, table: FunctionTable) -> str:
    if table.lecture:
        return f"[functions.{key}]: the lecture has no {table.lecture}. Its functions are {', '.join(SIGNATURES)}"
    return unknown_key(key, SIGNATURES, "functions")


def _form(key: str, table: FunctionTable, names: Mapping[str, str], shared: ConventionsTable) -> Form:
    lecture = table.lecture or key
    label = key if table.lecture else table.name or names.get(key, key)
    allowed = choices(lecture)
    is_pairwise = shared.kernels == "pairwise" and SIGNATURES[lecture].is_kernel
    inherited = {
        "layout": "pairs" if is_pairwise else shared.points,
        "bandwidth": shared.bandwidth,
        "penalty": shared.penalty,
        "centred": shared.pca_centred,
    }
    settings: dict[str, Any] = {key: value for key, value in inherited.items() if value in allowed.get(key, ())}
    own = table.model_dump(include={*inherited, "directions", "root"}, exclude_none=True)
    for setting, value in own.items():
        if setting not in allowed:
            raise InputError(f"[functions.{key}]: {setting} does not apply to {lecture}")
        if value not in allowed[setting]:
            raise InputError(f"[functions.{key}]: {setting} of {lecture} is one of {list(allowed[setting])}")
    free = (role for role in SIGNATURES[lecture].parameters if role not in table.fixed)
    arguments = tuple(free if table.arguments is None else table.arguments)
    form = Form(lecture, table.name or label, label, arguments, table.signature, table.fixed, result=table.result)
    return replace(form, **settings | own)


def _fault(form: Form) -> str | None:
    roles = form.function.parameters
    if not is_python_name(form.name):
        return f"{form.name!r} is not a name that Python accepts"
    if strangers := [each for each in form.arguments if each not in (*roles, *form.fixed)]:
        return f"the arguments of {form.lecture} are {', '.join(roles)}. Give {strangers[0]} a value under `fixed`"
    if len(set(form.arguments)) < len(form.arguments):
        return "`arguments` names one twice"
    for role, value in form.fixed.items():
        if role not in (*roles, *form.arguments):
            return f"{role} is fixed, but is not among the arguments"
        if role in roles and (role not in FIXABLE or not FIXABLE[role].admits(value)):
            return f"{role} cannot be fixed at {value!r}"
    spared = () if form.layout == "pairs" else omissible(form.lecture)
    if absent := [role for role in roles if role not in (*form.arguments, *form.fixed, *spared)]:
        return f"`arguments` lacks {absent[0]}"
    if form.header and len(parameters_in(parse_header(form.header))) != len(form.arguments):
        return f"`signature` must have one parameter for each of {', '.join(form.arguments)}"
    return None


def _comparisons(given: object) -> object:
    words = given if isinstance(given, list) and given else [given]
    if not all(word in get_args(Compare) for word in words):
        raise ValueError(f"it should be one of {', '.join(get_args(Compare))}, or a list with one for each part")
    return tuple(given) if isinstance(given, list) else given


class LimitsTable(Table):
    seconds: float = Field(default=10.0, gt=0, le=3600)
    memory_mb: int = Field(default=512, ge=64, le=1 << 20)


class MarkingTable(Table):
    edge_share: float = Field(default=0.75, ge=0, le=1)  # of the points, for a failure at edges or a blemish
    forgive_precision: bool = False
    forgive_shape: bool = False
    forgive_in_place: bool = False
    follow_through: bool = True
    claims_need_right_functions: bool = True


class CustomTable(Table):
    points: Points = 1.0
    description: str = ""
    solution: str | None = None
    scenario: str | None = None
    inputs: str
    compare: Annotated[Any, AfterValidator(_comparisons)] = "values"
    properties: list[str] = Field(default_factory=list)
    tolerance: str | None = None
    forbid: list[DottedName] = Field(default_factory=list)
    weak: str = ""
    domain: DomainTable | None = None


class AssignmentFile(Table):
    version: Literal[1] = 1
    title: str = "Kernel methods"
    file: str = Field(default="kernels.py", pattern=STARTER_NAME)
    template: str | None = None
    seed: int = Field(default=0, ge=0)
    allowed_imports: list[DottedName] | None = None
    modules: list[str] = Field(default_factory=list)
    solution: str | None = None
    examples: list[str] = Field(default_factory=list)
    functions: dict[str, FunctionEntry] | None = None
    claims: dict[str, Points] | None = None
    names: dict[str, Name] = Field(default_factory=dict)
    conventions: ConventionsTable = Field(default_factory=ConventionsTable)
    limits: LimitsTable = Field(default_factory=LimitsTable)
    marking: MarkingTable = Field(default_factory=MarkingTable)
    domain: DomainTable | None = None
    custom: dict[Name, CustomTable] = Field(default_factory=dict)


_TABLES: Mapping[str, type[Table]] = {
    "functions": FunctionTable,
    "conventions": ConventionsTable,
    "limits": LimitsTable,
    "marking": MarkingTable,
    "custom": CustomTable,
}


def read_file(path: Path) -> AssignmentFile:
    if not path.is_file():
        raise InputError(f"{path} is not an assignment file: `mercer init` writes one")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB, so it is no assignment file")
    try:
        return AssignmentFile.model_validate(tomli.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path}: " + "; ".join(map(_explain, error.errors()))) from None


def unknown(key: str, known: Collection[str], place: str) -> str:
    if place and key in AssignmentFile.model_fields:
        return f"{key} belongs at the top of the file, above [{place}]"
    return unknown_key(key, known, place)


def _explain(error: Mapping[str, Any]) -> str:
    *place, key = (str(part) for part in error["loc"] if part != "[key]")
    if place[:1] == ["functions"] and key == "points":  # which may have been written as a bare number
        *place, key = place
    if error["type"] == "extra_forbidden":
        return unknown(key, (_TABLES[place[0]] if place else AssignmentFile).model_fields, ".".join(place))
    if error["type"] == "missing":
        return f"[{'.'.join(place)}] needs the key {key}"
    if len(place) == 1 and key in AssignmentFile.model_fields:  # such as a title among the points
        return unknown(key, (), place[0])
    if "domain" in place[:1] + place[2:] and "without" not in (*place, key):
        limit = [*place, key][: place.index("domain") + 2]
        return f"{'.'.join(limit)} should give the least and the most, as in [2, 30]"
    return f"{'.'.join([*place, key])} = {error['input']!r}: {error['msg'].removeprefix('Value error, ')}"
