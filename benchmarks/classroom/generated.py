"""Count the classroom's faults that generated cases catch with every fixed corner switched off.

    python -m benchmarks.classroom.generated [--seeds N] [--runner pytest|grade]

A fault is caught when a property that calls that function alone fails: its contract, or a claim about it. With
`--runner grade` only the contract counts, as in a grade. The right methods run on the same cases, and none may fail.
"""

import argparse
import sys
from collections import Counter, defaultdict
from typing import Literal, get_args

from hypothesis import settings

from benchmarks.classroom import corpus
from mercer.properties.catalogue import lecture
from mercer.properties.model import Experiment, Property, evaluate
from mercer.properties.runners.cases import drawn_cases
from mercer.runtime.calls import perform, quiet
from mercer.runtime.hypothesis_driver import sample

Runner = Literal["pytest", "grade"]

NEEDED = 0.95
CORPORA = (*corpus.WRONG, *corpus.RIGHT)


def failing(runner: Runner, seed: int) -> set[str]:
    """The labels of the functions, right or wrong, that fail some generated case."""
    experiments: dict[str, list[tuple[Property, Experiment]]] = defaultdict(list)
    for prop in lecture():
        if len(prop.needs) > 1 or prop.is_witness:
            continue
        if runner == "pytest":
            cases = sample(prop.strategy, examples=settings.get_profile("default").max_examples, seed=seed)
        else:
            cases = drawn_cases(prop, seed) if prop.group in prop.needs else []
        experiments[prop.needs[0]] += [(prop, prop.design(**case)) for case in cases]

    def fails(label: str, source: str) -> bool:
        functions = corpus.define(source)
        return any(evaluate(prop, it, perform(functions, it.calls)) for prop, it in experiments[label.split("__")[0]])

    with quiet():
        return {label for label, source in corpus.sources(*CORPORA).items() if fails(label, source)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--runner", choices=get_args(Runner), default="pytest")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    runs = [failing(arguments.runner, seed) for seed in seeds]
    is_met = True
    for kind in CORPORA:
        labels, is_wrong = corpus.sources(kind).keys(), kind in corpus.WRONG
        counts = [len(labels & failed) for failed in runs]
        misjudged = Counter(label for failed in runs for label in (labels - failed if is_wrong else labels & failed))
        print(f"{kind}.py: of {len(labels)}, {counts} fail, {sum(counts) / len(runs) / len(labels):.1%} on average")
        print(*(f"  {label}: misjudged on {count} seeds\n" for label, count in misjudged.most_common()), sep="", end="")
        is_met &= sum(counts) >= NEEDED * len(labels) * len(runs) if is_wrong else not misjudged
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
