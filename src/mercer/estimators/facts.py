"""What is known of an estimator, because its library documents it or because the user has declared it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from mercer.errors import InputError
from mercer.subject.domains import Array

Method = Literal["kernel_ridge", "gaussian_process", "svm", "pca", "kernel_pca", "nystroem", "random_features"]
METHODS: tuple[Method, ...] = get_args(Method)
SUPERVISED = ("kernel_ridge", "gaussian_process", "svm")
SAMPLED = ("nystroem", "random_features")  # chance is part of the method, so two fits need not agree

Changes = Mapping[str, Any]  # arguments of the constructor


@dataclass(frozen=True)
class Gram:
    """The kernel of one fitted model."""

    between: Callable[[Array, Array], Any]
    definition: str  # Python source that binds `k` to `between`; it may use `kernel` and the fitted `model`
    within: Callable[[Array], Any] | None = None  # k(X), if that may add white noise; `k` then takes one set too


@dataclass(frozen=True)
class Facts:
    """Each function takes the fitted model and, where it has a second argument, the training rows."""

    method: Method | None = None
    library: str = ""
    kernel: Callable[[Any, Array], Gram] | None = None
    penalty: Callable[[Any], float] | None = None
    prior_mean: Callable[[Any, Array], Any] | None = None  # at any rows
    equivalent: Callable[[Array], Sequence[Changes]] | None = None  # settings that give the same model on these rows
    settled: Mapping[str, Any] = field(default_factory=dict)  # choices that are documented, and so no convention
    is_exact: Callable[[Any, Array], bool] = lambda model, X: True  # or it only approximates on such rows, by design
    least_rows: int = 1
    low: float | None = None  # below which its kernel is not defined
    has_many_targets: bool = False  # a Gaussian process that fits each column of y by itself


def checked_method(method: object) -> Method:
    for known in METHODS:
        if method == known:
            return known
    raise InputError(f"there is no method {method!r}; the methods are {', '.join(METHODS)}")


def output_of(method: Method) -> str:
    """The name of the call that gives its results."""
    if method == "svm":
        return "decision_function"
    return "predict" if method in SUPERVISED else "transform"


def is_estimator(thing: object) -> bool:
    """Some kernels have `fit` too, but they have nothing to predict or transform with."""
    return hasattr(thing, "fit") and any(hasattr(thing, output_of(method)) for method in METHODS)
