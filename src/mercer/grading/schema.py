"""The assignment file's keys, and plain words for what is wrong with one."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import tomli
from pydantic import AfterValidator, Field, ValidationError

from mercer.errors import InputError
from mercer.grading.added.comparing import Compare
from mercer.grading.domain_table import DomainTable
from mercer.grading.function_tables import ConventionsTable, FunctionEntry, FunctionTable
from mercer.grading.toml_tables import Name, Points, Table, unknown_key

MAX_BYTES = 1 << 20


def _comparisons(given: object) -> object:
    words = given if isinstance(given, list) and given else [given]
    if not all(word in get_args(Compare) for word in words):
        raise ValueError(f"it should be one of {', '.join(get_args(Compare))}, or a list with one for each part")
    return tuple(given) if isinstance(given, list) else given


class LimitsTable(Table):
    seconds: float = Field(default=10.0, gt=0, le=3600)
    memory_mb: int = Field(default=512, ge=64, le=1 << 20)


class MarkingTable(Table):
    edge_share: float = Field(default=0.75, ge=0, le=1)  # of the points, for what fails only at edges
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
    domain: DomainTable | None = None


class AssignmentFile(Table):
    version: Literal[1] = 1
    title: str = "Kernel methods"
    file: str = Field(default="kernels.py", pattern=r"^\w[\w.-]*\.py$")
    seed: int = Field(default=0, ge=0)
    allowed_imports: list[Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")]] | None = None
    modules: list[str] = Field(default_factory=list)
    solution: str | None = None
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
