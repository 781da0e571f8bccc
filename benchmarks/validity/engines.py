"""The two engines test each other: `python -m benchmarks.validity.engines FIRST COUNT`.

No formula may be both proved valid and refuted. The quick look in floats, which spares the prover false claims, is
switched off for every eighth formula, so that there the rules' own conditions are all that stops a false proof.
"""

import sys
from collections import Counter
from contextlib import nullcontext, suppress
from unittest import mock

import numpy as np

from benchmarks.validity.generated import Sample, generated
from mercer.counterexamples.formula import parse_formula
from mercer.formulas.formula import as_written
from mercer.validity.agreement import sample
from mercer.validity.algebra.limits import OutOfTime, Stuck, attempt
from mercer.validity.asking import scope_of
from mercer.validity.deriving import Deriver
from mercer.validity.points.evidence import PointSet, refuting_value
from mercer.validity.points.small_sets import among_small_sets
from mercer.validity.question import Question
from mercer.validity.scope import Scope

_EFFORT = 25  # moves, which is enough for nine proofs in ten
_SECONDS = 2.0


def outcome(case: Sample, *, unaided: bool = False) -> str:
    """One of "valid", "not proved" and "BOTH"."""
    question = Question(parse_formula(case.formula).tree, "kernel" if case.kind == "kernel" else "variogram")
    scope = scope_of(case.dim, case.domain.get("low"), case.domain.get("high"), case.domain.get("sphere"))
    blind = mock.patch("mercer.validity.tactics.moves.is_plausible", return_value=True) if unaided else nullcontext()
    proof = None
    with suppress(OutOfTime, RecursionError), attempt(_SECONDS), blind:
        proof = Deriver(question).validity(scope, _EFFORT)
    if proof is None:
        return "not proved"
    with suppress(OutOfTime, RecursionError), attempt(_SECONDS):
        if _fails_in_floats(case, question, scope) or Deriver(question).refutation(scope):
            return "BOTH"
        if among_small_sets(question, scope, thorough=False):
            return "BOTH"
    return "valid"


def _fails_in_floats(case: Sample, question: Question, scope: Scope) -> bool:
    """On a cloud of points, and then in exact arithmetic."""
    points = sample(scope, 60).round(3)
    gram = parse_formula(case.formula)(points, points)
    centring = np.eye(60) - (case.kind == "variogram") / 60
    values, vectors = np.linalg.eigh(
        np.nan_to_num(centring @ gram @ centring, posinf=0, neginf=0) * (1 if case.kind == "kernel" else -1)
    )
    if values[0] > -1e-11 * np.abs(gram).max():
        return False
    weights = list(map(as_written, vectors[:, 0]))
    weights[0] -= sum(weights) * (case.kind == "variogram")
    with suppress(Stuck):
        refuting_value(question, scope, PointSet(tuple(tuple(map(as_written, row)) for row in points), tuple(weights)))
        return True
    return False


def main(first: int, count: int) -> None:
    seen, tally = set[str](), Counter[str]()
    for seed in range(first, sys.maxsize):
        if str(case := generated(seed)) not in seen:
            seen.add(str(case))
            try:
                result = outcome(case, unaided=seed % 8 == 0)
            except Exception as error:
                result = f"RAISED {type(error).__name__}"
            tally[result] += 1
            if result.split()[0].isupper():
                print(result, seed, case, flush=True)
            if len(seen) % 2000 == 0 or len(seen) == count:
                print(f"up to seed {seed}: {dict(tally)}", flush=True)
        if len(seen) == count:
            return


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(*map(int, sys.argv[1:]))
