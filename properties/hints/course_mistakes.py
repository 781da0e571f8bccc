"""The mistakes that only a course's own conventions allow. The models still take the lecture's arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import oracles as right
from ..bandwidths import widths_of
from ..forms import Form
from .mistakes import Models, mapped

_IN_GAMMA: dict[str, Models] = {
    "rbf_kernel": {
        "You treat γ as the width σ. It is the rate.": lambda X, Z, s: right.rbf_kernel(X, Z, 0.5 / s**2),
        "You halve γ. It needs no factor.": lambda X, Z, s: right.rbf_kernel(X, Z, s * 2**0.5),
        "You square γ. It multiplies as it is.": lambda X, Z, s: right.rbf_kernel(X, Z, 2**0.5 * s * s),
        "You divide by γ. It should multiply.": lambda X, Z, s: right.rbf_kernel(X, Z, 0.5 / s),
    },
    "laplacian_kernel": {"You divide by γ. It should multiply.": lambda X, Z, s: right.laplacian_kernel(X, Z, 1 / s)},
}
_WITHOUT_N = "You add λ to the diagonal, not nλ."
_IN_N_LAMBDA: dict[str, Models] = {
    "fit_kernel_ridge": {_WITHOUT_N: lambda K, y, lam: right.fit_kernel_ridge(K, y, lam / len(K))},
    "effective_dof": {_WITHOUT_N: lambda K, lam: right.effective_dof(K, lam / len(K))},
}
_WITH_ROOT: Models = {
    "You return squared distances. Take their root.": lambda X, Z: mapped(right.sq_dists(X, Z), lambda d: d * abs(d)),
}


def foreign_words(form: Form) -> list[str]:
    """A hint that holds one of these is in terms that the course does not use."""
    words = ["σ"] * (form.bandwidth != "sigma") + ["λ"] * (form.penalty != "lambda")
    words += ["their squares", "L1 norm"] * form.root
    if form.lecture.startswith("pca_") and (form.layout == "columns" or form.directions == "rows"):
        words += ["its rows", "repeated rows", "transpose"]
    return words


def mistakes_in(form: Form) -> Models:
    models = dict(_WITH_ROOT) if form.root else {}
    models |= _IN_GAMMA.get(form.lecture, {}) if form.bandwidth == "gamma" else {}
    models |= _IN_N_LAMBDA.get(form.lecture, {}) if form.penalty == "n_lambda" else {}
    if form.lecture == "rbf_kernel":
        own = form.width
        for other in widths_of(form.lecture).values():
            used = other.exponent.replace(other.symbol, own.symbol)
            hint = f"Your exponent is −‖x − z‖² {used}. It should be −‖x − z‖² {own.exponent}."
            models |= {hint: partial(_with_width, own.mistaken_for(other))} if other != own else {}
    return models


def _with_width(changed: Callable[[float], float], X: Any, Z: Any, sigma: float) -> Any:
    return right.rbf_kernel(X, Z, changed(sigma))
