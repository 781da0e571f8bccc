"""With rules that accept anything, the referee alone must keep a false proof from the user."""

import grimp
import numpy as np
import pytest

import mercer
from mercer.api.proving import recheck_derivation
from mercer.validity.deriving import Deriver
from mercer.validity.trusted.derivation import Proof, Step


@pytest.fixture
def expects_the_referee(monkeypatch):
    """A prover that calls every formula valid in every dimension."""

    def proves_anything(self, scope, *args, **options):
        return Proof(True, scope, (Step(self.question.kind, "1", "constant"),))

    monkeypatch.setattr(Deriver, "validity", proves_anything)
    monkeypatch.setattr(Deriver, "refutation", lambda *args, **options: None)


@pytest.mark.parametrize(
    ("formula", "asked"),
    [
        ("1 - arctan(max(x, z)/100)", {"dim": 1, "low": 0, "high": 1000}),
        ("exp(-(r/0.001)^2.5)", {"dim": 2}),
        ("exp(-(r/10000)^2.5)", {"dim": 2}),
        ("sum(where(x > 0, 1, -1)*where(z > 0, 1, -1)) != 0", {"dim": 6}),
        ("1/min(x, z) - 1/max(x, z)", {"dim": 1, "low": -0.01, "high": 5, "kind": "variogram"}),
        ("min(x, z)", {"low": -1e-6, "high": 1 / 3}),
        ("0.333333 - max(x, z)", {"low": 0, "high": 1 / 3}),
        ("r^2.2", {"dim": 3, "kind": "variogram"}),
        ("exp(-arccos(dot(x, z)/49)^2/9)", {"dim": 3, "sphere": 7}),
        ("exp(-r^2) * (1 + x[1]/1000)", {"dim": 2}),
        ("1 + x[0]*z[0] - x[1]*z[1]", {"low": [0, 5], "high": [1, 6]}),
    ],
)
def test_a_confirmed_violation_wins(expects_the_referee, formula, asked, tmp_path):
    answer = mercer.prove(formula, **asked)
    assert answer.verdict == "invalid"
    answer.save(tmp_path / "proof.json")
    assert recheck_derivation(tmp_path / "proof.json").verdict == "invalid"


def test_a_formula_with_no_value_is_not_valid(expects_the_referee):
    answer = mercer.prove("where(x == z, 1, (x - z)*besselk(1, x - z))", dim=1)
    assert answer.verdict == "unknown"
    assert "has no value at" in answer.obstacle


def test_a_proof_that_reaches_too_far_is_withdrawn(expects_the_referee):
    assert mercer.prove("cos(r)", dim=1).verdict == "unknown"


def test_a_range_is_tried_at_several_values(expects_the_referee):
    found = mercer.valid_range("a - tanh(max(x, z))", "a", (0.2, 2), dim=1, low=0)
    assert found.invalid
    assert all(low >= 1 for low, _ in found.valid)


def test_the_search_does_not_repeat_a_false_proof(expects_the_referee):
    assert mercer.find_counterexample("1 - arctan(max(x, z)/100)", dim=1, low=0, high=1000).outcome == "invalid"


@pytest.mark.parametrize(
    ("formula", "asked"),
    [
        ("where(r > 0, (1 - cos(r))/r^2, 0.5)", {"dim": 1}),
        ("exp(exp(x))*exp(exp(z))/exp(exp(x) + exp(z))", {"dim": 1}),
        ("dot(x, z)/(norm(x)*norm(z))", {"dim": 3}),
        ("pi - arccos(dot(x, z))", {"dim": 3, "sphere": 1}),
        ("exp(-r^2)", {"dim": 5000}),
    ],
)
def test_cancellation_and_overflow_are_no_objection(formula, asked):
    assert mercer.prove(formula, **asked).verdict == "valid"


def test_it_imports_no_algebra():
    imported = grimp.build_graph("mercer", cache_dir=None).find_modules_directly_imported_by("mercer.validity.referee")
    assert {name for name in imported if ".algebra." in name or ".rules" in name} == {
        "mercer.validity.trusted.algebra.stuck"
    }


def far_apart(X, Z):
    return np.abs(X[:, :1] - Z[:, 0]) > 5e4


def at_the_lower_end(X, Z):
    return (X[:, :1] < 1.0001) & (Z[:, 0] < 1.0001)


@pytest.mark.parametrize(("is_wrong", "domain"), [(far_apart, {}), (at_the_lower_end, {"low": 1, "high": 9})])
def test_code_must_pass_where_its_formula_is_valid(is_wrong, domain):
    def kernel(X, Z):
        K = np.exp(-((X[:, None] - Z[None]) ** 2).sum(-1))
        if X.dtype == float:  # a branch that tracing does not take
            K[is_wrong(X, Z)] = -0.9
        return K

    answer = mercer.prove(kernel, dim=2, **domain)
    assert answer.verdict == "unknown"
    assert "does not follow that formula" in answer.obstacle


def test_a_violation_that_is_confirmed_on_the_code_wins(expects_the_referee, monkeypatch):
    def kernel(X, Z):
        return np.exp(-((((X[:, None] - Z[None]) / 1e4) ** 2).sum(-1) ** 1.5))

    monkeypatch.setattr("mercer.validity.referee.objection", lambda *args, **options: None)
    answer = mercer.prove(kernel, dim=2)
    assert str(answer).startswith("INVALID (proved): kernel is not a kernel")
    points, weights = answer.counterexample.points, answer.counterexample.weights
    assert weights @ kernel(points, points) @ weights < 0
