"""Plain data, which arguments are made of: arrays, numbers, strings, None, and lists, tuples, sets and dicts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

CONTAINERS = (list, tuple, set, frozenset, dict)
_TAGGED = {kind.__name__: kind for kind in CONTAINERS if kind is not list}  # those that JSON lacks
_ARRAY_KINDS = "biufU"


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
