"""Principal components: claim 7 of the lecture, on a fitted model. D is read from what `transform` does."""

from functools import cached_property
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from mercer.kernels.arguments import Array
from mercer.subject import thresholds

from ..contracts.lecture import Spectrum
from .claim import SMALL, MethodClaims, claim
from .kernel_spectra import CENTRING, by_row, determined_results
from .terms import Term, computed, numpy, stacked, term
from .trial import Convention, Model, NotApplicable, Results, Skipped, Trial

TOPICS: dict[str, dict[Any, str]] = {
    "centred": CENTRING,
    "whitened": {False: "does not whiten", True: "whitens"},
    "ddof": {1: "divides variances by n − 1", 0: "divides variances by n"},
}
_ATTRIBUTES = ("explained_variance_", "explained_variance_ratio_", "singular_values_")
_ROUNDINGS_OF_DATA = 64  # by which a right method's coordinates may be off, having been summed and centred


def _spectra(model: Model) -> dict[bool, Spectrum]:
    return {centred: Spectrum(model.X.value.astype(float), 1, centred) for centred in (True, False)}


def _linear_part(model: Model) -> Term:
    """What the code gains with each coordinate."""
    X = model.X
    step = float(np.ptp(X.value, axis=0).max()) or 1.0
    codes = model.result(stacked(X[:1], X[:1] + step * numpy("eye", X.value.shape[1])))
    return ((codes[1:] - codes[0]) / step).named(model.trial.fresh_name("A"))


def _codes(model: Model) -> Term:
    return model.result(model.X)


class _Analysis:
    """A model beside the truth, under one convention."""

    def __init__(self, trial: Trial, convention: Convention) -> None:
        self.model, self.is_whitened = trial.model, convention["whitened"]
        X = trial.X
        self.mean = X.mean(axis=0) if convention["centred"] else term(np.zeros(X.value.shape[1]))
        self.X = (X - self.mean).named("centred") if convention["centred"] else X
        self.spectrum = self.model.once(_spectra)[convention["centred"]]
        self.values = self.spectrum.values[:-1]  # of XᵀX, falling
        self.divisor = len(X) - convention["ddof"]
        self.A = self.model.once(_linear_part)
        self.width = self.A.value.shape[1]
        self.spread = float(np.abs(self.X.value).max())
        if not np.ptp(X.value, axis=0).any():
            raise Skipped("the rows are all the same")
        self.count = min(self.width, int((self.values > thresholds.RESOLVED * self.values[0]).sum()))
        of_data = _ROUNDINGS_OF_DATA * trial.slack.eps * np.abs(X.value).max() / self.spread
        self.share = trial.slack.between_fits + of_data

    @cached_property
    def D(self) -> Term:
        """The directions that the data determine."""
        A = self.A[:, : self.count]
        return (A / numpy("linalg.norm", A, axis=0) if self.is_whitened else A).named("D")

    def eigenvalues(self, count: int) -> Term:
        source = f"np.linalg.eigvalsh({self.X.source}.T @ {self.X.source})[::-1][:{count}]"
        return computed(source, self.values[:count], self.X)


def summary(basis: Model, model: Model) -> Results:
    conventions = basis.trial.bench.conventions
    spectra = [basis.once(_spectra)[centred].values[:-1] for centred in {each["centred"] for each in conventions}]
    size, dim = basis.X.value.shape
    results = determined_results(basis, model, spectra, _ATTRIBUTES, is_complete=lambda count: count == dim)
    noise = model.attribute("noise_variance_")
    if noise is not None and "explained_variance_" in results and size > dim:  # or solvers differ on what is left
        results["noise_variance_, added to the largest variance,"] = noise + results["explained_variance_"][0]
    return results


@claim(
    "the directions D are orthonormal",
    hint="A direction from XXᵀ must be divided by its singular value. NumPy's eigenvectors are columns, not rows. "
    "If the columns are standardised on purpose, check the PCA without that step.",
)
def directions(trial: Trial) -> None:
    stored = trial.model.attribute("components_")

    def judge(convention: Convention) -> None:
        it = _Analysis(trial, convention)
        trial.require_close("DᵀD", it.D.T @ it.D, numpy("eye", it.count), it.share)
        dim = len(it.A)
        is_known_layout = it.width != dim or trial.facts.library
        if stored is not None and stored.value.shape == (it.width, dim) and is_known_layout:
            rows = stored[: it.count].T
            if it.is_whitened:
                rows = rows / numpy("linalg.norm", rows, axis=0)
            trial.require_close("beside what transform does, components_", rows, it.D, it.share)

    trial.under_some_convention(judge)


@claim(
    "the code is c = Dᵀ(x − m)",
    hint="transform must subtract the mean that fit found, and nothing else.",
    after="directions",
)
def code(trial: Trial) -> None:
    codes, stored = trial.model.result(trial.Z), trial.model.attribute("mean_")

    def judge(convention: Convention) -> None:
        it = _Analysis(trial, convention)
        moved = trial.Z - it.mean
        A = it.A[:, : it.count]
        bound = it.share * max(it.spread, np.abs(moved.value).max()) * np.linalg.norm(A.value, axis=0)
        trial.require_close("the code", codes[:, : it.count], moved @ A, bound * len(A) ** 0.5)
        if (
            stored is not None
            and stored.value.shape == it.mean.value.shape
            and trial.facts.settled.get("centred") is None
        ):
            trial.require_close("mean_", stored, it.mean, it.share * it.spread, size=it.spread)

    trial.under_some_convention(judge)


@claim(
    "the reconstruction error is the sum of the discarded eigenvalues",
    hint="The directions are not the leading eigenvectors: check their order, and that fit centres as transform does.",
    after="directions",
    is_defining=True,
)
def reconstruction(trial: Trial) -> None:
    asked = trial.bench.specimen.setting("n_components")

    def judge(convention: Convention) -> None:
        it = _Analysis(trial, convention)
        error = ((it.X - it.X @ it.D @ it.D.T) ** 2).sum()
        tail = (it.X**2).sum() - it.eigenvalues(it.count).sum()
        trial.require_close("‖X − XDDᵀ‖²", error, tail, it.share * it.values[0], size=it.values[0])
        least, most = _widths_due(asked, it.values, it.share)
        width = numpy("shape", it.A)[1]
        trial.require_at_most("the number of components", width, most, 0.0)
        trial.require_close("the number of components", width, max(least, it.width), 0.0)

    trial.under_some_convention(judge)


def _widths_due(asked: object, values: Array, share: float) -> tuple[int, float]:
    """For n_components as a number, or as a share of the variance."""
    if isinstance(asked, bool) or not isinstance(asked, Real):
        return 0, np.inf
    if float(asked) >= 1 and not isinstance(asked, float):
        return min(int(float(asked)), int((values > thresholds.RESOLVED * values[0]).sum())), float(asked)
    explained = values.cumsum() / values.sum()
    least, most = (1 + int((explained < float(asked) + slack).sum()) for slack in (-share, share))
    return min(least, len(values)), most


@claim(
    "each code's variance is its eigenvalue, the largest first, and whitened codes have unit covariance",
    hint="Check n against n − 1, the root in the whitening, and that a ratio is of the variance in all directions.",
    after="directions reconstruction",
)
def variances(trial: Trial) -> None:
    model = trial.model
    codes = model.once(_codes)
    variance, ratio, singular = (model.attribute(name) for name in _ATTRIBUTES)

    def judge(convention: Convention) -> None:
        it = _Analysis(trial, convention)
        bound = it.share * it.values[0]
        projected = it.X @ it.D
        values = it.eigenvalues(it.count)
        trial.require_close("CᵀC for the unwhitened codes C", projected.T @ projected, numpy("diag", values), bound)
        kept = codes[:, : it.count]
        if it.is_whitened:
            error = (bound + thresholds.JITTER * len(codes)) / it.values[: it.count]
            covariance = kept.T @ kept / it.divisor
            trial.require_close(
                "the covariance of the codes", covariance, numpy("eye", it.count), np.maximum.outer(error, error)
            )
        elif it.width > it.count:
            left = it.values[it.count] if it.count < len(it.values) else 0.0
            rest = (codes[:, it.count :] ** 2).sum(axis=0)
            trial.require_at_most("a further code's sum of squares", rest, left, bound, size=it.values[0])
        squares, total = values, (it.X**2).sum()
        if trial.facts.settled.get("centred") is False:  # TruncatedSVD reports the codes' variances about their means
            squares, total = len(kept) * numpy("var", kept, axis=0), len(kept) * numpy("var", trial.X, axis=0).sum()
        if _covers(variance, it.count):
            trial.require_close("explained_variance_", variance[: it.count], squares / it.divisor, bound / it.divisor)
        if _covers(ratio, it.count):
            trial.require_close("explained_variance_ratio_", ratio[: it.count], squares / total, bound / total.value)
        if _covers(singular, it.count):
            trial.require_close("singular_values_ squared", singular[: it.count] ** 2, values, bound)

    trial.under_some_convention(judge)


def _covers(stored: Term | None, count: int) -> TypeGuard[Term]:
    return stored is not None and stored.value.ndim == 1 and len(stored) >= count


@claim(
    "decoding a code gives m + DDᵀ(x − m), so all components give x back",
    hint="inverse_transform must undo the whitening, and then add the mean.",
    after="directions code",
)
def inverse(trial: Trial) -> None:
    if not trial.bench.has_inverse:
        raise NotApplicable("it has no inverse_transform")
    rows = stacked(trial.X[:SMALL], trial.Z).named("rows")
    decoded = trial.model.decoded(trial.model.result(rows))

    def judge(convention: Convention) -> None:
        it = _Analysis(trial, convention)
        # Further directions are not determined, and only the training rows are known to have little along them.
        part = slice(None) if it.width == it.count else slice(-len(trial.Z))
        left = it.values[it.count :].sum() ** 0.5 if it.width > it.count else 0.0
        moved = rows[part] - it.mean
        size = float(np.linalg.norm(moved.value, axis=1).max())
        jitter = thresholds.JITTER * len(trial.X) / it.values[it.count - 1] if it.is_whitened else 0.0
        bound = (it.share + jitter) * size + left
        trial.require_close("the decoded row, less m,", decoded[part] - it.mean, moved @ it.D @ it.D.T, bound)

    trial.under_some_convention(judge)


@claim(
    "rotating the data changes no variance, and nor does shifting it if it is centred",
    hint="The columns are scaled one by one, or the mean is not removed exactly.",
    after="directions reconstruction variances",
    most_rows=SMALL,
)
def invariance(trial: Trial) -> None:
    X = trial.X
    dim = X.value.shape[1]
    rotation = trial.given("rotation", np.linalg.qr(np.random.default_rng(0).normal(size=(dim, dim)))[0])
    models: dict[bool, Model] = {}

    def judge(convention: Convention) -> None:
        it, centred = _Analysis(trial, convention), convention["centred"]
        if centred not in models:
            models[centred] = trial.fit((X - X[0]) @ rotation + X[0] + it.spread if centred else X @ rotation)
        other = models[centred]
        A = other.once(_linear_part)[:, : it.count]
        projected = it.X @ rotation @ (A / numpy("linalg.norm", A, axis=0))
        moved = (projected**2).sum(axis=0)
        trial.require_close("a code's sum of squares", moved, it.eigenvalues(it.count), it.share * it.values[0])

    trial.under_some_convention(judge)


PCA = MethodClaims((directions, code, reconstruction, variances, inverse, invariance), TOPICS, by_row, summary)
