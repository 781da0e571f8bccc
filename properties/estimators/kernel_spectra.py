"""What the eigenvalues of a problem determine. A direction among tied eigenvalues is free, and so is every sign."""

from collections.abc import Callable, Sequence

from mercer.kernels.arguments import Array
from mercer.subject import thresholds

from ..bounds import eigenvalues
from .terms import Term
from .trial import Model, NotApplicable, Results

CENTRING = {True: "centres the data", False: "does not centre the data"}

_NULL = 1e-12  # of the largest eigenvalue: less is rounding


def _lowest_eigenvalue(model: Model) -> float:
    return float(eigenvalues(model.K.value)[0])


def require_semidefinite_kernel(model: Model) -> None:
    """Without one the problem is not convex, and has no one answer."""
    if model.trial.facts.kernel and model.once(_lowest_eigenvalue) < -model.trial.slack.matrix(model.K.value):
        raise NotApplicable("the kernel is not semidefinite on the data")


def by_row(model: Model, rows: Term) -> Results:
    codes = model.result(rows)
    if not model.trial.bench.has_inverse:
        return {"a code": codes}
    return {"a code": codes, "a decoded row": model.decoded(codes)}


def _codes_at_new_rows(model: Model) -> Term:
    return model.result(model.Z)


def determined_results(
    basis: Model, model: Model, spectra: Sequence[Array], attributes: Sequence[str], is_complete: Callable[[int], bool]
) -> Results:
    """`spectra` has the falling eigenvalues of the problem under each convention that is still possible.

    `is_complete` says whether so many leading directions are all that matter to a new row.
    """
    width = basis.once(_codes_at_new_rows).value.shape[1]
    resolved = min(width, *(int((values > thresholds.RESOLVED * values[0]).sum()) for values in spectra))
    cuts = [count for count in range(1, resolved + 1) if all(_has_gap(values, count) for values in spectra)]
    results = {}
    for name in attributes:
        stored = model.attribute(name)
        if stored is not None and stored.value.ndim == 1 and resolved:
            results[name] = stored[:resolved]
    if resolved:
        results["a code's sum of squares"] = (model.result(model.X)[:, :resolved] ** 2).sum(axis=0)
    if cuts:
        codes = model.result(model.Z)
        leading = codes[:, : cuts[-1]]
        results["the product of two rows' codes"] = leading @ leading.T
        if basis.trial.bench.has_inverse and (cuts[-1] == width or is_complete(cuts[-1])):
            results["a decoded row, less the mean,"] = model.decoded(codes) - basis.X.mean(axis=0)
    return results


def _has_gap(values: Array, count: int) -> bool:
    if count == len(values):
        return True
    following = abs(values[count])
    return bool(values[count - 1] - following > thresholds.CLEAR_GAP * values[0] or following < _NULL * values[0])
