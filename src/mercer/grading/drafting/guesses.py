"""Guesses at how to draw one argument: from the calls in the file, its annotation, its default, and last its name."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mercer.grading.drafting.examples import Example
from mercer.grading.drafting.outline import EMPTY, Parameter, is_literal
from mercer.grading.drafting.recipes import DISTINCT_LENGTHS, Recipe

MAX_COUNT = 20  # of steps or features; more only take longer
MAX_COPIED = 2000  # entries of an array whose exact shape is kept
LEAST_FELT = 1e-3  # drawn near a smaller value, a parameter could be ignored and nobody would notice


def _arrays(shapes: str, kind: str = "normal") -> list[Recipe]:
    """Each word of `shapes` has one character for each axis."""
    return [Recipe(kind, tuple(int(axis) if axis.isdigit() else axis for axis in word)) for word in shapes.split()]


_GRAMS = _arrays("n d", "gram")
_FIRST_POINTS = _arrays("nd dn nk n1 n2 kn")
_OTHER_POINTS = _arrays("md nd dm m1 dn m2 mk nk")
_MATRICES = [*_arrays("mn nm"), *_GRAMS, *_arrays("dk dd kd", "orthonormal")]

# Patterns for whole names, tried in order.
_TARGETS = (
    r"(?i)(y|t|targets?|labels?)(_?(tr\w*|true|pred\w*|hat|obs))?|(train|y)_(y|labels)|alphas?|betas?|(dual_)?coef\w*"
)
_HELD_OUT = r"(?i).*(test|te|new|val|star|query|_s)"
_SQUARES = r"(?i:k|g|gram|cov\w*|k_?(train|mat\w*|xx)|\w+_matrix)|Sigma"
_BASES = r"[UVWD]\d?|components|basis|eig\w*vec\w*|evecs|directions|pcs"
_CODES = r"[ZC]|codes|scores|\w+_(reduced|proj\w*)"
_COORDINATES = r"w|mu|mean\w*|theta|cent(er|re)"
_GRIDS = r"(?i:\w*(gamma|sigma|lam(bda|da|b)?|param|par|width|eig\w*val(ue)?|eval|scale)(s|_?list|_?grid|_?values))|S"
_VECTORS = r"[xzuv]_?(\w|prime|train|test|new|star|val)?"
_COMPONENTS = r"(?i)k|l|r|q|rank|dims?|(n|num|nb)_?(dim|comp|pc)\w*|\w+_dims?"
_COUNTS = r"(?i)[dpmnt]|deg(ree)?|order|power|(n|num|nb|max)_\w+|\w*(steps|epochs|iters?|iterations|folds?|seed|size)"
_RATES = r"lr|eta|(learning_|step_)?rate|step(_?size)?"
_PENALTIES = r"_?lam\w*|lmb\w*|(l2_?)?reg\w*|noise\w*|sigma_[ny]|ridge|penalty"
_SETTINGS = r"tol\w*|eps\w*|jitter|verbose|max_?iter\w*"  # part of the method, not of the question
_NUMBERS = "|".join([_RATES, _PENALTIES, r"sigma.*|gamma|.*scale|.*width|length|ell"])
_ARRAYS = (_TARGETS, _SQUARES, _BASES, _COORDINATES, _GRIDS, _VECTORS, r"[XYZAB].*|data|points")
_EITHER = ("k", "alpha", "beta", "theta", "t")  # names of numbers as often as of arrays


@dataclass(frozen=True)
class Context:
    """What else is known of the call that a parameter belongs to."""

    examples: Sequence[Example]
    words: Sequence[str]
    earlier_axes: int  # the most that an earlier argument has
    has_plain_array: bool  # some parameter's use or name shows it to be one
    has_count: bool  # another parameter says how many components to keep
    classifies: bool
    is_on_a_line: bool  # its docstring speaks of one dimension


def recipes(parameter: Parameter, context: Context) -> list[Recipe]:
    """The likeliest first."""
    constants = [each.value for each in context.examples if each.kind == "constant" and each.value is not None]
    arrays = [each for each in context.examples if each.shape]
    has_default = parameter.default is not EMPTY and is_literal(parameter.default)
    default = [Recipe("choice", (parameter.default,))] if has_default else []
    if arrays:
        return _like(arrays[0], parameter, context)
    if has_default and (re.fullmatch(_SETTINGS, parameter.name) or not parameter.uses):
        return default
    if context.words:
        return [Recipe("choice", tuple(context.words)), *default]
    known = constants or ([parameter.default] if isinstance(parameter.default, int | float | str) else [])
    kind = _annotated(parameter.annotation) or (type(known[0]).__name__ if known else None)
    if kind == "bool":
        return [Recipe("choice", (False, True)), *default]
    if kind == "str":
        return [Recipe("word", ("n",))]
    numbers = list(_numbers(parameter, kind, [each for each in known if isinstance(each, int | float)]))
    if kind in ("int", "float"):
        return [*numbers, *default]
    shaped = [replace(each, is_list=kind == "list") for each in _by_name(parameter, context)]
    if context.is_on_a_line:
        shaped[:0] = [Recipe("normal", (each.shape[0], 1)) for each in shaped[:1] if each.shape[1:] == ("d",)]
    if documented := parameter.documented_shape:
        shaped.sort(key=lambda recipe: _disagreement(recipe.shape, documented))
    if kind or documented or _seems_an_array(parameter, context):
        return [*shaped[:3], *([] if kind else numbers[:1]), *shaped[3:], *default]
    return [*numbers, *shaped, *default]


def as_in_example(example: Example) -> Recipe | None:
    """For a function that works only at the sizes or values that its file uses."""
    if example.kind == "constant":
        return Recipe("choice", (example.value,))
    if not example.shape or math.prod(example.shape) > MAX_COPIED:
        return None
    return _of_kind(example, example.shape)


def counts_components(parameter: Parameter) -> bool:
    return re.fullmatch(_COMPONENTS, parameter.name) is not None and not parameter.is_used_as_array


def is_plainly_an_array(parameter: Parameter) -> bool:
    """By what the code does with it, or else by its name."""
    if parameter.is_used_as_array or parameter.is_used_as_count:
        return parameter.is_used_as_array
    if parameter.name in _EITHER or re.fullmatch(_NUMBERS, parameter.name):
        return bool(re.fullmatch(_GRIDS, parameter.name))
    return any(re.fullmatch(pattern, parameter.name) for pattern in _ARRAYS)


def _seems_an_array(parameter: Parameter, context: Context) -> bool:
    """A function here takes at least one array, most likely first."""
    if is_plainly_an_array(parameter) or parameter.is_used_as_count or re.fullmatch(_NUMBERS, parameter.name):
        return is_plainly_an_array(parameter)
    if context.earlier_axes:
        return parameter.name in ("b", "q") and not context.has_plain_array  # the second of a pair of points
    return not context.has_plain_array


def _disagreement(shape: Sequence[Any], documented: Sequence[str]) -> tuple[bool, bool, bool]:
    has_columns = len(documented) == 2 and documented[0].lower() == "d" != documented[1].lower()
    has_one = 1 in shape, "1" in documented
    return len(shape) != len(documented), has_one[0] != has_one[1], has_columns and shape[0] != "d"


def _annotated(annotation: str) -> str | None:
    kinds = {
        "array": r"(?i)array|matrix|tensor",
        "list": r"(?i)list|sequence",
        **{k: rf"\b{k}\b" for k in ("float", "int", "bool", "str")},
    }
    return next((kind for kind, pattern in kinds.items() if re.search(pattern, annotation)), None)


def _numbers(parameter: Parameter, kind: str | None, known: Sequence[float]) -> Iterator[Recipe]:
    name, sizes = parameter.name, [each for each in known if abs(each) >= LEAST_FELT]
    if sizes and min(sizes) > 0:
        low, high = min(sizes) / 2, 0.99 if 0.5 < max(sizes) < 1 else max(sizes) * 2  # it may be a share of a whole
        fraction = Recipe("number", (float(f"{low:.2g}"), float(f"{high:.2g}")))
        fractions = [fraction, Recipe("number", (fraction.arguments[0], float(max(sizes))))]
    else:
        span = (0.01, 0.1) if re.fullmatch(_RATES, name) else (0.1, 1) if re.fullmatch(_PENALTIES, name) else (0.5, 2)
        fractions = [Recipe("number", span), Recipe("number", (0.1, 0.9))]
    is_annotated = _annotated(parameter.annotation) == "int"
    most = int(min(max([4, *sizes]), MAX_COUNT))
    counts = [Recipe("integers", (1, most)), Recipe("integers", (2, 3)), Recipe("length", ("k",))]
    if re.fullmatch(_COMPONENTS, name) and (name not in ("l", "r") or parameter.is_used_as_count or is_annotated):
        counts.insert(0, counts.pop(2))
    is_count = parameter.is_used_as_count or re.fullmatch(_COUNTS, name) or counts[0].kind == "length"
    # A default of 1 for a width is no sign that it must be whole.
    yield from [*counts, *fractions] if is_annotated or (is_count and kind != "float") else [*fractions, *counts]


def _by_name(parameter: Parameter, context: Context) -> list[Recipe]:
    name, is_other = parameter.name, context.earlier_axes > 0
    points = _OTHER_POINTS if is_other else _FIRST_POINTS
    vectors = _arrays("m n d" if is_other else "n d m")
    beside_points = _arrays("md d" if re.fullmatch(_HELD_OUT, name) else "d md")
    are_labels = context.classifies and not re.match("alpha|beta|coef|dual", name)
    targets = _arrays("n n1 m", "signs" if are_labels else "normal")
    bases = _arrays("dd dk kd" if context.has_count else "dk kd dd", "orthonormal")
    by_pattern = {
        "Y": [points[0], *targets],
        _CODES: _arrays("nk kn") if context.has_count and not is_other else [],
        _GRIDS: _arrays("m d", "positive"),
        _TARGETS: [*targets, *_arrays("d")],
        _SQUARES: [_GRAMS[0], *_arrays("n", "symmetric"), *_arrays("mn nm"), _GRAMS[1]],
        r"K_?\w+": [*_arrays("mn nm"), *_arrays("m", "gram")],
        _BASES: bases,
        _COORDINATES: _arrays("d n"),
        _VECTORS: [*vectors[:2], *points[:2]] if context.earlier_axes < 2 else [*beside_points, *vectors[:2]],
    }
    first = next((found for pattern, found in by_pattern.items() if re.fullmatch(pattern, name)), [])
    if re.fullmatch(_HELD_OUT, name) and re.match("(?i)y", name):
        first = targets[::-1]
    found = [*first, *points[:2], *vectors, *points, *_MATRICES]
    if width := parameter.coordinates_named:
        fixed = [Recipe("normal", (*each.shape[:-1], width)) for each in found if each.kind == "normal"]
        found = [*fixed[:4], *found]
    return list(dict.fromkeys(found))


def _like(example: Example, parameter: Parameter, context: Context) -> list[Recipe]:
    """The shapes with as many axes as the example's. Those that are tall or wide as it is come first."""

    def tallness(shape: Sequence[Any]) -> int:
        first, last = (DISTINCT_LENGTHS.get(each, each) for each in (shape[0], shape[-1]))
        return int(first > last) - int(first < last)

    shapes = [each.shape for each in _by_name(parameter, context) if len(each.shape) == len(example.shape)]
    if example.kind == "gram":
        shapes = [shape for shape in shapes if shape[0] == shape[1]]
    elif example.kind == "orthonormal" or tallness(example.shape):
        shapes.sort(key=lambda shape: tallness(shape) != tallness(example.shape))
    if 1 in example.shape and re.fullmatch(_TARGETS, parameter.name):
        shapes.sort(key=lambda shape: 1 not in shape)
    # Positive data may be so by chance, and a function that needs them so will refuse the others.
    is_chance = example.kind == "positive" and not re.fullmatch(_GRIDS, parameter.name)
    kinds = [replace(example, kind="normal"), example] if is_chance else [example]
    kinds += [replace(example, kind="symmetric")] * (example.kind == "gram")
    return list(dict.fromkeys(_of_kind(kind, shape) for shape in shapes or [example.shape] for kind in kinds))


def _of_kind(example: Example, shape: tuple[Any, ...]) -> Recipe:
    arguments = {"classes": (example.value, *shape), "gram": shape[:1], "symmetric": shape[:1]}.get(example.kind, shape)
    return Recipe(example.kind, arguments, example.is_list)
