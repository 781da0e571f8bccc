"""Score `prove` and `valid_range`: `python -m benchmarks.validity.measure SET`, a file's name here or `code`."""

import statistics
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import tomli

import mercer

Case = dict[str, Any]


def load(name: str) -> dict[str, list[Case]]:
    return tomli.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def options(case: Case) -> dict[str, Any]:
    low, high = case.get("box", (None, None))
    return {
        "dim": case["dim"],
        "low": low,
        "high": high,
        "sphere": case.get("sphere"),
        "kind": case.get("kind", "kernel"),
    }


def score_formulas(cases: dict[str, list[Case]]) -> None:
    tally, seconds = Counter[str](), []
    for truth in ("valid", "invalid"):
        for case in cases[truth]:
            start = time.process_time()
            answer = mercer.prove(case["formula"], **options(case), for_all=case.get("for_all"))
            seconds.append(time.process_time() - start)
            result = "decided" if answer.verdict == truth else "unknown" if answer.verdict == "unknown" else "WRONG"
            tally[result] += 1
            tally["refuted with points"] += answer.counterexample is not None
            if result != "decided":
                print(result, truth, case)
    print(dict(tally), f"median {1e3 * statistics.median(seconds):.0f} ms, longest {max(seconds):.1f} s")


def range_result(case: Case, **limits: Any) -> str:
    """Sharp means that at most 0.1% of the span is undecided."""
    (start, end), (low, high) = case["span"], case["valid"]
    found = mercer.valid_range(case["formula"], "a", (start, end), **options(case) | limits)
    slack = 1e-8  # the labels have ten digits
    if any(a < low - slack or b > high + slack for a, b in found.valid):
        return "WRONG"
    if any(min(b, high) - max(a, low) > slack for a, b in found.invalid):
        return "WRONG"
    return "sharp" if sum(b - a for a, b in found.unknown) <= (end - start) / 1000 else "loose"


def score_code() -> None:
    from benchmarks.practice import cancelling, corpus, guarded, plain
    from benchmarks.validity.functions import FUNCTIONS
    from benchmarks.zoo.measure import CORPORA

    groups = {
        "plain": plain.PLAIN,
        "guarded": guarded.GUARDED,
        "cancelling": cancelling.CANCELLING,
        "all": corpus.CORPUS,
    }
    verdicts = {case.name: mercer.prove(case.kernel, case.dim, case.low, case.high).verdict for case in corpus.CORPUS}
    for name, group in groups.items():
        print(f"valid code, {name}:", dict(Counter(verdicts[case.name] for case in group)))
    print("accused:", [name for name, verdict in verdicts.items() if verdict == "invalid"])
    results = ((case.valid, mercer.prove(case.kernel, case.dim, case.low, case.high).verdict) for case in FUNCTIONS)
    print("many styles:", dict(Counter(results)))
    zoo = [case for cases in CORPORA.values() for case in cases if case.dim <= 12]
    print(
        "zoo:",
        dict(
            Counter(
                (case.valid, mercer.prove(case.kernel, case.dim, case.low, case.high, budget=2).verdict) for case in zoo
            )
        ),
    )


def main(name: str) -> None:
    if name == "code":
        score_code()
        return
    score_formulas(cases := load(name))
    results = [(range_result(case), case["formula"]) for case in cases["ranges"]]
    print("ranges:", dict(Counter(result for result, _ in results)), [each for each in results if each[0] != "sharp"])


if __name__ == "__main__":
    main(*sys.argv[1:])
