"""`mercer.find_counterexample`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from mercer.counterexamples.adapters import fixed_dim, label, least_dim
from mercer.counterexamples.certificate import Certificate
from mercer.counterexamples.formula import parse_formula
from mercer.counterexamples.problems import GivenKernel
from mercer.counterexamples.reporting import recheck
from mercer.counterexamples.search import Progress, quiet_numerics, search_in_turn
from mercer.deciding import search_first, with_guards_read
from mercer.errors import InputError
from mercer.runtime.limits import Budget, TimedOut, checked_seconds
from mercer.runtime.random_states import random_states_kept
from mercer.subject.criteria import checked_kind
from mercer.subject.domains import Domain
from mercer.subject.domains.choosing import domains_for
from mercer.subject.result import Effort, Outcome, Result
from mercer.subject.unlisted_items import is_blind_to_floats, is_plain_function, refuse_item_kernel
from mercer.views import finding as finding_view
from mercer.views.finding_model import Described, KernelDescription
from mercer.views.regression_test import regression_test
from mercer.views.showing import Shown
from mercer.writing import save_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Shown, Described):
    """A search's result, which can print, draw and save itself."""

    _view = finding_view

    def regression_test(self) -> str:
        """The source of a NumPy-only test that fails for as long as the kernel fails on these points."""
        return regression_test(self)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Draw the points, the Gram matrix and its spectrum, and save the picture if given a path."""
        from mercer.views.finding_plot import draw  # Matplotlib is slow to load

        figure: Figure = draw(self) if self.answer is None else self.answer.plot()
        if path is not None:
            save_figure(figure, Path(path))
        return figure

    def save(self, path: str | PathLike[str]) -> None:
        """Write a certificate, or the prover's derivation, for `mercer recheck`."""
        if self.answer is None:
            self.write_certificate(Path(path))
        else:
            self.answer.save(path)


@random_states_kept()
def find_counterexample(
    kernel: object,
    dim: int | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    budget: float | None = None,
    seed: int = 0,
    shrink: bool = True,
    *,
    open_ends: str | None = None,
    sphere: float | None = None,
    data: ArrayLike | str | PathLike[str] | None = None,
    columns: Sequence[str | int] = (),
    items: Any = None,
    outputs: int | None = None,
    kind: str = "kernel",
    parameters: Mapping[str, Any] | None = None,
    style: str = "auto",
    work: float | None = None,
    progress: Progress | None = None,
) -> Finding:
    """Search for points and weights v with vᵀKv < 0. Finding none proves nothing.

    `kernel` is a function k(X, Z) or k(x, z), a library's kernel object, or a formula such as "max(0, 1 - r)".
    `outputs` is the side of the block that it gives for each pair of points. With `kind="variogram"` the search is for
    weights that sum to zero and give vᵀΓv > 0.

    The points lie in one of these:

    - the box from `low` to `high`, −3 to 3 by default, less its `open_ends`: "low", "high" or "both";
    - the `sphere` of that radius;
    - the rows of `data`, an array or a file, of which `columns` chooses some by name or by position from 1;
    - `items`, a list of any objects or a Hypothesis strategy.

    With no `dim`, dimensions 1 to 10 are tried and the lowest that fails is given.

    `budget` is in seconds, 5 by default, and covers all but reading the data. `work` is a limit on counted work, in
    nominal seconds; given alone, it makes the result the same on a busy machine. Ctrl-C returns the best so far.
    `progress` is called often, with a line that says what is going on.
    """
    seconds, work = (
        checked_seconds("budget", 5.0 if budget is None and work is None else budget),
        checked_seconds("work", work),
    )
    kernel, parameters = _with_parameters(kernel, parameters)
    question = GivenKernel(kernel, parameters, style, checked_kind(kind), outputs)
    dim = fixed_dim(kernel, parameters) if dim is None else dim
    least = least_dim(kernel, parameters) if dim is None else dim
    domains = domains_for(
        dim, low, high, sphere=sphere, data=data, columns=columns, items=items, open_ends=open_ends, least_dim=least
    )
    limits = Budget(seconds, work)
    try:
        with quiet_numerics(), limits.enforced(), limits.excusing_imports():
            prepared = question.on_each(domains, limits)
            is_in_doubt = is_plain_function(kernel) and not domains[0].discrete
            if is_in_doubt and is_blind_to_floats(prepared[0][0].subjects(Budget())[1]):
                refuse_item_kernel(kernel, parameters)
    except TimedOut:
        return _stuck(question, domains[0], limits)
    problems = [with_guards_read(problem, question) for problem, _ in prepared]
    search = partial(search_in_turn, problems, limits, seed=seed, shrink=shrink, progress=progress)
    decision = search_first(question, problems, limits, search)
    assert decision.result is not None
    adapted = next(adapted for problem, adapted in prepared if problem.domain is decision.result.domain)
    finding = _finding(decision.result, KernelDescription.of(kernel, adapted, parameters))
    if decision.answer is None:
        return finding
    from mercer.api.proving import Answer  # the prover is slow to load

    answer = Answer(**vars(decision.answer))
    return replace(finding, answer=answer) if decision.by_prover else replace(finding, argument=answer)


def recheck_certificate(
    certificate: Certificate,
    kernel: object = None,
    parameters: Mapping[str, Any] | None = None,
    style: str = "auto",
    budget: float = 60.0,
    items: Any = None,
) -> Finding:
    """Verify a certificate against `kernel` or, with none, against the formula in it.

    The certificate's parameters apply, under any given here, to a formula or to code of the name that it records.
    `items` is the list or strategy of the search, if the certificate could not hold the items themselves.
    """
    if kernel is None and not certificate.is_formula:
        raise InputError(
            f"the certificate is about code ({certificate.kernel}), and nothing that a certificate names is run "
            "unless you name it too: mercer recheck CERTIFICATE TARGET"
        )
    kernel = certificate.kernel if kernel is None else kernel
    is_same = certificate.is_formula if isinstance(kernel, str) else certificate.kernel.startswith(f"{label(kernel)}(")
    kernel, parameters = _with_parameters(kernel, {**(certificate.parameters if is_same else {}), **(parameters or {})})
    outputs = certificate.output_count and certificate.output_count // (1 + certificate.is_complex)
    question = GivenKernel(kernel, parameters, style, certificate.kind, outputs, certificate.is_complex)
    (domain, points), limits = certificate.located(items), Budget(checked_seconds("budget", budget))
    try:
        with quiet_numerics(), limits.enforced():
            problem, adapted = question.on(domain)
            result = recheck(with_guards_read(problem, question), points, certificate.weights, limits)
    except TimedOut:
        return _stuck(question, domain, limits)
    return _finding(result, KernelDescription.of(kernel, adapted, parameters))


def _finding(result: Result, subject: KernelDescription) -> Finding:
    is_coarse = result.imprecise and result.outcome is Outcome.NOISE
    return replace(Finding(**vars(result)), subject=subject, outcome=Outcome.IMPRECISE if is_coarse else result.outcome)


def _stuck(question: GivenKernel, domain: Domain, limits: Budget) -> Finding:
    detail, effort = f"the kernel had not returned after {limits.elapsed:.1f} s", Effort(starved=True)
    result = Result(Outcome.INCONCLUSIVE, domain, detail=detail, effort=effort, kind=question.kind)
    return Finding(**vars(result), subject=KernelDescription(label(question.kernel)))


def _with_parameters(kernel: object, parameters: Mapping[str, Any] | None) -> tuple[object, dict[str, Any]]:
    """A formula takes its parameters as it is read; any other kernel keeps them for later."""
    return (parse_formula(kernel, parameters), {}) if isinstance(kernel, str) else (kernel, dict(parameters or {}))
