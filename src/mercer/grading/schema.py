"""The assignment file's keys, and plain words for what is wrong with one."""

import difflib
import keyword
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from mercer.errors import InputError

MAX_BYTES = 1 << 20


def _python_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(f"{name!r} is not a name that Python accepts")
    return name


Name = Annotated[str, AfterValidator(_python_name)]
Points = Annotated[float, Field(ge=0, le=1e6)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)


class ConventionsTable(_Table):
    bandwidth: Literal["sigma", "gamma"] = "sigma"
    kernels: Literal["matrix", "pairwise"] = "matrix"
    points: Literal["rows", "columns"] = "rows"
    penalty: Literal["lambda", "n_lambda"] = "lambda"
    pca_centred: bool = False


class LimitsTable(_Table):
    seconds: float = Field(default=10.0, gt=0, le=3600)
    memory_mb: int = Field(default=512, ge=64, le=1 << 20)


class CustomTable(_Table):
    points: Points = 1.0
    description: str = ""
    solution: str
    inputs: str
    properties: list[str] = []
    tolerance: str | None = None


class AssignmentFile(_Table):
    version: Literal[1] = 1
    title: str = "Kernel methods"
    file: str = Field(default="kernels.py", pattern=r"^\w[\w.-]*\.py$")
    seed: int = Field(default=0, ge=0)
    allowed_imports: list[Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")]] | None = None
    modules: list[str] = []
    solution: str | None = None
    functions: dict[str, Points] | None = None
    claims: dict[str, Points] | None = None
    names: dict[str, Name] = {}
    conventions: ConventionsTable = Field(default_factory=ConventionsTable)
    limits: LimitsTable = Field(default_factory=LimitsTable)
    custom: dict[Name, CustomTable] = {}


_TABLES: Mapping[str, type[_Table]] = {"conventions": ConventionsTable, "limits": LimitsTable, "custom": CustomTable}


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
    close = difflib.get_close_matches(key.lower(), list(known), n=1)
    advice = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(known)}."
    return f"unknown key {key!r}{place and f' in [{place}]'}. {advice}"


def _explain(error: Mapping[str, Any]) -> str:
    *place, key = (str(part) for part in error["loc"] if part != "[key]")
    if error["type"] == "extra_forbidden":
        return unknown(key, (_TABLES[place[0]] if place else AssignmentFile).model_fields, ".".join(place))
    if error["type"] == "missing":
        return f"[{'.'.join(place)}] needs the key {key}"
    if place and key in AssignmentFile.model_fields:  # such as a title among the points
        return unknown(key, (), place[0])
    return f"{'.'.join([*place, key])} = {error['input']!r}: {error['msg'].removeprefix('Value error, ')}"
