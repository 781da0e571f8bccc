"""Time to a counterexample, beside the baselines. `python -m benchmarks.zoo.measure` scores the whole zoo."""

import numpy as np
import pytest

from benchmarks.zoo.baselines import BASELINES
from benchmarks.zoo.item_kernels import common_subsequence
from benchmarks.zoo.later import LATER
from benchmarks.zoo.measure import Mercer, refutes
from benchmarks.zoo.model import dist
from benchmarks.zoo.tuning import ZOO
from mercer import find_counterexample
from mercer.api.finding import recheck_certificate
from mercer.counterexamples.certificate import Certificate
from mercer.subject.domains.tables import read_points

BUDGET = 1.0  # a baseline that takes this long has found nothing
CASES = {case.name: case for case in ZOO + LATER}
SEARCHES = {"mercer": Mercer(), **BASELINES}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("name", ["lecture_box", "stable_2.1", "askey_1.5_d4", "circular_d3", "relu_d200"])
def test_first_counterexample(measure, benchmark, name, search):
    case = CASES[name]
    points = measure(lambda: SEARCHES[search](case, BUDGET, 1), group=f"search: {name}", rounds=2)
    benchmark.extra_info["found"] = points is not None
    assert points is None or refutes(case, points)


@pytest.mark.parametrize("dim", [2, 20, 200])
def test_shrunk_and_proved(measure, dim):
    result = measure(lambda: find_counterexample("exp(-r^3)", dim, work=5), group="search: shrink and prove", rounds=3)
    assert (len(result.points), result.proved) == (3, True)


@pytest.mark.parametrize("rows", [10_000, 100_000])
def test_among_rows(measure, rows):
    data = np.random.default_rng(0).uniform(0, (rows / 50) ** 0.5, (rows, 2))
    result = measure(lambda: find_counterexample("max(0, 1 - r)", data=data, work=5), group="search: data", rounds=3)
    assert result.proved


@pytest.mark.parametrize("reader", ["mercer", "loadtxt"])
@pytest.mark.parametrize("rows", [5_000, 50_000])
def test_read_table(measure, tmp_path, rows, reader):
    np.savetxt(path := tmp_path / "points.csv", np.random.default_rng(0).normal(size=(rows, 10)), "%.6g", ",")
    read = {"mercer": lambda: read_points(path).data, "loadtxt": lambda: np.loadtxt(path, delimiter=",")}[reader]
    assert measure(read, group=f"search: read {rows:,} rows", rounds=2).shape == (rows, 10)


@pytest.mark.parametrize("formula", ["r < 1", "exp(-r) * cos(1.3 * r)"])
def test_recheck(measure, tmp_path, formula):
    find_counterexample(formula, 2, -20, 20, work=1).save(path := tmp_path / "certificate.json")
    assert measure(lambda: recheck_certificate(Certificate.read(path)), group="search: recheck").proved


@pytest.mark.parametrize("formula", ["tanh(dot(x, z) - 1)", "r < 1", "exp(-r^3)"])
def test_find_command(measure_command, formula):
    measure_command(["mercer", "find", formula], group="mercer find, as a whole process")


def test_recheck_command(measure_command, tmp_path):
    find_counterexample("r < 1", work=1).save(path := tmp_path / "certificate.json")
    measure_command(["mercer", "recheck", path], group="mercer recheck, as a whole process")


@pytest.mark.parametrize("count", [1_000, 10_000])
def test_among_items(measure, count):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), rng.integers(1, 8))) for _ in range(count)]
    result = measure(lambda: find_counterexample(common_subsequence, items=words, work=5), group="search: items")
    assert result.proved


@pytest.mark.parametrize("outputs", [2, 20])
def test_with_outputs(measure, outputs):
    def kernel(X, Z):
        return np.kron(np.exp(-dist(X, Z)), np.eye(outputs) - 1.1 / outputs)

    result = measure(lambda: find_counterexample(kernel, 2, outputs=outputs, work=5), group="search: outputs", rounds=2)
    assert result.found


@pytest.mark.parametrize("dim", [2, 20])
def test_variogram(measure, dim):
    result = measure(lambda: find_counterexample("r^2.1", dim, kind="variogram", work=5), group="search: variogram")
    assert result.proved
