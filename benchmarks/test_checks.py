"""A default check: from Python, as a command and as a pytest run. The target for a cheap kernel is 2 s."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.check_corpus import fast_rbf, radial, rbf
from mercer.api.checking import assert_valid_kernel, check_kernel
from mercer.checks.points import drawn_within

Measure = Callable[..., Any]
KERNELS = {
    "cdist": rbf,
    "expansion": fast_rbf,
    "pairwise": lambda x, z: np.exp(-np.sum((x - z) ** 2)),
    "scikit-learn": import_module("sklearn.gaussian_process.kernels").RBF(),
    "invalid": radial(lambda r: np.exp(-(r**2.1))),
}


def afresh(function: Callable[..., Any], *args: object, **options: object) -> Callable[[], Any]:
    """As a first call would run, with no examples kept from the round before."""

    def run() -> Any:
        drawn_within.cache_clear()
        return function(*args, **options)

    return run


@pytest.mark.parametrize("dim", [2, 20])
@pytest.mark.parametrize("name", KERNELS)
def test_check_kernel(measure: Measure, name: str, dim: int) -> None:
    report = measure(afresh(check_kernel, KERNELS[name], dim), group=f"check_kernel, dim {dim}", rounds=2)
    assert report.passed == (name != "invalid")


@pytest.mark.parametrize("dim", [2, 20])
def test_baseline_three_plain_hypothesis_tests(measure: Measure, dim: int) -> None:
    """What a maintainer would write unaided, at Hypothesis's default 100 examples. It covers 3 of the 14 checks."""
    sets = arrays(float, st.tuples(st.integers(1, 8), st.just(dim)), elements=st.floats(-3, 3), fill=st.nothing())
    claims: list[Callable[[Any, Any], Any]] = [
        lambda X, Z: np.isfinite(rbf(X, Z)).all(),
        lambda X, Z: np.allclose(rbf(X, Z), rbf(Z, X).T),
        lambda X, Z: np.linalg.eigvalsh(rbf(X, X))[0] > -1e-9,
    ]

    @settings(max_examples=100, database=None, deadline=None, derandomize=True)
    @given(X=sets, Z=sets)
    def holds(claim: Callable[[Any, Any], Any], X: Any, Z: Any) -> None:
        assert claim(X, Z)

    measure(lambda: [holds(claim) for claim in claims], group=f"check_kernel, dim {dim}", rounds=2)


@pytest.mark.parametrize("examples", [25, 250])
def test_assert_valid_kernel(measure: Measure, examples: int) -> None:
    measure(afresh(assert_valid_kernel, rbf, examples=examples), group="assert_valid_kernel", rounds=2)


def with_two_outputs(X: Any, Z: Any) -> Any:
    return np.kron(rbf(X, Z), [[2, 1], [1, 2]])


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("name", ["items", "data", "outputs", "gradient"])
def test_other_inputs(measure: Measure, name: str, scale: int) -> None:
    """At the usual size, and with ten times the items, the rows or the dimension."""
    rng = np.random.default_rng(0)
    cases: dict[str, tuple[Any, dict[str, Any]]] = {
        "items": (
            lambda a, b: len(a & b) / len(a | b),
            {"items": [{*rng.integers(50, size=8)} for _ in range(100 * scale)]},
        ),
        "data": (rbf, {"data": rng.normal(size=(5000 * scale, 5))}),
        "outputs": (with_two_outputs, {"outputs": 2, "dim": 2 * scale}),
        "gradient": (rbf, {"input_gradient": lambda X, Z: (Z - X[:, None]) * rbf(X, Z)[..., None], "dim": 2 * scale}),
    }
    kernel, options = cases[name]
    assert measure(afresh(check_kernel, kernel, **options), group=f"check_kernel, with {name}", rounds=2).passed


def test_drawn_parameters(measure: Measure) -> None:
    run = afresh(check_kernel, rbf, parameters={"width": st.floats(0.1, 10)})
    assert measure(run, group="check_kernel, 25 draws of a parameter", rounds=1).passed


@pytest.mark.parametrize("dim", ["2", "20"])
def test_command(measure_command: Measure, dim: str) -> None:
    measure_command(["mercer", "check", "exp(-r^2)", "--dim", dim], group="mercer check")


@pytest.mark.parametrize("count", [1, 10])
def test_parametrize_with_checks(measure_command: Measure, tmp_path: Path, count: int) -> None:
    (tmp_path / "test_kernels.py").write_text(
        "import mercer\n"
        f"@mercer.parametrize_with_checks([f'exp(-r / {{scale + 1}})' for scale in range({count})])\n"
        "def test_kernel(kernel, check): check(kernel)\n"
    )
    measure_command(["pytest", "-q"], group="pytest, with this many kernels", rounds=1, cwd=tmp_path)
