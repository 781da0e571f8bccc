"""Arguments and failures as Python source that reproduces them exactly."""

import keyword
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mercer.runtime.calls import Call

from ..model import Failure


def literal(value: Any) -> str:
    """Source for an array or a number, to the last bit."""
    if isinstance(value, np.ndarray):
        dtype = "" if value.dtype == np.float64 else f", dtype=np.{value.dtype}"
        return f"np.array({literal(value.tolist())}{dtype})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, np.generic):
        return literal(value.item())
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)


def reproduce(failure: Failure, module: str) -> str:
    """A script that makes the failing calls. `module` is a module's name, or a file's name or path."""
    calls = failure.calls
    lines = ["import numpy as np", *_imports(module, sorted({call.function for call in calls})), ""]
    bound: dict[str, Any] = {}
    for call in calls:
        arguments = [_bind(call, position, bound, lines) for position in range(len(call.args))]
        if call.pairwise:
            X, Z, *rest = arguments
            inner = f"{call.function}({', '.join(['x', 'z', *rest])})"
            lines.append(f"print(np.array([[{inner} for z in {Z}] for x in {X}]))")
        else:
            lines.append(f"print({call.function}({', '.join(arguments)}))")
    if failure.kind == "changed_argument":
        lines.append(f"print({', '.join(bound)})  # no longer what went in")
    return "\n".join(lines)


def argument_names(call: Call) -> Sequence[str]:
    return call.names or [f"argument{position + 1}" for position in range(len(call.args))]


def _imports(module: str, functions: list[str]) -> list[str]:
    if not functions:
        return []
    name = module.removesuffix(".py")
    is_file = name != module
    parts = [name] if is_file else name.split(".")
    if all(part.isidentifier() and not keyword.iskeyword(part) for part in parts) and parts[-1] != "ipynb":
        return [f"from {name} import {', '.join(functions)}"]
    if is_file:
        loads = [f"{function} = defined[{function!r}]" for function in functions]
        return ["import runpy", "", f"defined = runpy.run_path({module!r})", *loads]
    return [f"# Run this where {', '.join(functions)} is defined."]


def _bind(call: Call, position: int, bound: dict[str, Any], lines: list[str]) -> str:
    """The expression for one argument, after any line that gives it its value."""
    value, names = call.args[position], argument_names(call)
    if not isinstance(value, np.ndarray):
        return literal(value)
    first = next(index for index, other in enumerate(call.args) if other is value)
    name, before = names[first], bound.get(names[first])
    if before is not value:
        in_place = call.refill and before is not None and before.shape == value.shape
        lines.append(f"{name}{'[:]' if in_place else ''} = {literal(value)}")
        bound[name] = value
    return name
