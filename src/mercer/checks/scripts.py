"""A fault as a script that shows it again."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mercer.checks.faults import Fault
from mercer.checks.subject import Subject
from mercer.counterexamples.script_imports import imports_for
from mercer.properties.runners.snippets import literal
from mercer.subject.domains.item_text import source_of

_WITHOUT_NOISE = "from mercer.checks.white_noise import without_noise"


def script(subject: Subject, fault: Fault) -> str:
    """It expects `kernel`, and any other function that was an option, to be defined as they were given."""
    statements = [*fault.prelude, *(f"print({expression})" for expression in fault.values)]
    inputs = [
        f"{name} = {source_of(value) if isinstance(value, list) else literal(value)}"
        for name, value in fault.inputs.items()
        if len(value)
    ]
    body = "\n".join([*inputs, *_definitions(subject, statements), *statements])
    return "\n".join([*imports_for(body), *[_WITHOUT_NOISE] * ("without_noise(" in body), body])


def source_at(subject: Subject, parameters: Mapping[str, Any]) -> str:
    """k(X, Z) with other parameters."""
    return subject.blocks_source(f"{_adapted(subject, parameters)}.matrix(X, Z)")


def _adapted(subject: Subject, parameters: Mapping[str, Any]) -> str:
    options = [f"parameters={dict(parameters)!r}"] * bool(parameters)
    if subject.kernel.style.endswith("function"):
        options.append(f'style="{"pairwise" if subject.kernel.pair else "matrix"}"')
    if subject.settings.outputs:
        options.append(f"outputs={subject.settings.outputs}")
    if subject.settings.kind != "kernel":
        options.append(f"kind={subject.settings.kind!r}")
    return f"adapt({', '.join(['kernel', 'X', *options])})"


def _definitions(subject: Subject, statements: Sequence[str]) -> list[str]:
    """The names that the statements use, each after those that it uses itself."""
    lines: list[str] = []
    for name, meaning in reversed(_meanings(subject).items()):
        if re.search(rf"(?<![\w.]){name}(?=[(.,)])", "\n".join([*lines, *statements])):
            lines.insert(0, f"{name} = {meaning}")
    return lines


def _meanings(subject: Subject) -> dict[str, str]:
    """In the user's own terms wherever those are simple."""
    kernel = subject.kernel
    matrix, gram, diag = "adapted.matrix", "adapted.gram", "adapted.diag"
    if kernel.style.endswith("function") or not subject.parameters:  # each library has its own way to set a parameter
        matrix = f"lambda X, Z: {kernel.source}"
    if kernel.source == "kernel(X, Z)" and matrix != "adapted.matrix":
        matrix, gram, diag = "kernel", "kernel", "kernel.diag"
    if subject.adds_noise:
        matrix, gram = f"without_noise({matrix}, {kernel.outputs})", f"lambda X: ({matrix})(X, X)"
    meanings = {"adapted": _adapted(subject, subject.parameters), "gram": gram, "diag": diag}
    if kernel.outputs == 1:
        meanings["k"] = matrix
    else:
        meanings |= {"matrix": matrix, "k": f"lambda X, Z: {subject.blocks_source('matrix(X, Z)')}"}
    meanings["k32"] = f"lambda X, Z: {subject.blocks_source('adapted.single.matrix(X, Z)')}"
    return meanings if subject.settings.gradient else {**meanings, "gradient": "adapted.gradient"}
