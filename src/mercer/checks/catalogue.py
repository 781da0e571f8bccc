"""The one list of checks, Mercer's and the users' own."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mercer.checks import consistency, contract, specification
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.contract import CALLABLE, varied
from mercer.checks.dtypes import DTYPES
from mercer.checks.given_gradient import GIVEN_GRADIENT
from mercer.checks.gradients import GRADIENT
from mercer.checks.gram_and_diag import DIAG, GRAM
from mercer.checks.input_derivatives import AUTOMATIC_GRADIENT, DERIVATIVES, INPUT_GRADIENT
from mercer.checks.model import Check
from mercer.checks.semidefinite import CONDITIONALLY_NEGATIVE, SEMIDEFINITE
from mercer.checks.settings import Settings
from mercer.checks.stability import STABLE
from mercer.errors import InputError
from mercer.runtime.calls import describe
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array

Assertion = Callable[[Any, Any, Any], object]

# Causes come before their effects, so that a fault is reported under the first check that explains it.
CHECKS = (
    contract.SHAPE,
    contract.ARGUMENTS,
    contract.REPEATABLE,
    contract.FINITE,
    STABLE,
    consistency.ORDER,
    consistency.BATCH,
    consistency.SYMMETRIC,
    consistency.SIZE,
    SEMIDEFINITE,
    DTYPES,
    GRAM,
    DIAG,
    GRADIENT,
    AUTOMATIC_GRADIENT,
    DERIVATIVES,
    specification.REFERENCE,
    specification.FEATURES,
    specification.STATIONARY,
)
REGISTERED: dict[str, Check] = {}  # the users' own, which run last


def check_from(function: Assertion, default: bool) -> Check:
    name = getattr(function, "__name__", "")
    if not callable(function) or not name.isidentifier():
        raise InputError(f"a check must be a named function of k, X and Z, not {function!r}")
    try:
        inspect.signature(function).bind("k", "X", "Z")
    except TypeError:
        raise InputError(f"the check {name} must take three arguments: k, X and Z") from None

    def judge(subject: CheckedKernel, X: Array, Z: Array) -> None:
        space = subject.space
        subject.begin(X, Z)
        try:
            held = function(subject.for_users, space.decoded(X.copy()), space.decoded(Z.copy()))
        except AssertionError as error:
            message = str(error).strip() or describe(error)
        except (KernelFault, InputError):
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"the check {name} raised {describe(error)}") from error
        else:
            if held is None or _is_true(held, name):
                return
            message = f"{name} returned False"
        raise KernelFault("custom", message, {"X": X, "Z": Z}, {f"{name}(k, X, Z)": None})

    statement = (inspect.getdoc(function) or name).splitlines()[0]
    return Check(name, statement, judge, varied, needs=(*CALLABLE, "finite"), default=default)


def _is_true(held: object, name: str) -> bool:
    """A check that returns its comparison, where it should assert it, must not pass for that."""
    try:
        return bool(held)
    except ValueError:
        raise InputError(f"the check {name} returned an array; it should assert, or return True or False") from None


def register(function: Assertion, default: bool) -> None:
    """A check registered again under its name replaces the old one, as when a notebook's cell is run twice."""
    check = check_from(function, default)
    if check.name in [own.name for own in CHECKS]:
        raise InputError(f"Mercer has a check called {check.name!r} already; give yours another name")
    REGISTERED[check.name] = check


def every(settings: Settings) -> Sequence[Check]:
    """All the checks, each in the form that suits these settings."""
    forms = [GIVEN_GRADIENT] * bool(settings.gradient) + [CONDITIONALLY_NEGATIVE] * (settings.kind == "variogram")
    if settings.input_gradient is not None:
        forms.append(INPUT_GRADIENT)
    return list({check.name: check for check in (*CHECKS, *REGISTERED.values(), *forms)}.values())


def selected(settings: Settings) -> Sequence[Check]:
    """The checks that these settings ask for, in order."""
    available = [
        check for check in every(settings) if not check.request or getattr(settings, check.request) not in (None, False)
    ]
    if settings.checks is None:
        return [check for check in available if check.default]
    names = known(settings.checks)
    for check in every(settings):
        if check.name in names and check not in available:
            raise InputError(f"the check {check.name!r} needs the option {check.request}")
    return [check for check in available if check.name in names]


def is_listed(check: Check, settings: Settings, outputs: int, *, has_gradient: bool = False) -> bool:
    """Unless it was named, a check is left out of the report on a kernel that lacks what it is about."""
    if check is AUTOMATIC_GRADIENT:
        return has_gradient or bool(settings.checks)
    return check is not DERIVATIVES or outputs > 1 or bool(settings.checks or settings.derivatives)


def known(names: Iterable[str], choices: Sequence[str] = ()) -> set[str]:
    """The names, once it is sure that each is a check's: one of the `choices`, or by default one on kernels."""
    choices = choices or [*(check.name for check in CHECKS), *REGISTERED]
    for name in names:
        if name not in choices:
            close = difflib.get_close_matches(str(name), choices, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the checks are {', '.join(choices)}"
            raise InputError(f"there is no check {name!r}; {hint}")
    return set(names)
