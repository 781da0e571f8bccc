"""The hard regions that a case lies in, for Hypothesis's statistics."""

from collections.abc import Iterator, Sequence

import numpy as np

from mercer.runtime.calls import Call

from ..bounds import eigenvalues, rounding
from ..edges import EDGES, edges_of_calls
from ..model import Case


def regions(case: Case, calls: Sequence[Call]) -> Iterator[str]:
    if not calls:
        return
    yield from [f"edge: {EDGES[edge]}" for edge in edges_of_calls(calls)] or ["ordinary"]
    arguments = dict(zip(calls[0].names, calls[0].args, strict=True))
    if (features := case.get("Phi", case.get("X"))) is not None:
        n, width = features.shape
        yield "n < D" if n < width else "n > D" if n > width else "n = D"
    if (points := arguments.get("X")) is not None and len({row.tobytes() for row in points}) < len(points):
        yield "repeated points"
    if "K" in arguments or calls[0].function == "pca_fit":
        name, matrix = ("K", arguments["K"]) if "K" in arguments else ("XᵀX", arguments["X"].T @ arguments["X"])
        values = eigenvalues(matrix)
        noise = rounding(len(values)) * np.abs(values).max()
        nonzero = values[np.abs(values) > noise]
        if len(nonzero) < len(values):
            yield f"rank-deficient {name}"
        if (np.diff(nonzero) <= noise).any():
            yield "tied eigenvalues"
