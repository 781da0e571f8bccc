"""The shapes and values that an array argument is likely to have."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mercer.grading.drafting import names
from mercer.grading.drafting.examples import Example
from mercer.grading.drafting.parameters import Parameter
from mercer.grading.drafting.recipes import DISTINCT_LENGTHS, Recipe


def _arrays(shapes: str, kind: str = "normal") -> list[Recipe]:
    """Each word of `shapes` has one character for each axis."""
    return [Recipe(kind, tuple(int(axis) if axis.isdigit() else axis for axis in word)) for word in shapes.split()]


_GRAMS = _arrays("n d", "gram")
_FIRST_POINTS = _arrays("nd dn nk n1 n2 kn")
_OTHER_POINTS = _arrays("md nd dm m1 dn m2 mk nk")
_MATRICES = [*_arrays("mn nm"), *_GRAMS, *_arrays("dk dd kd", "orthonormal")]


@dataclass(frozen=True)
class Context:
    """What else is known of the call that a parameter belongs to."""

    examples: Sequence[Example]
    words: Sequence[str]
    before: Mapping[str, list[Recipe]]  # the guesses for each earlier parameter
    has_plain_array: bool  # some parameter's use or name shows it to be one
    has_count: bool  # another parameter says how many components to keep
    classifies: bool
    has_matrix: bool  # another parameter is named as one
    text: str  # the function's name and summary, in lower case
    pairs_rows: bool  # it broadcasts two sets against each other and sums over a third axis

    @property
    def is_on_a_line(self) -> bool:
        return re.search(r"\b(1-?d|one-dimensional)\b(?! (array|vector|n))", self.text) is not None

    @property
    def earlier_axes(self) -> int:
        return max((len(each[0].shape) for each in self.before.values()), default=0)

    @property
    def has_points(self) -> bool:
        """An earlier argument is the first set of points, so another is the second."""
        return any(
            "n" in each[0].lengths and not re.fullmatch(names.TARGETS, name) for name, each in self.before.items()
        )


def is_plainly_an_array(parameter: Parameter) -> bool:
    """By what the code does with it, or else by its name."""
    if parameter.is_used_as_array or parameter.is_used_as_count:
        return parameter.is_used_as_array
    if parameter.name in names.EITHER or re.fullmatch(names.NUMBERS, parameter.name):
        return bool(re.fullmatch(names.GRIDS, parameter.name))
    is_plural = re.fullmatch(names.PLURALS, parameter.name) and not any(
        re.fullmatch(pattern, parameter.name) for pattern in (names.COUNTS, names.COMPONENTS, names.SETTINGS)
    )
    return bool(is_plural) or any(re.fullmatch(pattern, parameter.name) for pattern in names.ARRAYS)


def by_use(parameter: Parameter, context: Context) -> list[Recipe]:
    """Where the code shows what the values must be. On others it may run, but not as its handout means."""
    name, is_target = parameter.name, re.fullmatch(names.TARGETS, parameter.name) is not None
    # With no third axis to sum over, x[:, None] - z pairs the entries of two vectors.
    is_paired = any("None]" in each for each in parameter.operands_beside(ast.Sub)) and not context.pairs_rows
    if parameter.is_passed_to("outer") or ((is_paired or parameter.is_passed_to("sign")) and name.islower()):
        return _arrays("m n d" if context.has_points else "n d m")
    if re.fullmatch(f"{names.NUMBERS}|{names.COUNTS.removeprefix('(?i)')}|[a-z]", name) and not (
        is_target or name in "xz"
    ):
        return []
    if parameter.is_passed_to("eig(vals)?h|cholesky|cho_factor|(slog)?det"):
        return [*_GRAMS, *_arrays("n d", "symmetric")]
    if re.fullmatch(names.INDICES, name) and parameter.is_used_as_index:
        return [Recipe("indices", ("m", "n")), Recipe("indices", ("k", "d")), Recipe("integers", (0, 1))]
    is_label = re.fullmatch(names.LABELS, name)
    if is_label and ("1" in parameter.operands_beside(ast.Sub) or re.search(r"\{0, ?1\}", parameter.docstring)):
        return [Recipe("classes", (2, axis)) for axis in "nm"]
    is_matched = any(map(str.isidentifier, parameter.operands_beside(ast.Eq, ast.NotEq))) and not parameter.words({})
    is_counted = parameter.is_used_as_index or any("bincount" in ast.unparse(body) for body in parameter.bodies)
    if (is_matched and not (is_target and context.classifies)) or (is_counted and is_label):
        counts = "kc" if context.has_count and is_matched else "ck"
        return [Recipe("classes", (count, axis)) for count in counts for axis in "nm"]
    if name in names.EITHER and any(re.fullmatch(names.TARGETS, each) for each in parameter.operands_beside(ast.Mult)):
        return by_name(parameter, context)
    partners = [context.before[each] for each in parameter.operands_beside(ast.Sub) if each in context.before]
    is_unknown = not (is_plainly_an_array(parameter) or re.fullmatch(names.SHIFTS, name))
    return [each for each in partners[0] if each.shape] if partners and is_unknown else []


def by_name(parameter: Parameter, context: Context) -> list[Recipe]:
    name = parameter.name
    is_other = bool(re.fullmatch(names.HELD_OUT, name)) or (context.has_points and "train" not in name)
    points = _OTHER_POINTS if is_other else _FIRST_POINTS
    vectors = _arrays("m n d" if is_other else "n d m")
    beside_points = _arrays("md d" if re.fullmatch(names.HELD_OUT, name) else "d md")
    are_labels = context.classifies and not (re.match("alpha|beta|coef|dual", name) or parameter.is_passed_to("sign"))
    targets = _arrays(
        "n m n1", "signs" if are_labels else "positive" if context.classifies and "alpha" in name else "normal"
    )
    bases = _arrays("dd dk kd" if context.has_count else "dk kd dd", "orthonormal")
    by_pattern = {
        names.GRAPHS + "|[AW]" * ("graph" in context.text): _arrays("n", "graph"),
        "Y": [points[0], *targets],
        "[xyz]" if context.pairs_rows and "X" not in context.before else "": points[:1],
        names.DISTANCES + "|D" * bool(re.search("dist|mds", context.text)): [
            *_arrays("mn nm", "positive"),
            *_arrays("n", "distances"),
            *_arrays("n", "positive"),
        ],
        names.CODES: _arrays("nk kn") if context.has_count and not is_other else [],
        names.EIGENVALUES: _arrays("m d n", "falling"),
        names.GRIDS: _arrays("m d", "positive"),
        names.TARGETS: [*targets, *_arrays("d")],
        names.SQUARES: [_GRAMS[0], *_arrays("n", "symmetric"), *_arrays("mn nm"), _GRAMS[1]],
        r"K_?\w+": [*_arrays("mn nm"), *_arrays("m", "gram")],
        names.BASES: bases,
        names.COORDINATES: _arrays("d n"),
        names.VECTORS: [*vectors[:2], *points[:2]] if context.earlier_axes < 2 else [*beside_points, *vectors[:2]],
    }
    first = next((found for pattern, found in by_pattern.items() if re.fullmatch(pattern, name)), [])
    if re.fullmatch(names.HELD_OUT, name) and re.match("(?i)y", name):
        first = [targets[1], targets[0], replace(targets[2], arguments=("m", 1))]
    on_a_line = [each for each in points if each.shape[1] == 1 and re.match("[XZ]", name)]  # a capital is a matrix
    is_vector = context.has_matrix and name.islower() and not re.fullmatch(names.DATA, name)
    found = [
        *first,
        *vectors * is_vector,
        *points[:2],
        *on_a_line,
        *_GRAMS * name[0].isupper(),
        *vectors,
        *_GRAMS,
        *points,
        *_MATRICES,
    ]
    if re.search("histogram|chi.?(2|sq)|frequenc", context.text):
        found = [replace(each, kind="positive") if each.kind == "normal" else each for each in found]
    if width := parameter.coordinates_named:
        fixed = [Recipe("normal", (*each.shape[:-1], width)) for each in found if each.kind == "normal"]
        found = [*fixed[:4], *found]
    return list(dict.fromkeys(found))


def like(example: Example, parameter: Parameter, context: Context) -> list[Recipe]:
    """The shapes with as many axes as the example's. Those that are tall or wide as it is come first."""

    def tallness(shape: Sequence[Any]) -> int:
        first, last = (DISTINCT_LENGTHS.get(each, each) for each in (shape[0], shape[-1]))
        return int(first > last) - int(first < last)

    shapes = [each.shape for each in by_name(parameter, context) if len(each.shape) == len(example.shape)]
    if example.kind == "gram":
        shapes = [shape for shape in shapes if shape[0] == shape[1]]
    elif example.kind == "orthonormal" or tallness(example.shape):
        shapes.sort(key=lambda shape: tallness(shape) != tallness(example.shape))
    if 1 in example.shape and re.fullmatch(names.TARGETS, parameter.name):
        shapes.sort(key=lambda shape: 1 not in shape)
    # Positive data may be so by chance, and a function that needs them so will refuse the others.
    is_chance = example.kind == "positive" and not re.fullmatch(names.GRIDS, parameter.name)
    kinds = [replace(example, kind="normal"), example] if is_chance else [example]
    kinds += [replace(example, kind="symmetric")] * (example.kind == "gram")
    return list(dict.fromkeys(of_kind(kind, shape) for shape in shapes or [example.shape] for kind in kinds))


def of_kind(example: Example, shape: tuple[Any, ...]) -> Recipe:
    arguments = {"classes": (example.value, *shape), "gram": shape[:1], "symmetric": shape[:1]}.get(example.kind, shape)
    return Recipe(example.kind, arguments, example.is_list)
