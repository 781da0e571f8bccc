"""Guesses at how to draw one argument: from the calls in the file, its annotation, its default, and last its name."""

import ast
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mercer.grading.drafting import names
from mercer.grading.drafting.array_guesses import Context, by_name, by_use, is_plainly_an_array, like, of_kind
from mercer.grading.drafting.examples import Example
from mercer.grading.drafting.outline import EMPTY, is_literal
from mercer.grading.drafting.parameters import Parameter
from mercer.grading.drafting.recipes import Recipe

MAX_COUNT = 20  # of steps or features; more only take longer
MANY_STEPS = 100  # such a default means "until it settles"; after fewer, right methods differ
MAX_COPIED = 2000  # entries of an array whose exact shape is kept
LEAST_FELT = 1e-3  # drawn near a smaller value, a parameter could be ignored and nobody would notice


def recipes(parameter: Parameter, context: Context) -> list[Recipe]:
    """The likeliest first."""
    found = _recipes(parameter, context)
    for partner in (context.before[each][0] for each in parameter.zipped_with if each in context.before):
        found = [each for each in found if each.shape[:1] == partner.shape[:1]] or found  # zip would hide a mismatch
    return found


def _recipes(parameter: Parameter, context: Context) -> list[Recipe]:
    constants = [each.value for each in context.examples if each.kind == "constant" and each.value is not None]
    arrays = [each for each in context.examples if each.shape]
    has_default = parameter.default is not EMPTY and is_literal(parameter.default)
    default = [Recipe("choice", (parameter.default,))] if has_default else []
    if arrays:
        return like(arrays[0], parameter, context)
    converges = (
        re.search("iter", parameter.name) and isinstance(parameter.default, int) and parameter.default >= MANY_STEPS
    )
    if has_default and (re.fullmatch(names.SETTINGS, parameter.name) or converges or not parameter.uses):
        return default
    if context.words:
        return [Recipe("choice", tuple(context.words)), *default]
    known = constants or ([parameter.default] if isinstance(parameter.default, int | float | str) else [])
    kind = _annotated(parameter.annotation) or (type(known[0]).__name__ if known else None)
    if kind == "bool":
        return [Recipe("choice", (False, True)), *default]
    if kind == "list" and (inner := re.search(r"(?i)\b(str|tuple)\b", parameter.annotation)):
        return [Recipe("words", ("m", "n")) if inner[1] == "str" else Recipe("examples", ("n", "d"))]
    if kind in ("str", "set"):
        return [Recipe("word" if kind == "str" else "subset", ("n",))]
    numbers = list(_numbers(parameter, kind, [each for each in known if isinstance(each, int | float)]))
    if kind in ("int", "float"):
        return [*numbers, *default]
    return [*_arrays_first(parameter, context, kind, numbers), *default]


def _arrays_first(parameter: Parameter, context: Context, kind: str | None, numbers: list[Recipe]) -> list[Recipe]:
    """Unless nothing suggests an array."""
    shown = by_use(parameter, context)
    shaped = [replace(each, is_list=kind == "list") for each in shown or by_name(parameter, context)]
    if "[" in parameter.annotation and parameter.depth_of_lists:
        shaped.sort(key=lambda recipe: len(recipe.shape) != parameter.depth_of_lists)
    if context.is_on_a_line:
        shaped[:0] = [Recipe("normal", (each.shape[0], 1)) for each in shaped[:1] if each.shape[1:] == ("d",)]
    if documented := parameter.documented_shape:
        shaped.sort(key=lambda recipe: _disagreement(recipe.shape, documented))
    if kind or documented or shown or _seems_an_array(parameter, context):
        is_certain = re.fullmatch(f"[ABUVWXYZ].*|{names.PLURALS}", parameter.name)
        after = len(shaped) if is_certain else 3  # a number broadcasts against anything, so it seldom fails
        return [*shaped[:after], *([] if kind or shown else numbers[:1]), *shaped[after:]]
    return [*numbers, *shaped]


def as_in_example(example: Example) -> Recipe | None:
    """For a function that works only at the sizes or values that its file uses."""
    if example.kind == "constant":
        return Recipe("choice", (example.value,))
    if not example.shape or math.prod(example.shape) > MAX_COPIED:
        return None
    return of_kind(example, example.shape)


def are_laid_out_alike(guess: Mapping[str, Recipe]) -> bool:
    """X1 and X2, or x_train and x_query, differ only in how many points they hold, whatever else may broadcast."""
    layouts: dict[str, set[tuple[Any, ...]]] = {}
    for name, recipe in guess.items():
        if recipe.shape and (found := re.fullmatch(names.SIBLINGS, name)):
            layouts.setdefault(found[1] or found[2], set()).add(
                tuple("n" if axis == "m" else axis for axis in recipe.shape)
            )
    return all(len(each) == 1 for each in layouts.values())


def is_column_of_targets(name: str, recipe: Recipe) -> bool:
    """It broadcasts against a vector of any length, so the code may run on it by accident."""
    return re.fullmatch(names.TARGETS, name.removesuffix("_new")) is not None and recipe.shape[1:] == (1,)


def counts_components(parameter: Parameter) -> bool:
    return re.fullmatch(names.COMPONENTS, parameter.name) is not None and not parameter.is_used_as_array


def _seems_an_array(parameter: Parameter, context: Context) -> bool:
    """A function here takes at least one array, most likely first."""
    if is_plainly_an_array(parameter) or parameter.is_used_as_count or re.fullmatch(names.NUMBERS, parameter.name):
        return is_plainly_an_array(parameter)
    if context.earlier_axes:
        return parameter.name in ("b", "q") and not context.has_plain_array  # the second of a pair of points
    return not context.has_plain_array or bool(not context.before and parameter.operands_beside(ast.Sub))


def _disagreement(shape: Sequence[Any], documented: Sequence[str]) -> tuple[bool, bool, bool]:
    has_columns = len(documented) == 2 and documented[0].lower() == "d" != documented[1].lower()
    has_one = 1 in shape, "1" in documented
    return len(shape) != len(documented), has_one[0] != has_one[1], has_columns and shape[0] != "d"


def _annotated(annotation: str) -> str | None:
    kinds = {
        "array": r"(?i)array|matrix|tensor",
        "list": r"(?i)list|sequence",
        **{k: rf"\b{k}\b" for k in ("set", "float", "int", "bool", "str")},
    }
    return next((kind for kind, pattern in kinds.items() if re.search(pattern, annotation)), None)


def _numbers(parameter: Parameter, kind: str | None, known: Sequence[float]) -> Iterator[Recipe]:
    name, sizes = parameter.name, [each for each in known if abs(each) >= LEAST_FELT]
    if sizes and min(sizes) > 0:
        low, high = min(sizes) / 2, 0.99 if 0.5 < max(sizes) < 1 else max(sizes) * 2  # it may be a share of a whole
        fraction = Recipe("number", (float(f"{low:.2g}"), float(f"{high:.2g}")))
        fractions = [fraction, Recipe("number", (fraction.arguments[0], float(max(sizes))))]
    else:
        span = (
            (0.01, 0.1)
            if re.fullmatch(names.RATES, name)
            else (0.1, 1)
            if re.fullmatch(names.PENALTIES, name)
            else (0.5, 2)
        )
        fractions = [Recipe("number", span), Recipe("number", (0.1, 0.9)), Recipe("number", (0.02, 0.15))]
    is_annotated = _annotated(parameter.annotation) == "int"
    most = int(min(max([4, *sizes]), MAX_COUNT))
    counts = [Recipe("integers", (1, most)), Recipe("integers", (2, 3)), Recipe("length", ("k",))]
    if re.fullmatch(names.COMPONENTS, name) and (name not in ("l", "r") or parameter.is_used_as_count or is_annotated):
        counts.insert(0, counts.pop(2))
    counts[:0] = [Recipe("length", ("c",))] * bool(re.fullmatch(names.CLASS_COUNTS, name))
    is_count = parameter.is_used_as_count or re.fullmatch(names.COUNTS, name) or counts[0].kind == "length"
    # A default of 1 for a width is no sign that it must be whole.
    yield from [*counts, *fractions] if is_annotated or (is_count and kind != "float") else [*fractions, *counts]
