"""Domains, seeds, budgets, interruption and faults."""

import threading

import numpy as np
import pytest

from benchmarks.zoo.model import dist, sq
from mercer import InputError, find_counterexample
from mercer.counterexamples.formula import parse_formula
from mercer.counterexamples.search import search
from mercer.subject.calling import MOST_NUMBERS
from mercer.subject.domains import Box
from mercer.subject.result import Outcome


def rbf(X, Z):
    return np.exp(-sq(X, Z))


class Recorder:
    def __init__(self, kernel, before_call=lambda count: None):
        self.kernel, self.before_call, self.sets, self.threads = kernel, before_call, [], set()

    def __call__(self, X, Z):
        X, Z = np.asarray(X, float), np.asarray(Z, float)
        self.before_call(len(self.sets))
        self.sets += [X.copy(), Z.copy()]
        self.threads.add(threading.current_thread())
        return self.kernel(X, Z)


@pytest.mark.parametrize("kernel", [rbf, lambda X, Z: np.exp(-(sq(X, Z) ** 1.5))], ids=["valid", "invalid"])
def test_the_kernel_is_called_only_inside_the_box(kernel):
    low, high = np.array([0, -100, 5, 1e6]), np.array([0.5, 100, 5, 1e6 + 3])
    find_counterexample(recorder := Recorder(kernel), low=low, high=high, work=0.2)
    points = np.vstack(recorder.sets)
    assert ((low <= points) & (points <= high)).all()


@pytest.mark.parametrize("dim", [2, 3, 50])
def test_on_a_sphere(dim):
    result = find_counterexample("exp(-arccos(dot(x, z) / 4)^2)", dim, sphere=2, work=0.5)
    assert result.proved
    assert np.linalg.norm(result.points, axis=1) == pytest.approx(2, rel=1e-14)


def test_a_kernel_that_is_valid_only_on_the_sphere():
    assert not find_counterexample("exp(-arccos(dot(x, z)))", 3, sphere=1, work=0.2).faulty


def test_among_rows_of_data():
    data = np.random.default_rng(0).uniform(0, 10, (3000, 2))
    result = find_counterexample("max(0, 1 - r)", data=data, work=1)
    assert result.proved
    assert np.array_equal(data[result.as_dict()["rows"]], result.points)


def test_one_bad_row_is_not_missed():
    data = np.random.default_rng(0).uniform(1, 2, (20_000, 1))
    data[12_345] = -1
    assert find_counterexample("min(x, z)", data=data, work=2).points.tolist() == [[-1]]


def test_data_on_which_an_invalid_kernel_does_no_harm():
    result = find_counterexample("r < 1", data=[0, 0.5, 5, 5.5], work=1)
    assert result.outcome is Outcome.NONE_FOUND


@pytest.mark.parametrize(
    ("formula", "dim"), [("r < 1", 1), ("max(0, 1 - r)", 2), ("exp(-max(abs(x - z)))", 3), ("-x[2] * z[2]", 3)]
)
def test_reports_the_lowest_dimension_that_fails(formula, dim):
    assert find_counterexample(formula, shrink=False, work=2).dim == dim


def test_a_seed_fixes_the_candidates_whatever_the_speed(clock):
    def tried(seed, seconds_a_call):
        recorder = Recorder(rbf, lambda _: clock.advance(seconds_a_call))
        find_counterexample(recorder, 3, work=0.3, seed=seed)
        return list(dict.fromkeys(points.tobytes() for points in recorder.sets))  # a slow call is timed twice

    assert tried(1, 0.0) == tried(1, 0.5) != tried(2, 0.0)


def test_cheap_candidates_come_first():
    find_counterexample(recorder := Recorder(rbf), 2, work=0.6)
    sizes = [len(X) for X, Z in zip(recorder.sets[::2], recorder.sets[1::2], strict=True) if len(X) == len(Z)]
    assert max(sizes[:10]) <= 40 < 250 < max(sizes)
    assert recorder.threads == {threading.current_thread()}  # although another thread has factorised the large sets


@pytest.mark.parametrize("dim", [2, None])
@pytest.mark.parametrize("kernel", [rbf, lambda X, Z: np.maximum(1 - dist(X, Z), 0)], ids=["valid", "invalid"])
def test_the_budget_covers_the_whole_call(clock, kernel, dim):
    find_counterexample(Recorder(kernel, lambda _: clock.advance(0.02)), dim, budget=3)
    assert 1 < clock.now <= 3.0201


def test_a_slow_kernel_is_refuted_in_few_calls(clock):
    slow = Recorder(lambda X, Z: np.tanh(X @ Z.T - 1), lambda _: clock.advance(0.1))
    assert find_counterexample(slow, 2, budget=2).found


def test_no_call_needs_gigabytes():
    shapes = []

    def linear(X, Z):
        shapes.append(len(X) * Z.size)
        return X @ Z.T

    search(linear, Box.of(1000, -1, 1), work=3)
    assert MOST_NUMBERS / 10 < max(shapes) <= MOST_NUMBERS


def test_shrinking_can_have_work_of_its_own():
    kernel, box = parse_formula("max(0, 1 - r)"), Box.of(2, -3, 3)
    sizes = [len(search(kernel, box, work=1, shrink_work=work).points) for work in (1e-9, 0.5)]
    assert sizes[0] > sizes[1] > 0


@pytest.mark.parametrize("stage", ["searching", "shrinking"])
def test_ctrl_c_reports_the_best_so_far(stage):
    messages = []

    def progress(message):
        messages.append(message)
        if sum(each.startswith(stage) for each in messages) == 3:
            raise KeyboardInterrupt

    result = find_counterexample("max(0, 1 - r)", 2, work=5, progress=progress)
    assert result.effort.interrupted
    assert "interrupted" in repr(result)
    assert result.found == (stage == "shrinking")
    if result.found:
        assert messages[-1].endswith(f" {len(result.points)} points")


def test_none_found_says_what_was_tried():
    text = " ".join(repr(find_counterexample(rbf, 2, work=0.05)).split())
    assert all(words in text for words in ("NONE FOUND", "point sets", "random points", "does not prove"))


def raises_on_the_right(X, Z):
    if X.max() > 2:
        raise ValueError("too far")
    return rbf(X, Z)


@pytest.mark.parametrize(
    ("kernel", "outcome", "count", "words"),
    [
        (raises_on_the_right, Outcome.RAISED, 1, "ValueError: too far"),
        (lambda X, Z: np.sin(dist(X, Z)) / dist(X, Z), Outcome.NOT_FINITE, 1, "nan"),
        (lambda X, Z: rbf(X, Z).sum(1), Outcome.WRONG_SHAPE, 2, "shape (2,), not (2, 2)"),
        (lambda X, Z: np.kron(rbf(X, Z), np.eye(3)), Outcome.WRONG_SHAPE, 2, "--outputs 3"),
        (lambda X, Z: None, Outcome.WRONG_SHAPE, 2, "NoneType"),
        (lambda X, Z: rbf(X, Z) * 1j, Outcome.WRONG_SHAPE, 2, "real numbers"),
        (lambda X, Z: rbf(X, 2 * Z), Outcome.ASYMMETRIC, 2, "but K[1, 0]"),
    ],
)
def test_a_faulty_kernel_is_reported_as_that_on_a_plain_input(kernel, outcome, count, words):
    result = find_counterexample(kernel, 2, style="matrix", work=0.1)
    assert (result.outcome, result.found, result.faulty, len(result.points)) == (outcome, False, True, count)
    assert words in result.detail
    assert np.array_equal(result.points, result.points.round(1))


def test_a_kernel_may_write_to_its_arguments():
    def scaling(X, Z):
        K = rbf(X, Z)
        X *= 7
        return K

    assert not find_counterexample(scaling, 2, work=0.05).faulty


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"dim": 0}, "dim must be"),
        ({"dim": 10**6}, "dim must be"),
        ({"dim": 2, "low": 1, "high": 1}, "low must be below high"),
        ({"dim": 2, "low": [0, 0, 0]}, "one for each of 2 axes"),
        ({"high": np.inf}, "high must be finite"),
        ({"budget": 0}, "budget must be"),
        ({"seed": -1}, "seed must be"),
        ({"sphere": -1}, "radius must be"),
        ({"sphere": 1, "low": 0}, "one domain"),
        ({"data": [[1, 2]], "dim": 3}, "2 columns"),
        ({"data": [[np.nan]]}, "finite"),
        ({"columns": ["a"]}, "no data"),
        ({"kind": "metric"}, "kind must be"),
        ({"open_ends": True}, "open_ends must be"),
        ({"items": [1], "low": 0}, "one domain"),
        ({"items": "abc"}, "list or a Hypothesis strategy"),
        ({"items": []}, "from 1 to"),
        ({"outputs": 2, "kind": "variogram"}, "one real output"),
        ({"outputs": 0}, "outputs must be"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises(InputError, match=words):
        find_counterexample(rbf, **arguments)


def test_reading_the_data_is_not_charged_to_the_budget(clock):
    class SlowRows:
        def __array__(self, dtype=None, copy=None):
            clock.advance(100)
            return np.array([0, 0.6, 1.2])

    assert find_counterexample("r < 1", data=SlowRows(), budget=30).found
