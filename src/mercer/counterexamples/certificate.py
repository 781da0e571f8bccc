"""A counterexample as a JSON file. A certificate is data: nothing in it is run.

Version 1 holds a kernel on a box or a sphere. Version 2 adds variograms, outputs, rows of data and items. The lower
is written where it will do, so that older programs can read the file.
"""

import json
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mercer.counterexamples.search import MAX_POINTS
from mercer.errors import InputError
from mercer.subject.criteria import Kind
from mercer.subject.domains import Array, Domain, Rows, Sphere
from mercer.subject.domains.items import Items, NotPlain, from_literal, literal_of, points_of
from mercer.subject.domains.outputs import WithOutputs
from mercer.subject.result import Result
from mercer.writing import write_output

MAX_BYTES = 1 << 28
_MOST_OUTPUTS = MAX_POINTS
_WEIGHTS = 1e-100, 1e100  # the largest weight lies between these, so that vᵀKv can be computed
_OFF_SPHERE = 1e-14  # of the radius: the rounding of a projection
_ADDED_IN_2 = ("kind", "among", "output_count", "outputs", "items", "is_complex")

# "items" are written out. Those that cannot be are named by their place in a "list", or by a "strategy"'s choices.
Among = Literal["space", "rows", "items", "list", "strategy"]


@dataclass(frozen=True)
class Certificate:
    format: Literal["mercer-certificate"]
    version: Literal[1, 2]
    kernel: str  # a formula if `is_formula`; otherwise only a name for people to read
    is_formula: bool
    points: list[list[float]]
    weights: list[float]
    parameters: dict[str, Any] = field(default_factory=dict)
    low: list[float] | None = None
    high: list[float] | None = None
    radius: float | None = None  # of a sphere, in place of `low` and `high`
    value: float | None = None  # these two record what was found; verification ignores them
    proved: bool = False
    kind: Kind = "kernel"
    among: Among | None = None
    output_count: int | None = None
    outputs: list[int] = field(default_factory=list)  # of each point
    items: list[str] = field(default_factory=list)  # as Python literals, in place of `points`
    is_complex: bool = False  # then each of the kernel's outputs counts twice: its real part, and its imaginary part

    @classmethod
    def of(
        cls,
        result: Result,
        kernel: str,
        is_formula: bool,
        parameters: Mapping[str, Any],
        outputs: int,
        is_complex: bool = False,
    ) -> "Certificate":
        if not result.found:
            raise InputError(f"there is no counterexample to save: the outcome is {result.outcome.value!r}")
        if isinstance(domain := result.domain, Items):
            among, items = written_items(domain, result.points)
            where: dict[str, Any] = {"points": [], "among": among, "items": items}
        else:
            where = {key: value for key, value in domain.encode().items() if key in ("low", "high", "radius")}
            where |= {"points": result.points.tolist(), "among": "rows" if domain.discrete else "space"}
        is_plain = result.kind == "kernel" and outputs == 1 and not domain.discrete
        return cls(
            "mercer-certificate",
            1 if is_plain else 2,
            kernel,
            is_formula,
            weights=result.weights.tolist(),
            parameters=dict(parameters),
            value=result.value if np.isfinite(result.value) else None,
            proved=result.proved,
            kind=result.kind,
            output_count=outputs if outputs > 1 else None,
            outputs=list(result.outputs),
            is_complex=is_complex,
            **where,
        )

    def write(self, path: Path) -> None:
        kept = {key: value for key, value in vars(self).items() if self.version == 2 or key not in _ADDED_IN_2}
        entries = (f'  "{key}": {json.dumps(value, default=_as_data)}' for key, value in kept.items())
        write_output(path, "{\n" + ",\n".join(entries) + "\n}\n")

    @classmethod
    def read(cls, path: Path) -> "Certificate":
        from pydantic import TypeAdapter, ValidationError

        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a certificate")
        try:
            certificate = TypeAdapter(cls).validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
        except ValidationError as error:
            first = error.errors()[0]
            problem = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        else:
            if certificate.version == 1 or certificate.among is not None:
                return certificate
            problem = "among: Field required"
        raise InputError(f"{path} is not a version 1 or 2 Mercer certificate ({problem})")

    def located(self, items: Any = None) -> tuple[Domain, Array]:
        """The stated domain and the points as the search holds them, having checked that everything fits."""
        try:
            self._check_weights()
            return self._among_items(items) if self.among in ("items", "list", "strategy") else self._in_space()
        except InputError as error:
            raise InputError(f"the certificate is not usable: {error}") from None

    def _check_weights(self) -> None:
        if (count := len(self.items or self.points)) > MAX_POINTS:
            raise InputError(f"it has {count:,} points; the limit is {MAX_POINTS:,}")
        if not count or len(set(map(len, self.points))) > 1 or len(self.weights) != count:
            raise InputError("it needs points of one length, and a weight for each")
        if not _WEIGHTS[0] < np.abs(self.weights).max() < _WEIGHTS[1]:
            raise InputError("its weights must be finite and not all zero")
        if self.kind == "variogram" and math.fsum(self.weights):
            raise InputError("a variogram's weights must sum to zero")
        if (self.output_count is not None or self.is_complex) and not self._has_outputs_for(count):
            raise InputError("it needs an output for each point, from 0 to one less than output_count")

    def _has_outputs_for(self, points: int) -> bool:
        count = self.output_count
        if count is None or not 2 <= count <= _MOST_OUTPUTS or (self.is_complex and count % 2):
            return False
        return len(self.outputs) == points and all(0 <= output < count for output in self.outputs)

    def _in_space(self) -> tuple[Domain, Array]:
        rows = Rows.of(self.points)
        domain = rows if self.among == "rows" else self._around(rows.data)
        if self.output_count is None:
            return domain, rows.data
        return domain, WithOutputs(domain, self.output_count).joined(rows.data, self.outputs)

    def _around(self, points: Array) -> Domain:
        if self.radius is not None:
            sphere = Sphere(points.shape[1], self.radius)
            if np.abs(sphere.project(points) - points).max() <= _OFF_SPHERE * self.radius:
                return sphere
        elif self.low is not None and self.high is not None and len(self.low) == len(self.high) == points.shape[1]:
            box = Rows.of([self.low, self.high]).hull  # unlike `Box.of`, this allows the box around a single row
            if np.array_equal(box.project(points), points):
                return box
        raise InputError("its points do not lie in a stated box or sphere")

    def _among_items(self, given: Any) -> tuple[Domain, Array]:
        values = list(map(from_literal, self.items))
        if self.among != "items":
            source = None if given is None else Items.of(given)
            if source is None or (source.strategy is None) != (self.among == "list"):
                raise InputError(f"its items are objects that it cannot hold; name their {self.among} with --items")
            values = [source.objects[_number_in(source, value)] for value in values]
        numbers = points_of(range(len(values)))
        if self.output_count:
            numbers = numbers * self.output_count + points_of(self.outputs)
        return Items.of(values), numbers


def written_items(domain: Items, items: list[Any]) -> tuple[Among, list[str]]:
    """Each item as a literal or, if they have none, what the domain needs to give it again."""
    try:
        return "items", list(map(literal_of, items))
    except NotPlain:
        if domain.strategy is None:
            return "list", list(map(str, domain.positions(items)))
        return "strategy", [literal_of(domain.drawn[number].choices) for number in domain.positions(items)]


def _number_in(source: Items, value: Any) -> int:
    if source.strategy is None:
        number = value if type(value) is int and 0 <= value < len(source.objects) else None
    else:
        are_choices = isinstance(value, tuple) and all(type(each) in (bool, int, float, str, bytes) for each in value)
        number = source.draw(random.Random(0), value) if are_choices else None
    if number is None:
        raise InputError(f"{source} has nothing for {str(value)[:60]}")
    return number


def _as_data(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)
