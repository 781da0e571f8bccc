"""How to draw one argument: as source for checks.py, and as a value to try."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from mercer.grading import inputs

# The least and the most of each length: of two sets of points, coordinates, components and classes.
# There are always more points than coordinates, so that PCA has one answer.
LENGTHS: Mapping[str, tuple[int, int | str]] = {"n": (6, 10), "m": (2, 5), "d": (2, 4), "k": (1, "d"), "c": (2, 4)}
DISTINCT_LENGTHS = {"n": 7, "m": 5, "d": 3, "k": 2, "c": 4}

_VALUES = {
    "signs": "±1",
    "classes": "labels",
    "word": "a string",
    "words": "a list of strings",
    "examples": "a list of labelled points",
    "subset": "a set",
    "dict": "a dict",
    "gram": "positive definite",
    **{kind: kind for kind in ("positive", "falling", "indices", "symmetric", "orthonormal", "distances", "graph")},
}


@dataclass(frozen=True)
class Recipe:
    kind: str  # a strategy in `inputs`, or "integers", "choice", "length", "function" or "dict"
    arguments: tuple[Any, ...]  # a string among a strategy's is a key of LENGTHS; a dict's are its items
    is_list: bool = False

    @property
    def lengths(self) -> list[str]:
        if self.kind == "dict":
            return [axis for _, each in self.arguments for axis in each.lengths]
        return [] if self.kind in ("choice", "function") else [each for each in self.arguments if each in LENGTHS]

    @property
    def shape(self) -> tuple[Any, ...]:
        if self.kind in ("normal", "positive", "signs", "orthonormal", "falling"):
            return self.arguments
        if self.kind in ("gram", "symmetric", "distances", "graph"):
            return self.arguments * 2
        return {"classes": self.arguments[1:], "indices": self.arguments[:1]}.get(self.kind, ())

    @property
    def source(self) -> str:
        """An expression inside a composite strategy. A function is drawn as its name."""
        if self.kind in ("choice", "function"):
            values = list(self.arguments)
            return repr(values[0]) if len(values) == 1 else f"draw(st.sampled_from({values!r}))"
        if self.kind == "dict":
            return f"{{{', '.join(f'{key!r}: {each.source}' for key, each in self.arguments)}}}"
        listed = ", ".join(map(str, self.arguments))
        if self.kind == "length":
            return listed
        return (
            f"draw({'st' if self.kind == 'integers' else 'inputs'}.{self.kind}({listed})){'.tolist()' * self.is_list}"
        )

    def described(self, name: str) -> str:
        """For the instructor to check against the handout."""
        if self.shape:
            values = _VALUES.get(self.kind, "") + f" below {self.arguments[0]}" * (self.kind == "classes")
            return f"{name} ({', '.join(map(str, self.shape))}{',' * (len(self.shape) == 1)}) {values}".strip()
        if self.kind in ("number", "integers"):
            return f"{name} {self.arguments[0]:g} to {self.arguments[1]:g}"
        if self.kind in _VALUES:
            return f"{name} {_VALUES[self.kind]}"
        return f"{name} = {self.arguments[0]}" if self.kind == "length" and name != self.arguments[0] else name

    def sample(self, rng: Generator, lengths: Mapping[str, int]) -> Any:
        """What `source` might draw, without the cost of Hypothesis."""
        if self.kind in ("choice", "function"):
            return self.arguments[rng.integers(len(self.arguments))]
        if self.kind == "dict":
            return {key: each.sample(rng, lengths) for key, each in self.arguments}
        arguments = [lengths.get(each, each) for each in self.arguments]
        if self.kind in ("length", "integers"):
            return int(rng.integers(arguments[0], arguments[-1] + 1))
        value = getattr(inputs, self.kind).make(rng, *arguments)
        return value.tolist() if self.is_list else value
