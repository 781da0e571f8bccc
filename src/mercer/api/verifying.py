"""`mercer.verify`."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from mercer import kernels
from mercer.errors import InputError
from mercer.grading.assignment import load_assignment, whole_lecture
from mercer.grading.self_check import Report, SelfCheck, Work
from mercer.properties.catalogue import EXTRAS
from mercer.properties.domain import OPTIONAL
from mercer.properties.runners.cases import Profile
from mercer.runtime.loading import require_file
from mercer.runtime.shelter import is_sheltered
from mercer.views import verification
from mercer.views.showing import Shown

PathLike = str | os.PathLike[str]
Target = PathLike | ModuleType | Mapping[str, Any] | None


class Verification(Shown, Report):
    """Has `passed`, `score`, `max_score` and `statuses`. It prints as the command does, and shows in a notebook."""

    _view = verification

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> str:
        return json.dumps(self.as_dict(), indent=2, allow_nan=False)


class _Skipped(Verification):
    """For a file that calls `verify` as it is being checked. Only the file sees this, and it must not stop the file."""

    @property
    def passed(self) -> bool:
        return True

    def __repr__(self) -> str:
        return "Not run, since Mercer is checking this file."


def verify(
    target: Target,
    assignment: PathLike | None = None,
    *,
    only: str | Iterable[str] = (),
    profile: Profile = "quick",
    optional: bool = False,
    seed: int | None = None,
) -> Verification:
    """Check the lecture's functions and claims, or an assignment's, and work out the points that they earn.

    `target` is the path of a script or a notebook, a module, or a namespace such as `globals()`; None is the reference.
    A file runs in worker processes, and the others in this one. `only` names functions, or claims by number.
    """
    if profile not in get_args(Profile):
        raise InputError(f"profile is one of {get_args(Profile)}, not {profile!r}")
    if seed is not None and (not isinstance(seed, int) or seed < 0):
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
    if assignment is not None and not isinstance(assignment, str | os.PathLike):
        raise InputError(f"assignment must be the path of an assignment file, not a {type(assignment).__name__}")
    if assignment is not None and target is None:
        raise InputError("--assignment needs the FILE to check")
    if assignment is not None and optional:
        raise InputError("with an assignment, list the optional functions in its file")
    if is_sheltered():
        return _Skipped(str(target), profile, seed or 0, ())
    work, name = _work(target)
    if assignment is not None:
        rules = load_assignment(Path(assignment).absolute(), work if isinstance(work, Path) else None)
    elif target is None:
        rules = whole_lecture(EXTRAS)
    else:
        rules = whole_lecture(OPTIONAL if optional else ())
    check = SelfCheck(work, name, rules, profile, rules.seed if seed is None else seed, is_reference=target is None)
    if isinstance(only, str):
        only = [only]
    words = [word.strip() for each in only for word in str(each).split(",")]
    return Verification(**vars(check.report(words)))


def _work(target: Target) -> tuple[Work, str]:
    """The work, and the name by which a snippet imports it."""
    if target is None:
        return vars(kernels), "mercer.kernels"
    if isinstance(target, ModuleType):
        return vars(target), "Your code" if target.__name__ == "__main__" else target.__name__
    if isinstance(target, Mapping):
        return target, "Your code"
    if not isinstance(target, str | os.PathLike):
        raise InputError(
            f"verify takes a path, a module or a namespace such as globals(), not a {type(target).__name__}"
        )
    path = Path(target)
    require_file(path)
    return path, str(path)
