"""What every result of the API can do: print itself, show in a notebook, and give its data as JSON."""

import json
import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from mercer.status import Status
from mercer.views.report import Report
from mercer.views.text import as_text, show


class View(Protocol):
    """The module for one kind of result."""

    def status(self, result: Any, /) -> Status: ...
    def report(self, result: Any, /) -> Report: ...
    def data(self, result: Any, /) -> dict[str, Any]: ...


class Shown:
    """It must come first among a result's bases. The notebook's renderer loads the prover, so it is imported late."""

    _view: View

    def _report(self) -> Report:
        return self._view.report(self)

    def __repr__(self) -> str:
        return as_text(self._report())

    def _repr_html_(self) -> str | None:
        from mercer.views.notebook import as_html, has_formulas

        report = self._report()
        return None if has_formulas(report) else as_html(report)

    def _repr_markdown_(self) -> str | None:
        from mercer.views.notebook import as_html, has_formulas

        report = self._report()
        return as_html(report) if has_formulas(report) else None

    def as_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return {name: _plain_data(value) for name, value in self._view.data(self).items()}

    def to_json(self) -> str:
        return json.dumps(self.as_dict(), allow_nan=False)


def show_result(result: Shown, as_json: bool) -> None:
    if as_json:
        print(result.to_json())
    else:
        show(result._report())


def status_of(result: Shown) -> Status:
    return result._view.status(result)


def _plain_data(value: Any) -> Any:
    """JSON has no NaN or infinity, so those are the strings "nan", "inf" and "-inf"."""
    if isinstance(value, np.ndarray) and value.dtype == np.float64 and np.isfinite(value).all():
        return value.tolist()  # a large Gram matrix is not walked entry by entry
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain_data(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain_data(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else repr(value)
