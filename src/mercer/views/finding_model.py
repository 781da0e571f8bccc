"""What the views of a search are given: its result, and which kernel that is about."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mercer.formulas.evaluation import Formula
from mercer.subject.domains.items import Items
from mercer.subject.libraries.model import Kernel, is_complex
from mercer.subject.result import Outcome, Result

_FAINTEST = 1e-13  # of the entries that count: a few hundred roundings of a float


@dataclass(frozen=True)
class KernelDescription:
    name: str = "kernel"
    source: str = "kernel(X, Z)"  # the Gram matrix as a Python expression
    setup: str = ""  # Python source that binds `kernel`, and `items` if there are any, if that is known
    formula: Formula | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    outputs: int = 1
    output_names: tuple[str, ...] = ()
    is_complex: bool = False

    @classmethod
    def of(cls, kernel: object, adapted: Kernel, parameters: Mapping[str, Any]) -> "KernelDescription":
        if isinstance(kernel, Formula):
            return cls(kernel.text, formula=kernel, parameters=kernel.parameters)
        return cls(
            adapted.name,
            adapted.source,
            "",
            None,
            parameters,
            adapted.outputs,
            adapted.output_names,
            is_complex(adapted),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Described(Result):
    subject: KernelDescription = field(default_factory=KernelDescription)
    answer: Any = None  # as from `mercer.prove`, if it was the prover that settled the matter
    argument: Any = None  # the same, if it adds to the search's points: a proof, perhaps for a lower dimension

    def write_certificate(self, path: Path) -> None:
        from mercer.counterexamples.certificate import Certificate  # a formula's proof need not load the search

        about = self.subject
        Certificate.of(
            self, about.name, about.formula is not None, about.parameters, about.outputs, about.is_complex
        ).write(path)

    @property
    def invalid_from(self) -> int | None:
        """The lowest dimension in which it is known to be invalid. `dim` is that of the points."""
        if self.outcome is not Outcome.INVALID or isinstance(self.domain, Items):
            return None
        return self.dim if self.argument is None else int(self.argument.invalid_dims[0][0])


def faintness(finding: Described) -> float:
    """The share by which the entries that count must change to undo the violation."""
    largest = np.abs(finding.weights).max()
    sizes = np.abs(finding.weights) / largest
    return float(abs(finding.value) / largest**2 / (sizes @ np.abs(finding.gram) @ sizes))


def is_too_faint_for_floats(finding: Described) -> bool:
    """As a violation among exact values may be."""
    return finding.proved and faintness(finding) < _FAINTEST
