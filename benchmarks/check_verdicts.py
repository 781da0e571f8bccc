"""Score `check_kernel`, with its defaults, on faulty and sound kernels over several seeds.

    python -m benchmarks.check_verdicts [--seeds N] [--corpus faulty|sound|zoo|sklearn] [NAME ...]

A verdict is right if exactly the labelled check fails, or if a sound kernel passes.
"""

import argparse
import statistics
import time
from importlib import import_module

from benchmarks.check_corpus import FAR, Case, case
from benchmarks.check_faulty import faulty
from benchmarks.check_sound import sound
from benchmarks.zoo.tuning import ZOO
from mercer.api.checking import check_kernel


def zoo() -> list[Case]:
    return [
        case(one.name, None if one.valid else "semidefinite", one.kernel, dim=one.dim, low=one.low, high=one.high)
        for one in ZOO
    ]


def sklearn() -> list[Case]:
    gp, pairwise = import_module("sklearn.gaussian_process.kernels"), import_module("sklearn.metrics.pairwise")
    return [
        case("RBF", None, gp.RBF()),
        *(case(f"Matern{nu}", None, gp.Matern(nu=nu)) for nu in (0.5, 1.5, 2.5)),
        case("RationalQuadratic", None, gp.RationalQuadratic()),
        case("DotProduct", None, gp.DotProduct()),
        case("RBF+White", None, gp.RBF() + gp.WhiteKernel()),
        case("RBF_far", None, gp.RBF(), **FAR),
        case("ExpSineSquared", "semidefinite", gp.ExpSineSquared()),
        case("sigmoid_kernel", "semidefinite", pairwise.sigmoid_kernel),
        case("Matern25", "finite", gp.Matern(nu=25)),
        case("rbf_kernel_far", "stable", pairwise.rbf_kernel, **FAR),
    ]


CORPORA = {corpus.__name__: corpus for corpus in (faulty, sound, zoo, sklearn)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--corpus", choices=CORPORA, action="append", help="all of them by default")
    parser.add_argument("names", nargs="*", help="only these kernels")
    arguments = parser.parse_args()
    for corpus in (CORPORA[name] for name in arguments.corpus or CORPORA):
        right, most_points, seconds = 0, 0, {}
        for seed in range(arguments.seeds):
            for one in [one for one in corpus() if one.name in (arguments.names or [one.name])]:
                started = time.process_time()
                report = check_kernel(one.kernel, seed=seed, **one.options)
                seconds[one.name, seed] = time.process_time() - started
                most_points = max([most_points, *(len(failure.points) for failure in report.failures)])
                if [failure.check for failure in report.failures] == [one.check] if one.check else report.passed:
                    right += 1
                else:
                    print(f"wrong: {one.name}, seed {seed}: {list(map(str, report.failures))}", flush=True)
        if seconds:
            median, slowest = statistics.median(seconds.values()), max(seconds, key=seconds.__getitem__)
            print(
                f"{corpus.__name__}: {right} of {len(seconds)} verdicts right; processor time "
                f"{median:.2f} s at the median, {seconds[slowest]:.2f} s at most ({slowest[0]}); "
                f"the largest failure has {most_points} points"
            )


if __name__ == "__main__":
    main()
