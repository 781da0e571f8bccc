"""A failure in words, and as Python source that reproduces it exactly."""

import keyword
import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from mercer.runtime.calls import Call
from mercer.runtime.plain_data import CONTAINERS, leaves, parts

from ..model import Failure


def literal(value: Any) -> str:
    """Source for plain data, to the last bit."""
    if isinstance(value, np.ndarray):
        dtype = (
            "" if value.dtype == np.float64 or value.dtype.kind == "U" else f", dtype=np.{value.dtype.type.__name__}"
        )
        return f"np.array({literal(value.tolist())}{dtype})" if value.size else f"np.empty({value.shape}{dtype})"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        entries = ", ".join(map(literal, value))
        return f"({entries},)" if len(value) == 1 else f"({entries})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, np.generic):
        return literal(value.item())
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)


def reproduce(failure: Failure, module: str) -> str:
    """A script that makes the failing calls. `module` is a module's name, or a file's name or path."""
    calls = failure.calls
    if calls and (scenario := calls[0].scenario):
        source = re.sub(r"\n{3,}", "\n\n\n", scenario.source).strip()
        # The source leaves out what only its annotations need.
        lines = [
            "from __future__ import annotations",
            "import numpy as np",
            *_import_as_code(module),
            "",
            source,
            "",
            "",
        ]
    else:
        lines = ["import numpy as np", *_imports(module, sorted({call.function for call in calls})), ""]
    bound: dict[str, Any] = {}
    for call in calls:
        arguments = [_bind(call, position, bound, lines) for position in range(len(call.args))]
        lines.append(f"print({_expression(call, arguments)})")
    if failure.kind == "changed_argument":
        lines.append(f"print({', '.join(bound)})  # no longer what went in")
    return "\n".join(lines)


def _expression(call: Call, arguments: list[str]) -> str:
    paired = dict(zip(call.pairwise, ("row", "other"), strict=False))
    passed = [paired.get(position, text) for position, text in enumerate(arguments)]
    for position in range(len(passed) - call.keywords, len(passed)):
        passed[position] = f"{call.names[position]}={passed[position]}"
    function, first = (call.scenario.name, ["code"]) if call.scenario else (call.function, [])
    text = f"{function}({', '.join(first + passed)})" + ("" if call.part is None else f"[{call.part}]")
    if not paired:
        return text
    X, Z = (arguments[position] for position in paired)
    return f"np.array([[{text} for other in {Z}] for row in {X}])"


def argument_names(call: Call) -> Sequence[str]:
    return call.names or [f"argument{position + 1}" for position in range(len(call.args))]


def _importable(module: str) -> bool:
    name = module.removesuffix(".py")
    parts = name.split(".") if name == module else [name]
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in parts) and parts[-1] != "ipynb"


def _imports(module: str, functions: list[str]) -> list[str]:
    if not functions:
        return []
    if _importable(module):
        return [f"from {module.removesuffix('.py')} import {', '.join(functions)}"]
    if module.endswith(".py"):
        loads = [f"{function} = defined[{function!r}]" for function in functions]
        return ["import runpy", "", f"defined = runpy.run_path({module!r})", *loads]
    return [f"# Run this where {', '.join(functions)} is defined."]


def _import_as_code(module: str) -> list[str]:
    if _importable(module):
        return [f"import {module.removesuffix('.py')} as code"]
    if module.endswith(".py"):
        return ["import runpy, types", "", f"code = types.SimpleNamespace(**runpy.run_path({module!r}))"]
    return ["import __main__ as code  # run this in your notebook"]


def _bind(call: Call, position: int, bound: dict[str, Any], lines: list[str]) -> str:
    """The expression for one argument, after any line that gives it its value."""
    value = call.args[position]
    names = argument_names(call)
    if not isinstance(value, (np.ndarray, *CONTAINERS)):
        return literal(value)
    first = next(index for index, other in enumerate(call.args) if other is value)
    name = names[first]
    before = bound.get(names[first])
    if before is not value:
        in_place = call.refill and isinstance(before, np.ndarray) and before.shape == getattr(value, "shape", None)
        lines.append(f"{name}{'[:]' if in_place else ''} = {literal(value)}")
        bound[name] = value
    return name


def explain(failure: Failure, module: str, message: str = "") -> str:
    """The function, its input, the expected and actual values, and a snippet. A `message` replaces the failure's."""
    lines = [message or f"{failure.function} {failure.message}"]
    if failure.calls:
        if len(failure.calls) > 1 and not message:
            lines.append(f"  on call {failure.call + 1} of the {len(failure.calls)} below")
        lines += [_labelled(name, text) for name, text in arguments(failure.calls[failure.call])]
    digits = digits_to_differ(failure.expected, failure.actual)
    values = {"expected": failure.expected, "actual": failure.actual}
    lines += [_labelled(label, shown(value, digits)) for label, value in values.items() if value is not None]
    if failure.calls:
        lines += ["  Reproduce with:", textwrap.indent(reproduce(failure, module), "    ")]
    return "\n".join(lines)


def arguments(call: Call) -> list[tuple[str, str]]:
    """Each argument's name and its value as text."""
    seen: dict[int, str] = {}
    texts = []
    for name, value in zip(argument_names(call), call.args, strict=True):
        first = seen.setdefault(id(value), name) if isinstance(value, np.ndarray) else name
        texts.append((name, shown(value) if first == name else f"{first} (the same object)"))
    return texts


def shown(value: Any, digits: int = 8) -> str:
    if isinstance(value, tuple | list | dict) and any(isinstance(leaf, np.ndarray) for leaf in leaves(value)):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return "\n".join(_labelled(f"[{key!r}]", shown(part, digits), margin="") for key, part in items)
    if not isinstance(value, np.ndarray | np.generic):
        return repr(value)
    formatter: Any = {"float_kind": lambda number: f"{number:.{digits}g}"}
    text = np.array2string(np.asarray(value), separator=", ", formatter=formatter, threshold=100, max_line_width=100)
    return textwrap.fill(" ".join(text.split()), 100, subsequent_indent=" ") if text.count("\n") > 8 else text


def _labelled(label: str, text: str, margin: str = "  ") -> str:
    head = f"{margin}{label} = "
    return head + text.replace("\n", "\n" + " " * len(head))


def digits_to_differ(expected: Any, actual: Any) -> int:
    wanted, got = ([array for _, array in parts(each)] for each in (expected, actual))
    if expected is None or actual is None or list(map(np.shape, wanted)) != list(map(np.shape, got)):
        return 6
    return 16 if all(np.allclose(*pair, rtol=1e-4, atol=0) for pair in zip(got, wanted, strict=True)) else 6
