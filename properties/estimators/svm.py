"""The support vector machine with the hinge loss. The labels are −1 and 1, unless a claim is about labels."""

from itertools import combinations
from typing import Any

import numpy as np

from mercer.kernels.arguments import Array
from mercer.subject import thresholds

from .claim import SMALL, MethodClaims, claim
from .habits import fits_kernel_to_data, habit
from .kernel_ridge import INTERCEPTS, representer
from .kernel_spectra import require_semidefinite_kernel
from .terms import Term, computed, numpy, stacked, term
from .trial import Broken, Convention, Model, NotApplicable, Results, Skipped, Trial, plain

TOPICS: dict[str, dict[Any, str]] = {
    "intercept": {kind: INTERCEPTS[kind] for kind in ("free", "none", "penalised")},
    "classes": {"scores": "", "votes": "gives a decision value for each pair of classes"},
}
_NEW_LABELS = ([0, 1], [7, 3], ["no", "yes"])
_THREE_LABELS = ([0, 1, 2], [5, -2, 9], ["a", "b", "c"])
_MOST_ROWS = 130  # for the oracle's solver
_STEPS, _CONVERGED = 100, 1e-6  # of that solver
_CENTRING, _INSIDE = 0.1, 0.99  # of the gap that a step aims at, and of the way to a bound that it may go
_GAP_IN_TOLERANCES = 10  # each row that is off by the solver's tolerance adds C times that; simple solvers stop sooner
_DAMPING = 1e-3  # of k(x, x): directions of K below this would only magnify the rounding of f
_ONE_VOTE = 2 / 3  # scikit-learn's scores are votes, each moved by up to a third; a smaller lead is a tie


def dual_solution(K: Array, y: Array, C: float, has_intercept: bool) -> tuple[Array, float]:
    """The coefficients a = yα and the intercept, by a primal-dual interior point method."""
    size = len(y)
    Q = K * np.outer(y, y)
    alpha, below, above, b = np.full(size, C / 2), np.ones(size), np.ones(size), 0.0
    system = np.zeros((size + 1, size + 1))
    if has_intercept:
        system[:size, size] = system[size, :size] = y
    else:
        system[size, size] = 1
    for _ in range(_STEPS):
        room = C - alpha
        gap = (alpha @ below + room @ above) / (2 * size)
        slope = 1 - Q @ alpha - b * y
        imbalance = y @ alpha if has_intercept else 0.0
        if max(gap / alpha.max(), np.abs(slope + below - above).max(), abs(imbalance) / C) < _CONVERGED:
            return y * alpha, b
        aim = _CENTRING * gap
        system[:size, :size] = Q + np.diag(below / alpha + above / room)
        try:
            solution = np.linalg.solve(system, np.append(slope + aim / alpha - aim / room, -imbalance))
        except np.linalg.LinAlgError:
            break
        move = solution[:size]
        moves = (move, -move, (aim - below * move) / alpha - below, (aim + above * move) / room - above)
        steepest = max(
            float((-change / value).max()) for change, value in zip(moves, (alpha, room, below, above), strict=True)
        )
        length = min(1.0, _INSIDE / steepest) if steepest > 0 else 1.0
        alpha, below, above = alpha + length * move, below + length * moves[2], above + length * moves[3]
        b += length * solution[size]
    raise Skipped("the problem is too ill conditioned for the oracle")


def by_row(model: Model, rows: Term) -> Results:
    return {"the decision value": model.result(rows)}


def summary(basis: Model, model: Model) -> Results:
    """With no row exactly on the margin, the intercept may lie anywhere in an interval."""
    require_semidefinite_kernel(basis)
    f = model.result(model.Z)
    return {"a decision value, less their mean,": f - f.mean()}


def _on_training_rows(model: Model) -> Term:
    return model.result(model.X)


@claim(
    "the model minimises ½‖w‖² + C Σ max(0, 1 − yᵢf(xᵢ)): its primal value equals the dual optimum",
    hint="Check the intercept, the bounds on the coefficients, and the rule by which the solver stops.",
    needs="kernel penalty",
    most_rows=_MOST_ROWS,
    is_defining=True,
)
def optimal(trial: Trial) -> None:
    model, y = trial.model, trial.targets
    require_semidefinite_kernel(model)
    f = model.once(_on_training_rows)
    solved = {}

    def judge(convention: Convention) -> None:
        kind = convention["intercept"]
        K = model.K + 1 if kind == "penalised" else model.K
        if kind not in solved:
            solved[kind] = dual_solution(K.value, y.value, model.penalty, kind == "free")
        a, b = solved[kind]
        # Any C above the largest coefficient has the same optimum, and a smaller one keeps the bound tight.
        C = min(model.penalty, 2 * float(np.abs(a).max()))
        # For any v, vᵀf − ½vᵀKv is at most ½‖w‖². If v sums to 0, the intercept has no part in it.
        centring = np.eye(len(a)) - (1 / len(a) if kind == "free" else 0)
        damped = centring @ K.value @ centring + _DAMPING * K.value.diagonal().mean() * np.eye(len(a))
        v = term(a + centring @ np.linalg.lstsq(damped, centring @ (f.value - K.value @ a - b), rcond=None)[0]).named(
            "v"
        )
        primal = v @ f - 0.5 * (v @ K @ v) + C * numpy("maximum", 0, 1 - y * f).sum()
        best = term(a).named("a")
        optimum = y @ best - 0.5 * (best @ K @ best)
        rounding = (
            thresholds.MARGIN * thresholds.EPS_SINGLE * np.abs(K.value).max() * np.abs(a).sum()
        )  # LIBSVM keeps K in float32
        bound = len(a) * C * (_GAP_IN_TOLERANCES * trial.slack.solver + rounding)
        trial.require_at_most("its primal value, or less,", primal, optimum, bound)

    trial.under_some_convention(judge)


@claim(
    "f = Σ aᵢk(xᵢ, ·) + b, with 0 ≤ yᵢaᵢ ≤ C and Σ aᵢ = 0",
    hint="dual_coef_ holds yᵢαᵢ for the rows in support_, and intercept_ is added to their sum.",
    needs="kernel",
    after="optimal",
)
def coefficients(trial: Trial) -> None:
    model = trial.model
    stored, support, b = (model.attribute(name) for name in ("dual_coef_", "support_", "intercept_"))
    if stored is None or support is None or stored.value.size != support.value.size or not support.value.size:
        raise NotApplicable("it has no dual_coef_ and support_")
    rows = numpy("asarray", support, dtype="int").named("support")
    y, X = (computed(f"{each.source}[support]", each.value[rows.value], rows) for each in (trial.targets, trial.X))
    a = numpy("ravel", stored)
    a = (y * a if (a.value >= 0).all() and trial.facts.library == "" else a).named("a")  # the signs may be left to y
    total = float(np.abs(a.value).sum())
    share = _GAP_IN_TOLERANCES * trial.slack.solver
    trial.require_at_most("−yᵢaᵢ", -1 * y * a, 0.0, share * total, size=total)
    if trial.facts.penalty is not None:
        trial.require_at_most("yᵢaᵢ", y * a, model.penalty, share * model.penalty)
    cross, f = model.k(trial.Z, X), model.result(trial.Z)
    expected = cross @ a
    expected = expected + (f - expected).mean() if b is None or b.value.size != 1 else expected + numpy("ravel", b)[0]
    size = max(1.0, float(np.abs(f.value).max()))
    trial.require_close("the decision value", f, expected, share * size + trial.slack.entry(cross.value) * total)

    def judge(convention: Convention) -> None:
        if convention["intercept"] == "free":
            trial.require_close("Σ aᵢ", a.sum(), 0.0, share * total, size=total)

    trial.under_some_convention(judge)


def _labels(model: Model, rows: Term) -> Term:
    labels = plain(*model.ask("predict", rows, "labels"))
    if labels.value.size != len(rows):
        raise Broken("wrong_shape", f"predict gave shape {labels.value.shape} for {len(rows)} rows", (labels,))
    return labels if labels.value.ndim == 1 else numpy("ravel", labels)


def _require_labels(trial: Trial, how: str, labels: Term, expected: Term, is_clear: Any) -> None:
    trial.has_judged |= bool(np.any(is_clear))
    wrong = np.flatnonzero(
        is_clear
        & np.array([got != due for got, due in zip(labels.value.tolist(), expected.value.tolist(), strict=True)])
    )
    if len(wrong) and trial.differences is None:
        got, due = labels.value.tolist()[wrong[0]], expected.value.tolist()[wrong[0]]
        raise Broken(
            "wrong_value", f"{how}, the label is {got!r} at [{wrong[0]}], not {due!r}", (labels, expected), how
        )


def _three_classes(trial: Trial) -> Term:
    """By thirds of the first coordinate, as 0, 1 and 2."""
    if len(np.unique(trial.data.X[:, 0])) < 6:
        raise Skipped("there are too few rows for three classes")
    return trial.given("classes", trial.data.X[:, 0].argsort().argsort() * 3 // len(trial.X))


def _scores(model: Model, rows: Term) -> Term:
    return model.numbers(*model.ask("decision_function", rows, "scores"), (len(rows), 3))


@habit
def takes_three_classes(trial: Trial) -> bool:
    _scores(trial.fit(y=_three_classes(trial)), trial.Z)
    return True


@habit
def takes_words(trial: Trial) -> bool:
    _labels(trial.fit(y=numpy("where", numpy("greater", trial.targets, 0), "yes", "no")), trial.Z)
    return True


def _require_predict(trial: Trial) -> None:
    if not trial.bench.specimen.offers("predict"):
        raise NotApplicable("it has no predict")


def _winners(scores: Term, kind: str) -> tuple[Term, Any]:
    """The class of each row, and whether it wins clearly."""
    if kind == "votes":
        pairs = np.array([np.eye(3)[first] - np.eye(3)[second] for first, second in combinations(range(3), 2)])
        scores = numpy("sign", scores) @ term(pairs)
    ordered = np.sort(scores.value, axis=1)
    return numpy("argmax", scores, axis=1), ordered[:, -1] - ordered[:, -2] > _ONE_VOTE


@claim(
    "predict follows decision_function",
    hint="A positive decision value stands for the second of the sorted labels, and both calls include the intercept.",
    most_rows=SMALL,
)
def decision(trial: Trial) -> None:
    _require_predict(trial)
    points = stacked(trial.X, trial.Z).named("points")
    f = trial.model.result(points)
    is_clear = np.abs(f.value) > trial.slack.within_a_fit
    _require_labels(trial, "beside the sign of f", _labels(trial.model, points), numpy("sign", f), is_clear)
    if takes_three_classes(trial.bench):
        model = trial.fit(y=_three_classes(trial))
        scores, labels = _scores(model, points), _labels(model, points)
        trial.under_some_convention(
            lambda convention: _require_labels(
                trial, "with three classes", labels, *_winners(scores, convention["classes"])
            )
        )


@claim(
    "renaming the labels changes nothing",
    hint="The labels are used as if they were −1 and 1, or 0, 1, 2. Map them through their sorted values, and back.",
    after="decision",
    most_rows=SMALL,
)
def labels(trial: Trial) -> None:
    _require_predict(trial)
    require_semidefinite_kernel(trial.model)
    points = stacked(trial.X, trial.Z).named("points")
    f = trial.model.result(points)
    # Swapping the classes sends the solver another way, and may take an undetermined intercept to its other end.
    is_clear = np.abs(f.value) > max(0.5, 1 - np.ptp(f.value) / 2 + trial.slack.between_fits)
    for first, second in _usable(trial, _NEW_LABELS):
        renamed = numpy("where", numpy("greater", trial.targets, 0), second, first)
        model = trial.fit(y=renamed)
        expected = numpy("where", numpy("greater", f, 0), second, first)
        how = f"with the labels {first!r} and {second!r}"
        _require_labels(trial, how, _labels(model, points), expected, is_clear)
        g = model.result(points)
        what = "the size of a decision value, less their mean,"
        before, after = numpy("abs", f - f.mean()), numpy("abs", g - g.mean())
        trial.require_same(how, {what: before}, {what: after}, trial.slack.between_fits)
    if takes_three_classes(trial.bench):
        _require_renamed_three(trial, points)


def _usable(trial: Trial, namings: Any) -> list[Any]:
    return [names for names in namings if not isinstance(names[0], str) or takes_words(trial.bench)]


def _require_renamed_three(trial: Trial, points: Term) -> None:
    classes = _three_classes(trial)
    model = trial.fit(y=classes)
    before = numpy("asarray", _labels(model, points), dtype="int")
    for names in _usable(trial, _THREE_LABELS[1:]):
        # In the same order, so that every solver runs exactly as before.
        in_order = term(np.sort(names))
        other = trial.fit(y=numpy("take", in_order, classes))
        expected = numpy("take", in_order, before, mode="clip")
        _require_labels(
            trial, f"with the labels {sorted(names)}", _labels(other, points), expected, _is_clear(model, points)
        )


def _is_clear(model: Model, points: Term) -> Any:
    scores = _scores(model, points)
    return np.all([_winners(scores, each["classes"])[1] for each in model.trial.bench.conventions], axis=0)


@claim(
    "a row that lies beyond the margin has no say",
    hint="Every row pulls on the solution, as with a squared loss; or the intercept is averaged over all rows, "
    "and not over those on the margin.",
    implied_by="kernel penalty",
    most_rows=SMALL,
)
def margin(trial: Trial) -> None:
    if fits_kernel_to_data(trial.bench):
        raise NotApplicable("its kernel is fitted to the data; pass kernel= and penalty=")
    require_semidefinite_kernel(trial.model)
    f, y = trial.model.once(_on_training_rows), trial.data.y
    margins = y * f.value
    beyond = np.flatnonzero(margins > 1 + trial.slack.between_fits / 2)
    pairs = [
        (one, other) for one, other in combinations(beyond[margins[beyond].argsort()[::-1]], 2) if y[one] == y[other]
    ]
    if not pairs:
        raise NotApplicable("no two rows of a class lay beyond the margin")
    # A copy of another such row takes its place, since C may be divided by the number of rows.
    rows = np.arange(len(y))
    rows[pairs[0][0]] = pairs[0][1]
    g = trial.fit(trial.X[rows]).result(trial.X)
    what = f"without row {pairs[0][0]}, a decision value less their mean"
    trial.require_close(what, g - g.mean(), f - f.mean(), trial.slack.between_fits, size=1.0, noise="rounding")


SVM = MethodClaims((optimal, coefficients, representer, decision, labels, margin), TOPICS, by_row, summary, unit=1.0)
