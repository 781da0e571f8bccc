"""Score the search among items beside a Hypothesis property with target().

    python -m benchmarks.zoo.measure_items [--budget SECONDS] [--seed N]

Both stop at the first set that fails, and every such set is checked again. A miss counts with the time that it used.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from benchmarks.zoo.baselines import Score, targeted, until_found
from benchmarks.zoo.item_kernels import INVALID_ON_ITEMS, VALID_ON_ITEMS, ItemCase
from mercer import find_counterexample

Search = Callable[[ItemCase, float, int], Any]


def lowest(case: ItemCase, items: Any) -> float:
    """The lowest eigenvalue, as a share of the largest entry, from one triangle."""
    K = np.array(
        [[case.kernel(a, b) if j <= i else 0 for j, b in enumerate(items)] for i, a in enumerate(items)], float
    )
    return float(np.linalg.eigvalsh(K)[0] / max(np.abs(K).max(), 1e-300))


def mercer(case: ItemCase, seconds: float, seed: int) -> Any:
    result = find_counterexample(case.kernel, items=case.items, budget=seconds, seed=seed, shrink=False)
    return result.points if result.faulty else None


def hypothesis_target(case: ItemCase, seconds: float, seed: int) -> Any:
    def attempt(score: Score, seed: int) -> None:
        targeted(st.lists(case.items, min_size=1, max_size=30), score, seed)

    return until_found(attempt, lambda items: lowest(case, items), seconds, seed)


def measure(search: Search, seconds: float, seed: int) -> None:
    times, missed = {}, []
    for case in INVALID_ON_ITEMS:
        started = time.process_time()
        items = search(case, seconds, seed)
        times[case.name] = time.process_time() - started
        if items is None or lowest(case, items) >= 0:
            missed.append(case.name)
    accused = [case.name for case in VALID_ON_ITEMS if search(case, seconds, seed) is not None]
    print(f"{search.__name__}: refuted {len(times) - len(missed)}/{len(times)}, accused {len(accused)}", end=", ")
    print(f"geometric mean {1e3 * statistics.geometric_mean(times.values()):.0f} ms of processor time")
    print(f"  missed {missed}\n  accused {accused}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=5)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for search in (mercer, hypothesis_target):
        measure(search, args.budget, args.seed)
