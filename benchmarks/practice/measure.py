"""Count the valid kernels that `find` or `check` accuses or, with --faults, the look-alike faults that it excuses.

python -m benchmarks.practice.measure [--only WORD ...] [--with find|check] [--work SECONDS] [--seed N] [--libraries]
                                      [--faults] [--sealed]
"""

import argparse
from dataclasses import replace

from benchmarks.practice.corpus import CORPUS
from benchmarks.practice.guarded import sealed
from benchmarks.practice.in_numpy import IN_NUMPY
from benchmarks.practice.lookalikes import LOOKALIKES
from benchmarks.practice.paired import GUARDED_FAULTS, GUARDED_VALID
from benchmarks.zoo.model import Case
from mercer import check_kernel, find_counterexample


def by_find(case: Case, work: float, seed: int) -> str:
    """The accusation, or nothing."""
    result = find_counterexample(case.kernel, case.dim, case.low, case.high, seed=seed, shrink=False, work=work)
    return f"{repr(result).splitlines()[0]} vᵀKv = {result.value:.2g}" if result.faulty else ""


def by_check(case: Case, seed: int) -> str:
    report = check_kernel(case.kernel, dim=case.dim, low=case.low, high=case.high, seed=seed)
    return (
        "" if report.passed else "; ".join(f"{each.check}: {each.message}" for each in report.failures) or "undecided"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="kernels whose names hold one of these words")
    parser.add_argument("--with", dest="tool", choices=["find", "check"], default="find")
    parser.add_argument("--work", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--libraries", action="store_true", help="also the kernels in PyTorch and JAX")
    parser.add_argument("--faults", action="store_true", help="the invalid kernels instead")
    parser.add_argument("--sealed", action="store_true", help="hide each formula, as compiled code does")
    args = parser.parse_args()
    corpus = LOOKALIKES + GUARDED_FAULTS if args.faults else CORPUS + IN_NUMPY + GUARDED_VALID
    if args.sealed:
        corpus = [replace(case, kernel=sealed(case.kernel)) for case in corpus]
    if args.libraries:
        from benchmarks.practice.in_jax import IN_JAX
        from benchmarks.practice.in_torch import IN_TORCH

        corpus += IN_TORCH + IN_JAX
    cases, wrong = [case for case in corpus if any(word in case.name for word in args.only)], 0
    for case in cases:
        accusation = by_find(case, args.work, args.seed) if args.tool == "find" else by_check(case, args.seed)
        if bool(accusation) == case.valid:
            wrong += 1
            print(f"{case.name}: {accusation or 'excused'}", flush=True)
    print(f"{args.tool} was wrong about {wrong} of {len(cases)}")


if __name__ == "__main__":
    main()
