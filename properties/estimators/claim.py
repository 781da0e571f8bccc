"""How a claim on estimators is declared."""

from collections.abc import Callable
from dataclasses import dataclass

from .terms import Term
from .trial import Model, Results, Topics, Trial

SMALL = 40  # rows, for claims that cost several fits and whose faults do not depend on size


@dataclass(frozen=True)
class Claim:
    name: str
    statement: str
    judge: Callable[[Trial], None]
    hint: str = ""  # the likeliest mistake, where the evidence names none
    needs: tuple[str, ...] = ()  # the facts that it is stated in: "kernel" and "penalty"
    implied_by: tuple[str, ...] = ()  # with these facts a stronger claim holds, so this one is left out
    after: tuple[str, ...] = ()  # if one of these claims fails, this one would only repeat the news
    most_rows: int | None = None
    is_costly: bool = False  # it is tried on one ordinary data set
    is_defining: bool = False  # of the method: if no data set decides any such claim, the estimator has not passed


def claim(
    statement: str,
    *,
    hint: str = "",
    needs: str = "",
    implied_by: str = "",
    after: str = "",
    most_rows: int | None = None,
    is_costly: bool = False,
    is_defining: bool = False,
) -> Callable[[Callable[[Trial], None]], Claim]:
    """Declare the decorated judge as a claim of its own name. Several names are written apart by spaces."""

    def declare(judge: Callable[[Trial], None]) -> Claim:
        facts, stronger, causes = (tuple(names.split()) for names in (needs, implied_by, after))
        return Claim(judge.__name__, statement, judge, hint, facts, stronger, causes, most_rows, is_costly, is_defining)

    return declare


@dataclass(frozen=True)
class MethodClaims:
    claims: tuple[Claim, ...]
    topics: Topics  # on which right estimators differ
    by_row: Callable[[Model, Term], Results]
    summary: Callable[[Model, Model], Results]
    unit: float = 0.0  # a size that its results have by nature, however small they are
