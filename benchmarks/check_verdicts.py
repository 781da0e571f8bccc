"""Score `check_kernel`, with its defaults, on faulty and sound kernels over several seeds.

    python -m benchmarks.check_verdicts [--seeds N] [NAME ...]

A verdict is right if exactly the labelled check fails, or if a sound kernel passes.
"""

import argparse
import statistics
import time

from benchmarks.check_faulty import faulty
from benchmarks.check_sound import sound
from mercer.checking import check_kernel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("names", nargs="*", help="only these kernels")
    arguments = parser.parse_args()
    for corpus in (faulty, sound):
        right, seconds = 0, {}
        for seed in range(arguments.seeds):
            for case in [case for case in corpus() if case.name in (arguments.names or [case.name])]:
                started = time.process_time()
                report = check_kernel(case.kernel, seed=seed, **case.options)
                seconds[case.name, seed] = time.process_time() - started
                if [failure.check for failure in report.failures] == [case.check] if case.check else report.passed:
                    right += 1
                else:
                    print(f"wrong: {case.name}, seed {seed}: {list(map(str, report.failures))}", flush=True)
        if seconds:
            median, slowest = statistics.median(seconds.values()), max(seconds, key=seconds.__getitem__)
            print(
                f"{corpus.__name__}: {right} of {len(seconds)} verdicts right; processor time "
                f"{median:.2f} s at the median, {seconds[slowest]:.2f} s at most ({slowest[0]})"
            )


if __name__ == "__main__":
    main()
