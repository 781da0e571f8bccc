"""The rule for code whose formula cannot be read: if it may hold a guard, it is allowed a usual guard's error."""

import dis
import gc
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np
from numpy.typing import NDArray

from mercer.formulas.evaluation import Formula
from mercer.subject import thresholds
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array
from mercer.subject.domains.outputs import space_of
from mercer.subject.guards import limit_near
from mercer.subject.pairs import ItemSubject
from mercer.subject.surroundings import drops
from mercer.subject.witness import Witness

_WITHOUT_GUARDS = {*sys.stdlib_module_names, "numpy", "scipy"} - {"ctypes", "_ctypes"}  # but for these names:
_TINY_NAMES = {"eps", "epsilon", "tiny", "spacing", "nextafter", "isclose", "allclose"}
_CLAMPS = {"min", "max", "minimum", "maximum", "fmin", "fmax", "clip", "COMPARE_OP"}
_MOST_OBJECTS = 5000  # that are looked through; a library's kernel refers to more
_SOME_ITEMS = 32  # from which the size of their floats is taken


def may_hold_a_guard(code: object) -> bool:
    """Not if all that it refers to is plain Python, NumPy and SciPy, with no constant that a guard would have."""
    seen: dict[int, object] = {}
    pending = [code]
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, Formula):
            continue
        seen[id(value)] = value
        if len(seen) > _MOST_OBJECTS or _is_suspect(value):
            return True
        if isinstance(value, FunctionType):  # a library's decorator may hold the user's function
            pending += (value.__closure__ or ()) if _is_known(value) else _used_by(value)
        elif isinstance(value, type):
            pending += [] if _is_known(value) else [*vars(value).values(), *value.__bases__]
        elif not isinstance(value, ModuleType):
            pending += gc.get_referents(value)
    return False


def _is_known(value: object) -> bool:
    return str(getattr(value, "__module__", None) or type(value).__module__).partition(".")[0] in _WITHOUT_GUARDS


def _is_suspect(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return limit_near(float(value)) is not None
    if not isinstance(value, FunctionType):
        is_python = isinstance(value, type | MethodType) or isinstance(type(value).__call__, FunctionType)
        return callable(value) and not is_python and not _is_known(value)  # compiled
    if _is_known(value):
        return value.__name__ in _TINY_NAMES
    words = {word for code in _within(value.__code__) for word in _words(code)}
    is_far = any(isinstance(each, int | float) and abs(each) >= thresholds.FAR_CAP for each in _used_by(value))
    return bool(words & _TINY_NAMES or (is_far and "exp" in words and words & _CLAMPS))


def _words(code: CodeType) -> set[str]:
    return {*code.co_names, *(step.opname for step in dis.get_instructions(code))}


def _within(code: CodeType) -> list[CodeType]:
    return [code, *(inner for each in code.co_consts if isinstance(each, CodeType) for inner in _within(each))]


def _used_by(function: FunctionType) -> list[object]:
    """Its constants and defaults, and what its names stand for, in its module or in a module that it names."""
    codes = _within(function.__code__)
    names = {name for code in codes for name in code.co_names}
    used = [function.__globals__[name] for name in names & function.__globals__.keys()]
    for module in [each for each in used if isinstance(each, ModuleType)]:
        used += [vars(module)[name] for name in names & vars(module).keys()]
    for cell in function.__closure__ or ():
        used += gc.get_referents(cell)
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [*used, *defaults, *(constant for code in codes for constant in code.co_consts)]


def is_within_allowance(subject: Subject, witness: Witness) -> bool:
    """Could a guard of the usual size put each entry off by enough to explain the violation?"""
    weights, diagonal = np.abs(witness.weights), witness.gram.diagonal()
    lengths, are_equal, are_close = _geometry(subject, witness.points)
    sizes = np.maximum(np.outer(witness.scales, witness.scales), np.abs(witness.gram))
    shares = thresholds.UNSEEN_GUARD / np.outer(lengths, lengths)
    are_alike = (np.abs(drops(witness.gram, diagonal, diagonal)) < thresholds.UNSEEN_IF_ALIKE * sizes) & ~are_equal
    for pairs, share in ((are_alike, thresholds.UNSEEN_IF_ALIKE), (are_alike & are_close, 1.0)):
        shares += share * (pairs | np.diag(pairs.any(axis=1)))
    usual, ceiling = _usual_size(subject), thresholds.GUARD_CEILING
    shares += (sizes > ceiling * max(usual, 1.0)) | (sizes < min(usual, 1.0) / ceiling)
    return bool(-witness.value < weights @ (shares * sizes) @ weights)


def _geometry(subject: Subject, points: Array) -> tuple[Array, NDArray[np.bool_], NDArray[np.bool_]]:
    """How near each point is to the origin, up to 1; which pairs are equal; and which are nearly so.

    An item's coordinates are the floats that it holds. The origin itself counts as an ordinary point.
    """
    if isinstance(subject, ItemSubject):
        rows = [list(_floats_in(item)) for item in subject.domain.at(points)]
        width = 1 + max(map(len, rows))
        places = np.array([row + [0.0] * (width - len(row)) for row in rows])
        others = subject.domain.objects[:: 1 + len(subject.domain.objects) // _SOME_ITEMS]
        extent = max(np.abs(places).max(), max(map(abs, _floats_in(others)), default=0.0))
    else:
        space = space_of(subject.domain)
        places, extent = points[:, : space.dim], space.widths.max()
    unit = min(float(extent), 1.0) or 1.0
    gaps = np.array([np.abs(places - place).max(axis=1) for place in places])
    lengths = np.minimum(np.linalg.norm(places, axis=1) / unit, 1)
    are_equal = np.array([(points == point).all(axis=1) for point in points])
    return np.where(lengths > 0, lengths, 1), are_equal, (gaps > 0) & (gaps < thresholds.GUARD_EQUALITY * unit)


def _floats_in(item: object) -> Iterator[float]:
    if isinstance(item, float | np.floating):
        yield float(item)
    elif isinstance(item, np.ndarray) and item.dtype.kind == "f":
        yield from item.ravel().tolist()
    elif isinstance(item, list | tuple | dict):
        for part in item.values() if isinstance(item, dict) else item:
            yield from _floats_in(part)


def _usual_size(subject: Subject) -> float:
    """k(x, x) at the point nearest the origin, or the least that an item has had."""
    if isinstance(subject, ItemSubject):
        return subject.table.least_diagonal() * abs(subject.factor)
    with suppress(KernelFault):
        nearest = subject.domain.project(np.zeros((1, subject.domain.dim)))
        return abs(float(subject(nearest)[0, 0]))
    return 1.0
