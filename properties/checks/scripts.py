"""A fault as a script that shows it again."""

import re

from mercer.properties.checks.model import Fault
from mercer.properties.checks.subject import Subject
from mercer.properties.snippets import literal


def script(subject: Subject, fault: Fault) -> str:
    """It expects `kernel`, and any `reference` or `features`, to be defined as they were given."""
    kernel, parameters = subject.kernel, dict(subject.parameters)
    statements = [*fault.prelude, *(f"print({expression})" for expression in fault.values)]
    # Each library has its own way to set a parameter on an object, and the adapter knows it.
    through_adapter = bool(parameters) and not kernel.style.endswith("function")
    imports, definitions = ["import numpy as np"], []
    if through_adapter or any("adapted." in statement for statement in statements):
        imports.append("from mercer.counterexamples.adapters import adapt")
        options = f", parameters={parameters!r}" * bool(parameters) + ', style="matrix"' * (
            kernel.style == "matrix function"
        )
        definitions.append(f"adapted = adapt(kernel, X{options})")
    if through_adapter or kernel.source == "kernel(X, Z)":
        definitions.append(f"k = {'adapted.matrix' if through_adapter else 'kernel'}")
    else:
        definitions.append(f"k = lambda X, Z: {kernel.source}")
    if not any(re.search(r"\bk\(", statement) for statement in statements):
        definitions.pop()
    imports += ["import torch"] * any("torch." in line for line in definitions + statements)
    imports += ["from mercer.counterexamples.formula import parse_formula"] * any(
        "parse_formula(" in line for line in definitions + statements
    )
    inputs = [f"{name} = {literal(value)}" for name, value in fault.inputs.items()]
    return "\n".join([*imports, *inputs, *definitions, *statements])
