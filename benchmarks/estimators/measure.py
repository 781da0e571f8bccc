"""Score the claims on estimators: `python -m benchmarks.estimators.measure SET [--baseline]`."""

import argparse
import statistics
import time
import warnings
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import mercer

_ASIDE = 3  # every third fault was kept aside while the claims were written


def _cases(name: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    right, wrong = (import_module(f"benchmarks.estimators.{each}") for each in ("right", "wrong"))
    if name == "sklearn":
        yield from ((estimator, {}) for estimator in right.OF_SKLEARN)
    elif name == "right":
        yield from right.OWN
    else:
        for place, (cls, _, parameters, options) in enumerate(wrong.FAULTS, start=1):
            if name == "wrong" or (name == "aside") == (place % _ASIDE == 0):
                yield cls(**parameters), options


def _failed_by_sklearn(estimator: Any) -> set[str]:
    checks = import_module("sklearn.utils.estimator_checks")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = checks.check_estimator(estimator, on_fail=None, on_skip=None)
    return {result["check_name"] for result in results if result["status"] == "failed"}


def _baseline(estimator: Any, is_faulty: bool) -> tuple[bool, float]:
    """Whether scikit-learn's checks tell it from its mended twin, and their time on it."""
    started = time.process_time()
    failed = _failed_by_sklearn(estimator)
    seconds = time.process_time() - started
    if not is_faulty:
        return False, seconds
    twin = type(estimator).__mro__[1](**estimator.get_params(deep=False))
    return bool(failed - _failed_by_sklearn(twin)), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["sklearn", "right", "wrong", "tuned", "aside"])
    parser.add_argument("--undeclared", action="store_true", help="give neither the kernel nor the penalty")
    parser.add_argument("--baseline", action="store_true", help="run scikit-learn's check_estimator too")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    is_faulty = asked.set not in ("sklearn", "right")
    failures, times, baselines = [], [], []
    for estimator, options in _cases(asked.set):
        if asked.undeclared:
            options = {**options, "kernel": None, "penalty": None}
        started = time.process_time()
        report = mercer.check_estimator(estimator, **options, seed=asked.seed)
        times.append(time.process_time() - started)
        failures.append(bool(report.failures))
        if not (report.failures if is_faulty else report.passed):
            undecided = [f"{each.check}: {each.note}" for each in report.verdicts if each.status == "inconclusive"]
            print(f"{report.kernel}: {'; '.join([*map(str, report.failures), *undecided[:1]]) or 'passed'}", flush=True)
        if asked.baseline:
            baselines.append(_baseline(estimator, is_faulty))
    print(f"Mercer fails {sum(failures)} of {len(failures)}, in {statistics.median(times):.2f} s each (median).")
    if baselines:
        told, seconds = zip(*baselines, strict=True)
        print(f"check_estimator tells {sum(told)} from their twins, in {statistics.median(seconds):.2f} s each.")


if __name__ == "__main__":
    main()
