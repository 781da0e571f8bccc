"""One call of a lecture function, in the lecture's conventions, beside what it should have returned."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mercer.runtime.calls import Call, Outcome

from .. import oracles
from ..bounds import Expected
from ..contracts.functions import Spectrum, quadratic_products
from ..forms import Form
from ..model import Mismatch

# Every student's function gets the same calls. Each is kept beside its right answer, so that its id stays its own.
_TRUTHS: dict[tuple[int, bool], tuple[Call, Expected | Spectrum]] = {}
_MAX_TRUTHS = 4000  # above the number of calls in all of the lecture's contracts


@dataclass(frozen=True)
class Seen:
    form: Form
    call: Call  # the lecture's
    outcome: Outcome
    case_passed: bool

    @property
    def function(self) -> str:
        return self.form.lecture

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return self.form.given(self.call)

    @cached_property
    def value(self) -> Any:
        """What is compared: the result, or for a feature map its inner products."""
        value = self.form.in_lecture(self.outcome.value, self.call)
        is_map = self.function == "poly2_features" and np.ndim(value) == 2 and len(value) == len(self.arguments["X"])
        return value @ value.T if is_map else value

    @cached_property
    def is_finite(self) -> bool:
        return self.value is not None and bool(np.isfinite(self.value).all())

    @cached_property
    def is_right(self) -> bool:
        return self.case_passed or (self.is_finite and self._fits(self.truth))

    @cached_property
    def truth(self) -> Expected | Spectrum:
        if (key := (id(self.call), self.form.centred)) not in _TRUTHS:
            if len(_TRUTHS) >= _MAX_TRUTHS:
                _TRUTHS.clear()
            _TRUTHS[key] = self.call, self._work_out_truth()
        return _TRUTHS[key][1]

    def _work_out_truth(self) -> Expected | Spectrum:
        if self.function == "pca_fit":
            return Spectrum(self.arguments["X"], self.arguments["n_components"], self.form.centred)
        if self.function == "poly2_features":
            return quadratic_products(self.arguments["X"], self.arguments["X"], self.arguments["c"])
        expected: Expected = getattr(oracles, self.function)(*self.arguments.values())
        if self.function == "box_kernel" and expected.value.size == 1 and self._is_dyadic():  # a test of strictness
            return Expected.within(expected.value, 0)
        return expected

    @property
    def expected(self) -> Expected | None:
        """The right value, where there is only one."""
        return self.truth if isinstance(self.truth, Expected) else None

    def matches(self, model: Callable[..., Any]) -> bool:
        """Whether a function with this mistake would have done the same."""
        try:
            predicted = model(*self.arguments.values())
        except (ValueError, ArithmeticError):  # the mistake itself raises here
            return self.outcome.fault == "raised"
        if not isinstance(predicted, Expected | Spectrum):
            if not np.isfinite(predicted).all():
                return not self.is_finite
            predicted = self._loosely(np.asarray(predicted))
        if self.function == "box_kernel" and self.is_finite and (self.value % 1).any():  # inside [0, 1], yet neither
            return False
        return self.is_finite and self._fits(predicted)

    def _loosely(self, predicted: Any) -> Expected:
        """A plain model has no error bound of its own, so it borrows the right formula's."""
        largest = np.abs(predicted).max(initial=0)
        error, size = (np.max(self.expected.error), np.abs(self.expected.value).max()) if self.expected else (0, 1)
        growth = np.clip(largest / max(size, 1e-300), 1, 1e6)
        return Expected.within(predicted, growth * error + 1e-9 * largest)

    def _fits(self, expected: Expected | Spectrum) -> bool:
        if isinstance(expected, Expected):
            return expected.admits(self.value)
        try:
            expected.require_optimal(self.value)
        except Mismatch:
            return False
        return True

    def _is_dyadic(self) -> bool:
        return all((np.asarray(value) * 64 % 1 == 0).all() for value in self.arguments.values())
