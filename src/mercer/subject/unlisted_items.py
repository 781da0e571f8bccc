"""Notice a kernel on strings or sets that was given no items.

An edit distance runs on vectors of floats too. No two of those have a letter in common, so it would pass.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import Formula
from mercer.runtime.calls import quiet
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.libraries.functions import spared
from mercer.subject.libraries.registry import adapter_for

_WORDS = ("abcab", "abca", "bcb", "cabbacc", "ACGTAC", "ACGT", "the cat sat", "the cat")
_SAMPLES: dict[str, Sequence[Any]] = {"strings": _WORDS, "sets": [frozenset(word) for word in _WORDS]}
_POINTS = 4
_LEAST_VALUES = 3  # a constant or a test for equality takes any objects, and is a kernel on vectors as well


def is_plain_function(kernel: object) -> bool:
    """Or any other object that could be called on strings."""
    if not callable(kernel) or isinstance(kernel, type | Formula):
        return False
    return (adapter := adapter_for(type(kernel))) is None or adapter.takes_items(kernel)


def is_blind_to_floats(subject: Subject) -> bool:
    """Does the kernel fail on random points, or find all pairs of them equally alike? Only then is it in doubt."""
    try:
        gram = subject(subject.domain.sample(np.random.default_rng(0), _POINTS))
    except KernelFault:
        return True
    return bool(np.ptp(gram[np.triu_indices(_POINTS, 1)]) == 0)


def refuse_item_kernel(kernel: Any, parameters: Mapping[str, Any] | None = None) -> None:
    """Raise `InputError` if a plain function tells strings or sets apart, which code for numbers cannot."""
    if not is_plain_function(kernel):
        return
    on_pair = partial(spared(kernel), **(parameters or {}))
    for name, samples in _SAMPLES.items():
        if _varies(on_pair, samples) or _varies(partial(_on_lists_of_one, on_pair), samples):
            raise InputError(
                f"this kernel compares {name}, and vectors of floats would not test it. "
                "Give a list or a strategy as items=, or --items FILE.py:NAME on the command line"
            )


def _on_lists_of_one(function: Callable[..., Any], a: Any, b: Any) -> Any:
    return np.asarray(function([a], [b])).item()


def _varies(function: Callable[[Any, Any], Any], samples: Sequence[Any]) -> bool:
    try:
        with quiet():
            values = [function(samples[0], other) for other in samples]
            values += [function(*pair) for pair in zip(samples[4::2], samples[5::2], strict=True)]
    except (Exception, SystemExit):
        return False
    return (
        all(isinstance(value, Real) and math.isfinite(value) for value in values) and len(set(values)) >= _LEAST_VALUES
    )
