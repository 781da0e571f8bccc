"""What a course may change about each of the lecture's functions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .bandwidths import widths_of
from .signatures import SIGNATURES


@dataclass(frozen=True)
class Fixable:
    """A parameter that a course may leave out of its function, by giving it one value for good."""

    usual: tuple[float, ...]
    least: float
    kinds: tuple[type, ...] = (int, float)

    def admits(self, value: Any) -> bool:
        return type(value) in self.kinds and self.least <= value <= 10  # the top of the lecture's ranges


FIXABLE: Mapping[str, Fixable] = {
    "c": Fixable((1, 0), 0),
    "a": Fixable((1,), 1e-6),
    "degree": Fixable((2, 3), 1, (int,)),
}

# Its boundary is tested on two sets of points in several dimensions.
_NEEDS_EVERY_CALL = "box_kernel"


def choices(lecture: str) -> dict[str, tuple[Any, ...]]:
    """The settings of a form that apply to this function, each with its values. The lecture's comes first."""
    function = SIGNATURES[lecture]
    found: dict[str, tuple[Any, ...]] = {}
    if function.parameters[0] in ("X", "x") or lecture == "pca_decode":
        flat = ("flat",) * (lecture != _NEEDS_EVERY_CALL)
        found["layout"] = ("rows", "columns", *(("pairs", *flat) if function.is_kernel else ()))
    if "sigma" in function.parameters:
        found["bandwidth"] = tuple(widths_of(lecture))
    if "lam" in function.parameters:
        found["penalty"] = ("lambda", "n_lambda")
    if lecture == "pca_fit":
        found["centred"] = (False, True)
    if lecture == "pca_fit" or "D" in function.parameters:
        found["directions"] = ("columns", "rows")
    if lecture == "sq_dists":
        found["root"] = (False, True)
    return found


def omissible(lecture: str) -> tuple[str, ...]:
    """Without Z a kernel pairs X with itself, and without n_components PCA returns every direction."""
    if lecture == "pca_fit":
        return ("n_components",)
    return ("Z",) if SIGNATURES[lecture].is_kernel and lecture != _NEEDS_EVERY_CALL else ()
