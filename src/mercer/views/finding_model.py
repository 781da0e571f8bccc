"""What the views of a search are given: its result, and which kernel that is about."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mercer.counterexamples.adapters import Kernel
from mercer.counterexamples.formula import Formula
from mercer.counterexamples.result import Result


@dataclass(frozen=True)
class KernelDescription:
    name: str = "kernel"
    source: str = "kernel(X, Z)"  # the Gram matrix as a Python expression
    setup: str = ""  # Python source that binds `kernel`, and `items` if there are any, if that is known
    formula: Formula | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    outputs: int = 1
    output_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, kernel: object, adapted: Kernel, parameters: Mapping[str, Any]) -> "KernelDescription":
        if isinstance(kernel, Formula):
            return cls(kernel.text, formula=kernel, parameters=kernel.parameters)
        return cls(adapted.name, adapted.source, "", None, parameters, adapted.outputs, adapted.output_names)


@dataclass(frozen=True, eq=False, repr=False)
class Described(Result):
    subject: KernelDescription = field(default_factory=KernelDescription)
    answer: Any = None  # as from `mercer.prove`, if it was the prover that settled the matter
    invalid_from: int | None = None  # the lowest dimension in which the prover shows a formula to fail
