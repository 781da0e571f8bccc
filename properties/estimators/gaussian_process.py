"""Gaussian process regression, whose mean is kernel ridge regression with the noise variance as λ."""

import inspect
import math
from typing import Any

import numpy as np

from mercer.estimators.specimen import binds
from mercer.subject import thresholds

from ..bounds import norm, row_norms
from .claim import SMALL, MethodClaims, claim
from .habits import are_close, fits_kernel_to_data, habit
from .kernel_ridge import INTERCEPTS, System, at_points, integers, require_separate_targets
from .terms import Term, computed, numpy, term
from .trial import Convention, Model, NotApplicable, Results, Skipped, Trial, plain

TOPICS: dict[str, dict[Any, str]] = {
    "intercept": {kind: INTERCEPTS[kind] for kind in ("none", "mean", "free")},
    "ddof": {
        None: "leaves the scale of y alone",
        0: "divides y by its deviation, with n",
        1: "divides y by its deviation, with n − 1",
    },
    "noise": {
        "none": "leaves the noise out of the covariance",
        "added": "adds the noise to the covariance",
        "kernel's own": "",
    },
    "kriging": {False: "", True: ""},  # whether the covariance includes the doubt about a fitted intercept
    "second result": {"variance": "", "deviation": ""},
}
_COVARIANCE_FLAGS = ("return_cov", "full_cov")
_NO_VARIANCE = "predict gives no variance: it takes no return_cov, return_std or return_var, and returns no pair"


def _flags(model: Model) -> set[str]:
    return set(inspect.signature(model.estimator.predict).parameters)


def _second(model: Model, rows: Term, flag: str | None) -> tuple[str, Any] | None:
    name, answer = model.ask("predict", rows, "both", **({flag: True} if flag else {}))
    return (f"{name}[1]", answer[1]) if isinstance(answer, tuple | list) and len(answer) == 2 else None


def _shape(model: Model, rows: Term, axes: int) -> tuple[int, ...]:
    assert model.y is not None
    return (*[len(rows)] * axes, *model.y.value.shape[1:])


@habit
def _returns_pair(trial: Trial) -> bool:
    return isinstance(trial.model.ask("predict", trial.Z, "both")[1], tuple)


@habit
def _returns_matrix(trial: Trial) -> bool:
    second = _second(trial.model, trial.Z, None)
    return second is not None and plain(*second).value.size > len(trial.Z)


def covariance_of(model: Model, rows: Term) -> Term | None:
    flag = next((flag for flag in _COVARIANCE_FLAGS if flag in _flags(model)), None)
    bench = model.trial.bench
    if flag is None and not (_returns_pair(bench) and _returns_matrix(bench)):
        return None
    second = _second(model, rows, flag)
    return None if second is None else model.numbers(*second, _shape(model, rows, 2))


def spread_of(model: Model, rows: Term) -> tuple[Term, str] | None:
    """One number for each row, and whether that is a "variance", a "deviation" or "unnamed"."""
    flags, bench = _flags(model), model.trial.bench
    if "return_std" in flags:
        second, kind = _second(model, rows, "return_std"), "deviation"
    elif "return_var" in flags:
        second, kind = _second(model, rows, "return_var"), "variance"
    elif _returns_pair(bench) and not _returns_matrix(bench):
        second, kind = _second(model, rows, None), "unnamed"
    else:
        return None
    return None if second is None else (model.numbers(*second, _shape(model, rows, 1)), kind)


def _variance(spread: tuple[Term, str], convention: Convention) -> Term:
    values, kind = spread
    if kind == "unnamed":
        kind = convention["second result"]
    return values**2 if kind == "deviation" else values


def _uncertainty(model: Model, rows: Term) -> Term | None:
    """Something that grows with each row's variance. A deviation is squared, since a root magnifies rounding at 0."""
    if spread := spread_of(model, rows):
        return _variance(spread, {"second result": "deviation"})
    covariance = covariance_of(model, rows)
    return None if covariance is None else numpy("diagonal", covariance).T


def by_row(model: Model, rows: Term) -> Results:
    results = {"the mean": model.result(rows)}
    if (uncertainty := _uncertainty(model, rows)) is not None:
        results["the variance"] = uncertainty
    return results


def summary(basis: Model, model: Model) -> Results:
    return by_row(model, model.Z)


def _for_other_targets(trial: Trial) -> tuple[Term, Term] | None:
    one = _uncertainty(trial.model, trial.Z)
    other = _uncertainty(trial.fit(y=3 * trial.X[:, 0] - 3 * trial.X[:, 0].mean() + 1), trial.Z)
    return None if one is None or other is None else (one, other)


@habit
def learns_hyperparameters(trial: Trial) -> bool:
    """With fixed ones, the variances depend on y through one common factor at most."""
    pair = _for_other_targets(trial)
    if pair is None:
        return False
    one, other = (each / (float(each.value.max()) or 1.0) for each in pair)
    return not are_close(one, other, trial.slack.between_fits)


@habit
def _has_raw_targets(trial: Trial) -> bool:
    pair = _for_other_targets(trial)
    return pair is not None and are_close(*pair, share=trial.slack.between_fits)


def _scale(y: Term, convention: Convention) -> Term:
    ddof = convention["ddof"]
    if ddof is None or not np.ptp(y.value):
        return term(1.0)
    return numpy("std", y, ddof=ddof).named("scale")


def _prior_mean(model: Model, rows: Term) -> Term:
    read = model.trial.facts.prior_mean
    if read is None:
        return term(0.0)
    return computed(
        f"{model.name}.prior_mean({rows.source})", np.asarray(read(model.estimator, rows.value), float), rows
    )


def _less(left: Term, right: Term) -> Term:
    """Without a term of 0, which would only clutter the script."""
    return left - right if np.any(right.value) else left


def _rest(trial: Trial, convention: Convention) -> tuple[Term, Term, Term]:
    """The intercept, the scale, and the targets as the process sees them."""
    y, model = trial.targets, trial.model
    b, scale = model.once(System).intercept(convention["intercept"], y), _scale(y, convention)
    rest = _less(y, b) if scale.value == 1 else _less(y, b) / scale
    return b, scale, _less(rest, model.once(_prior_means)[0])


def _prior_means(model: Model) -> tuple[Term, Term]:
    return _prior_mean(model, model.X), _prior_mean(model, model.once(System).points)


@claim(
    "the mean is k(·, X)(K + λI)⁻¹y, as in kernel ridge regression",
    hint="Compare its linear system with (K + λI)α = y. If it standardises y, it must solve for the standardised "
    "targets and undo that exactly once.",
    needs="kernel penalty",
    is_defining=True,
)
def mean(trial: Trial) -> None:
    system, f = trial.model.once(System), trial.model.once(at_points)

    def judge(convention: Convention) -> None:
        b, scale, rest = _rest(trial, convention)
        alpha = system.solve(rest).named("alpha")
        expected = _less(system.cross @ alpha, -1 * trial.model.once(_prior_means)[1])
        if scale.value != 1:
            expected = scale * expected
        bound = scale.value * system.error(alpha.value, rest.value, convention["intercept"])
        bound += trial.slack.rounding(len(rest)) * np.abs(trial.targets.value).max()
        trial.require_close("the mean", f, expected + b if b.value else expected, bound)

    trial.under_some_convention(judge)


@claim(
    "the covariance is k(Z, Z) − k(Z, X)(K + λI)⁻¹k(X, Z), with or without λ on its diagonal",
    hint="Check the triangular solve, that k(z, z) is not taken to be 1, and that the scale of y is squared.",
    needs="kernel penalty",
    after="mean",
)
def covariance(trial: Trial) -> None:
    model, Z, y = trial.model, trial.Z, trial.targets
    matrix, spread = covariance_of(model, Z), spread_of(model, Z)
    if matrix is None and spread is None:
        raise NotApplicable(_NO_VARIANCE)
    system = model.once(System)
    cross = model.k(trial.X, Z).named("cross")
    explained = cross.T @ system.solve(cross)
    own = model.k(Z)
    priors = {"none": model.k(Z, Z), "added": own + model.penalty * numpy("eye", len(Z)), "kernel's own": own}
    weights = system.shifted.solve(cross.value).T
    reach, lengths = row_norms(weights), row_norms(cross.value.T)
    bound = 2 * system.matrix_error * np.outer(reach, reach) + system.residual * np.add.outer(*[lengths * reach] * 2)
    bound += trial.slack.rounding(len(y)) * np.outer(lengths, lengths) / system.least
    bound += trial.slack.entry(own.value) * (1 + np.add.outer(*[np.abs(weights).sum(axis=1)] * 2)) + thresholds.JITTER

    def judge(convention: Convention) -> None:
        expected, error = priors[convention["noise"]] - explained, bound
        if convention["intercept"] == "free" and convention["kriging"]:
            left = 1 - cross.T @ system.of_ones
            expected = expected + numpy("outer", left, left) / system.of_ones.sum()
        if convention["ddof"] is not None:
            if not np.ptp(y.value):
                return  # constant targets have no scale, and any stand-in is right
            scale = _scale(y, convention)
            expected = scale**2 * expected
            error = scale.value**2 * bound + 2 * thresholds.JITTER / scale.value * np.abs(expected.value)
        if matrix is not None:
            trial.require_close("the covariance", matrix, expected, error)
        if spread is not None:
            trial.require_close(
                "the variance", _variance(spread, convention), numpy("diag", expected), error.diagonal()
            )

    trial.under_some_convention(judge)


@claim(
    "the log marginal likelihood is −½ yᵀ(K + λI)⁻¹y − ½ log det(K + λI) − (n/2) log 2π",
    hint="Check the factor on the log determinant, which is twice the sum of log Lᵢᵢ, and the constant.",
    needs="kernel penalty",
    after="mean",
)
def likelihood(trial: Trial) -> None:
    model, size = trial.model, len(trial.X)
    method = getattr(model.estimator, "log_marginal_likelihood", None)
    found = (
        model.number("log_marginal_likelihood") if binds(method) else model.attribute("log_marginal_likelihood_value_")
    )
    if found is None:
        raise NotApplicable("it has no log_marginal_likelihood()")
    system = model.once(System)
    if system.shifted.values[0] < 0:
        raise NotApplicable("the kernel is not semidefinite on the data")
    determinant = computed("np.linalg.slogdet(A)[1]", np.log(system.shifted.values).sum(), system.A)

    def judge(convention: Convention) -> None:
        _, scale, rest = _rest(trial, convention)
        alpha = system.solve(rest)
        expected = -0.5 * (rest @ alpha + determinant + size * numpy("log", 2 * math.pi))
        unscaled = expected - size * numpy("log", scale)  # of y itself, not of the standardised targets
        if abs(found.value - unscaled.value) < abs(found.value - expected.value):
            expected = unscaled
        length = norm(alpha.value)
        bound = system.matrix_error * (length**2 + (1 / system.shifted.values).sum())
        bound += (system.residual + thresholds.JITTER / scale.value) * (length * norm(rest.value) + size)
        trial.require_close("the log marginal likelihood", found, expected, 2 * bound, size=size)

    trial.under_some_convention(judge)


@claim(
    "the covariance is semidefinite, and its diagonal is the squared deviation",
    hint="return_std and return_cov take different routes: one lacks a root, the noise or the scale of y.",
    after="covariance",
    most_rows=SMALL,
)
def deviation(trial: Trial) -> None:
    matrix, spread = covariance_of(trial.model, trial.Z), spread_of(trial.model, trial.Z)
    if matrix is None and spread is None:
        raise NotApplicable(_NO_VARIANCE)
    variances = numpy("diag", matrix) if spread is None else spread[0]
    size = trial.size_of("a variance", variances)
    bound = trial.slack.between_fits * size + thresholds.JITTER
    trial.require_at_most("minus the spread", -1 * variances, 0.0, bound, size=size, noise="rounding")
    if matrix is None:
        return
    size = trial.size_of("the covariance", matrix)
    bound = trial.slack.between_fits * size + thresholds.JITTER
    trial.require_close("beside its transpose, the covariance", matrix, matrix.T, bound, size=size, noise="rounding")
    negated = -1 * numpy("linalg.eigvalsh", matrix)
    trial.require_at_most("minus an eigenvalue of the covariance", negated, 0.0, bound, size=size, noise="rounding")
    if spread is not None and spread[1] != "unnamed":
        what = "beside the diagonal of the covariance, the variance"
        trial.require_close(what, _variance(spread, {}), numpy("diag", matrix), bound, size=size, noise="rounding")


def _require_fixed(trial: Trial) -> None:
    if learns_hyperparameters(trial.bench):
        raise NotApplicable("it learns its hyperparameters from y")


@claim(
    "scaling y scales the mean",
    hint="The targets are standardised on one side only: either in fit, or when that is undone in predict.",
    implied_by="kernel penalty",
    most_rows=SMALL,
)
def scaling(trial: Trial) -> None:
    _require_fixed(trial)
    once, twice, four_times = (trial.fit(y=factor * trial.targets).result(trial.Z) for factor in (1, 2, 4))
    size = np.abs(four_times.value).max() + thresholds.SMALLEST_SIZE * np.abs(trial.data.y).max()
    expected = 3 * twice - 2 * once  # a prior mean stays as it is
    bound = trial.slack.between_fits * size
    trial.require_close("the mean for 4y", four_times, expected, bound, size=size, noise="rounding")


@claim(
    "with fixed hyperparameters and raw targets, more data never raises a variance",
    hint="What the data explain is added to the prior variance, or is computed with the wrong triangle of the factor.",
    implied_by="kernel penalty",
    most_rows=SMALL,
)
def more_data(trial: Trial) -> None:
    variance = _uncertainty(trial.model, trial.Z)
    if variance is None:
        raise NotApplicable(_NO_VARIANCE)
    if not _has_raw_targets(trial.bench) or fits_kernel_to_data(trial.bench):
        raise NotApplicable("its prior depends on the data; pass kernel= and penalty=")
    if len(trial.X) < 2:
        raise Skipped("it needs two rows")
    before = _uncertainty(trial.fit(trial.X[1:], trial.targets[1:]), trial.Z)
    assert before is not None
    bound = trial.slack.between_fits * trial.size_of("the variance", before)
    trial.require_at_most("with one more row, the variance", variance, before, bound, noise="rounding")


@claim(
    "many targets at once give what each gives alone",
    hint="A mean or a scale is taken over all the targets, where each needs its own.",
    most_rows=SMALL,
)
def targets(trial: Trial) -> None:
    if not trial.facts.has_many_targets:
        raise NotApplicable("it is not known to take many")
    _require_fixed(trial)
    require_separate_targets(trial)


GAUSSIAN_PROCESS = MethodClaims(
    (mean, covariance, likelihood, deviation, scaling, more_data, targets, integers), TOPICS, by_row, summary
)
