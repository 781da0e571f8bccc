"""The cases of a property as a list that can be kept, for runs that must all see the same ones."""

import math
from typing import Any, Literal

import numpy as np

from mercer.errors import InputError
from mercer.runtime.hypothesis_driver import sample

from ..model import Case, Property

Profile = Literal["quick", "thorough"]

QUICK_EXAMPLES = 50  # times the property's share
THOROUGH_EXAMPLES = 5000


def example_count(prop: Property, profile: Profile) -> int:
    return THOROUGH_EXAMPLES if profile == "thorough" else math.ceil(QUICK_EXAMPLES * prop.share)


def cases_for(prop: Property, seed: int) -> list[Case]:
    """The cases that the quick profile tries with this seed. All must pass."""
    if prop.witness is None:
        return [*prop.corners(), *sample(prop.strategy, examples=example_count(prop, "quick"), seed=seed)]
    if (witness := prop.witness(seed)) is None:
        raise InputError(f"Hypothesis found no witness for {prop.name} with seed {seed}")
    return [witness]


def size(case: Case) -> tuple[int, int]:
    """Orders cases from the easiest to read: by how many numbers they hold, then by the length of those."""
    entries = sum(value.size for value in case.values() if isinstance(value, np.ndarray))
    return entries, len(repr(encode(case))) if entries <= 64 else 0


def encode(case: Case) -> dict[str, Any]:
    """As JSON data that keeps every bit, and which arrays are one object."""
    first_names: dict[int, str] = {}
    encoded = dict(case)
    for name, value in case.items():
        if isinstance(value, np.ndarray):
            first = first_names.setdefault(id(value), name)
            encoded[name] = (
                {"array": value.tolist(), "dtype": value.dtype.name} if first == name else {"same_as": first}
            )
    return encoded


def decode(encoded: dict[str, Any]) -> Case:
    case = {
        name: np.array(value["array"], value["dtype"]) if isinstance(value, dict) and "array" in value else value
        for name, value in encoded.items()
    }
    return {name: case[value["same_as"]] if isinstance(value, dict) else value for name, value in case.items()}
