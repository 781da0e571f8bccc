"""Kernel PCA: claim 7 of the lecture, in the space of the features."""

from numbers import Integral
from typing import Any

import numpy as np

from mercer.kernels.arguments import Array
from mercer.subject import thresholds

from .. import oracles
from ..bounds import eigenvalues
from ..contracts.lecture import Spectrum
from .claim import SMALL, MethodClaims, claim
from .kernel_spectra import CENTRING, by_row, determined_results, require_semidefinite_kernel
from .terms import Term, computed, numpy
from .trial import Convention, Model, NotApplicable, Results, Trial

TOPICS: dict[str, dict[Any, str]] = {
    "centred": CENTRING,
    "ddof": {None: "", 0: "divides eigenvalues_ by n", 1: "divides eigenvalues_ by n − 1"},
}
_NO_PATTERN = 6  # rows, from which no symmetry makes a constant an eigenvector of K
_VARYING = 0.1  # of the largest code


def _codes(model: Model) -> Term:
    return model.result(model.X).named("C")


def _centred(cross: Term, K: Term) -> Term:
    """The inner products of some rows' features with the training rows', both less the training mean."""
    return cross - K.mean(axis=0) - cross.mean(axis=1)[:, None] + K.mean()


def _gram(model: Model, centred: bool) -> Term:
    return _centred(model.K, model.K).named("HKH") if centred else model.K


class _Spectra(dict[bool, Array]):
    """The falling eigenvalues of the Gram matrix, centred or not."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __missing__(self, centred: bool) -> Array:
        self[centred] = oracles.best_of_rank(_gram(self.model, centred).value, len(self.model.X))[0][::-1]
        return self[centred]


def summary(basis: Model, model: Model) -> Results:
    trial = basis.trial
    if trial.facts.kernel:
        require_semidefinite_kernel(basis)
        floor = trial.slack.matrix(basis.K.value)
        spectra = [basis.once(_Spectra)[centred] for centred in {each["centred"] for each in trial.bench.conventions}]
        spectra = [values * (values[0] > floor) for values in spectra]
    else:  # nothing is known of the gap after the last component
        seen = (basis.once(_codes).value ** 2).sum(axis=0)
        spectra = [np.append(seen, seen[-1:] if len(seen) else 0.0)]
    rank = int((spectra[0] > thresholds.EPS**0.75 * spectra[0][0]).sum())
    return determined_results(basis, model, spectra, ["eigenvalues_"], is_complete=lambda count: count >= rank)


def _bound(trial: Trial, values: Array) -> float:
    """On an eigenvalue, by Weyl's inequality."""
    return float(trial.slack.between_fits * values[0] + trial.slack.matrix(trial.model.K.value))


@claim(
    "for the codes C, CCᵀ is the best approximation of the centred Gram matrix at that rank",
    hint="Centring is K − 1K − K1 + 1K1, all from the original K. The codes are the leading eigenvectors, each "
    "times the root of its eigenvalue.",
    needs="kernel",
    is_defining=True,
)
def low_rank(trial: Trial) -> None:
    model = trial.model
    require_semidefinite_kernel(model)
    C, stored = model.once(_codes), model.attribute("eigenvalues_")
    asked = trial.bench.specimen.setting("n_components")
    size, width = C.value.shape

    def judge(convention: Convention) -> None:
        K, values = _gram(model, convention["centred"]), model.once(_Spectra)[convention["centred"]]
        bound, count = _bound(trial, values), min(width, size)
        if isinstance(asked, Integral):  # it may leave out those whose eigenvalues are 0, but no others
            count = min(int(asked), size)
        top = computed(f"np.linalg.eigvalsh({K.source})[::-1][:{count}]", values[:count], K)
        carried = numpy("pad", (C**2).sum(axis=0), (0, size))[:count]
        trial.require_close("a code's sum of squares", carried, top, bound, size=values[0])
        left = K - C @ C.T
        rest = computed(f"np.linalg.eigvalsh({left.source})", eigenvalues(left.value), left)
        source = f"np.pad(np.linalg.eigvalsh({K.source})[:{size - count}], ({count}, 0))"
        due = computed(source, np.pad(values[count:][::-1], (count, 0)), K)
        trial.require_close("an eigenvalue of what CCᵀ leaves", rest, due, bound, size=values[0])
        if stored is not None and stored.value.shape == (width,):
            divisor = 1 if convention["ddof"] is None else size - convention["ddof"]
            shared = min(width, count)
            trial.require_close("eigenvalues_", stored[:shared], top[:shared] / divisor, bound / divisor)

    trial.under_some_convention(judge)


@claim(
    "a new row's code is the projection of its features",
    hint="A new row is centred with the means of the training matrix, and with its own mean over the training rows.",
    needs="kernel",
    after="low_rank",
)
def new_rows(trial: Trial) -> None:
    model = trial.model
    require_semidefinite_kernel(model)
    C, codes, cross = model.once(_codes), model.result(trial.Z), model.k(trial.Z, trial.X).named("cross")
    carried = (C**2).sum(axis=0)

    def judge(convention: Convention) -> None:
        products = _centred(cross, model.K) if convention["centred"] else cross
        values = model.once(_Spectra)[convention["centred"]]
        # Both sides are multiplied by the eigenvalue, so that one of 0 asks nothing.
        reach = max(np.abs(model.k(trial.Z).value).max(), values[0]) ** 0.5
        bound = 2 * _bound(trial, values) * min(reach, max(np.abs(codes.value).max(initial=0), values[0] ** 0.5))
        trial.require_close("a new code times its eigenvalue", codes * carried, products @ C, bound)

    trial.under_some_convention(judge)


@claim("with the linear kernel, the codes have PCA's variances", needs="kernel", after="low_rank", most_rows=SMALL)
def linear_kernel(trial: Trial) -> None:
    model, X = trial.model, trial.X
    if not np.allclose(model.K.value, X.value @ X.value.T, rtol=trial.slack.rounding(X.value.shape[1])):
        raise NotApplicable("the kernel is not linear")
    carried = (model.once(_codes) ** 2).sum(axis=0)
    count = min(len(carried), X.value.shape[1])

    def judge(convention: Convention) -> None:
        data = X - X.mean(axis=0) if convention["centred"] else X
        values = Spectrum(X.value, 1, convention["centred"]).values
        due = computed(f"np.linalg.eigvalsh(({data.source}).T @ ({data.source}))[::-1][:{count}]", values[:count], data)
        trial.require_close("a code's sum of squares", carried[:count], due, _bound(trial, values))

    trial.under_some_convention(judge)


@claim(
    "the codes' columns are orthogonal, and their variances fall",
    hint="Check the centring, the order of the eigenvalues, and that transform scales as fit does.",
    after="low_rank",
)
def codes(trial: Trial) -> None:
    C = trial.model.once(_codes)
    products = (C.T @ C).named("products")
    carried = numpy("diag", products)
    size = trial.size_of("a sum of squares", carried)
    bound = trial.slack.between_fits * size
    trial.require_close("CᵀC", products, numpy("diag", carried), bound, size=size, noise="rounding")
    trial.require_at_most("the next code's sum of squares", carried[1:], carried[:-1], bound, noise="rounding")
    # An estimator need not centre. But if the codes that vary have mean 0 it does, and then all must have.
    means, largest = C.mean(axis=0), np.abs(C.value).max(initial=0)
    varies = C.value.std(axis=0) > _VARYING * largest
    limit = trial.slack.within_a_fit * largest
    if (
        trial.data.is_ordinary
        and len(C) >= _NO_PATTERN
        and varies.any()
        and (np.abs(means.value[varies]) < limit).all()
    ):
        is_constant = C.value.std(axis=0) < limit
        trial.require_close(
            "a constant code", means[np.flatnonzero(is_constant)], 0.0, _VARYING * largest / 10, size=largest
        )


KERNEL_PCA = MethodClaims((low_rank, new_rows, linear_kernel, codes), TOPICS, by_row, summary)
