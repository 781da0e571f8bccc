"""What the tables of an assignment file share."""

import difflib
import keyword
from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def is_python_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _python_name(name: str) -> str:
    if not is_python_name(name):
        raise ValueError(f"{name!r} is not a name that Python accepts")
    return name


Name = Annotated[str, AfterValidator(_python_name)]
Points = Annotated[float, Field(ge=0, le=1e6)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)


def unknown_key(key: str, known: Collection[str], place: str) -> str:
    close = difflib.get_close_matches(key.lower(), list(known), n=1)
    advice = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(known)}."
    return f"unknown key {key!r}{place and f' in [{place}]'}. {advice}"
