"""Plain data, which arguments are made of, and the nested numbers that results are made of."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

CONTAINERS = (list, tuple, set, frozenset, dict)
_TAGGED = {kind.__name__: kind for kind in CONTAINERS if kind is not list}  # those that JSON lacks
_ARRAY_KINDS = "biufU"

Nested = Any
Layout = Any  # the same tuples and dicts, with a list of lengths in place of each array

MAX_ENTRIES = 1 << 22  # far above the largest right answer; stops a runaway result from being copied
MAX_AXES = 32  # as in NumPy 1
_IMAGINARY_NOISE = 1e-12  # of the largest number at hand: some thousands of roundings


def leaves(value: Any) -> Iterator[Any]:
    """The arrays, numbers and strings in it, in order."""
    if isinstance(value, CONTAINERS):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    else:
        yield value


def count_numbers(case: Mapping[str, Any]) -> int:
    """In the arrays and containers of a case. Its single numbers are parameters, which every case has."""
    held = (value for value in case.values() if isinstance(value, (np.ndarray, *CONTAINERS)))
    return sum(getattr(leaf, "size", 1) for value in held for leaf in leaves(value))


def is_unchanged(now: Any, before: Any) -> bool:
    """To the last bit, and in the same order."""
    if type(now) is not type(before):
        return False
    if isinstance(before, np.ndarray):
        return bool(now.shape == before.shape and now.tobytes() == before.tobytes())
    if isinstance(before, dict):
        return is_unchanged(list(now.items()), list(before.items()))
    if isinstance(before, list | tuple):
        return len(now) == len(before) and all(map(is_unchanged, now, before))
    return bool(now == before or (now != now and before != before))


def encode(value: Any) -> Any:
    """As JSON data that keeps every bit."""
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        dtype = "str" if value.dtype.kind == "U" else value.dtype.name
        return {"array": value.tolist(), "dtype": dtype} | ({} if value.size else {"shape": value.shape})
    if isinstance(value, np.generic) and value.dtype.kind in _ARRAY_KINDS:
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return list(map(encode, value))
    for tag, kind in _TAGGED.items():
        if isinstance(value, kind):
            parts = list(map(encode, value.items() if isinstance(value, dict) else value))
            return {tag: sorted(parts, key=repr) if isinstance(value, set | frozenset) else parts}
    what = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    raise TypeError(f"an argument must be an array, a number or a string, or a list, tuple or dict of them, not {what}")


def as_decoded(value: Any) -> Any:
    """What `decode` would make of its encoding, without turning the arrays into lists on the way."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return np.array(value, order="C")
    return decode(encode(value))


def decode(encoded: Any) -> Any:
    """Safe on data from anywhere: it raises `ValueError`, `TypeError` or `KeyError` on what `encode` did not write."""
    if isinstance(encoded, list):
        return list(map(decode, encoded))
    if not isinstance(encoded, dict):
        return encoded
    if "array" not in encoded:
        ((tag, parts),) = encoded.items()
        return _TAGGED[tag](map(decode, parts))
    dtype = np.dtype(encoded["dtype"])
    if dtype.kind not in _ARRAY_KINDS or dtype.itemsize > np.dtype(np.longdouble).itemsize:
        raise TypeError(f"an array of {dtype} is not plain data")
    array = np.array(encoded["array"], dtype.type)
    return array.reshape(encoded["shape"]) if "shape" in encoded else array


def encode_case(case: Mapping[str, Any]) -> dict[str, Any]:
    """It also keeps which arguments are one array."""
    first_names: dict[int, str] = {}
    encoded = {}
    for name, value in case.items():
        first = first_names.setdefault(id(value), name) if isinstance(value, np.ndarray) else name
        encoded[name] = encode(value) if first == name else {"same_as": first}
    return encoded


def decode_case(encoded: Mapping[str, Any]) -> dict[str, Any]:
    case: dict[str, Any] = {}
    for name, value in encoded.items():
        case[name] = case[value["same_as"]] if isinstance(value, dict) and "same_as" in value else decode(value)
    return case


class NotNumbers(Exception):
    """The message follows "returned"."""


def as_array(result: object, scale: Callable[[], float], most: float = MAX_ENTRIES) -> NDArray[np.float64]:
    """A copy. `scale` gives the size of the inputs, against which an imaginary part is negligible or not."""
    try:
        array = np.asarray(result.detach() if is_tensor(result) else result)
        if array.size > most:
            raise NotNumbers(f"an array of shape {array.shape}, far too large")
        if array.dtype.kind == "c":
            # The general eigenvalue routine leaves imaginary rounding noise on a symmetric matrix.
            if not np.abs(array.imag).max() <= _IMAGINARY_NOISE * max(np.abs(array).max(), scale()):
                raise NotNumbers("complex numbers")
            array = array.real
        if result is not None and array.dtype.kind in "biufO":
            return np.array(array, dtype=np.float64, order="C")
    except NotNumbers:
        raise
    except Exception:  # a ragged list, or any object's own conversion
        pass
    raise NotNumbers(f"{kind_of(result)}, not an array of numbers")


def is_tensor(value: object) -> TypeGuard[Any]:
    """Of torch, which is not imported for this."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def kind_of(result: object) -> str:
    if result is None:
        return "None"
    name = "array" if isinstance(result, np.ndarray) else type(result).__name__
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"


def as_nested(result: object, scale: Callable[[], float]) -> Nested:
    """A list becomes an array if it is regular, and otherwise a tuple."""
    if isinstance(result, Mapping):
        return {_plain_key(key): as_nested(part, scale) for key, part in result.items()}
    if isinstance(result, tuple):
        return tuple(as_nested(part, scale) for part in result)
    try:
        return as_array(result, scale)
    except NotNumbers:
        if isinstance(result, list) and len(result) <= MAX_ENTRIES:
            return as_nested(tuple(result), scale)
        raise


def _plain_key(key: object) -> object:
    key = key.item() if isinstance(key, np.generic) else key
    if isinstance(key, tuple):
        return tuple(map(_plain_key, key))
    return key if isinstance(key, int | float | str) else repr(key)


def mapped(change: Callable[[Any], Any], nested: Nested) -> Nested:
    if isinstance(nested, tuple):
        return tuple(mapped(change, part) for part in nested)
    if isinstance(nested, dict):
        return {key: mapped(change, part) for key, part in nested.items()}
    return change(nested)


def parts(nested: Nested, place: str = "") -> Iterator[tuple[str, Any]]:
    """Each array, with the subscripts that lead to it, such as "[1]['mean']"."""
    if isinstance(nested, tuple | dict):
        for key, part in nested.items() if isinstance(nested, dict) else enumerate(nested):
            yield from parts(part, f"{place}[{key!r}]")
    else:
        yield place, nested


def fit_shape(array: NDArray[np.float64], shape: Sequence[int]) -> NDArray[np.float64]:
    """The array in this shape, if only axes of length 1 tell them apart; otherwise as it is."""
    is_alike = [length for length in array.shape if length != 1] == [length for length in shape if length != 1]
    return array.reshape(shape) if is_alike else array


def flatten(nested: Nested) -> tuple[NDArray[np.float64], Layout]:
    arrays = [array.ravel() for _, array in parts(nested)]
    return np.concatenate([np.empty(0), *arrays]), mapped(lambda array: list(array.shape), nested)


def unflatten(values: NDArray[np.float64], layout: Layout) -> Nested:
    """Raises `ValueError` or `TypeError` unless the layout accounts for exactly these values."""
    used = 0

    def take(shape: Any) -> NDArray[np.float64]:
        nonlocal used
        start = used
        used = used + size_of(shape)
        return values[start:used].reshape(shape)

    nested = mapped(take, layout)
    if used != len(values):
        raise ValueError("values are left over")
    return nested


def size_of(shape: Any) -> int:
    """Of a shape that may have come from anywhere."""
    if len(shape) > MAX_AXES or not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError("not a shape")
    return int(math.prod(shape))
