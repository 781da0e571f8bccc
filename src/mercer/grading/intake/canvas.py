"""The parts of a file's name in a Canvas download: {name}_[LATE_]{user}_{attachment}_{file}."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_NAME = re.compile(
    r"(?P<name>.*?)_??(?P<late>(?:LATE|late)_)?(?P<anon>anon_)?(?<![^_])"
    r"(?P<user>[1-9]\d*|(?<=anon_)[A-Za-z0-9]+)_(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
_THIRD_NUMBER = re.compile(r"([1-9]\d*)_(.+)|(?:text|link)\.html")
_REPEATED = re.compile(r"(-\d{1,2}|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=(\.\w+)+$)")
_FIRST_ID = 100  # below this, a number is likelier to count teams or exercises than to be one of Canvas's IDs


@dataclass(frozen=True)
class CanvasName:
    name: str
    late: bool
    user: str
    upload: int  # the attachment's number; 0 for a typed answer or a link
    file: str


def original_name(file: str) -> str:
    """Without what Canvas adds to a name that the student has used before. It may have been the student's own."""
    return _REPEATED.sub("", file) or file


def read_names(names: Sequence[str]) -> dict[str, CanvasName]:
    """Those that fit. In team_1_101_9001_a.py the 1 is a group's, but in ann_101_9001_3_a.py the 3 is the file's."""
    readings = {name: _readings(found) for name in names if (found := _NAME.fullmatch(name))}
    certain = [only for only, *others in readings.values() if not others and only.user.isdigit() and only.upload]
    usual = [statistics.median(sizes) for sizes in zip(*map(_sizes, certain), strict=True)]

    def oddness(reading: CanvasName) -> float:
        """One class's IDs are of much the same size."""
        if not usual:
            return sum(0 < number < _FIRST_ID for number in (int(reading.user), reading.upload))
        return sum(abs(size - typical) for size, typical in zip(_sizes(reading), usual, strict=False))

    return {name: min(each, key=oddness) if each[1:] else each[0] for name, each in readings.items()}


def _readings(found: re.Match[str]) -> list[CanvasName]:
    name, upload = found["name"] or (found["anon"] or "").rstrip("_"), int(found["upload"] or 0)
    first = CanvasName(name, bool(found["late"]), found["user"], upload, found["file"] or "text.html")
    if not upload or found["late"] or found["anon"] or not (third := _THIRD_NUMBER.fullmatch(first.file)):
        return [first]
    shifted = {"name": f"{name}_{first.user}", "user": str(upload), "file": third[2] or "text.html"}
    return [first, CanvasName(late=False, upload=int(third[1] or 0), **shifted)]


def _sizes(reading: CanvasName) -> list[float]:
    return [math.log(number) for number in (int(reading.user), reading.upload) if number]
