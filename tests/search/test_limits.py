"""Kernels that hang, exit, compile or crawl; and the time limit and the shrinker on their own."""

import json
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.zoo.model import dist
from mercer import find_counterexample
from mercer.runtime import limits
from mercer.runtime.halving import halved, least_failing
from mercer.runtime.limits import TimedOut, time_limit
from mercer.subject.cost import FixedShapes
from mercer.subject.result import Outcome


def spin():
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


@pytest.mark.parametrize("hang", [spin, lambda: time.sleep(1e4), lambda: re.match("(a*)*b", "a" * 99)])
def test_a_time_limit_ends_loops_waits_and_regular_expressions(hang):
    before = signal.getsignal(signal.SIGALRM)
    with pytest.raises(TimedOut), time_limit(1000), time_limit(0.01):
        hang()
    assert signal.getsignal(signal.SIGALRM) is before


def test_an_outer_limit_outlives_an_inner_one():
    def nested():
        with time_limit(0.05):
            with time_limit(1000):
                pass
            spin()

    with pytest.raises(TimedOut):
        nested()


def test_a_time_limit_off_the_main_thread():
    def limited():
        with pytest.raises(TimedOut), time_limit(0.01):
            spin()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(limited).result()


@pytest.mark.parametrize("where", [{"dim": 2}, {}, {"items": [1, 2, 3]}, {"dim": 1, "outputs": 2}], ids=str)
def test_a_kernel_that_hangs_is_inconclusive(monkeypatch, where):
    monkeypatch.setattr(limits, "GRACE", 0.0)
    result = find_counterexample(lambda X, Z: time.sleep(1e4), budget=0.1, **where)
    assert (result.outcome, result.faulty, result.effort.starved) == (Outcome.INCONCLUSIVE, False, True)
    assert repr(result).startswith("INCONCLUSIVE")


def test_a_hang_after_many_good_calls_is_shown_with_its_points(monkeypatch):
    def kernel(X, Z):
        if len(X) > 100:
            time.sleep(1e4)
        return np.exp(-dist(X, Z))

    monkeypatch.setattr(limits, "PATIENCE", 2.0)
    result = find_counterexample(kernel, 2, work=5)
    assert (result.outcome, len(result.points) > 100) == (Outcome.INCONCLUSIVE, True)


@pytest.mark.parametrize("where", [{"dim": 2}, {}, {"items": [1, 2, 3]}], ids=str)
def test_a_kernel_that_exits_is_at_fault(where):
    result = find_counterexample(lambda X, Z: sys.exit(), work=0.1, **where)
    assert (result.outcome, "sys.exit()" in result.detail) == (Outcome.RAISED, True)


@pytest.mark.skipif(sys.platform != "linux", reason="commands are supervised on Linux only")
@pytest.mark.parametrize(
    ("body", "status", "outcome"), [("sum(itertools.repeat(1))", 3, "inconclusive"), ("os._exit(0)", 1, "raised")]
)
def test_the_command_gives_a_verdict_where_python_cannot(tmp_path, body, status, outcome):
    (tmp_path / "bad.py").write_text(f"import itertools, os\ndef k(X, Z):\n    {body}\n")
    words = [sys.executable, "-m", "mercer", "find", "bad.py:k", "--budget", "0.1", "--json"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (status, outcome)


def test_a_search_that_time_starved_says_so(clock):
    def slow(X, Z):
        clock.advance(1)
        return np.exp(-dist(X, Z))

    result = find_counterexample(slow, 2, budget=30)
    assert (result.outcome, 0 < result.effort.candidates < 50) == (Outcome.INCONCLUSIVE, True)
    assert find_counterexample(slow, 2, work=0.001).outcome is Outcome.NONE_FOUND  # all that was asked for


@pytest.mark.parametrize("dim", [2, None])
def test_a_kernel_that_compiles_for_each_shape_fails_like_any_other(clock, dim):
    shapes = set()

    def tent(X, Z):
        X, Z = np.asarray(X, float), np.asarray(Z, float)
        clock.advance(1e-4 if (X.shape, Z.shape) in shapes else 1.0)
        shapes.add((X.shape, Z.shape))
        return np.maximum(0, 1 - dist(X, Z))

    result = find_counterexample(tent, dim, budget=50, shrink=False)
    assert (result.found, result.dim) == (True, 2)
    assert np.array_equal(result.gram, tent(result.points, result.points))


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize(("n", "m"), [(1, 1), (33, 2), (5, 300)])
def test_tiles_give_the_same_matrix(outputs, n, m):
    def kernel(X, Z):
        return np.kron(dist(X, Z), np.arange(outputs**2).reshape(outputs, outputs) + 1)

    tiled, (X, Z) = FixedShapes(kernel), np.split(np.random.default_rng(0).random((n + m, 2)), [n])
    tiled.compiles = True
    assert np.array_equal(tiled(X, Z), kernel(X, Z))


@given(st.integers(1, 60).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1))))
def test_halving_keeps_exactly_what_is_needed(case):
    count, needed = case
    assert halved(range(count), needed.issubset) == sorted(needed)
    assert least_failing(count, lambda size: size > max(needed)) == max(needed) + 1
