"""How to draw one argument: as source for checks.py, and as a value to try."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from mercer.grading import inputs

# The least and the most of each length. There are always more points than coordinates, so that PCA has one answer.
LENGTHS: Mapping[str, tuple[int, int | str]] = {"n": (6, 10), "m": (2, 5), "d": (2, 4), "k": (1, "d")}
DISTINCT_LENGTHS = {"n": 7, "m": 5, "d": 3, "k": 2}


@dataclass(frozen=True)
class Recipe:
    kind: str  # a strategy in `inputs`, or "integers", "choice", "length" or "function"
    arguments: tuple[Any, ...]  # a string among a strategy's is a key of LENGTHS
    is_list: bool = False

    @property
    def lengths(self) -> list[str]:
        return [] if self.kind in ("choice", "function") else [each for each in self.arguments if each in LENGTHS]

    @property
    def shape(self) -> tuple[Any, ...]:
        if self.kind in ("normal", "positive", "signs", "orthonormal"):
            return self.arguments
        return {"classes": self.arguments[1:], "gram": self.arguments * 2, "symmetric": self.arguments * 2}.get(
            self.kind, ()
        )

    @property
    def source(self) -> str:
        """An expression inside a composite strategy. A function is drawn as its name."""
        if self.kind in ("choice", "function"):
            values = list(self.arguments)
            return repr(values[0]) if len(values) == 1 else f"draw(st.sampled_from({values!r}))"
        listed = ", ".join(map(str, self.arguments))
        if self.kind == "length":
            return listed
        return (
            f"draw({'st' if self.kind == 'integers' else 'inputs'}.{self.kind}({listed})){'.tolist()' * self.is_list}"
        )

    def sample(self, rng: Generator, lengths: Mapping[str, int]) -> Any:
        """What `source` might draw, without the cost of Hypothesis."""
        if self.kind in ("choice", "function"):
            return self.arguments[rng.integers(len(self.arguments))]
        arguments = [lengths.get(each, each) for each in self.arguments]
        if self.kind in ("length", "integers"):
            return int(rng.integers(arguments[0], arguments[-1] + 1))
        value = getattr(inputs, self.kind).make(rng, *arguments)
        return value.tolist() if self.is_list else value
