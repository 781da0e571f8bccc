"""Compose a class from right.py and wrong.py, grade it with `mercer grade`, and score the grader.

    python -m benchmarks.classroom.measure [--students N] [--seed S] [--harder] [--keep DIR]

Each submission has all 16 functions, two of them wrong on average. The time is set beside that of
example_tests.py, run by pytest once a submission: in CPU seconds, and on the clock with both on every core.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.classroom.corpus import HEADER, labelled, variants

BASELINE_SAMPLE = 20  # pytest costs the same for each submission


@dataclass(frozen=True)
class Answer:
    label: str
    source: str
    is_right: bool


@dataclass(frozen=True)
class Measurement:
    faults: frozenset[str]
    escaped: frozenset[str]
    unfair: frozenset[str]
    mismarked: frozenset[str]  # faults that got part of the points and deserve none, or the reverse
    hints: dict[str, str]  # by label
    cpu_seconds: float  # these four for each submission
    wall_seconds: float
    pytest_cpu_seconds: float
    pytest_wall_seconds: float
    peak_mb: float  # of the largest process

    def __str__(self) -> str:
        return (
            f"escaped: {sorted(self.escaped)}\nfailed unfairly: {sorted(self.unfair)}\n"
            f"with the wrong part of the points: {sorted(self.mismarked)}\n"
            f"caught {len(self.faults - self.escaped)}/{len(self.faults)} faults, {len(self.hints)} with a hint, "
            f"{len(self.unfair)} right functions failed\n"
            f"CPU a submission: {_beside(self.cpu_seconds, self.pytest_cpu_seconds)}\n"
            f"on the clock: {_beside(self.wall_seconds, self.pytest_wall_seconds)}\n"
            f"the largest process took {self.peak_mb:.0f} MB"
        )


def _beside(ours: float, theirs: float) -> str:
    return f"{ours:.3f} s against {theirs:.3f} s, {theirs / ours:.1f}x pytest's rate"


def compose(folder: Path, students: int, *, harder: bool = False) -> dict[str, dict[str, Answer]]:
    """Write the submissions into `folder`, and a solution beside it. Returns what each student answered."""
    right, rng = variants("right"), random.Random(0)
    right |= variants("more_right") if harder else {}
    plans = [{name: Answer(*rng.choice(options), True) for name, options in right.items()} for _ in range(students)]
    for name, options in variants("more_wrong" if harder else "wrong").items():
        for turn, plan in enumerate(rng.sample(plans, min(max(len(options), students // 8), students))):
            plan[name] = Answer(*options[turn % len(options)], False)
    answers = {f"s{number:04}": plan for number, plan in enumerate(plans)}
    folder.mkdir(parents=True)
    for student, plan in answers.items():
        _write(folder / f"{student}.py", (answer.source for answer in plan.values()))
    _write(folder.parent / "solution.py", (options[0][1] for options in right.values()))
    return answers


def run_baseline(submission: Path) -> None:
    """The usual way: pytest on a few fixed examples, against the solution that `compose` wrote."""
    options = ["-q", "-p", "no:cacheprovider", "-c", os.devnull, "--noconftest", "--tb=line"]
    _run(
        ["pytest", *options, str(Path(__file__).with_name("example_tests.py"))],
        SUBMISSION=str(submission),
        SOLUTION=str(submission.parents[1] / "solution.py"),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        OPENBLAS_NUM_THREADS="1",
    )


def run_baselines(folder: Path, most: int | None = None) -> int:
    """For a whole class, or its first submissions, on every core. Returns how many ran."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return len(list(pool.map(run_baseline, sorted(folder.iterdir())[:most])))


def measure(work: Path, students: int, seed: int, *, harder: bool = False) -> Measurement:
    folder, out = work / "class", work / "out"
    truth = compose(folder, students, harder=harder)
    started, before = time.perf_counter(), _children_cpu()
    _run(["mercer", "grade", str(folder), "--out", str(out), "--seed", str(seed)])
    finished, after = time.perf_counter(), _children_cpu()
    sampled = run_baselines(folder, BASELINE_SAMPLE)
    pytest_wall, nearly_right = time.perf_counter() - finished, labelled("Edge only.", "Blemish only.")
    graded = json.loads((out / "results.json").read_bytes())["students"]
    marks = [(each, graded[student]["functions"][name]) for student in truth for name, each in truth[student].items()]
    return Measurement(
        faults=frozenset(answer.label for answer, _ in marks if not answer.is_right),
        escaped=frozenset(a.label for a, mark in marks if not a.is_right and mark["status"] == "passed"),
        unfair=frozenset(a.label for a, mark in marks if a.is_right and mark["status"] != "passed"),
        mismarked=frozenset(
            a.label for a, mark in marks if (mark["status"] == "edge_only") != (a.label in nearly_right)
        ),
        hints={answer.label: mark["hint"] for answer, mark in marks if "hint" in mark},
        cpu_seconds=(after - before) / students,
        wall_seconds=(finished - started) / students,
        pytest_cpu_seconds=(_children_cpu() - after) / sampled,
        pytest_wall_seconds=pytest_wall / sampled,
        peak_mb=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024,
    )


def _write(path: Path, functions: Iterable[str]) -> None:
    path.write_text("\n\n\n".join([HEADER, *functions]) + "\n", encoding="utf-8")


def _run(command: Sequence[str], **environment: str) -> None:
    subprocess.run(
        [sys.executable, "-m", *command], env=os.environ | environment, stdout=subprocess.DEVNULL, check=False
    )


def _children_cpu() -> float:
    """It leaves out processes that nobody waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200, help="at least 20, for every fault to appear")
    parser.add_argument("--seed", type=int, default=0, help="for the cases")
    parser.add_argument("--harder", action="store_true", help="use more_right.py and more_wrong.py")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the class and its grades")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(measure(arguments.keep or Path(scratch), arguments.students, arguments.seed, harder=arguments.harder))


if __name__ == "__main__":
    main()
