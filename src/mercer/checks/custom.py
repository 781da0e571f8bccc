"""A user's own check: a function of the kernel and two sets that asserts something."""

import inspect
from collections.abc import Callable
from typing import Any

from mercer.checks.contract import CALLABLE, varied
from mercer.checks.faults import Fault
from mercer.checks.model import Check
from mercer.checks.subject import Subject
from mercer.errors import InputError
from mercer.runtime.calls import describe
from mercer.subject.domains import Array

Assertion = Callable[[Any, Any, Any], object]


def check_from(function: Assertion, default: bool) -> Check:
    name = getattr(function, "__name__", "")
    if not callable(function) or not name.isidentifier():
        raise InputError(f"a check must be a named function of k, X and Z, not {function!r}")
    try:
        inspect.signature(function).bind("k", "X", "Z")
    except TypeError:
        raise InputError(f"the check {name} must take three arguments: k, X and Z") from None

    def judge(subject: Subject, X: Array, Z: Array) -> None:
        space = subject.space
        subject.begin(X, Z)
        try:
            held = function(subject.for_users, space.decoded(X.copy()), space.decoded(Z.copy()))
        except AssertionError as error:
            message = str(error).strip() or describe(error)
        except (Fault, InputError):
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"the check {name} raised {describe(error)}") from error
        else:
            if held is None or _is_true(held, name):
                return
            message = f"{name} returned False"
        raise Fault("custom", message, {"X": X, "Z": Z}, {f"{name}(k, X, Z)": None})

    statement = (inspect.getdoc(function) or name).splitlines()[0]
    return Check(name, statement, judge, varied, needs=(*CALLABLE, "finite"), default=default)


def _is_true(held: object, name: str) -> bool:
    """A check that returns its comparison, where it should assert it, must not pass for that."""
    try:
        return bool(held)
    except ValueError:
        raise InputError(f"the check {name} returned an array; it should assert, or return True or False") from None
