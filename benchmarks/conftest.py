"""Fixtures that time a call or a whole command with pytest-benchmark, and record its peak memory."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

Command = Sequence[str | Path]
ROWS = pytest.StashKey[list[tuple[str, str, float, float]]]()  # group, name, seconds, peak bytes

# A child starts with its parent's size as its peak, so a small process must stand between pytest and the command.
PEAK_OF = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.fixture
def record(benchmark: BenchmarkFixture, request: pytest.FixtureRequest) -> Callable[[float], None]:
    def with_peak(peak: float) -> None:
        benchmark.extra_info["peak_bytes"] = peak
        if benchmark.stats:
            row = (str(benchmark.group), request.node.name, benchmark.stats["min"], peak)
            request.config.stash.setdefault(ROWS, []).append(row)

    return with_peak


@pytest.fixture
def measure(benchmark: BenchmarkFixture, record: Callable[[float], None]) -> Callable[..., Any]:
    """Peak memory is what Python and NumPy allocate in one more call, since tracing slows a call."""

    def run(function: Callable[[], object], *, group: str, rounds: int = 5) -> object:
        benchmark.group = group
        result = benchmark.pedantic(function, rounds=rounds, warmup_rounds=min(rounds - 1, 1))  # type: ignore[no-untyped-call]
        tracemalloc.start()
        try:
            function()
            record(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
        return result

    return run


@pytest.fixture
def measure_command(benchmark: BenchmarkFixture, record: Callable[[float], None]) -> Callable[..., None]:
    """Peak memory is the resident size of the command's largest process, in one more run."""

    def run(
        command: Command | Callable[[], Command],
        *,
        group: str,
        rounds: int = 3,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        def whole_process(*launcher: str) -> bytes:
            program, *arguments = command() if callable(command) else command
            words = [*launcher, Path(sys.executable).parent / program, *arguments]
            done = subprocess.run(words, cwd=cwd, env={**os.environ, **(env or {})}, stdout=subprocess.PIPE)
            assert done.returncode in (0, 1), f"{words} could not run"
            return done.stdout

        benchmark.group = group
        benchmark.pedantic(whole_process, rounds=rounds)  # type: ignore[no-untyped-call]
        record(int(whole_process(sys.executable, "-c", PEAK_OF)) * (1 if sys.platform == "darwin" else 1024))

    return run


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    rows = config.stash.get(ROWS, [])
    terminalreporter.section("best time, its ratio to the group's first row, and peak memory")
    for group in dict.fromkeys(row[0] for row in rows):
        terminalreporter.line(group)
        members = [row for row in rows if row[0] == group]
        for _, name, seconds, peak in members:
            ratio = seconds / members[0][2]
            terminalreporter.line(f"  {name:<64}{seconds * 1e3:>12.3f} ms{ratio:>9.2f}x{peak / 2**20:>10.2f} MiB")
