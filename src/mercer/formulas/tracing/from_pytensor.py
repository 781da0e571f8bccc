"""Run a PyTensor graph on symbols."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from mercer.formulas.tracing import operations
from mercer.formulas.tracing.operations import each, rearranged, reduced
from mercer.formulas.tracing.symbols import holds_reals, is_symbolic, marked, refuse

_RENAMED = {
    "truediv": "div",
    "sqr": "square",
    "mod": "remainder",
    "switch": "where",
    "scalarmaximum": "maximum",
    "scalarminimum": "minimum",
}
_FOLDS = {"add": "add", "mul": "multiply", "maximum": "maximum", "minimum": "minimum"}
# They only move entries: of their first input, or of all but the first.
_MOVING = ("DimShuffle", "Reshape", "Subtensor", "AdvancedSubtensor", "AdvancedSubtensor1", "Alloc", "ExtractDiag")
_UNCHANGED = ("SpecifyShape", "CheckAndRaise", "Assert", "ViewOp", "DeepCopyOp")


def evaluated(output: Any, given: dict[Any, Any]) -> Any:
    """`given` has an array of symbols for each input."""
    values = dict(given)

    def read(variable: Any) -> Any:
        return variable.data if variable.owner is None and variable not in given else values[variable]

    for step in import_module("pytensor.graph").FunctionGraph(list(given), [output], clone=False).toposort():
        args = list(map(read, step.inputs))
        results = _on_symbols(step, args) if is_symbolic(args) else _performed(step, args)
        values.update(zip(step.outputs, results, strict=True))
    return read(output)


def _performed(step: Any, args: Sequence[Any]) -> list[Any]:
    if hasattr(step.op, "inner_outputs") and hasattr(step.op, "fgraph"):  # its own way would start a compiler
        return [evaluated(each, dict(zip(step.op.inner_inputs, args, strict=True))) for each in step.op.inner_outputs]
    results = [[None] for _ in step.outputs]
    step.op.perform(step, list(args), results)
    return [result for [result] in results]


def _scalar_name(op: Any) -> str:
    name = type(op.scalar_op).__name__.lower()
    return _RENAMED.get(name, name)


def _on_symbols(step: Any, args: list[Any]) -> list[Any]:
    op, kind = step.op, type(getattr(step.op, "core_op", step.op)).__name__
    if kind == "Elemwise":
        return [marked(np.asarray(_entrywise(_scalar_name(op), args, step.outputs[0].dtype)))]
    if hasattr(op, "scalar_op") and _scalar_name(op) in _FOLDS and hasattr(op, "axis"):
        return [marked(np.asarray(reduced(_FOLDS[_scalar_name(op)], args[0], op.axis), dtype=object))]
    if kind == "Dot":
        return [np.matmul(*args)]
    if kind in ("Shape", "Shape_i"):
        return _performed(step, [np.zeros(args[0].shape)])
    if kind in _UNCHANGED and not is_symbolic(args[1:]):
        return args[:1]
    if kind in _MOVING and not is_symbolic(args[1:]):
        return [rearranged(lambda numbered: _performed(step, [numbered, *args[1:]])[0], args[0])]
    if kind == "Join":
        return [marked(np.concatenate(args[1:], int(args[0])))]
    if hasattr(op, "inner_outputs") and hasattr(op, "fgraph") and kind != "Scan":
        return _performed(step, args)
    return refuse(f"it calls PyTensor's {op}, which formulas lack")


def _entrywise(name: str, args: list[Any], dtype: str) -> Any:
    if name in ("add", "mul"):  # of any number of terms
        total, *others = args
        for other in others:
            total = each(name, total, other)
        return total
    if name == "clip":
        return operations.clipped(*args)
    if name == "second":
        return np.broadcast_arrays(*args)[1]
    if name == "cast" and holds_reals(dtype):
        return args[0]
    if not operations.shared_name(name) or (operations.needs_truths(name) and dtype != "bool"):
        refuse(f"it calls PyTensor's {name}, which formulas lack")
    return each(name, *args)
