"""Nyström and random features: claim 1 of the lecture, k(x, z) = φ(x)ᵀφ(z), where it holds exactly or on average."""

import math

import numpy as np

from mercer.kernels.arguments import Array
from mercer.subject import thresholds

from ..bounds import chance_error
from .claim import SMALL, MethodClaims, claim
from .habits import follows_the_seed
from .kernel_spectra import require_semidefinite_kernel
from .terms import Term, computed, numpy, stacked, step
from .trial import Model, NotApplicable, Results, Skipped, Trial

_POOLED = 40_000  # features, for a bound of 4% of k(x, x)
_FEWEST_SEEDS, _MOST_SEEDS = 8, 400
_RUNGS = 10  # distances, each half the last, since the kernel's own length is not known


def by_row(model: Model, rows: Term) -> Results:
    return {"a feature": model.result(rows)}


def summary(basis: Model, model: Model) -> Results:
    features = model.result(model.Z)
    return {"the product of two rows' features": features @ features.T}


def _allowed(trial: Trial, K: Term) -> float:
    """A floor on eigenvalues, or jitter, costs ΦΦᵀ no more than its own size."""
    return float(trial.slack.between_fits * np.abs(K.value).max() + trial.slack.matrix(K.value))


def _stored_rows(model: Model) -> list[Term]:
    names = [name for name in getattr(model.estimator, "__dict__", ()) if name.isidentifier()]
    found = (model.attribute(name) for name in names if hasattr(getattr(model.estimator, name), "shape"))
    return [rows for rows in found if rows is not None and rows.value.shape[1:] == model.X.value.shape[1:]]


@claim(
    "ΦΦᵀ = K on the landmarks",
    hint="The features are k(x, landmarks) times the inverse root of the landmarks' own Gram matrix. If the "
    "landmarks are not training rows, keep them in components_.",
    needs="kernel",
    is_defining=True,
)
def landmarks(trial: Trial) -> None:
    model = trial.model
    require_semidefinite_kernel(model)
    rows = model.attribute("components_")
    if rows is None or rows.value.shape[1:] != trial.data.X.shape[1:] or trial.bench.specimen.is_precomputed:
        rows = _best_reproduced(model)
    features, K = model.result(rows), model.k(rows, rows)
    trial.require_close("ΦΦᵀ on the landmarks", features @ features.T, K, _allowed(trial, K), noise="rounding")


def _best_reproduced(model: Model) -> Term:
    """Wherever the landmarks are kept, there are as many as the features' rank, and k(x, x) is exact on them."""
    candidates = model.X
    if not model.trial.bench.specimen.is_precomputed:
        candidates = stacked(model.X, *_stored_rows(model))
    features = model.result(candidates).value
    squares = np.linalg.svd(features[: len(model.X)], compute_uv=False) ** 2
    rank = max(1, int((squares > thresholds.RESOLVED * squares.max(initial=0)).sum()))
    shortfalls = np.abs(model.k(candidates, candidates).value.diagonal() - (features**2).sum(axis=1))
    _, distinct = np.unique(candidates.value, axis=0, return_index=True)
    return candidates[np.sort(distinct[shortfalls[distinct].argsort()[:rank]])].named("landmarks")


@claim(
    "K − ΦΦᵀ is semidefinite",
    hint="Tiny eigenvalues of the landmarks' matrix are inverted, or new rows meet another kernel.",
    needs="kernel",
    after="landmarks",
)
def remainder(trial: Trial) -> None:
    model = trial.model
    points = stacked(trial.X[-SMALL:], trial.Z).named("points")
    K = model.k(points, points)
    require_semidefinite_kernel(model)
    if np.linalg.eigvalsh(K.value)[0] < -trial.slack.matrix(K.value):
        raise NotApplicable("the kernel is not semidefinite on the data")
    features = model.result(points)
    excess = numpy("linalg.eigvalsh", features @ features.T - K)[-1]
    size = np.abs(K.value).max()
    trial.require_at_most(
        "the largest eigenvalue of ΦΦᵀ − K", excess, 0.0, _allowed(trial, K), size=size, noise="rounding"
    )


def _require_within_chance(trial: Trial, what: str, estimate: Term, K: Term, bound: Array) -> None:
    if bound.min() >= np.abs(K.value).max():
        raise Skipped("too few features carry the weight for a bound that says anything")
    trial.require_close(what, estimate, K, bound + _allowed(trial, K), noise="none")
    trial.has_judged = True


def _ladder(trial: Trial) -> Term:
    """Points at many distances from a training row, and the new rows."""
    X = trial.X
    farthest = int(np.abs(X.value - X.value[0]).sum(axis=1).argmax())
    shares = numpy("logspace", 0, 1 - _RUNGS, _RUNGS, base=2)[:, None]
    return stacked(trial.Z, X[0] + shares * (X[farthest] - X[0])).named("points")


_HINT = "Check the factor √(2/D), the phases on [0, 2π), and the spread of the frequencies: √(2γ), or 1/σ."


@claim("ΦΦᵀ lies within a concentration bound of K", hint=_HINT, needs="kernel", most_rows=SMALL, is_defining=True)
def concentration(trial: Trial) -> None:
    features, K = trial.model.result(trial.Z), trial.model.k(trial.Z, trial.Z)
    bound = chance_error(features.value, features.value)
    _require_within_chance(trial, f"with {features.value.shape[1]} features, ΦΦᵀ", features @ features.T, K, bound)


@claim(
    "ΦΦᵀ is unbiased over seeds", hint=_HINT, needs="kernel", after="concentration", is_costly=True, is_defining=True
)
def unbiased(trial: Trial) -> None:
    bench = trial.bench
    if not follows_the_seed(bench):
        raise NotApplicable("every seed gives the same features; give it a parameter random_state")
    points = _ladder(trial)
    width = trial.model.result(points).value.shape[1]
    count = min(max(math.ceil(_POOLED / width), _FEWEST_SEEDS), _MOST_SEEDS)
    seeds = range(bench.seed, bench.seed + count)
    draws = [Trial(bench, trial.data, seed).fit().result(Term("points", points.value)).value for seed in seeds]
    estimates = np.array([features @ features.T for features in draws])
    pooled = np.hstack(draws) / math.sqrt(count)
    bound = chance_error(pooled, pooled, width * estimates.var(axis=0))  # the features of one seed may go together
    mean = computed(
        f"np.mean([estimate(seed) for seed in {seeds}], axis=0)", estimates.mean(axis=0), points, _estimate(trial)
    )
    _require_within_chance(trial, f"over {count} seeds, the mean of ΦΦᵀ", mean, trial.model.k(points, points), bound)


def _estimate(trial: Trial) -> Term:
    """The definition of `estimate(seed)`, from the calls that one seed makes."""
    marker = 987654321
    one = Trial(trial.bench, trial.data, marker)
    features = one.fit().result(Term("points", trial.data.Z))
    lines = "\n".join(statement for _, statement in sorted(one.steps)).replace(str(marker), "seed").splitlines()
    body = [*lines, f"return {(features @ features.T).source}"]
    return Term("estimate", None, frozenset({step("\n    ".join(["def estimate(seed):", *body]))}))


NYSTROEM = MethodClaims((landmarks, remainder), {}, by_row, summary)
RANDOM_FEATURES = MethodClaims((concentration, unbiased), {}, by_row, summary)
