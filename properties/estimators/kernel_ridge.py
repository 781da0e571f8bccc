"""Kernel ridge regression: claims 3 and 6 of the lecture, on a fitted model."""

import math

import numpy as np

from mercer.kernels.arguments import Array
from mercer.subject import thresholds

from .. import oracles
from ..bounds import norm, row_norms
from .claim import SMALL, MethodClaims, claim
from .habits import fits_kernel_to_data, habit
from .terms import Term, computed, numpy, stacked, term
from .trial import Broken, Convention, Model, NotApplicable, Results, Skipped, Trial

INTERCEPTS = {
    "none": "has no intercept",
    "mean": "subtracts the mean of y",
    "free": "fits an intercept with no penalty",
    "penalised": "fits an intercept as a constant feature",
}

_COMPARED_ROWS = 24  # of a large training set
_SMOOTHER_ROWS = 5  # each costs a fit
_NULL = 1e-12  # of the largest eigenvalue: less is rounding
_LEAST_SHRINKAGE = 1e-13  # of y: even λ = 1e-10 leaves more than this


class System:
    """(K + λI)α = y for one model, and how far a right solver's predictions at `points` may be from its solution."""

    def __init__(self, model: Model) -> None:
        self.model, self.slack = model, model.trial.slack
        self.K = model.K
        self.points = stacked(model.X[:: -math.ceil(len(model.X) / _COMPARED_ROWS)], model.Z).named("points")
        self.cross = model.k(self.points, model.X)
        self.A = (self.K + model.penalty * numpy("eye", len(self.K))).named("A")
        self.shifted = oracles.Shifted(self.K.value, model.penalty)
        self.matrix_error = self.slack.matrix(self.K.value)
        self.least = float(np.abs(self.shifted.values).min())
        if self.least < 2 * self.matrix_error:
            raise Skipped("K + λI is too nearly singular to determine the answer")
        self.residual = self.slack.solver * math.sqrt(np.abs(self.shifted.values).max() / self.least)
        self.weights = self.shifted.solve(self.cross.value.T).T  # each row gives one prediction from y
        self.of_ones = self.solve(numpy("ones", len(self.K)))

    def solve(self, right_side: Term) -> Term:
        source = f"np.linalg.solve(A, {right_side.source})"
        return computed(source, self.shifted.solve(right_side.value), self.A, right_side)

    def intercept(self, kind: str, y: Term) -> Term:
        if kind == "none":
            return term(0.0)
        if kind == "mean":
            return y.mean().named("b")
        total = self.of_ones.sum() if kind == "free" else self.of_ones.sum() + 1
        return (self.of_ones @ y / total).named("b")

    def scale_of(self, y: Array) -> float:
        """To which a solver's tolerance applies. Many take theirs as absolute."""
        return max(norm(y), math.sqrt(len(y)))

    def error(self, alpha: Array, y: Array, intercept: str) -> Array:
        """A change E in K and a residual r move a prediction wᵀy by about wᵀ(r − Eα). Twice that is allowed."""
        reach = row_norms(self.weights)
        if intercept in ("free", "penalised"):
            ones = self.of_ones.value
            reach = reach + np.abs(1 - self.weights.sum(axis=1)) * norm(ones) / abs(ones.sum())
        of_solving = 2 * reach * (self.residual * self.scale_of(y) + self.matrix_error * norm(alpha))
        of_inverting = self.slack.rounding(len(y)) * norm(y) * (row_norms(self.cross.value) / self.least + 1)
        of_predicting = self.slack.entry(self.cross.value) * np.abs(alpha).sum() + self.slack.solver * np.abs(y).max()
        total: Array = of_solving + of_inverting + of_predicting
        return total


def at_points(model: Model) -> Term:
    return model.result(model.once(System).points)


def by_row(model: Model, rows: Term) -> Results:
    return {"the prediction": model.result(rows)}


def summary(basis: Model, model: Model) -> Results:
    return by_row(model, model.Z)


@claim(
    "the function is a weighted sum of k(·, xᵢ) over the training rows, and a constant",
    hint="New rows meet another kernel than the declared one, or are transformed where the training rows were not.",
    needs="kernel",
    after="dual optimal",
    most_rows=SMALL,
)
def representer(trial: Trial) -> None:
    model = trial.model
    points = stacked(trial.X, trial.Z).named("points")
    f = model.result(points)
    basis = numpy("insert", model.k(points, trial.X), 0, 1.0, axis=1).named("basis")
    weights = np.linalg.lstsq(basis.value, f.value, rcond=_NULL)[0]
    source = f"basis @ np.linalg.lstsq(basis, {f.source}, rcond=None)[0]"
    nearest = computed(source, oracles.in_span(basis.value.T, f.value), basis, f)
    # With a singular K, the span of the oracle is wider than the script's, which can only show a larger gap.
    bound = trial.slack.entry(basis.value) * np.abs(weights).sum() + trial.slack.within_a_fit * np.abs(f.value).max()
    trial.require_close(
        "beside the nearest such sum, its value", f, nearest, bound * math.sqrt(len(f)), noise="rounding"
    )


@claim(
    "the predictions are k(·, X)α, where (K + λI)α = y",
    hint="Compare its linear system with (K + λI)α = y, and its kernel and penalty with those declared.",
    needs="kernel penalty",
    is_defining=True,
)
def dual(trial: Trial) -> None:
    model, y = trial.model, trial.targets
    system, f = model.once(System), model.once(at_points)
    stored = model.attribute("dual_coef_")

    def judge(convention: Convention) -> None:
        b = system.intercept(convention["intercept"], y)
        alpha = system.solve(y - b if b.value else y).named("alpha")
        bound = system.error(alpha.value, y.value, convention["intercept"])
        trial.require_close("the prediction", f, system.cross @ alpha + b if b.value else system.cross @ alpha, bound)
        if stored is not None and stored.value.shape == y.value.shape:
            error = (
                2
                * (system.residual * system.scale_of(y.value) + system.matrix_error * norm(alpha.value))
                / system.least
            )
            trial.require_close("dual_coef_", stored, alpha, error + bound.max() / system.least)

    trial.under_some_convention(judge)


@claim(
    "where the kernel has finite features, ridge regression on them predicts the same",
    needs="kernel penalty",
    after="dual",
    most_rows=SMALL,
)
def primal(trial: Trial) -> None:
    model, y = trial.model, trial.targets
    system = model.once(System)
    gram = model.k(stacked(trial.X, system.points))
    values, vectors = np.linalg.eigh(gram.value)
    rank = int((np.abs(values) > _NULL * values[-1]).sum())
    if not 0 < rank < len(np.unique(trial.data.X, axis=0)) or values[0] < -_NULL * values[-1] or not model.penalty:
        raise NotApplicable("the kernel has no fewer features than there are rows")
    source = f"(lambda w, V: (V * np.sqrt(abs(w)))[:, -{rank}:])(*np.linalg.eigh({gram.source}))"
    features = computed(source, (vectors * np.sqrt(np.abs(values)))[:, -rank:], gram).named("features")
    Phi, Phi_new = features[: len(y)].named("Phi"), features[len(y) :]

    def judge(convention: Convention) -> None:
        b = system.intercept(convention["intercept"], y)
        rest = y - b
        source = f"np.linalg.solve(Phi.T @ Phi + {model.penalty} * np.eye({rank}), Phi.T @ ({rest.source}))"
        weights = computed(source, oracles.primal_weights(Phi.value, rest.value, model.penalty), Phi, rest)
        bound = system.error(system.shifted.solve(rest.value), y.value, convention["intercept"])
        trial.require_close("the prediction", model.once(at_points), Phi_new @ weights + b, 2 * bound)

    trial.under_some_convention(judge)


@claim(
    "the predictions are linear in y",
    hint="The targets are scaled, clipped or rounded in a way that the predictions do not undo.",
    implied_by="kernel penalty",
    most_rows=SMALL,
)
def linear(trial: Trial) -> None:
    y, Z = trial.targets, trial.Z
    other = y[::-1] ** 2 / (float(np.abs(y.value).max()) or 1.0)
    f, g = trial.model.result(Z), trial.fit(y=other).result(Z)
    size = 3 * np.abs(f.value).max() + 2 * np.abs(g.value).max() + thresholds.SMALLEST_SIZE * np.abs(y.value).max()
    mixed = trial.fit(y=3 * y - 2 * other).result(Z)
    bound = trial.slack.between_fits * size + thresholds.MARGIN * trial.slack.solver
    trial.require_close("the prediction for 3y − 2y′", mixed, 3 * f - 2 * g, bound, size=size, noise="rounding")


def _two_targets(trial: Trial) -> Term:
    y = trial.targets
    return numpy("transpose", stacked(y[None], 5 - 3 * y[None, ::-1]))


@habit
def takes_many_targets(trial: Trial) -> bool:
    trial.fit(y=_two_targets(trial)).result(trial.Z)
    return True


@claim(
    "many targets at once give what each gives alone",
    hint="A mean or a scale is taken over all the targets, where each needs its own; or two axes are swapped.",
    most_rows=SMALL,
)
def targets(trial: Trial) -> None:
    if not takes_many_targets(trial.bench):
        raise NotApplicable("it takes one target at a time")
    require_separate_targets(trial)


def require_separate_targets(trial: Trial) -> None:
    both, by_row = _two_targets(trial), trial.bench.by_row
    together = by_row(trial.fit(y=both), trial.Z)
    for column, model in enumerate([trial.model, trial.fit(y=both[:, 1])]):
        share = {what: result[:, column] for what, result in together.items()}
        trial.require_same("beside another target", by_row(model, trial.Z), share, trial.slack.between_fits)


def _whole_targets(trial: Trial, dtype: str) -> Term:
    return numpy("asarray", numpy("round", trial.targets), dtype=dtype)


@habit
def _takes_integers(trial: Trial) -> bool:
    trial.fit(y=_whole_targets(trial, "int64")).result(trial.Z)
    return True


@claim(
    "whole targets give the same predictions as integers and as floats",
    hint="An array takes its dtype from y, as with np.zeros_like(y), and what is stored in it is cut off.",
    is_costly=True,
)
def integers(trial: Trial) -> None:
    if not _takes_integers(trial.bench):
        raise NotApplicable("it does not take integer targets")
    models = [trial.fit(y=_whole_targets(trial, dtype)) for dtype in ("float64", "int64")]
    results, others = (trial.bench.by_row(model, trial.Z) for model in models)
    trial.require_same("with y as integers", results, others, trial.slack.between_fits)


def _smoother(trial: Trial, X: Term, name: str) -> Term:
    """S, from the predictions for each unit vector of targets."""
    units = numpy("eye", len(X))
    return stacked(*(trial.fit(X, units[row]).result(X)[None] for row in range(len(X)))).T.named(name)


def _own_smoother(model: Model) -> Term:
    if not 2 <= len(model.X) <= _SMOOTHER_ROWS:
        raise Skipped("it is measured on a few rows only")
    return _smoother(model.trial, model.X, "S")


@claim(
    "the matrix S with f(X) = Sy is symmetric, with eigenvalues in [0, 1)",
    hint="The penalty is missing or has the wrong sign, or fit and predict use different kernels.",
    implied_by="kernel penalty",
    after="linear",
)
def smoother(trial: Trial) -> None:
    S = trial.model.once(_own_smoother)
    size, bound = len(S), trial.slack.between_fits

    def judge(convention: Convention) -> None:
        matrix = S
        if convention["intercept"] in ("mean", "free"):
            trial.require_close("the sum of a row of S", S.sum(axis=1), 1.0, bound, noise="rounding")
        if convention["intercept"] == "mean":  # then S is the usual one only on targets with mean 0
            H = (numpy("eye", size) - 1 / size).named("H")
            matrix = H @ S @ H
        trial.require_close("beside its transpose, S", matrix, matrix.T, bound, size=1.0, noise="rounding")
        values = numpy("linalg.eigvalsh", matrix)
        trial.require_at_most("an eigenvalue of S", values, 1.0, bound, noise="rounding")
        trial.require_at_most("an eigenvalue of −S", -1 * values, 0.0, bound, size=1.0, noise="rounding")

    trial.under_some_convention(judge)
    is_identity = np.abs(S.value - np.eye(size)).max() < _LEAST_SHRINKAGE
    is_meant = trial.facts.penalty is not None and trial.model.penalty < thresholds.JITTER
    if (
        is_identity
        and size == _SMOOTHER_ROWS
        and trial.slack.eps == thresholds.EPS
        and not is_meant
        and trial.differences is None
    ):
        raise Broken("wrong_value", "S is the identity, so no penalty acts", (S,), "S")


@claim(
    "(I − S)⁻¹ is I + K/λ, so what it says of two rows does not depend on a third",
    hint="It solves another system than (K + λI)α = y, such as (K² + λI)α = Ky. If its kernel depends on the "
    "data, pass kernel= as a function of the fitted estimator, and penalty=.",
    implied_by="kernel penalty",
    after="linear smoother",
)
def locality(trial: Trial) -> None:
    if fits_kernel_to_data(trial.bench):
        raise NotApplicable("its kernel is fitted to the data; pass kernel= and penalty=")
    S = trial.model.once(_own_smoother)
    size = len(S)
    if size < 3:
        raise Skipped("it needs three rows")
    smoothers = S, _smoother(trial, stacked(trial.X[:-1], trial.Z[-1:]), "S_other")
    has_intercept = np.abs(S.value.sum(axis=1) - 1).max() < trial.slack.between_fits
    is_symmetric = np.abs(S.value - S.value.T).max() <= trial.slack.rounding(size)
    may_subtract_mean = any(each["intercept"] == "mean" for each in trial.bench.conventions)
    if has_intercept and may_subtract_mean and not is_symmetric:
        raise NotApplicable("it subtracts the mean of y, which hides K; pass kernel= and penalty=")
    # A free intercept leaves I − S singular along the constants, which the difference of two rows does not see.
    rests = [numpy("eye", size) - each + (1 / size if has_intercept else 0.0) for each in smoothers]
    least = min(np.linalg.svd(rest.value, compute_uv=False)[-1] for rest in rests)
    if least < trial.slack.between_fits:
        raise Skipped("the penalty is too small for K to show")
    difference = term(np.eye(size)[0] - np.eye(size)[1])
    one, other = (difference @ numpy("linalg.solve", rest, difference) for rest in rests)
    what = "with the last row replaced, its value on the difference of the first two"
    trial.require_close(what, other, one, trial.slack.between_fits / least**2, noise="rounding")


KERNEL_RIDGE = MethodClaims(
    (dual, primal, representer, linear, smoother, locality, targets, integers),
    {"intercept": INTERCEPTS},
    by_row,
    summary,
)
