"""The rule for code whose formula cannot be read: if it may hold a guard, it is allowed a usual guard's error."""

import dis
import gc
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from types import CodeType, FunctionType, MethodType, ModuleType
from weakref import WeakKeyDictionary

import numpy as np

from mercer.formulas.evaluation import Formula
from mercer.subject import thresholds
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array
from mercer.subject.domains.outputs import space_of
from mercer.subject.guards import limit_near
from mercer.subject.pairs import ItemSubject
from mercer.subject.surroundings import Surroundings, drops
from mercer.subject.witness import Witness, examine

_WITHOUT_GUARDS = {*sys.stdlib_module_names, "numpy", "scipy"} - {"ctypes", "_ctypes"}  # but for these names:
_TINY_NAMES = {"eps", "epsilon", "tiny", "spacing", "nextafter", "isclose", "allclose"}
_CLAMPS = {"min", "max", "minimum", "maximum", "fmin", "fmax", "clip", "COMPARE_OP"}
_MOST_OBJECTS = 5000  # that are looked through; a library's kernel refers to more
_SOME_ITEMS = 32  # from which the size of their floats is taken
_SHIFTS = (1, 0.41)  # two, since one may take another of the points to the same zero
_SUSPECTS: WeakKeyDictionary[Subject, bool] = WeakKeyDictionary()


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
    steps = (step for code in codes for step in dis.get_instructions(code))
    small = [step.argval for step in steps if step.opname == "LOAD_SMALL_INT"]  # no constants, from Python 3.14
    return [*used, *defaults, *small, *(constant for code in codes for constant in code.co_consts)]


def could_be_a_guard(subject: Subject, witness: Witness) -> bool:
    """A divisor may vanish anywhere, so the violation must also outlast a shift of its points."""
    if subject not in _SUSPECTS:
        _SUSPECTS[subject] = may_hold_a_guard(subject.code)
    if not _SUSPECTS[subject]:
        return False
    if isinstance(subject, ItemSubject):
        own = np.abs(subject.table.diagonal()) * abs(subject.factor)
        return _is_within_allowance(witness, *_coordinates_of_items(subject, witness), own.min(), float(np.median(own)))
    around, space = Surroundings(subject, witness.points), space_of(subject.domain)
    unit, box = min(float(space.widths.max()), 1.0) or 1.0, subject.domain.hull
    has_more_room_above = box.high - witness.points.max(axis=0) > witness.points.min(axis=0) - box.low
    shift = np.where(has_more_room_above, 1, -1) * np.linspace(1, 0.5, box.dim) * thresholds.UNSEEN_SHIFT * unit
    with suppress(KernelFault):
        central = abs(subject(around.moved(witness.points[:1], np.zeros((1, box.dim))))[0, 0])
        shifted = (examine(subject, around.moved(witness.points, witness.points + share * shift)) for share in _SHIFTS)
        for each in chain([witness], shifted):
            if _is_within_allowance(each, each.points[:, : space.dim], unit, central, around.ordinary_size):
                return True
    return False


def _is_within_allowance(witness: Witness, places: Array, unit: float, central: float, ordinary: float) -> bool:
    """Could a usual guard put each entry off by enough? The last two are sizes of the kernel's values."""
    weights, diagonal = np.abs(witness.weights), witness.gram.diagonal()
    sizes = np.maximum(np.abs(witness.gram), np.outer(witness.scales, witness.scales))
    lengths = np.linalg.norm(places, axis=1)
    smallness = np.where(lengths > 0, np.minimum(lengths / unit, 1), thresholds.UNSEEN_SHIFT if places.size else 1)
    allowance = thresholds.UNSEEN_GUARD * np.maximum(sizes, ordinary) / np.outer(smallness, smallness)

    are_distinct = np.array([(witness.points != point).any(axis=1) for point in witness.points])
    are_alike = are_distinct & (np.abs(drops(witness.gram, diagonal, diagonal)) < thresholds.UNSEEN_IF_ALIKE * sizes)
    are_opposite = places @ places.T < (thresholds.GUARD_SIZE - 1) * np.outer(lengths, lengths)
    gaps = np.array([np.abs(places - place).max(axis=1, initial=0) for place in places])
    are_close = are_alike & (gaps > 0) & (gaps < thresholds.GUARD_EQUALITY * unit)
    is_extreme = (smallness < thresholds.UNSEEN_WIDTH) | (diagonal > thresholds.GUARD_CEILING * max(central, 1.0))
    for pairs, share in (
        (are_alike | (are_opposite & (places.shape[1] > 1)), thresholds.UNSEEN_IF_ALIKE),
        (are_close | is_extreme | is_extreme[:, None], 1.0),
    ):
        allowance += share * sizes * (pairs | np.diag((pairs & ~is_extreme).any(axis=1)))
    return bool(-witness.value < weights @ allowance @ weights)


def _coordinates_of_items(subject: ItemSubject, witness: Witness) -> tuple[Array, float]:
    """The floats that each item holds, and the size of such floats in the domain, up to 1."""
    rows = [list(_floats_in(item)) for item in subject.domain.at(witness.points)]
    width = max(map(len, rows))
    others = subject.domain.objects[:: 1 + len(subject.domain.objects) // _SOME_ITEMS]
    largest = max(map(abs, _floats_in([rows, others])), default=0.0)
    return np.array([row + [0.0] * (width - len(row)) for row in rows]), min(largest, 1.0) or 1.0


def _floats_in(item: object) -> Iterator[float]:
    if isinstance(item, float | np.floating):
        yield float(item)
    elif isinstance(item, np.ndarray) and item.dtype.kind == "f":
        yield from item.ravel().tolist()
    elif isinstance(item, list | tuple | dict):
        for part in item.values() if isinstance(item, dict) else item:
            yield from _floats_in(part)
