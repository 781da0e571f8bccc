"""The claims that hold for every method. Causes come before their effects."""

from dataclasses import replace

import numpy as np

from mercer.estimators.facts import SAMPLED, SUPERVISED
from mercer.kernels.arguments import Array
from mercer.subject import thresholds
from mercer.subject.libraries.model import as_keywords
from mercer.subject.thresholds import EPS, MARGIN

from .claim import SMALL, claim
from .data import built, nudged
from .gaussian_process import learns_hyperparameters
from .habits import are_close, cannot_be_seeded
from .terms import Term, numpy, stacked
from .trial import Model, NotApplicable, Refused, Results, Skipped, Trial

_LONG_QUERY = 2100  # rows: past the usual sizes of a block
_LAST_BITS = 4  # roundings by which a coordinate is moved, to draw a fit's own rounding afresh
_FAR = 10  # times its spread from the origin, where a data set is better conditioned once it is centred
_FAR_IN_DOUBLE = 1000  # nearer than this, even ‖x‖² + ‖z‖² − 2xᵀz keeps ten digits
_CONTROLS = 3
_ROUNDINGS = 32  # of a coordinate, in centring and projecting it


def on_new_rows(model: Model) -> Results:
    return model.trial.bench.by_row(model, model.Z)


def _own_summary(model: Model) -> Results:
    return model.trial.bench.summary(model, model)


def _on_training_rows(model: Model) -> Results:
    return model.trial.bench.by_row(model, model.X[:SMALL])


def _fitted_and_transformed(model: Model) -> tuple[Model, Term]:
    other = Model(model.trial, {})
    return other, other.fit_transform()


def _has_fit_transform(trial: Trial) -> bool:
    specimen = trial.bench.specimen
    return specimen.method not in SUPERVISED and specimen.offers("fit_transform")


def _use(trial: Trial) -> None:
    """Every call checks its own result and its arguments."""
    trial.model.once(on_new_rows)
    trial.model.once(_on_training_rows)
    if _has_fit_transform(trial):
        trial.model.once(_fitted_and_transformed)
    trial.has_judged = True


@claim(
    "every call returns finite numbers of the right shape",
    hint="Look for a division by a variance or an eigenvalue of 0, or for a size that is taken for granted.",
)
def finite(trial: Trial) -> None:
    _use(trial)


@claim("no call changes its arguments", hint="An operation such as X -= mean works in place. Work on a copy.")
def arguments(trial: Trial) -> None:
    if not trial.bench.specimen.copies:
        raise NotApplicable("its parameters allow it to work in place")
    _use(trial)


def _other_data(trial: Trial, size: int, dim: int, name: str) -> tuple[Term, Term | None]:
    other = built(trial.bench.plan, size, dim, seed=7)
    y = None if trial.y is None else trial.given(f"y_{name}", other.y)
    return trial.given(f"X_{name}", other.X), y


def _with_other_fitted(model: Model) -> Model:
    trial = model.trial
    size, dim = trial.data.X.shape
    return trial.fit(*_other_data(trial, size, dim, "other"))


@claim(
    "a call repeats its answer, whatever was done with this model or another in between",
    hint="Some call changes the fitted state, or draws random numbers, or the state is shared between objects.",
    most_rows=SMALL,
)
def repeatable(trial: Trial) -> None:
    first = trial.model.once(on_new_rows)
    trial.model.once(_on_training_rows)
    trial.model.once(_with_other_fitted)
    with trial.already_accepted():
        again = on_new_rows(trial.model)
    trial.require_same("asked again", first, again, trial.slack.within_a_fit, noise="none")


@claim(
    "in the given box and dtypes, rounding leaves a third of the digits",
    hint="Digits cancel, as in XᵀX − n·mmᵀ or ‖x‖² + ‖z‖² − 2xᵀz. Subtract the mean of the data first.",
)
def stable(trial: Trial) -> None:
    _require_same_draws(trial)
    is_far = _distance_in_spreads(trial.data.X) > (_FAR_IN_DOUBLE if trial.slack.eps == EPS else _FAR)
    dtypes = [dtype for dtype in trial.bench.dtypes if is_far or not _is_its_own(trial, np.dtype(dtype))]
    if not dtypes:
        raise NotApplicable("there are digits to spare this near the origin; pass your own low, high or dtypes")
    for dtype in dtypes:
        _require_stable(trial, np.dtype(dtype))


def _is_its_own(trial: Trial, dtype: np.dtype[np.generic]) -> bool:
    """Then no more precise run exists to compare with, since the estimator works in this type whatever it is given."""
    return dtype == np.float64 or (dtype == np.float32 and trial.slack.eps > EPS)


def _distance_in_spreads(X: Array) -> float:
    spread = float(np.ptp(X, axis=0).max())
    return float(np.abs(X.mean(axis=0)).max()) / spread if spread else 0.0


def _require_stable(trial: Trial, dtype: np.dtype[np.generic]) -> None:
    eps = thresholds.EPS_SINGLE if dtype == np.float32 else trial.slack.eps
    if _is_its_own(trial, dtype):
        how, basis = "with the last bits of X changed", trial.model
        moved = nudged(trial.data, _LAST_BITS * eps * np.abs(trial.data.X).max(), np.random.default_rng(0))
        other = trial.fit(trial.given("X_moved", moved.X))
    else:
        how = f"on the same numbers in {dtype.name}"
        X, Z = (_cast(points, dtype).named(f"{points.source}_{dtype.name}") for points in (trial.X, trial.Z))
        basis, other = trial.fit(numpy("asarray", X, dtype="float64")), trial.fit(X)
        basis.Z, other.Z = numpy("asarray", Z, dtype="float64"), Z
    results, others = basis.once(_own_summary), trial.bench.summary(basis, other)
    share = eps**thresholds.DIGITS_KEPT
    if trial.slack.solver > thresholds.SOLVER_TOLERANCE:  # other rounding can stop its solver at another step
        share = max(share, trial.slack.between_fits)
    # The data hold only so many digits of their spread, and a mean that is summed row by row keeps fewer.
    share += (len(trial.X) + _ROUNDINGS) * eps * _distance_in_spreads(basis.X.value)
    for what in [what for what in results if what in others]:
        size = trial.size_of(what, results[what])
        bound = share * size
        if not are_close(results[what], others[what], share):
            bound += MARGIN * _unavoidable_change(basis, eps, what)
        trial.require_close(f"{how}, {what}", others[what], results[what], bound, size=size)


def _cast(points: Term, dtype: np.dtype[np.generic]) -> Term:
    return numpy("asarray", points if dtype.kind == "f" else numpy("round", points), dtype=dtype.name)


def _unavoidable_change(basis: Model, eps: float, what: str) -> float:
    """What the problem's own conditioning makes of such rounding, measured on the data moved to the origin."""
    X, Z = basis.X.value, basis.Z.value
    shift = X.mean(axis=0) if _distance_in_spreads(X) > _FAR else 0.0
    control = Trial(basis.trial.bench, replace(basis.trial.data, X=X - shift, Z=Z - shift), basis.trial.seed)
    before = control.model.once(_own_summary).get(what)
    rounding_of_data = (_LAST_BITS * eps * np.abs(X).max(), 1.0)
    rounding_of_arithmetic = (_LAST_BITS * EPS * np.abs(X - shift).max(), eps / EPS)  # in float64, and scaled up
    rng = np.random.default_rng(0)
    largest = 0.0
    for moves, factor in [rounding_of_data, rounding_of_arithmetic] * _CONTROLS:
        moved = nudged(control.data, moves, rng)
        other = control.fit(Term("X", moved.X))
        other.Z = Term("Z", moved.Z)
        after = control.bench.summary(control.model, other).get(what)
        if before is None or after is None or before.value.shape != after.value.shape:
            raise Skipped("the result is not determined")
        largest = max(largest, factor * float(np.abs(after.value - before.value).max()))
    return largest


@claim(
    "a row's result does not depend on the other rows of the call, or on how many there are",
    hint="A mean or a scale is taken from the new rows, where the one from fit is due; or a block is mishandled.",
)
def rows(trial: Trial) -> None:
    model, Z, by_row = trial.model, trial.Z, trial.bench.by_row
    new, training = model.once(on_new_rows), model.once(_on_training_rows)

    def require_same(how: str, whole: Results, part: slice, others: Results, other_part: slice = slice(None)) -> None:
        results = {what: result[part] for what, result in whole.items()}
        trial.require_same(how, results, {what: others[what][other_part] for what in whole}, trial.slack.within_a_fit)

    first, mixed = slice(1), by_row(model, stacked(trial.X[:1], Z))
    require_same("for a training row among new ones", training, first, mixed, first)
    with trial.already_accepted():
        require_same("for the last row alone", new, slice(-1, None), by_row(model, Z[-1:]))
        counts = (len(trial.X), _LONG_QUERY) if trial.data.is_ordinary and len(trial.X) <= SMALL else (len(trial.X),)
        for count in counts:
            shape = (count, Z.value.shape[1])
            repeated = numpy("resize", Z[::-1], shape)
            answers = by_row(model, repeated) if count <= SMALL else {next(iter(new)): model.result(repeated)}
            for what, answer in answers.items():
                expected = numpy("resize", new[what][::-1], (count, *new[what].value.shape[1:]))
                trial.require_same(f"among {count} rows", {what: expected}, {what: answer}, trial.slack.within_a_fit)


@claim(
    "fit_transform(X) equals fit(X).transform(X)",
    hint="The shortcut in fit_transform and the formula in transform differ in a scale, a sign or the centring.",
)
def fit_transform(trial: Trial) -> None:
    if not _has_fit_transform(trial):
        raise NotApplicable("it has no fit_transform")
    model, codes = trial.model.once(_fitted_and_transformed)
    share = trial.slack.between_fits
    trial.require_same("from fit_transform", {"a code": model.result(trial.X)}, {"a code": codes}, share)
    if trial.bench.specimen.method not in SAMPLED or not cannot_be_seeded(trial.bench):
        summaries = trial.model.once(_own_summary), trial.bench.summary(trial.model, model)
        trial.require_same("after fit_transform in place of fit", *summaries, share)


def _require_same_draws(trial: Trial) -> None:
    if trial.bench.specimen.method in SAMPLED and cannot_be_seeded(trial.bench):
        raise NotApplicable("no two fits draw alike; give it a parameter random_state")


@claim(
    "a second fit forgets the first",
    hint="fit keeps a cache or a statistic from before, or overwrites a parameter with a value taken from the data.",
    most_rows=SMALL,
)
def refit(trial: Trial) -> None:
    _require_same_draws(trial)
    basis, plan = trial.model, trial.bench.plan
    earlier = [basis.once(_with_other_fitted)]
    if trial.data.is_ordinary:  # also after other shapes, which defaults such as gamma = 1/d follow
        for name, size, dim in (
            ("small", max(plan.least_rows, 2), plan.dims[-1]),
            ("large", max(plan.sizes), plan.dims[1 % len(plan.dims)]),
        ):
            try:
                earlier.append(trial.fit(*_other_data(trial, size, dim, name)))
            except Refused:
                continue
    if trial.bench.specimen.method in SAMPLED:
        twice = trial.fit().fit()
        if not are_close(basis.result(trial.Z), twice.result(trial.Z), trial.slack.within_a_fit):
            basis, earlier = twice, earlier[:1]  # its generator moves on, so both must have drawn as much
    for model in earlier:
        trial.bench.by_row(model, model.X[: len(trial.Z)])  # which may fill a cache
        with trial.already_accepted():
            summary = trial.bench.summary(basis, model.fit())
        trial.require_same("after an earlier fit", basis.once(_own_summary), summary, trial.slack.between_fits)


@claim(
    "the order of the training rows does not matter",
    hint="Some rows are treated apart, such as the first or those of the last block, or X is reordered without y.",
)
def order(trial: Trial) -> None:
    if trial.bench.specimen.method in SAMPLED:
        raise NotApplicable("it samples")
    if trial.bench.specimen.method == "gaussian_process" and learns_hyperparameters(trial.bench):
        raise NotApplicable("it learns hyperparameters, and rounding may lead its optimiser to another optimum")
    results = trial.model.once(_own_summary)
    X, y = (None if each is None else stacked(each[1::2], each[::2][::-1]) for each in (trial.X, trial.y))
    with trial.already_accepted():
        others = trial.bench.summary(trial.model, trial.fit(X, y))
    trial.require_same("with the rows in another order", results, others, trial.slack.between_fits)


@claim("equivalent settings give the same results", hint="One route differs from the others; compare its formula.")
def equivalent(trial: Trial) -> None:
    if trial.facts.equivalent is None:
        raise NotApplicable('pass equivalent={"solver": [...]} for settings that should agree')
    _require_same_draws(trial)
    settings = trial.facts.equivalent(trial.data.X)
    if not settings:
        raise NotApplicable("no other setting is known to give the same model")
    results = trial.model.once(_own_summary)
    for changes in settings:
        try:
            others = trial.bench.summary(trial.model, trial.fit(changes=changes))
        except Skipped:
            continue
        trial.require_same(f"with {', '.join(as_keywords(changes))}", results, others, trial.slack.between_fits)
    if not trial.has_judged:
        raise NotApplicable("the other settings refuse the data, or only approximate")


FIRST = (finite, arguments, repeatable, stable)
LAST = (rows, fit_transform, refit, order, equivalent)
