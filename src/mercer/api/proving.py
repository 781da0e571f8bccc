"""`mercer.prove` and `mercer.valid_range`, and the answers that they return."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from mercer.deciding import prover_first, range_of
from mercer.errors import InputError
from mercer.runtime.limits import checked_seconds
from mercer.runtime.random_states import random_states_kept
from mercer.subject.criteria import checked_kind
from mercer.validity import asking
from mercer.validity.answers import Proved, Split
from mercer.validity.trusted.question import Scope
from mercer.views import proof
from mercer.views.finding_model import Described, KernelDescription
from mercer.views.report import Report
from mercer.views.showing import Shown
from mercer.writing import save_figure, write_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Shown(Shown):
    """Plots and files are imported as they are needed, since Matplotlib and pydantic are slow to load."""

    _view = proof

    def plot(self: Any, path: str | PathLike[str] | None = None) -> "Figure":
        """Draw the profile beside its spectrum, or the range, and save the picture if given a path."""
        from mercer.views.proof_plot import draw

        figure = draw(self)
        if path is not None:
            save_figure(figure, Path(path))
        return figure

    def save(self: Any, path: str | PathLike[str]) -> None:
        """Write the derivation for `mercer recheck`."""
        from mercer.validity.stored import as_data

        write_output(Path(path), json.dumps(as_data(self), indent=1, ensure_ascii=False) + "\n")


@dataclass(frozen=True, eq=False, repr=False)
class Answer(_Shown, Proved):
    """It has `verdict`, `steps`, `counterexample`, `values` and `suggestion`, and is true only if "valid"."""

    finding: Described | None = None  # where it was the search that refuted the code

    def _report(self) -> Report:
        if self.finding is None:
            return super()._report()
        from mercer.views import finding

        return [*finding.report(self.finding), proof.closing(self)]

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        if self.finding is None:
            return super().plot(path)
        from mercer.views.finding_plot import draw

        figure = draw(self.finding)
        if path is not None:
            save_figure(figure, Path(path))
        return figure

    def save(self, path: str | PathLike[str]) -> None:
        """Write the derivation, or a certificate if the search found the points, for `mercer recheck`."""
        if self.finding is None:
            super().save(path)
        else:
            self.finding.write_certificate(Path(path))


@dataclass(frozen=True, eq=False, repr=False)
class Range(_Shown, Split):
    """`valid`, `invalid` and `unknown` are lists of (low, high) that cover the span."""


@random_states_kept()
def prove(
    kernel: object,
    dim: int | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    sphere: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    kind: str = "kernel",
    budget: float = 5.0,
    *,
    style: str = "auto",
    for_all: Mapping[str, tuple[float, float]] | bool | None = None,
    outputs: int | None = None,
) -> Answer:
    """Prove that a formula is a kernel, or that it is not. The verdict is "unknown" if neither is found.

    `kernel` is a formula such as "exp(-r^2)", a NumPy function or a library's kernel object. For code the proof is
    about the formula that is recovered from it. The domain is all of space, unless `low`, `high` or the radius of a
    `sphere` is given. With no `dim`, "valid" means in every dimension and "invalid" in at least one.
    `kind="variogram"` asks about conditional negative definiteness. `budget` is in seconds.

    `for_all={"l": (0, math.inf)}` asks about every value in these open intervals, and `for_all=True` about every value
    that a library's constraints allow. With several `outputs`, a formula is a matrix such as "[[a, b], [c, d]]".
    """
    request = _request(kernel, asking.scope_of(dim, low, high, sphere), parameters, kind, style, budget, outputs)
    request = asking.for_all_values(request, for_all)
    decision = prover_first(request)
    assert decision.answer is not None
    finding = None
    if decision.answer.witness is not None and decision.result is not None and decision.kernel is not None:
        finding = Described(
            **vars(decision.result), subject=KernelDescription.of(kernel, decision.kernel, decision.parameters)
        )
    return Answer(**vars(decision.answer), finding=finding)


@random_states_kept()
def valid_range(
    kernel: object,
    parameter: str,
    span: tuple[float, float],
    dim: int | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    sphere: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    kind: str = "kernel",
    budget: float = 30.0,
    *,
    style: str = "auto",
    outputs: int | None = None,
) -> Range:
    """Split the `span` of a parameter into parts that are proved valid, proved invalid or undecided.

    Each part is proved for every value in it. The other arguments are those of `prove`.
    """
    request = _request(kernel, asking.scope_of(dim, low, high, sphere), parameters, kind, style, budget, outputs)
    return Range(**vars(range_of(request, parameter, span)))


def _request(
    kernel: object,
    scope: Scope,
    parameters: Mapping[str, Any] | None,
    kind: str,
    style: str,
    budget: float,
    outputs: int | None,
) -> asking.Request:
    if outputs is not None and (isinstance(outputs, bool) or not isinstance(outputs, Integral) or outputs < 1):
        raise InputError(f"outputs must be a whole number, at least 1, not {outputs!r}")
    seconds = checked_seconds("budget", budget)
    return asking.Request(kernel, scope, dict(parameters or {}), checked_kind(kind), style, seconds, outputs=outputs)


def recheck_derivation(path: Path, budget: float = 60.0) -> Answer | Range:
    """Replay a saved derivation. `InputError` names the first step that does not follow."""
    found = asking.replay(path, checked_seconds("budget", budget))
    return Answer(**vars(found)) if isinstance(found, Proved) else Range(**vars(found))
