"""`mercer.find_counterexample`, and the result that it returns."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mercer.counterexamples.adapters import Kernel, adapt, fixed_dim, label
from mercer.counterexamples.certificate import Certificate
from mercer.counterexamples.formula import Formula, parse_formula
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.result import Result
from mercer.counterexamples.search import Problem, Progress, quiet_numerics, search_in_turn
from mercer.domains import Box, Domain, Sphere
from mercer.errors import InputError
from mercer.runtime.budget import Budget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RISING_DIMS = range(1, 11)


@dataclass(frozen=True)
class Subject:
    """Which kernel a finding is about."""

    name: str = "kernel"
    source: str = "kernel(X, Z)"  # the Gram matrix as a Python expression
    setup: str = ""  # Python source that binds `kernel`, if that is known
    formula: Formula | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, kernel: object, adapted: Kernel, parameters: Mapping[str, Any]) -> "Subject":
        if isinstance(kernel, Formula):
            return cls(kernel.text, formula=kernel, parameters=kernel.parameters)
        return cls(adapted.name, adapted.source, parameters=parameters)


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Result):
    """A search's result, which can print, draw and save itself."""

    subject: Subject = field(default_factory=Subject)

    def __repr__(self) -> str:
        from mercer.views.finding_text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from mercer.views.finding_html import as_html

        return as_html(self)

    def as_dict(self) -> dict[str, Any]:
        """What `mercer find --json` prints."""
        from mercer.views.finding_json import as_dict

        return as_dict(self)

    def regression_test(self) -> str:
        """The source of a NumPy-only test that fails for as long as the kernel fails on these points."""
        from mercer.views.finding_test import regression_test

        return regression_test(self)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Draw the points, the Gram matrix and its spectrum, and save the picture if given a path."""
        from mercer.views.finding_plot import draw

        figure = draw(self)
        if path is not None:
            figure.savefig(Path(path))
        return figure

    def save(self, path: str | PathLike[str]) -> None:
        """Write a certificate for `mercer recheck`."""
        subject = self.subject
        Certificate.of(self, subject.name, subject.formula is not None, dict(subject.parameters)).write(Path(path))


def find_counterexample(
    kernel: object,
    dim: int | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    budget: float | None = None,
    seed: int = 0,
    shrink: bool = True,
    *,
    sphere: float | None = None,
    data: ArrayLike | str | PathLike[str] | None = None,
    columns: Sequence[str | int] = (),
    parameters: Mapping[str, Any] | None = None,
    style: str = "auto",
    work: float | None = None,
    progress: Progress | None = None,
) -> Finding:
    """Search for points and weights v with vᵀKv < 0. Finding none proves nothing.

    `kernel` is a function k(X, Z) or k(x, z), a library's kernel object, or a formula such as "max(0, 1 - r)".
    The points lie in the box from `low` to `high` (−3 to 3 by default), on the `sphere` of that radius, or among the
    rows of `data`, an array or a file, of which `columns` chooses some by name or by position from 1.
    With no `dim`, dimensions 1 to 10 are tried and the lowest that fails is given.

    `budget` is in seconds, 5 by default, and covers the whole call. `work` is a limit on counted work, in nominal
    seconds; given alone, it makes the result the same on a busy machine. Ctrl-C returns the best so far.
    `progress` is called often, with a line that says what is going on.
    """
    limits = Budget(_limit("budget", 5.0 if budget is None and work is None else budget), _limit("work", work))
    kernel, parameters = _with_parameters(kernel, parameters)
    dim = fixed_dim(kernel, parameters) if dim is None else dim
    if (low is not None or high is not None) + (sphere is not None) + (data is not None) > 1:
        raise InputError("give one domain: a box (low and high), a sphere, or data")
    if len(columns) and data is None:
        raise InputError("columns are chosen from data, but no data is given")
    domains = _spaces(dim, low, high, sphere) if data is None else [_rows(dim, data, list(columns))]
    problems = _adapted(kernel, domains, style, parameters, limits)
    result = search_in_turn(
        [Problem(adapted.matrix, domain) for adapted, domain in problems],
        limits,
        seed=seed,
        shrink=shrink,
        progress=progress or (lambda _: None),
    )
    adapted = next(adapted for adapted, domain in problems if domain is result.domain)
    return Finding(**vars(result), subject=Subject.of(kernel, adapted, parameters))


def recheck_certificate(
    certificate: Certificate,
    kernel: object = None,
    parameters: Mapping[str, Any] | None = None,
    style: str = "auto",
    budget: float = 60.0,
) -> Finding:
    """Verify a certificate against `kernel` or, with none, against the formula in it.

    The certificate's parameters apply, under any given here, to a formula or to code of the name that it records.
    """
    limits = Budget(_limit("budget", budget))
    if kernel is None and not certificate.is_formula:
        raise InputError(
            f"the certificate is about code ({certificate.kernel}), and nothing that a certificate names is run "
            "unless you name it too: mercer recheck CERTIFICATE TARGET"
        )
    kernel = certificate.kernel if kernel is None else kernel
    is_same = certificate.is_formula if isinstance(kernel, str) else certificate.kernel.startswith(f"{label(kernel)}(")
    kernel, parameters = _with_parameters(kernel, {**(certificate.parameters if is_same else {}), **(parameters or {})})
    [(adapted, _)] = _adapted(kernel, [certificate.domain()], style, parameters, limits)
    return Finding(**vars(certificate.verify(adapted.matrix, limits)), subject=Subject.of(kernel, adapted, parameters))


def _with_parameters(kernel: object, parameters: Mapping[str, Any] | None) -> tuple[object, dict[str, Any]]:
    """A formula takes its parameters as it is read; any other kernel keeps them for later."""
    return (parse_formula(kernel, parameters), {}) if isinstance(kernel, str) else (kernel, dict(parameters or {}))


def _limit(name: str, value: float | None) -> float:
    if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
        raise InputError(f"{name} must be a positive number of seconds, not {value!r}")
    return math.inf if value is None else float(value)


def _rows(dim: int | None, data: Any, columns: Sequence[str | int]) -> Domain:
    from mercer.domains.tables import read_points, rows_of

    rows = read_points(Path(data), columns) if isinstance(data, str | PathLike) else rows_of(data, columns)
    if dim not in (None, rows.dim):
        raise InputError(f"the dimension is {dim}, but the data has {rows.dim} columns")
    return rows


def _spaces(dim: int | None, low: Any, high: Any, radius: float | None) -> list[Domain]:
    if radius is not None:
        return [Sphere(each, radius) for each in (RISING_DIMS[1:] if dim is None else [dim])]
    box = Box.of(dim, low := -3 if low is None else low, high := 3 if high is None else high)
    return [box] if dim is not None or np.ndim(low) or np.ndim(high) else [Box.of(d, low, high) for d in RISING_DIMS]


def _adapted(
    kernel: object, domains: list[Domain], style: str, parameters: Any, budget: Budget
) -> list[tuple[Kernel, Domain]]:
    """The kernel, adapted to each domain. Of several dimensions, those that it cannot be called in are left out."""

    def adapted_to(domain: Domain) -> Kernel:
        return adapt(kernel, domain.sample(np.random.default_rng(0), 9), style=style, parameters=parameters)

    usable: list[tuple[Kernel, Domain]] = []
    for domain in domains if len(domains) > 1 else ():
        with suppress(InputError, KernelFault), quiet_numerics():
            adapted = adapted_to(domain)
            # More points than dimensions, so that no shape fits by coincidence.
            Probe(adapted.matrix, domain)(domain.sample(np.random.default_rng(0), domain.dim + 1), finite=False)
            usable.append((adapted, domain))
        if usable and not budget.affords(0, budget.elapsed, share=0.25):
            break  # a slow kernel's time is better spent on searching the dimensions so far
    return usable or [(adapted_to(domains[0]), domains[0])]
