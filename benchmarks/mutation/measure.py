"""Mutate kernels/ with Cosmic Ray's operators, and count the mutants that the properties alone kill.

    python -m benchmarks.mutation.measure [MODULE ...]

Mutants run inside two long-lived workers, since starting Python for each would take hours.
"""

import argparse
import difflib
import inspect
import resource
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import count, takewhile
from types import CodeType

from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator, operator_names
from threadpoolctl import threadpool_limits

from benchmarks.mutation.probes import record_results
from mercer import kernels
from mercer.properties.catalogue import EXTRAS, everything
from mercer.properties.model import try_case
from mercer.properties.runners.cases import cases_for
from mercer.runtime.calls import quiet
from mercer.runtime.workers import CutShort, run_tasks

# Each comes after those that it imports.
MODULES = [
    "arguments",
    "blocks",
    "distances",
    "gram",
    "features",
    "learning",
    "pca",
    "approximations",
    "combinations",
    "data",
]
NEEDED = 0.95
SECONDS = 20  # of which the unchanged kernels need about two
MEMORY = 2 << 30


@cache
def source(module: str) -> str:
    return inspect.getsource(import_module(f"mercer.kernels.{module}"))


@cache
def compiled(code: str) -> CodeType:
    return compile(code, "<mutant>", "exec")


def mutants(module: str) -> Iterator[str]:
    operators = (get_operator(name) for name in sorted(operator_names()))
    for operator in (operator() for operator in operators if not operator.arguments()):
        yield from takewhile(bool, (mutate_code(source(module), operator, place) for place in count()))


def install(mutated: str, code: str) -> None:
    for module in MODULES:
        exec(compiled(code if module == mutated else source(module)), vars(sys.modules[f"mercer.kernels.{module}"]))
    exec(compiled(source("__init__")), vars(kernels))


def judge(everyone: list[tuple[str, str]]) -> Callable[[], Callable[[int], str]]:
    changed = record_results()
    suite = [(prop, cases_for(prop, seed=0)) for prop in everything(EXTRAS)]

    def outcome(index: int) -> str:
        try:
            install(*everyone[index])
        except Exception:
            return "does not import"
        if (function := changed()) is None:
            return "changes no result"
        likeliest_first = sorted(suite, key=lambda pair: function not in pair[0].name)
        try:
            failed = any(try_case(prop, vars(kernels), case) for prop, cases in likeliest_first for case in cases)
        except Exception:  # a property that calls the reference directly ends in an error
            failed = True
        return "killed" if failed else "survived"

    def quietly(index: int) -> str:
        with quiet():
            return outcome(index)

    def start() -> Callable[[int], str]:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        return quietly

    return start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=MODULES)
    threadpool_limits(1)
    everyone = [(module, code) for module in parser.parse_args().modules for code in dict.fromkeys(mutants(module))]
    tally: Counter[str] = Counter()
    for index, result in run_tasks(judge(everyone), range(len(everyone)), 2, SECONDS):
        tally["hangs or crashes" if isinstance(result, CutShort) else result] += 1
        if result == "survived":
            module, code = everyone[index]
            lines = difflib.ndiff(source(module).splitlines(), code.splitlines())
            print(f"survived in {module}:", *(line for line in lines if line[0] in "+-"), sep="\n", flush=True)
    share = tally["killed"] / (tally["killed"] + tally["survived"])
    print(f"{len(everyone)} mutants: {dict(tally)}\nOf those that run and change a result, {share:.1%} die.")
    sys.exit(share < NEEDED)


if __name__ == "__main__":
    main()
