"""What a diagnosis reports."""

from dataclasses import dataclass, field
from typing import Literal

from mercer.diagnosis.matrices import Floats
from mercer.subject.result import Guard

Cause = Literal["none", "singular", "precision", "indefinite", "asymmetric", "not finite", "inconclusive"]


@dataclass(frozen=True)
class Remedy:
    """A way of computing the matrix that was tried."""

    name: Literal["float64", "centring", "float64 and centring"]
    mends: bool  # the matrix is then semidefinite within rounding
    factorises: bool  # and needs no jitter either
    size: int  # the rows on which it was tried
    jitter: float | None = None  # with which it was then factorised


@dataclass(frozen=True)
class Noise:
    """What a model adds to its kernel's diagonal."""

    setting: str  # the library's name for it
    least: float
    most: float
    enough: float | None = None  # the matrix has been factorised with every smaller variance raised to this


@dataclass(frozen=True)
class Evidence:
    """Rows are counted from 0. A field that does not bear on the cause is empty or None."""

    cause: Cause
    size: int
    dtype: str
    kind: Literal["kernel", "variogram"] = "kernel"
    rows: list[int] = field(default_factory=list)  # the few that show the cause
    jitter: float | None = None  # K + jitter·I has been factorised
    entries: list[tuple[int, int, float]] = field(default_factory=list)  # the first few that are at fault
    count: int = 0  # of all such entries
    repeats: list[list[int]] = field(default_factory=list)  # groups of rows that are equal, or nearly
    rank: int | None = None
    weights: list[float] = field(default_factory=list)  # v, on `rows`
    value: float | None = None  # vᵀKv, whose sign is certain
    lowest: float | None = None  # eigenvalue; minus this is the spectral distance to the nearest semidefinite matrix
    highest: float | None = None
    distance: float | None = None  # the same distance in the Frobenius norm, if every eigenvalue was computed
    rounded_to: str = ""  # a coarser format that the entries have been through
    ambiguous: bool = False  # the matrix cannot tell whether the formula or its arithmetic is at fault
    zero_diagonal: bool = False
    zero_rows: list[int] = field(default_factory=list)  # of a singular matrix, whose variance is 0 or as good as 0
    scaled_condition: float | None = None  # with a unit diagonal, if the variances differ widely
    missing: bool = False  # the data itself is not finite, at `rows`
    kernel: str = ""
    columns: list[str] = field(default_factory=list)  # of a table, that were the coordinates
    remedies: list[Remedy] = field(default_factory=list)
    guard: str = ""  # where a guard acts that explains the negative eigenvalue
    guards: list[Guard] = field(default_factory=list)  # that one and any others, if the code could be read
    symmetrised: float | None = None  # the jitter, perhaps 0, with which (K + Kᵀ) / 2 has been factorised
    merging_cures: bool = False  # the matrix has been factorised with one row from each group of `repeats`
    masking_jitter: float | None = None  # has made an ambiguous indefinite matrix factorise, but mends no formula
    noise: Noise | None = None  # of a model; the matrix includes it
    member: list[int] = field(default_factory=list)  # of a batch: the first that fails, or the worst conditioned
    matrix: Floats | None = field(default=None, compare=False)  # the one that was judged, and not a copy

    @property
    def gap(self) -> float:
        """Between the two `entries` of an asymmetric matrix."""
        return abs(self.entries[0][2] - self.entries[1][2])

    @property
    def condition(self) -> float | None:
        """The condition number, if Cholesky succeeds."""
        return self.highest / self.lowest if self.cause == "none" and self.highest and self.lowest else None
