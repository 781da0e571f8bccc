"""A fault as a script that shows it again."""

import re

from mercer.checks.faults import Fault
from mercer.checks.subject import Subject
from mercer.properties.runners.snippets import literal

_IMPORTS = {
    "np.": "import numpy as np",
    "torch.": "import torch",
    "adapt(": "from mercer.counterexamples.adapters import adapt",
    "parse_formula(": "from mercer.counterexamples.formula import parse_formula",
}


def script(subject: Subject, fault: Fault) -> str:
    """It expects `kernel`, and any `reference` or `features`, to be defined as they were given."""
    statements = [*fault.prelude, *(f"print({expression})" for expression in fault.values)]
    inputs = [f"{name} = {literal(value)}" for name, value in fault.inputs.items()]
    body = "\n".join([*inputs, *_definitions(subject, "\n".join(statements)), *statements])
    return "\n".join([*(line for use, line in _IMPORTS.items() if use in body), body])


def _definitions(subject: Subject, statements: str) -> list[str]:
    """The names that the statements use, in the user's own terms wherever those are simple."""
    kernel, parameters = subject.kernel, dict(subject.parameters)
    is_function = kernel.style.endswith("function")
    meanings = {"k": "adapted.matrix", "gram": "adapted.gram", "diag": "adapted.diag", "gradient": "adapted.gradient"}
    if is_function or not parameters:  # each library has its own way to set a parameter, and the adapter knows it
        meanings["k"] = f"lambda X, Z: {kernel.source}"
        if kernel.source == "kernel(X, Z)":
            meanings |= {"k": "kernel", "gram": "kernel", "diag": "kernel.diag"}
    lines = [
        f"{name} = {meaning}" for name, meaning in meanings.items() if re.search(rf"(?<![\w.]){name}[(.]", statements)
    ]
    if any("adapted." in line for line in lines):
        options = [f"parameters={parameters!r}"] * bool(parameters) + ['style="matrix"'] * is_function
        lines.insert(0, f"adapted = adapt({', '.join(['kernel', 'X', *options])})")
    return lines
