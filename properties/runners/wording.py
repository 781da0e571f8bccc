"""A failure as plain text, for the terminal and for pytest."""

import textwrap
from typing import Any

import numpy as np

from mercer.runtime.calls import Call
from mercer.runtime.nested import parts
from mercer.runtime.plain_data import leaves

from ..model import Failure
from .snippets import argument_names, reproduce


def explain(failure: Failure, module: str) -> str:
    """The function, its input, the expected and actual values, and a snippet."""
    lines = [f"{failure.function} {failure.message}"]
    if failure.calls:
        if len(failure.calls) > 1:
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
