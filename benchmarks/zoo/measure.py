"""Score `mercer.find_counterexample` on kernels of known validity, beside the baselines.

    python -m benchmarks.zoo.measure [--cases NAME] [--budget SECONDS] [--baselines] [--shrink]

Every counterexample is checked again here. A miss is charged the whole budget, and a find at least 5 ms.
"""

import argparse
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.zoo.as_written import AS_WRITTEN
from benchmarks.zoo.baselines import BASELINES, Search, lowest
from benchmarks.zoo.held_out import HELD_OUT
from benchmarks.zoo.later import LATER
from benchmarks.zoo.model import Case, Points
from benchmarks.zoo.tuning import ZOO
from benchmarks.zoo.wide import WIDE
from mercer import find_counterexample

CORPORA = {"zoo": ZOO, "held-out": HELD_OUT, "later": LATER, "wide": WIDE, "as-written": AS_WRITTEN}
_QUICKEST = 0.005


@dataclass
class Score:
    found: dict[Case, int] = field(default_factory=dict)  # with the number of points
    missed: list[str] = field(default_factory=list)
    accused: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.geometric_mean(self.times or [_QUICKEST])

    def __str__(self) -> str:
        timing = f", geometric mean {1e3 * self.seconds:.0f} ms" if self.times else ""
        return f"found {len(self.found)}/{len(self.times)}, valid kernels accused {len(self.accused)}{timing}"


@dataclass
class Mercer:
    """The search, in the baselines' form."""

    shrink: bool = False
    proved: set[Case] = field(default_factory=set)

    def __call__(self, case: Case, seconds: float, seed: int) -> Points | None:
        result = find_counterexample(case.kernel, case.dim, case.low, case.high, seconds, seed, self.shrink)
        if result.proved:
            self.proved.add(case)
        return result.points if result.faulty and not result.imprecise else None  # the formula is not accused


def refutes(case: Case, points: Points) -> bool:
    return bool(case.low <= points.min() and points.max() <= case.high and lowest(case, points) < 0)


def score(search: Search, cases: Sequence[Case], seconds: float, seed: int) -> Score:
    result = Score()
    for case in cases:
        started = time.perf_counter()
        points = search(case, seconds, seed)
        spent = time.perf_counter() - started
        if case.valid:
            result.accused += [case.name] * (points is not None)
        elif points is not None and refutes(case, points):
            result.found[case] = len(points)
            result.times.append(max(spent, _QUICKEST))
        else:
            result.missed.append(case.name)
            result.times.append(seconds)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", choices=CORPORA, default="zoo")
    parser.add_argument("--budget", type=float, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--baselines", action="store_true")
    parser.add_argument("--shrink", action="store_true")
    args = parser.parse_args()
    mercer, cases = Mercer(args.shrink), CORPORA[args.cases]
    ours = score(mercer, cases, args.budget, args.seed)
    print(f"mercer: {ours}, proved {len(mercer.proved & set(ours.found))}")
    print(f"  missed {ours.missed}\n  accused {ours.accused}")
    ratios = [count / case.smallest_known for case, count in ours.found.items() if case.smallest_known]
    if args.shrink and ratios:
        print(f"  size over smallest known: {statistics.geometric_mean(ratios):.2f}")
    for name, search in BASELINES.items() if args.baselines else ():
        other = score(search, cases, args.budget, args.seed)
        print(f"{name}: {other}" + f"; {other.seconds / ours.seconds:.1f}x mercer's time" * bool(ours.times))


if __name__ == "__main__":
    main()
