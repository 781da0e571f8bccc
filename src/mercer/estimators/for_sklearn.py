"""scikit-learn's estimators and their subclasses, read from their documented parameters.

The kernel is computed from those parameters, and never by the estimator's own methods, which are under test.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.estimators.facts import Changes, Facts, Gram
from mercer.subject.domains import Array
from mercer.subject.libraries.model import as_keywords

_LIBRARY = "scikit-learn"
_OF_POSITIVE_DATA = ("chi2", "additive_chi2")
_LARGEST_COEFFICIENT = 10
_DEFAULT_STEPS = 1000
_NEAR_ORIGIN = 1000  # times the spread of the data
_ROWS_FOR_SAG = 8  # it stops once a pass of random rows changes nothing, and on fewer rows a pass may miss some
_NOT_COVERED = {
    "SVR": "support vector regression",
    "NuSVR": "support vector regression",
    "LinearSVR": "support vector regression",
    "OneClassSVM": "a one-class SVM",
    "GaussianProcessClassifier": "Gaussian process classification",
}


def read(estimator: Any) -> Facts | None:
    """None unless it is one of the library's estimators of these methods."""
    for base in type(estimator).__mro__:
        if not base.__module__.startswith("sklearn."):
            continue
        if base.__name__ in _NOT_COVERED:
            raise InputError(f"{type(estimator).__name__} is {_NOT_COVERED[base.__name__]}, which has no claims here")
        if base.__name__ in _READERS:
            facts = replace(_READERS[base.__name__](estimator), library=_LIBRARY)
            if _parameter_names(type(estimator)) == _parameter_names(base):
                return facts
            # With parameters of its own, a subclass may mean something else by the library's.
            return Facts(facts.method, _LIBRARY, is_exact=facts.is_exact)
    return None


def linear_system(estimator: Any) -> tuple[Any, Any, Any] | None:
    """The kernel, the noise and the training rows of an estimator that factorises K + αI, and None for any other.

    The kernel is None if it is precomputed, and the rows are None before a fit. A fit that fails leaves both behind.
    """
    bases = {base.__name__ for base in type(estimator).__mro__ if base.__module__.startswith("sklearn.")}
    if "GaussianProcessRegressor" in bases:
        kernel = getattr(estimator, "kernel_", estimator.kernel)
        if kernel is None:
            kernel = import_module("sklearn.gaussian_process.kernels").RBF()
        return kernel, np.ravel(estimator.alpha), getattr(estimator, "X_train_", None)
    if "KernelRidge" not in bases:
        return None

    def kernel_of_ridge(X: Array, Z: Array | None = None) -> Any:
        return estimator._get_kernel(X, Z)  # the very call of its fit, whose rounding is what matters here

    # Each target may have an alpha of its own, and the least is the first to fail.
    alpha, rows = np.min(estimator.alpha), getattr(estimator, "X_fit_", None)
    return None if estimator.kernel == "precomputed" else kernel_of_ridge, alpha, rows


def _parameter_names(cls: type) -> set[str]:
    return set(inspect.signature(cls).parameters)


def _pairwise(metric: Any, parameters: Mapping[str, Any]) -> Gram:
    pairwise = import_module("sklearn.metrics.pairwise")
    if isinstance(metric, str):
        parameters = {name: value for name, value in parameters.items() if name in pairwise.KERNEL_PARAMS[metric]}
        parameters = {name: value for name, value in parameters.items() if value is not None}
    shown = repr(metric) if isinstance(metric, str) else "model.kernel"
    arguments = ", ".join(["X", "Z", f"metric={shown}", *as_keywords(parameters)])
    definition = (
        f"from sklearn.metrics.pairwise import pairwise_kernels\nk = lambda X, Z: pairwise_kernels({arguments})"
    )

    def between(X: Array, Z: Array) -> Any:
        return pairwise.pairwise_kernels(X, Z.copy(), metric=metric, **parameters)

    return Gram(between, definition)


def _linear(model: Any, X: Array) -> Gram:
    return Gram(lambda X, Z: X @ Z.T, "k = lambda X, Z: X @ Z.T")


def _named_kernel(model: Any, X: Array) -> Gram:
    """Of KernelRidge, KernelPCA and Nystroem. Where gamma is None, the pairwise function's own default applies."""
    if callable(model.kernel):
        return _pairwise(model.kernel, model.kernel_params or {})
    parameters = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    if hasattr(model, "n_components") and not hasattr(model, "eigen_solver"):  # Nystroem reads both
        given = {name: value for name, value in parameters.items() if value is not None}
        parameters = {**(model.kernel_params or {}), **given}
    return _pairwise(model.kernel, parameters)


def _gamma(model: Any, X: Array) -> float:
    if model.gamma == "scale":
        return 1 / (X.shape[1] * float(X.var())) if X.var() else 1.0
    return 1 / X.shape[1] if model.gamma == "auto" else float(model.gamma)


def _libsvm_kernel(model: Any, X: Array) -> Gram:
    if callable(model.kernel):
        return Gram(model.kernel, "k = model.kernel")
    return _pairwise(model.kernel, {"gamma": _gamma(model, X), "degree": model.degree, "coef0": model.coef0})


def _with_kernel(estimator: Any, kernel: Callable[[Any, Array], Gram], facts: Facts) -> Facts:
    if isinstance(estimator.kernel, str) and estimator.kernel == "precomputed":
        return facts
    is_positive = isinstance(estimator.kernel, str) and estimator.kernel in _OF_POSITIVE_DATA
    return replace(facts, kernel=kernel, low=0.0 if is_positive else None)


def _default_gamma(estimator: Any, X: Array) -> list[Changes]:
    """A default against the same value written out."""
    if not isinstance(estimator.kernel, str) or estimator.kernel not in (
        "rbf",
        "poly",
        "polynomial",
        "sigmoid",
        "laplacian",
    ):
        return []
    if isinstance(estimator.gamma, str):
        return [{"gamma": _gamma(estimator, X)}]
    if estimator.gamma is None and not getattr(estimator, "kernel_params", None):
        return [{"gamma": 1 / X.shape[1]}]
    return []


def _others(estimator: Any, name: str, *values: Any) -> list[Changes]:
    return [{name: value} for value in values if value != getattr(estimator, name)]


def _alpha(estimator: Any) -> Callable[[Any], float]:
    if np.size(estimator.alpha) != 1:
        raise InputError("alpha has a value for each row or target, so it fits data of one size only; give one number")
    return lambda model: float(np.ravel(model.alpha)[0])


def _kernel_ridge(estimator: Any) -> Facts:
    facts = Facts(
        "kernel_ridge",
        penalty=_alpha(estimator),
        equivalent=partial(_default_gamma, estimator),
        settled={"intercept": "none"},
    )
    return _with_kernel(estimator, _named_kernel, facts)


def _ridge(estimator: Any) -> Facts:
    if estimator.positive:
        raise InputError("with positive=True, Ridge is constrained, and so is not kernel ridge regression")
    return Facts(
        "kernel_ridge",
        kernel=_linear,
        penalty=_alpha(estimator),
        equivalent=lambda X: _others(estimator, "solver", "cholesky", "svd"),
        settled={"intercept": "free" if estimator.fit_intercept else "none"},
        is_exact=_has_converged,
        least_rows=_ROWS_FOR_SAG if estimator.solver in ("sag", "saga") else 1,
    )


def _has_converged(model: Any, X: Array) -> bool:
    """The library warns when a solver runs out of steps, so the result is not offered as the solution."""
    steps = getattr(model, "n_iter_", None)
    return steps is None or bool(np.max(steps) < (model.max_iter or _DEFAULT_STEPS))


def _gaussian_process(estimator: Any) -> Facts:
    scaling = {"intercept": "mean", "ddof": 0} if estimator.normalize_y else {"intercept": "none", "ddof": None}
    return Facts(
        "gaussian_process",
        kernel=lambda model, X: Gram(model.kernel_, "k = model.kernel_", within=model.kernel_),
        penalty=_alpha(estimator),
        settled={**scaling, "noise": "kernel's own", "kriging": False, "second result": "variance"},
        has_many_targets=getattr(estimator, "n_targets", None) is None,
    )


def _svc(estimator: Any) -> Facts:
    facts = Facts(
        "svm",
        penalty=(lambda model: float(model.C)) if estimator.class_weight is None else None,
        equivalent=lambda X: [*_default_gamma(estimator, X), {"shrinking": not estimator.shrinking}],
        settled={"intercept": "free"},
    )
    return _with_kernel(estimator, _libsvm_kernel, facts)


def _nu_svc(estimator: Any) -> Facts:
    def is_exact(model: Any, X: Array) -> bool:
        """It divides by the margin that it finds, which magnifies the solver's tolerance where that is near 0."""
        return bool(np.abs(model.dual_coef_).max() <= _LARGEST_COEFFICIENT)

    return replace(_svc(estimator), penalty=None, is_exact=is_exact)


def _linear_svc(estimator: Any) -> Facts:
    if estimator.penalty != "l2":
        raise InputError("with penalty='l1', LinearSVC has no kernel form, and so no claims here")
    is_plain = estimator.loss == "hinge" and estimator.multi_class == "ovr" and estimator.class_weight is None
    has_penalty = is_plain and estimator.intercept_scaling == 1
    return Facts(
        "svm",
        kernel=_linear,
        penalty=(lambda model: float(model.C)) if has_penalty else None,
        settled={"intercept": "penalised" if estimator.fit_intercept else "none"},
        is_exact=_has_converged,
    )


def _sketch_covers(model: Any, X: Array) -> bool:
    """A randomised solver is exact only if it samples as many directions as there are."""
    return bool(len(model.components_) + model.n_oversamples >= np.linalg.matrix_rank(X))


def _pca(estimator: Any) -> Facts:
    def is_exact(model: Any, X: Array) -> bool:
        return getattr(model, "_fit_svd_solver", "full") != "randomized" or _sketch_covers(model, X)

    def equivalent(X: Array) -> list[Changes]:
        solvers = ["full", "randomized"]
        if estimator.n_components is not None:  # or ARPACK gives one component fewer, as documented
            solvers.append("arpack")
        if np.abs(X).max() < _NEAR_ORIGIN * np.ptp(X, axis=0).max():  # further out it loses digits that the others keep
            solvers.append("covariance_eigh")
        return _others(estimator, "svd_solver", *solvers)

    settled = {"centred": True, "whitened": bool(estimator.whiten), "ddof": 1}
    return Facts("pca", equivalent=equivalent, settled=settled, is_exact=is_exact)


def _incremental_pca(estimator: Any) -> Facts:
    def is_exact(model: Any, X: Array) -> bool:
        """Each batch drops what lies beyond the components."""
        return bool(len(X) <= model.batch_size_ or np.linalg.matrix_rank(X - X.mean(axis=0)) <= model.n_components_)

    return Facts("pca", settled={"centred": True, "whitened": bool(estimator.whiten), "ddof": 1}, is_exact=is_exact)


def _truncated_svd(estimator: Any) -> Facts:
    return Facts(
        "pca",
        equivalent=lambda X: _others(estimator, "algorithm", "arpack", "randomized"),
        settled={"centred": False, "whitened": False},
        is_exact=lambda model, X: model.algorithm != "randomized" or _sketch_covers(model, X),
    )


def _kernel_pca(estimator: Any) -> Facts:
    oversamples = 10  # its documented sketch has this many columns more than the components

    def equivalent(X: Array) -> list[Changes]:
        return [*_default_gamma(estimator, X), *_others(estimator, "eigen_solver", "dense", "arpack", "randomized")]

    def is_exact(model: Any, X: Array) -> bool:
        return bool(model.eigen_solver != "randomized" or len(model.eigenvalues_) + oversamples >= len(X))

    facts = Facts("kernel_pca", equivalent=equivalent, settled={"centred": True, "ddof": None}, is_exact=is_exact)
    return _with_kernel(estimator, _named_kernel, facts)


def _nystroem(estimator: Any) -> Facts:
    return _with_kernel(estimator, _named_kernel, Facts("nystroem", equivalent=partial(_default_gamma, estimator)))


def _rbf_sampler(estimator: Any) -> Facts:
    return Facts("random_features", kernel=lambda model, X: _pairwise("rbf", {"gamma": _gamma(model, X)}))


def _count_sketch(estimator: Any) -> Facts:
    def kernel(model: Any, X: Array) -> Gram:
        return _pairwise("poly", {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0})

    return Facts("random_features", kernel=kernel)


def _skewed_chi2(estimator: Any) -> Facts:
    def kernel(model: Any, X: Array) -> Gram:
        c = model.skewedness

        def between(X: Array, Z: Array) -> Any:
            return (2 * np.sqrt((X[:, None] + c) * (Z + c)) / (X[:, None] + Z + 2 * c)).prod(axis=2)

        ratio = f"2 * np.sqrt((X[:, None] + {c}) * (Z + {c})) / (X[:, None] + Z + 2 * {c})"
        return Gram(between, f"k = lambda X, Z: ({ratio}).prod(axis=2)")

    return Facts("random_features", kernel=kernel, low=0.0)


_READERS: dict[str, Callable[[Any], Facts]] = {
    "KernelRidge": _kernel_ridge,
    "Ridge": _ridge,
    "GaussianProcessRegressor": _gaussian_process,
    "SVC": _svc,
    "NuSVC": _nu_svc,
    "LinearSVC": _linear_svc,
    "PCA": _pca,
    "IncrementalPCA": _incremental_pca,
    "TruncatedSVD": _truncated_svd,
    "KernelPCA": _kernel_pca,
    "Nystroem": _nystroem,
    "RBFSampler": _rbf_sampler,
    "PolynomialCountSketch": _count_sketch,
    "SkewedChi2Sampler": _skewed_chi2,
}
