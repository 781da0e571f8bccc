"""Well-known mistakes in the lecture's functions, each as the wrong function that it leads to.

A model takes the lecture's arguments. Where it can, it returns an oracle's interval for changed arguments;
otherwise an array, or for pca_fit the Spectrum whose optimum it finds.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from mercer.properties import oracles as right
from mercer.properties.bounds import Expected
from mercer.properties.contracts.lecture import Spectrum
from mercer.properties.forms import Form, widths_of

Models = Mapping[str, Callable[..., Any]]  # by hint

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


def _gaps(X: Any, Z: Any) -> Any:
    return X[:, None] - Z[None]


def _norm(X: Any, Z: Any, order: float = 2) -> Any:
    return np.linalg.norm(_gaps(X, Z), order, axis=2)


def mapped(expected: Expected, monotone: Callable[[Any], Any]) -> Expected:
    ends = monotone(expected.low), monotone(expected.high)
    return Expected(monotone(expected.value), np.minimum(*ends), np.maximum(*ends))


def _distance(X: Any, Z: Any) -> Expected:
    return mapped(right.sq_dists(X, Z), lambda squares: np.sqrt(np.maximum(squares, 0)))


def _quadratic(X: Any, squares: float = 1, cross: float = 1, linear: float = 0, constant: float = 0) -> Any:
    """The inner products of a quadratic map whose four kinds of column have these weights."""
    G = X @ X.T
    S = X**2 @ (X**2).T
    return squares * S + cross * (G * G - S) + linear * G + constant


def _taylor(u: Any, powers: Any, k: Any, root: float = 0.5, width: float = 2) -> Any:
    factorials = np.array([float(math.factorial(j)) for j in k])
    return np.exp(-(u[:, None] ** 2) / width) * powers[:, None] ** k / factorials**root


def _iterate(step: Callable[[Any], Any], start: Any, n_steps: int) -> Any:
    for _ in range(n_steps):
        start = start + step(start)
    return start


def _one_at_a_time(K: Any, y: Any, lr: float, n_steps: int) -> Any:
    sweep = lr * np.linalg.inv(np.eye(len(K)) + lr * np.tril(K, -1))
    return _iterate(lambda beta: sweep @ (y - K @ beta), 0 * y, n_steps)


def _spectrum(K: Any) -> Any:
    return np.linalg.eigvalsh((K + K.T) / 2)


def _shifted(K: Any, lam: float) -> Any:
    return K + lam * np.eye(len(K))


def _svd(X: Any) -> Any:
    return np.linalg.svd(X)[1:]


def _least_first(X: Any, count: int) -> Spectrum:
    spectrum = Spectrum(X, count, centred=False)
    return Spectrum(np.sqrt(spectrum.values[0] - spectrum.values[:-1])[:, None] * spectrum.directions, count, False)


def _guarded(hint: str, model: Callable[..., Any]) -> Models:
    """One model for each of the small constants that are added against a division by zero."""
    return {hint.format(f"1e-{power}"): partial(model, 10.0**-power) for power in range(3, 13)}


_L1 = "You use the L1 norm, a sum of absolute differences. The distance here is Euclidean."
_N_LAMBDA = "You add nλ to the diagonal, not λ."
_LAMBDA_EVERYWHERE = "You add λ to every entry of K. It belongs on the diagonal only."
_UNSORTED = "You take the {} eigenvalue from np.linalg.eig, which does not sort them. np.linalg.eigvalsh does."
_CENTRED = "You subtract the mean first. Here X is used as given."

MISTAKES: Mapping[str, Models] = {
    "sq_dists": {
        "You return distances, not their squares.": _distance,
        "The cross term xᵀz lacks its factor 2.": lambda X, Z: _norm(X, Z) ** 2 + X @ Z.T,
        "You add the cross term 2xᵀz. It should be subtracted.": lambda X, Z: right.sq_dists(X, -Z),
        "You sum the differences and then square. Square them first.": lambda X, Z: _gaps(X, Z).sum(axis=2) ** 2,
        "You average over the coordinates. They should be summed.": lambda X, Z: _norm(X, Z) ** 2 / X.shape[1],
        "You sum absolute differences, not squared ones.": lambda X, Z: _norm(X, Z, 1),
        "You square the L1 norm. The distance here is Euclidean.": lambda X, Z: _norm(X, Z, 1) ** 2,
    },
    "linear_kernel": {
        "You divide the inner product by the dimension.": lambda X, Z: X @ Z.T / X.shape[1],
        "You take the inner product's absolute value.": lambda X, Z: np.abs(X @ Z.T),
        _CENTRED: lambda X, Z: (X - X.mean(axis=0)) @ (Z - Z.mean(axis=0)).T,
    },
    "poly_kernel": {
        "You add c after taking the power. It belongs inside.": lambda X, Z, p, c: (X @ Z.T) ** p + c,
        "You use 1 in place of c.": lambda X, Z, p, c: right.poly_kernel(X, Z, p, 1),
        "You leave c out.": lambda X, Z, p, c: right.poly_kernel(X, Z, p, 0),
        "You subtract c. It should be added.": lambda X, Z, p, c: (X @ Z.T - c) ** p,
        "You treat c = 0 as c = 1, as `c or 1` does.": lambda X, Z, p, c: right.poly_kernel(X, Z, p, c or 1),
        "Your power is one too high.": lambda X, Z, p, c: right.poly_kernel(X, Z, p + 1, c),
        "Your power is one too low.": lambda X, Z, p, c: right.poly_kernel(X, Z, p - 1, c),
        "You always square, whatever the degree.": lambda X, Z, p, c: right.poly_kernel(X, Z, 2, c),
        "You multiply by the degree. It should be a power.": lambda X, Z, p, c: (X @ Z.T + c) * p,
        "You divide xᵀz by the dimension.": lambda X, Z, p, c: (X @ Z.T / X.shape[1] + c) ** p,
        "You drop the sign of xᵀz + c, which an odd degree keeps.": lambda X, Z, p, c: np.abs(X @ Z.T + c) ** p,
    },
    "rbf_kernel": {
        "You divide by σ², not 2σ².": lambda X, Z, s: right.rbf_kernel(X, Z, s / 2**0.5),
        "You divide by 2σ: σ is not squared.": lambda X, Z, s: right.rbf_kernel(X, Z, s**0.5),
        "You divide by σ, not 2σ².": lambda X, Z, s: right.rbf_kernel(X, Z, (s / 2) ** 0.5),
        "You divide by (2σ)², which is 4σ², not 2σ².": lambda X, Z, s: right.rbf_kernel(X, Z, s * 2**0.5),
        "You multiply by σ² after halving. Check the brackets.": lambda X, Z, s: right.rbf_kernel(X, Z, 1 / s),
        "You multiply by σ, as if it were the rate γ.": lambda X, Z, s: right.rbf_kernel(X, Z, (2 * s) ** -0.5),
        "You use 1 in place of σ.": lambda X, Z, s: right.rbf_kernel(X, Z, 1),
        "You use the distance, not its square.": lambda X, Z, s: right.laplacian_kernel(X, Z, 2 * s * s),
        "You square the squared distance again.": lambda X, Z, s: np.exp(-(_norm(X, Z) ** 4) / (2 * s * s)),
        "The exponent lacks its minus sign.": lambda X, Z, s: np.exp(_norm(X, Z) ** 2 / (2 * s * s)),
        "You normalise like a density. The kernel is 1 at x = z.": lambda X, Z, s: mapped(
            right.rbf_kernel(X, Z, s), lambda K: K / (s * math.sqrt(2 * math.pi))
        ),
        **_guarded(
            "You add {} to 2σ², which changes the result.",
            lambda guard, X, Z, s: right.rbf_kernel(X, Z, (s * s + guard / 2) ** 0.5),
        ),
    },
    "laplacian_kernel": {
        _L1: lambda X, Z, s: np.exp(-_norm(X, Z, 1) / s),
        "You use the squared distance. Take its root.": lambda X, Z, s: right.rbf_kernel(X, Z, (s / 2) ** 0.5),
        "You divide by 2σ, not σ.": lambda X, Z, s: right.laplacian_kernel(X, Z, 2 * s),
        "You divide by σ², not σ.": lambda X, Z, s: right.laplacian_kernel(X, Z, s * s),
        "You divide by 2σ², as in the RBF kernel, not by σ.": lambda X, Z, s: right.laplacian_kernel(X, Z, 2 * s * s),
        "You multiply by σ. The distance should be divided by it.": lambda X, Z, s: right.laplacian_kernel(X, Z, 1 / s),
        **_guarded(
            "You add {} under the root, which changes the result.",
            lambda guard, X, Z, s: mapped(right.sq_dists(X, Z), lambda d: np.exp(-np.sqrt(d.clip(0) + guard) / s)),
        ),
    },
    "tanh_kernel": {
        "You subtract c. It should be added.": lambda X, Z, a, c: right.tanh_kernel(X, Z, a, -c),
        "You multiply c by a too. Only xᵀz is scaled.": lambda X, Z, a, c: right.tanh_kernel(X, Z, a, a * c),
        "You leave a out.": lambda X, Z, a, c: right.tanh_kernel(X, Z, 1, c),
        "You leave c out.": lambda X, Z, a, c: right.tanh_kernel(X, Z, a, 0),
        "You have a and c the wrong way round.": lambda X, Z, a, c: np.tanh(c * X @ Z.T + a),
        "You add c after the tanh. It belongs inside.": lambda X, Z, a, c: np.tanh(a * X @ Z.T) + c,
        "You use the logistic function, not tanh.": lambda X, Z, a, c: mapped(
            right.tanh_kernel(X, Z, a / 2, c / 2), lambda t: (1 + t) / 2
        ),
    },
    "box_kernel": {
        "You count a distance of exactly r as inside. The inequality is strict.": lambda X, Z, r: Expected(
            1.0 * (_norm(X, Z) <= r), *(1.0 * (_norm(X, Z) <= r * (1 + side)) for side in (-1e-14, 1e-14))
        ),
        "You compare the squared distance with r, not r².": lambda X, Z, r: right.box_kernel(X, Z, r**0.5),
        "You compare the distance with r², not r.": lambda X, Z, r: right.box_kernel(X, Z, r * r),
        "You use the largest coordinate difference, not the distance.": lambda X, Z, r: 1.0 * (_norm(X, Z, np.inf) < r),
        _L1: lambda X, Z, r: 1.0 * (_norm(X, Z, 1) < r),
        "You mark the pairs outside the ball.": lambda X, Z, r: mapped(right.box_kernel(X, Z, r), lambda K: 1 - K),
    },
    # These are inner products of the features with each other.
    "poly2_features": {
        "The products xᵢxⱼ with i ≠ j have half their weight.": lambda X, c: _quadratic(X, 1, 0.5, 2 * c, c * c),
        "The products xᵢxⱼ with i ≠ j have twice their weight.": lambda X, c: _quadratic(X, 1, 2, 2 * c, c * c),
        "The products xᵢxⱼ with i ≠ j are missing.": lambda X, c: _quadratic(X, 1, 0, 2 * c, c * c),
        "Your linear columns give c·xᵀz, not 2c·xᵀz.": lambda X, c: _quadratic(X, linear=c, constant=c * c),
        "Your linear columns do not depend on c.": lambda X, c: _quadratic(X, linear=2, constant=c * c),
        "Your linear columns give 2c²·xᵀz, not 2c·xᵀz.": lambda X, c: _quadratic(X, linear=2 * c * c, constant=c * c),
        "Your linear columns give 4c²·xᵀz, not 2c·xᵀz.": lambda X, c: _quadratic(X, linear=4 * c * c, constant=c * c),
        "The linear columns are missing.": lambda X, c: _quadratic(X, constant=c * c),
        "Your constant column gives c, not c².": lambda X, c: _quadratic(X, linear=2 * c, constant=c),
        "Your constant column gives 1, not c².": lambda X, c: _quadratic(X, linear=2 * c, constant=1),
        "The constant column is missing.": lambda X, c: _quadratic(X, linear=2 * c),
        "You use 1 in place of c.": lambda X, c: _quadratic(X, linear=2, constant=1),
        "Your columns carry no weights.": lambda X, c: _quadratic(X, 1, 0.5, 1, 1),
    },
    "rbf_taylor_features_1d": {
        "You divide by k!, not by its root.": lambda x, s, n: _taylor(x / s, x / s, np.arange(n), root=1),
        "You leave out the factorial.": lambda x, s, n: _taylor(x / s, x / s, np.arange(n), root=0),
        "Your terms start at k = 1, not 0.": lambda x, s, n: _taylor(x / s, x / s, np.arange(1, n + 1)),
        "You return one term too many.": lambda x, s, n: right.rbf_taylor_features_1d(x, s, n + 1),
        "Your envelope is exp(−u²), not exp(−u²/2).": lambda x, s, n: _taylor(x / s, x / s, np.arange(n), width=1),
        "You leave out the envelope exp(−u²/2).": lambda x, s, n: _taylor(0 * x, x / s, np.arange(n)),
        "You raise x to the power k, not u = x/σ.": lambda x, s, n: _taylor(x / s, x, np.arange(n)),
        "Your envelope uses x, not u = x/σ.": lambda x, s, n: _taylor(x, x / s, np.arange(n)),
        "You use 1 in place of σ.": lambda x, s, n: right.rbf_taylor_features_1d(x, 1, n),
        "You lose the sign of x, which the odd columns keep.": lambda x, s, n: right.rbf_taylor_features_1d(
            abs(x), s, n
        ),
    },
    "gram_min_eig": {
        "You return the largest eigenvalue.": lambda K: _spectrum(K)[-1],
        "You read only the lower triangle. K may be asymmetric.": lambda K: np.linalg.eigvalsh(K, "L")[0],
        "You read only the upper triangle. K may be asymmetric.": lambda K: np.linalg.eigvalsh(K, "U")[0],
        "You use K + Kᵀ without halving it.": lambda K: mapped(right.gram_min_eig(K), lambda value: 2 * value),
        "You return the smallest eigenvalue in size, which is never negative.": lambda K: np.abs(_spectrum(K)).min(),
        "You drop the eigenvalue's sign.": lambda K: abs(_spectrum(K)[0]),
        "You return 0 in place of a negative eigenvalue.": lambda K: max(_spectrum(K)[0], 0),
        "You use K itself, not its symmetric part.": lambda K: np.linalg.eigvals(K).real.min(),
        _UNSORTED.format("first"): lambda K: np.linalg.eigvals((K + K.T) / 2)[0].real,
        _UNSORTED.format("last"): lambda K: np.linalg.eigvals((K + K.T) / 2)[-1].real,
        "You return the smallest diagonal entry.": lambda K: K.diagonal().min(),
    },
    "kernel_lms": {
        "You take one step too few.": lambda K, y, lr, t: right.kernel_lms(K, y, lr, max(t - 1, 0)),
        "You take one step too many.": lambda K, y, lr, t: right.kernel_lms(K, y, lr, t + 1),
        "You take a step even when n_steps is 0.": lambda K, y, lr, t: right.kernel_lms(K, y, lr, max(t, 1)),
        "You take one step, whatever n_steps is.": lambda K, y, lr, t: lr * y * min(t, 1),
        "You divide the step by n.": lambda K, y, lr, t: right.kernel_lms(K, y, lr / len(y), t),
        "Your step is twice too long.": lambda K, y, lr, t: _iterate(lambda b: 2 * lr * (y - K @ b), 0 * y, t),
        "Your step has the wrong sign.": lambda K, y, lr, t: _iterate(lambda b: lr * (K @ b - y), 0 * y, t),
        "You multiply the residual by K.": lambda K, y, lr, t: _iterate(lambda b: lr * K @ (y - K @ b), 0 * y, t),
        "You start from ones, not zeros.": lambda K, y, lr, t: _iterate(lambda b: lr * (y - K @ b), 0 * y + 1, t),
        "You return the predictions Kβ, not β.": lambda K, y, lr, t: K @ right.kernel_lms(K, y, lr, t).value,
        "You update the entries of β in turn. Each step should use the old β for all of them.": _one_at_a_time,
    },
    "fit_kernel_ridge": {
        _N_LAMBDA: lambda K, y, lam: right.fit_kernel_ridge(K, y, len(K) * lam),
        _LAMBDA_EVERYWHERE: lambda K, y, lam: np.linalg.solve(K + lam, y),
        "You add λ² to the diagonal, not λ.": lambda K, y, lam: right.fit_kernel_ridge(K, y, lam * lam),
        "You subtract λ from the diagonal. It should be added.": lambda K, y, lam: np.linalg.solve(
            _shifted(K, -lam), y
        ),
        "You leave λ out.": lambda K, y, lam: np.linalg.solve(K, y),
        "You multiply by K + λI, not by its inverse.": lambda K, y, lam: _shifted(K, lam) @ y,
        "You return the fitted values Kα, not α.": lambda K, y, lam: Expected.within(
            K @ (alpha := right.fit_kernel_ridge(K, y, lam)).value, np.abs(K) @ alpha.error
        ),
        "You subtract the mean of y first.": lambda K, y, lam: right.fit_kernel_ridge(K, y - y.mean(), lam),
        "You treat K as a matrix of features.": lambda K, y, lam: np.linalg.solve(_shifted(K @ K, lam), K @ y),
        **_guarded(
            "You add a further {} to λ, which changes the result.",
            lambda guard, K, y, lam: right.fit_kernel_ridge(K, y, lam + guard),
        ),
    },
    "effective_dof": {
        _N_LAMBDA: lambda K, lam: right.effective_dof(K, len(K) * lam),
        _LAMBDA_EVERYWHERE: lambda K, lam: np.trace(K @ np.linalg.inv(K + lam)),
        "You multiply entry by entry, not as matrices.": lambda K, lam: np.trace(K * np.linalg.inv(_shifted(K, lam))),
        "You square the eigenvalues of K.": lambda K, lam: (_spectrum(K) ** 2 / (_spectrum(K) ** 2 + lam)).sum(),
        "You return n minus the degrees of freedom.": lambda K, lam: mapped(
            right.effective_dof(K, lam), lambda dof: len(K) - dof
        ),
        "You sum every entry, not just the diagonal.": lambda K, lam: np.linalg.solve(_shifted(K, lam), K).sum(),
        "You average over n. It should be a sum.": lambda K, lam: right.effective_dof(K, lam).value / len(K),
        "You leave out the factor K.": lambda K, lam: np.trace(np.linalg.inv(_shifted(K, lam))),
    },
    "pca_fit": {
        _CENTRED: lambda X, count: Spectrum(X, count, centred=True),
        "You do not subtract the mean first.": lambda X, count: Spectrum(X, count, centred=False),
        "You keep the directions of the smallest eigenvalues, not the largest.": _least_first,
        "You remove repeated rows, but each repeat counts.": lambda X, count: Spectrum(
            np.unique(X, axis=0), count, False
        ),
        "You take columns of the SVD's Vᵀ. The directions are its rows.": lambda X, count: _svd(X)[1][:, :count],
        "You scale each direction by its singular value. They should have length 1.": lambda X, count: (
            _svd(X)[1][:count].T * _svd(X)[0][:count]
        ),
    },
    "pca_encode": {
        _CENTRED: lambda X, D: (X - X.mean(axis=0)) @ D,
        "You return the reconstructions, not the codes.": lambda X, D: X @ D @ D.T,
        "You multiply by the transpose of D.": lambda X, D: X @ D.T,
        "You transpose D whenever it is square.": lambda X, D: X @ (D.T if len(D) == D.shape[1] else D),
    },
    "pca_decode": {
        "You multiply by D where its transpose is needed.": lambda C, D: C @ D,
        "You use only the first component.": lambda C, D: np.outer(C[:, 0], D[:, 0]),
    },
}


_WITH_ROOT: Models = {
    "You return squared distances. Take their root.": lambda X, Z: mapped(right.sq_dists(X, Z), lambda d: d * abs(d)),
}


def _foreign_words(form: Form) -> list[str]:
    """A hint that holds one of these is in terms that the course does not use."""
    words = []
    if form.bandwidth != "sigma":
        words.append("σ")
    if form.penalty != "lambda":
        words.append("λ")
    if form.root:
        words += ["their squares", "L1 norm"]
    if form.lecture.startswith("pca_") and (form.layout == "columns" or form.directions == "rows"):
        words += ["its rows", "repeated rows", "transpose"]
    return words


def mistakes_in(form: Form) -> Models:
    """Those that can be made in this form, in its own terms."""
    foreign = _foreign_words(form)
    known = MISTAKES[form.lecture].items()
    models = {hint: model for hint, model in known if not any(word in hint for word in foreign)}
    if form.root:
        models |= _WITH_ROOT
    if form.bandwidth == "gamma":
        models |= _IN_GAMMA.get(form.lecture, {})
    if form.penalty == "n_lambda":
        models |= _IN_N_LAMBDA.get(form.lecture, {})
    if form.lecture == "rbf_kernel":
        own = form.width
        for other in widths_of(form.lecture).values():
            used = other.exponent.replace(other.symbol, own.symbol)
            hint = f"Your exponent is −‖x − z‖² {used}. It should be −‖x − z‖² {own.exponent}."
            if other != own:
                models[hint] = partial(_with_width, own.mistaken_for(other))
    if "Z" in form.arguments and form.layout != "pairs":
        models |= _confusions(getattr(right, form.lecture))
    return models


_WHEN_SQUARE: Models = {
    "You zero the diagonal whenever the result is square, but X and Z can differ.": lambda K: K - np.diag(K.diagonal()),
    "You put ones on the diagonal whenever the result is square.": lambda K: np.where(np.eye(len(K)), 1, K),
    "You symmetrise the result whenever it is square, but X and Z can differ.": lambda K: (K + K.T) / 2,
    "You mirror a triangle whenever the result is square.": lambda K: np.triu(K) + np.triu(K, 1).T,
}


def _confusions(oracle: Callable[..., Expected]) -> Models:
    """Mistakes that leave a function right when X is Z."""

    def if_square(change: Callable[[Any], Any], X: Any, Z: Any, *rest: Any) -> Expected:
        K = oracle(X, Z, *rest)
        return Expected(change(K.value), change(K.low), change(K.high)) if len(X) == len(Z) else K

    return {
        "It is right only when X is Z: you use X in place of Z.": lambda X, Z, *rest: oracle(X, X, *rest),
        "It is right only when X is Z: you use Z in place of X.": lambda X, Z, *rest: oracle(Z, Z, *rest),
        **{hint: partial(if_square, change) for hint, change in _WHEN_SQUARE.items()},
    }


def _with_width(changed: Callable[[float], float], X: Any, Z: Any, sigma: float) -> Any:
    return right.rbf_kernel(X, Z, changed(sigma))
