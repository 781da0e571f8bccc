"""An estimator as the user gave it, with what is known of it. It is never fitted: each trial gets a fresh copy."""

import copy
import inspect
import operator
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from mercer.counterexamples.adapters import adapt, fixed_dim
from mercer.counterexamples.formula import Formula, parse_formula
from mercer.errors import InputError
from mercer.estimators import for_sklearn, processes
from mercer.estimators.facts import (
    METHODS,
    SUPERVISED,
    Changes,
    Facts,
    Gram,
    Method,
    checked_method,
    is_estimator,
    output_of,
)
from mercer.formulas.numpy_source import as_function
from mercer.runtime.calls import describe
from mercer.subject.domains import Array
from mercer.subject.libraries.functions import name_of, spared
from mercer.subject.libraries.model import as_keywords
from mercer.subject.libraries.registry import adapter_for

SEED_NAMES = ("random_state", "seed")
_TRIAL_ROWS = 5  # on which a kernel's calling style is told
_FOR_PRECOMPUTED = "exp(-r^2 / 2)"  # any valid kernel will do for an estimator that is given Gram matrices

_OF_PROCESSES = Facts(
    "gaussian_process",
    kernel=lambda model, X: Gram(model.k, "k = model.k", within=model.k),
    penalty=lambda model: float(np.ravel(model.reading.noise)[0]),
    prior_mean=lambda model, rows: model.prior_mean(rows),
)


@dataclass(frozen=True)
class Declared:
    """What the user says of an estimator. `mercer.check_estimator` describes each."""

    method: str | None = None
    kernel: object = None
    penalty: float | Callable[[Any], float] | None = None
    equivalent: Mapping[str, Sequence[Any]] | None = None

    def __post_init__(self) -> None:
        if self.method is not None:
            checked_method(self.method)
        if self.penalty is not None and not callable(self.penalty):
            _checked_penalty(self.penalty)
        if is_estimator(self.kernel):
            raise InputError(f"kernel must be a kernel, but {label(self.kernel)} is an estimator")
        lists = self.equivalent.values() if isinstance(self.equivalent, Mapping) else [self.equivalent or []]
        if not isinstance(self.equivalent, Mapping | None) or not all(isinstance(each, list | tuple) for each in lists):
            raise InputError('equivalent must map parameters to lists of values, as in {"solver": ["svd", "eigh"]}')


def label(estimator: object) -> str:
    """A name that is the same in every process, as pytest-xdist needs."""
    if (
        hasattr(estimator, "get_params")
        and type(estimator).__repr__ is not object.__repr__
        and not inspect.isclass(estimator)
    ):
        return re.sub(r" at 0x\w+", "", " ".join(repr(estimator).split()))
    return name_of(estimator)


class Specimen:
    def __init__(self, given: Any, declared: Declared, parameters: Changes | None = None) -> None:
        self.given = given
        self.parameters = dict(parameters or {})
        self.name = label(given)
        _refuse_kernel(given)
        self._is_made = inspect.isclass(given) or (callable(given) and not hasattr(given, "fit"))
        self.is_process = self._is_made and not inspect.isclass(given) and _takes_data(given, self.parameters)
        self.prototype = self._checked_fresh({})
        read = _OF_PROCESSES if self.is_process else for_sklearn.read(self.prototype) or Facts()
        self.method = self._method(declared, read)
        self.is_precomputed = _has_parameter(self.prototype, "kernel", "precomputed")
        self.copies = (
            self.setting("copy") is not False and self.setting("copy_X") is not False
        )  # or it may work in place
        self.seed_name = next((name for name in SEED_NAMES if self._can_set(name)), None)
        self.facts = self._facts(declared, read if read.method == self.method else Facts())
        self.dim = None if declared.kernel is None or _takes_the_model(declared.kernel) else fixed_dim(declared.kernel)

    def fresh(self, changes: Changes) -> Any:
        settings = {**self.parameters, **changes}
        if self.is_process:
            return processes.Process(self.given, **settings)
        if self._is_made:
            return self.given(**copy.deepcopy(settings))
        model = spared(self.given)
        if model is self.given:
            model = copy.deepcopy(self.given)
        if settings and hasattr(model, "set_params"):
            model.set_params(**settings)
            return model
        for name, value in settings.items():
            getattr(model, name)  # a misspelt name must not make a new attribute
            setattr(model, name, value)
        return model

    def source(self, name: str, changes: Changes) -> str:
        """Python that binds `name` to the same as `fresh`, given `estimator`."""
        settings = {**self.parameters, **changes}
        keywords = ", ".join(as_keywords(settings))
        if self.is_process:
            return f"{name} = Process(estimator, {keywords})"
        if self._is_made:
            return f"{name} = estimator({keywords})"
        if settings and hasattr(self.given, "set_params"):
            return f"{name} = copy.deepcopy(estimator).set_params({keywords})"
        return "\n".join(
            [f"{name} = copy.deepcopy(estimator)", *(f"{name}.{key} = {settings[key]!r}" for key in settings)]
        )

    def setting(self, name: str) -> Any:
        """A parameter under scikit-learn's name, or None."""
        return getattr(self.prototype, name, None)

    def offers(self, name: str) -> bool:
        return callable(getattr(self.prototype, name, None))

    def _checked_fresh(self, changes: Changes) -> Any:
        try:
            return self.fresh(changes)
        except (Exception, SystemExit) as error:
            keywords = ", ".join(as_keywords({**self.parameters, **changes}))
            what = (
                f"make {self.name}({keywords})"
                if self._is_made
                else f"copy {self.name} with {keywords or 'its settings'}"
            )
            advice = "Its arguments are given as parameters={'NAME': VALUE}, or --param NAME=VALUE on the command line"
            raise InputError(f"could not {what}: {describe(error)}. {advice}") from error

    def _method(self, declared: Declared, read: Facts) -> Method:
        if not self.offers("fit"):
            raise InputError(f"{self.name} has no method fit, so it is not an estimator")
        method = read.method if declared.method is None else checked_method(declared.method)
        if method is None:
            raise InputError(f"say what {self.name} does, with method= or --method: {', '.join(METHODS)}")
        if not self.offers(output_of(method)):
            raise InputError(f"{self.name} has no method {output_of(method)}, which the claims of {method} need")
        return method

    def _can_set(self, name: str) -> bool:
        if self.is_process:
            return False
        if self._is_made:
            return name in _parameters_of(self.given)
        return hasattr(self.prototype, name)

    def _facts(self, declared: Declared, read: Facts) -> Facts:
        facts = replace(read, method=self.method)
        kernel = declared.kernel
        if kernel is None and self.is_precomputed:
            kernel = _FOR_PRECOMPUTED
        if kernel is not None:
            if self.method == "pca":
                raise InputError("pca takes no kernel; for a kernel, the method is kernel_pca")
            facts = replace(facts, kernel=_declared_kernel(kernel))
        if declared.penalty is not None:
            if self.method not in SUPERVISED:
                raise InputError(f"{self.method} has no penalty")
            facts = replace(facts, penalty=partial(_declared_penalty, declared.penalty))
        if declared.equivalent is not None:
            settings = [{name: value} for name, values in declared.equivalent.items() for value in values]
            for changes in settings:
                self._checked_fresh(changes)
            facts = replace(facts, equivalent=(lambda X: settings) if settings else None)
        if isinstance(self.setting("whiten"), bool):
            facts = replace(facts, settled={"whitened": self.setting("whiten"), **facts.settled})
        return facts


def _refuse_kernel(given: object) -> None:
    is_library_kernel = adapter_for(given if inspect.isclass(given) else type(given)) is not None
    if isinstance(given, str | Formula) or (is_library_kernel and not is_estimator(given)):
        raise InputError("this is a kernel, not an estimator: use check_kernel, or leave out --method")
    if processes.library_of(given):
        raise InputError("this model is tied to its data: give a function from (X, y) to the model")


def _parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # it is not written in Python
        return {}


def binds(function: Any, *arguments: object, **keywords: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except (TypeError, ValueError):
        return False
    return True


def _takes_data(function: Any, parameters: Changes) -> bool:
    return binds(function, "X", "y", **parameters) and not binds(function, **parameters)


def _has_parameter(estimator: Any, name: str, value: str) -> bool:
    """Of the constructor: a subclass may keep the value for its own use."""
    held = getattr(estimator, name, None)
    return isinstance(held, str) and held == value and name in _parameters_of(type(estimator))


def _takes_the_model(kernel: Any) -> bool:
    if isinstance(kernel, operator.attrgetter):
        return True
    return inspect.isroutine(kernel) and binds(kernel, "model") and not binds(kernel, "X", "Z") and not binds(kernel)


def _declared_kernel(kernel: object) -> Callable[[Any, Array], Gram]:
    if not _takes_the_model(kernel):
        by_dim: dict[int, Gram] = {}

        def of_any_model(model: Any, X: Array) -> Gram:
            if X.shape[1] not in by_dim:
                by_dim[X.shape[1]] = _gram(kernel, "kernel", X)
            return by_dim[X.shape[1]]

        return of_any_model

    def of_this_model(model: Any, X: Array) -> Gram:
        assert callable(kernel)
        return _gram(_read("kernel", kernel, model), "kernel(model)", X)

    return of_this_model


def _gram(kernel: object, name: str, X: Array) -> Gram:
    steps = np.random.default_rng(0).random((_TRIAL_ROWS, X.shape[1]))
    adapted = adapt(kernel, X[0] + steps * (np.ptp(X) or 1.0))  # X itself may have one row, or equal ones
    if adapted.outputs > 1:
        raise InputError(f"the kernel has {adapted.outputs} outputs, and an estimator's must have one")
    if isinstance(kernel, str):
        pairs = "k = lambda X, Z: np.array([[formula(x, z) for z in Z] for x in X])"
        function = as_function(parse_formula(kernel), X.shape[1]).replace("kernel", "formula", 1)
        return Gram(adapted.matrix, f"{function}\n{pairs}")
    source = adapted.source.replace("kernel", name, 1)
    if adapted.gram is None or source != f"{name}(X, Z)":
        return Gram(adapted.matrix, f"k = lambda X, Z: {source}")
    return Gram(adapted.matrix, f"k = {name}", within=adapted.gram)


def _declared_penalty(penalty: float | Callable[[Any], float], model: Any) -> float:
    return _checked_penalty(_read("penalty", penalty, model) if callable(penalty) else penalty)


def _checked_penalty(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"penalty must be a number, 0 or more, or a function from the estimator to one, not {value!r}")
    return float(value)


def _read(option: str, function: Callable[[Any], Any], model: Any) -> Any:
    try:
        return function(model)
    except (Exception, SystemExit) as error:
        raise InputError(f"{option}(estimator) raised {describe(error)}") from error


@dataclass(frozen=True)
class Conversion:
    """How an estimator takes its data."""

    has_column_targets: bool = False
    takes_tensors: bool = False
    takes_float32: bool = False

    def applied(self, array: Any, is_target: bool) -> Any:
        """A new array or tensor."""
        array = array.copy()
        if is_target and self.has_column_targets and array.ndim == 1:
            array = array[:, None]
        if not self.takes_tensors or array.dtype.kind not in "fi":
            return array
        tensor = sys.modules["torch"].from_numpy(array)
        return tensor.float() if self.takes_float32 else tensor

    def source(self, array: str, is_target: bool) -> str:
        if is_target and self.has_column_targets:
            array = f"np.c_[{array}]"
        if not self.takes_tensors:
            return array
        return f"torch.tensor({array}.copy())" + (".float()" if self.takes_float32 else "")


def conversions_for(method: Method) -> list[Conversion]:
    """Likeliest first. An estimator that takes tensors has loaded PyTorch already."""
    kinds = [(False, False), (True, False), (True, True)] if "torch" in sys.modules else [(False, False)]
    columns = (False, True) if method in SUPERVISED else (False,)
    return [Conversion(is_column, *kind) for kind in kinds for is_column in columns]
