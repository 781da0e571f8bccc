"""Set an estimator up for its claims, and try one claim on one data set."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from mercer.errors import InputError
from mercer.estimators.facts import SAMPLED, Facts, Gram, Method
from mercer.estimators.specimen import Specimen, conversions_for
from mercer.kernels.arguments import Array
from mercer.subject import thresholds

from . import every_method
from .claim import Claim, MethodClaims
from .data import LARGE_SIZES, ORDINARY_ROWS, DataSet, Plan, built, nudged
from .features import NYSTROEM, RANDOM_FEATURES
from .gaussian_process import GAUSSIAN_PROCESS
from .habits import fits_kernel_to_data, follows_the_seed
from .kernel_pca import KERNEL_PCA
from .kernel_ridge import KERNEL_RIDGE
from .pca import PCA
from .svm import SVM
from .trial import Bench, Broken, Noise, Refused, Skipped, Slack, Trial

METHODS: dict[Method, MethodClaims] = {
    "kernel_ridge": KERNEL_RIDGE,
    "gaussian_process": GAUSSIAN_PROCESS,
    "svm": SVM,
    "pca": PCA,
    "kernel_pca": KERNEL_PCA,
    "nystroem": NYSTROEM,
    "random_features": RANDOM_FEATURES,
}
_WITH_COMPONENTS = ("pca", "kernel_pca", "nystroem")
_NEEDING_TWO_ROWS = ("svm", "pca", "kernel_pca")  # one row has no two classes, and no variance
_USUAL_DIM = 3
_OTHER_DIMS = (2, 1, 4, 5, 6, 7, 8, 9, 10, 16, 32, 64)  # for an estimator that fails in the usual one
_WIDER = (2, 7)  # columns beyond the usual number
_LOOSEST_TOLERANCE = 0.01  # a larger `tol` means something else
_RERUNS = 6  # for each source of noise
_NUDGE = 256  # roundings of a coordinate: enough to draw a fit's own rounding afresh


@dataclass(frozen=True, eq=False)
class Region:
    """Where the user's data lie."""

    low: Array
    high: Array
    dim: int | None = None  # None leaves it free
    rows: Array | None = None


def claims_for(specimen: Specimen) -> list[Claim]:
    every = (*every_method.FIRST, *METHODS[specimen.method].claims, *every_method.LAST)
    listed = [each for each in every if not (each.implied_by and not missing(each.implied_by, specimen.facts))]
    if specimen.method not in (*_WITH_COMPONENTS, *SAMPLED):
        listed.remove(every_method.fit_transform)
    if specimen.method in SAMPLED:
        listed.remove(every_method.order)
    return listed


def claim_names() -> list[str]:
    every = (*every_method.FIRST, *(each for method in METHODS.values() for each in method.claims), *every_method.LAST)
    return list(dict.fromkeys(each.name for each in every))


def missing(needs: tuple[str, ...], facts: Facts) -> list[str]:
    return [name for name in needs if getattr(facts, name) is None]


def bench_for(
    specimen: Specimen, region: Region, seed: int = 0, before_call: Callable[[], object] = lambda: None
) -> Bench:
    """Learn, by fitting it, which arrays and shapes the estimator takes and in what precision it works."""
    method = METHODS[specimen.method]
    settled = specimen.facts.settled
    choices = [[settled[topic]] if topic in settled else list(method.topics[topic]) for topic in method.topics]
    conventions = [dict(zip(method.topics, each, strict=True)) for each in itertools.product(*choices)]
    asked = specimen.setting("n_components") if specimen.method in _WITH_COMPONENTS else None
    components = int(asked) if isinstance(asked, Integral) else 0
    plan = _plan(specimen, region, components)
    bench = Bench(specimen, plan, method.topics, list(conventions), method.by_row, method.summary, method.unit, seed)
    bench.components, bench.before_call, bench.slack = (
        components,
        before_call,
        Slack(solver=_solver_tolerance(specimen)),
    )
    if trial := _first_that_works(bench):
        with suppress(Broken, Skipped):  # the claims will report it
            _learn_from(trial)
    return bench


def _learn_from(trial: Trial) -> None:
    bench, specimen = trial.bench, trial.bench.specimen
    results = trial.model.result(trial.Z).value
    if specimen.method in _WITH_COMPONENTS and not hasattr(specimen.prototype, "n_components"):
        bench.components = results.shape[1]
        bench.plan = replace(bench.plan, components=bench.components if specimen.method == "pca" else 0)
    if bench.conversion.takes_float32 or (np.any(results % 1) and np.array_equal(results, results.astype(np.float32))):
        bench.slack = replace(bench.slack, eps=thresholds.EPS_SINGLE)
    bench.uses_global_seed = _uses_global_seed(trial)
    bench.has_inverse = _has_inverse(trial)


def _solver_tolerance(specimen: Specimen) -> float:
    least = thresholds.SVM_TOLERANCE if specimen.method == "svm" else thresholds.SOLVER_TOLERANCE
    own = specimen.setting("tol")
    return max(least, float(own)) if isinstance(own, Real) and float(own) <= _LOOSEST_TOLERANCE else least


def _plan(specimen: Specimen, region: Region, components: int) -> Plan:
    spanned = components if specimen.method in ("pca", "kernel_pca") else 0
    usual = max(_USUAL_DIM, components + 1) if specimen.method == "pca" else _USUAL_DIM
    fixed = region.dim or specimen.dim
    return Plan(
        region.low,
        region.high,
        dims=(fixed,) if fixed else _dims_around(usual, 1),
        usual_rows=max(ORDINARY_ROWS, spanned + 5),
        least_rows=max(specimen.facts.least_rows, 2 if specimen.method in _NEEDING_TWO_ROWS else 1),
        components=components if specimen.method == "pca" else 0,
        has_labels=specimen.method == "svm",
        rows=region.rows,
    )


def _dims_around(usual: int, least: int) -> tuple[int, ...]:
    dims = dict.fromkeys([usual, usual - 1, 1, *(usual + more for more in _WIDER)])
    return tuple(dim for dim in dims if dim >= least)


def _first_that_works(bench: Bench) -> Trial | None:
    """Leaves the bench set to it. If nothing works, the claims will say what goes wrong on the usual data."""
    plan, specimen = bench.plan, bench.specimen
    is_free = len(plan.dims) > 1
    larger = [max(plan.sizes), *LARGE_SIZES] if specimen.method in _WITH_COMPONENTS else []
    dims = [plan.dims[0], *(_OTHER_DIMS if is_free else ())]
    shapes = [(plan.usual_rows, dim) for dim in dims] + [(size, dim) for size in larger for dim in (dims[0], dims[-1])]
    conversions = conversions_for(specimen.method)
    for (size, dim), bench.conversion in itertools.product(shapes, conversions):
        if trial := _working(bench, size, dim):
            bench.plan = replace(plan, usual_rows=size)
            if is_free and not _working(bench, size, dim + 1):
                bench.plan = replace(bench.plan, dims=(dim,))
            elif dim != plan.dims[0]:
                bench.plan = replace(bench.plan, dims=_dims_around(dim, dim))
            return trial
    bench.conversion = conversions[0]
    return None


def _working(bench: Bench, size: int, dim: int) -> Trial | None:
    """None unless the estimator takes these arrays. What it makes of them is for the claims to judge."""
    trial = Trial(bench, built(bench.plan, size, dim))
    try:
        trial.model.result(trial.Z)
    except Broken as found:
        if found.kind in ("raised", "wrong_shape"):
            return None
    except Skipped:
        return None
    return trial


def _uses_global_seed(trial: Trial) -> bool:
    trial.fit()
    following = np.random.random()  # noqa: NPY002
    return bool(following != np.random.RandomState(trial.bench.seed).random())


def _has_inverse(trial: Trial) -> bool:
    specimen = trial.bench.specimen
    if (
        specimen.method not in ("pca", "kernel_pca")
        or not specimen.offers("inverse_transform")
        or specimen.is_precomputed
    ):
        return False
    try:
        trial.model.decoded(trial.model.result(trial.Z))
    except Refused:
        return False
    except Broken:
        pass
    return True


def attempt(claim: Claim, trial: Trial) -> Broken | None:
    """The claim's failure, if any, with no allowance for noise. `Skipped` passes through."""
    data = trial.data
    if (claim.most_rows and len(data.X) > claim.most_rows) or (claim.is_costly and not data.is_ordinary):
        raise Skipped("it is tried on other data")
    _require_defined(trial)
    trial.has_judged = False
    try:
        claim.judge(trial)
    except Broken as found:
        if found.kind != "wrong_value" and _has_no_length(data.X) and fits_kernel_to_data(trial.bench):
            raise Skipped("the rows have no spread to fit the kernel to") from None
        return found
    return None


def _has_no_length(X: Array) -> bool:
    """Most pairs of rows coincide, so that the median distance is 0."""
    _, counts = np.unique(X, axis=0, return_counts=True)
    return bool(2 * (counts**2).sum() >= len(X) ** 2)


def _require_defined(trial: Trial) -> None:
    bench, X = trial.bench, trial.data.X
    if bench.plan.has_labels and not np.ptp(trial.data.y):
        raise Skipped("there is one class")
    if bench.specimen.method == "pca" and all(each["whitened"] for each in bench.conventions):
        singular = np.linalg.svd((X - X.mean(axis=0)) * (np.ptp(X, axis=0) > 0), compute_uv=False)
        kept = singular[: bench.components or None]
        if not kept[-1] ** 2 > thresholds.JITTER * singular[0] ** 2 or len(kept) < min(bench.components, X.shape[1]):
            raise Skipped("a direction has no variance to whiten")


def confirmed(claim: Claim, bench: Bench, data: DataSet) -> tuple[Trial, Broken | None]:
    """Try it afresh, allowing for what other seeds and other rounding do to the same comparisons."""
    trial = Trial(bench, data)
    differences = _differences(claim, Trial(bench, data))
    for noise, other in _reruns(claim, bench, data):
        for key, difference in _differences(claim, other).items():
            if key in differences and difference.shape == differences[key].shape:
                change = float(np.abs(difference - differences[key]).max())
                trial.scatter[noise, key] = max(trial.scatter.get((noise, key), 0.0), change)
    return trial, attempt(claim, trial)


def _reruns(claim: Claim, bench: Bench, data: DataSet) -> Iterator[tuple[Noise, Trial]]:
    if claim.is_costly:
        return
    rng = np.random.default_rng(bench.seed)
    moves = _NUDGE * bench.slack.eps * np.abs(data.X).max()
    for rerun in range(1, _RERUNS + 1):
        yield "rounding", Trial(bench, nudged(data, moves, rng))
        if bench.specimen.method not in SAMPLED and (bench.specimen.seed_name or follows_the_seed(bench)):
            yield "seeds", Trial(bench, data, seed=bench.seed + rerun)


def _differences(claim: Claim, trial: Trial) -> dict[object, Array]:
    trial.differences = {}
    if not claim.is_costly:
        with suppress(Skipped, InputError):  # a nudge may leave the kernel's domain
            attempt(claim, trial)
    return dict(trial.differences.items())


def failure_of(claim: Claim, trial: Trial) -> Broken | None:
    """The property itself: the claim's confirmed failure on this trial's data, if any."""
    found = attempt(claim, trial)
    if found is None or found.kind != "wrong_value" or claim.is_costly:
        return found
    again, found = confirmed(claim, trial.bench, trial.data)
    trial.has_judged = again.has_judged
    return found


def _rivals(facts: Facts, claim: Claim, size: int) -> Iterator[tuple[str, Facts]]:
    """Facts that a slip may have put in place of the declared ones."""
    penalty, kernel = facts.penalty, facts.kernel
    if penalty and "penalty" in claim.needs:
        name = "C" if facts.method == "svm" else "λ"
        slips: dict[str, Callable[[float], float]] = {
            f"n{name}": lambda value: size * value,
            f"{name}/n": lambda value: value / size,
            f"2{name}": lambda value: 2 * value,
            f"{name}/2": lambda value: value / 2,
            f"{name}²": lambda value: value**2,
            f"√{name}": lambda value: value**0.5,
            f"1/{name}": lambda value: 1 / (value or 1),
            "1": lambda value: 1.0,
        }
        if facts.method != "svm":
            slips["0"] = lambda value: 0.0
        for words, slip in slips.items():
            changed = replace(facts, penalty=lambda model, slip=slip: slip(penalty(model)))  # type: ignore[misc]
            yield f"It matches with {words} in place of {name}.", changed
    if kernel and "kernel" in claim.needs:
        for words, factor in {"√2": 2**0.5, "1/√2": 0.5**0.5, "2": 2.0, "1/2": 0.5}.items():
            yield (
                f"It matches a kernel whose length is {words} times the declared one.",
                _rescaled(facts, 1 / factor, 1),
            )
        for words, factor in {"twice": 2.0, "half": 0.5}.items():
            yield f"It matches {words} the declared kernel.", _rescaled(facts, 1, factor)


def _rescaled(facts: Facts, of_rows: float, of_values: float) -> Facts:
    def kernel(model: object, X: Array) -> Gram:
        assert facts.kernel is not None
        gram = facts.kernel(model, X)
        return Gram(lambda X, Z: of_values * np.asarray(gram.between(of_rows * X, of_rows * Z)), gram.definition)

    return replace(facts, kernel=kernel)


def likely_mistake(claim: Claim, bench: Bench, data: DataSet, found: Broken) -> str:
    if found.kind != "wrong_value" or bench.specimen.is_precomputed:
        return found.hint or claim.hint
    for words, facts in _rivals(bench.specimen.facts, claim, len(data.X)):
        trial = Trial(bench, data, facts=facts)
        trial.is_learning = True  # a match shows the convention, to which the failure is then compared
        with suppress(Skipped, InputError):
            if attempt(claim, trial) is None and trial.has_judged:
                return words
    return found.hint or claim.hint
