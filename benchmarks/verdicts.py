"""Record the verdict on every benchmark case, to compare a change with what came before.

    python -m benchmarks.verdicts FILE.json [--against EARLIER.json] [--only GROUP ...] [--every N]

The search is limited by counted work, so a busy machine records the same.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import mercer
from benchmarks import check_verdicts, diagnosis
from benchmarks.practice.corpus import CORPUS
from benchmarks.practice.in_numpy import IN_NUMPY
from benchmarks.practice.lookalikes import LOOKALIKES
from benchmarks.validity import measure as formulas
from benchmarks.validity.functions import FUNCTIONS
from benchmarks.zoo.item_kernels import INVALID_ON_ITEMS, VALID_ON_ITEMS
from benchmarks.zoo.measure import CORPORA

Verdict = tuple[str, int]  # with the number of points or rows that show it
Cases = Iterator[tuple[str, Callable[[], Verdict]]]

_WORK = 0.4
_ROWS = 400


def _found(kernel: object, **options: Any) -> Verdict:
    finding = mercer.find_counterexample(kernel, work=_WORK, **options)
    traits = {"proved": finding.proved, "guard": finding.guard}
    return " ".join([finding.outcome.value, *(name for name in traits if traits[name])]), len(finding.points)


def _checked(kernel: object, **options: Any) -> Verdict:
    report = mercer.check_kernel(kernel, **options)
    others = [f"{each.check} {each.status}" for each in report.verdicts if each.status != "passed"]
    return ", ".join(others), sum(len(failure.points) for failure in report.failures)


def _proved(kernel: object, **options: Any) -> Verdict:
    answer = mercer.prove(kernel, **options)
    return answer.verdict, 0 if answer.counterexample is None else len(answer.counterexample.points)


def _diagnosed(name: str) -> Verdict:
    found = mercer.diagnose(diagnosis.MATRICES[name](_ROWS), kind="variogram" if name == "variogram" else "kernel")
    return found.cause, len(found.rows)


def _range(case: dict[str, Any]) -> Verdict:
    return formulas.range_result(case), 0


def _on_boxes(run: Callable[..., Verdict], groups: dict[str, Any], **options: Any) -> Cases:
    for group, cases in groups.items():
        for case in cases:
            yield (
                f"{group}: {case.name}",
                partial(run, case.kernel, dim=case.dim, low=case.low, high=case.high, **options),
            )


def find() -> Cases:
    return _on_boxes(_found, {**CORPORA, "practice": CORPUS + IN_NUMPY, "lookalikes": LOOKALIKES})


def items() -> Cases:
    for case in [*INVALID_ON_ITEMS, *VALID_ON_ITEMS]:
        yield case.name, partial(_found, case.kernel, items=case.items)


def check() -> Cases:
    for group, corpus in check_verdicts.CORPORA.items():
        for case in corpus():
            yield f"{group}: {case.name}", partial(_checked, case.kernel, **case.options)
    yield from _on_boxes(_checked, {"practice": CORPUS + IN_NUMPY})


def prove() -> Cases:
    for name in ("atlas", "textbook", "held_out", "harder"):
        atlas = formulas.load(name)
        for case in [*atlas["valid"], *atlas["invalid"]]:
            yield f"{name}: {case}", partial(_proved, case["formula"], **formulas.options(case))
        for case in atlas["ranges"]:
            yield f"{name}: {case}", partial(_range, case)


def code() -> Cases:
    return _on_boxes(_proved, {"practice": CORPUS, "styles": FUNCTIONS, "zoo": CORPORA["zoo"]}, budget=2)


def diagnose() -> Cases:
    for name in diagnosis.MATRICES:
        yield name, partial(_diagnosed, name)


GROUPS = {group.__name__: group for group in (find, items, check, prove, code, diagnose)}


def recorded(cases: Cases) -> dict[str, Any]:
    results = {}
    for name, run in cases:
        started = time.process_time()
        try:
            verdict, size = run()
        except mercer.InputError as error:
            verdict, size = f"refused: {error}", 0
        results[name] = {"verdict": verdict, "size": size, "seconds": time.process_time() - started}
    return results


def compare(group: str, before: dict[str, Any], after: dict[str, Any]) -> None:
    shared = [name for name in after if name in before]
    changed = [name for name in shared if before[name]["verdict"] != after[name]["verdict"]]
    print(f"{group}: {len(shared) - len(changed)} of {len(shared)} verdicts are the same")
    for measure in ("size", "seconds"):
        old, new = (sum(results[name][measure] for name in shared) for results in (before, after))
        print(f"  {measure} in all: {old:.1f} before, {new:.1f} now")
    for name in changed:
        print(f"  {name}: {before[name]['verdict']!r} is now {after[name]['verdict']!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--every", type=int, default=1, help="a sample: one case in this many")
    args = parser.parse_args()
    earlier = json.loads(args.against.read_text("utf-8")) if args.against else {}
    results = {}
    for group in args.only:
        results[group] = recorded(islice(GROUPS[group](), 0, None, args.every))
        args.file.write_text(json.dumps(results, indent=1), "utf-8")
        if group in earlier:
            compare(group, earlier[group], results[group])


if __name__ == "__main__":
    main()
