"""Proofs for all values of the parameters and with several outputs, their files, and suggestions."""

import json
from math import inf

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import RBF, Hyperparameter, Kernel

import mercer
from benchmarks.validity.measure import load, options
from mercer.api.proving import recheck_derivation
from mercer.counterexamples.formula import parse_formula

AMPLE = 300  # seconds: the effort is counted, so that no verdict here depends on the clock
FAMILIES = load("families")
MATERN = "[[matern(0.5, r), c*matern(1.5, r)], [c*matern(1.5, r), matern(2.5, r)]]"
STEP = "(1/((1 + exp(-5*x))*(1 + exp(-5*z))))"
SLIP = f"exp(-r^2/2)*{STEP} + exp(-r^2/(2*l^2))*(1 - {STEP})"  # the second weight should be (1 − s(x))(1 − s(z))


@pytest.mark.parametrize(
    ("truth", "case"),
    [(truth, case) for truth in ("valid", "invalid") for case in FAMILIES[truth]],
    ids=lambda value: value if isinstance(value, str) else f"{value['formula'][:60]} in {value['dim']}",
)
def test_a_known_family_is_decided_and_replayed(truth, case, tmp_path):
    answer = mercer.prove(case["formula"], **options(case), for_all=case.get("for_all"), budget=AMPLE)
    assert answer.verdict == truth
    answer.save(tmp_path / "proof.json")
    again = recheck_derivation(tmp_path / "proof.json")
    assert (again.verdict, again.values) == (truth, answer.values)


def test_a_refutation_names_values_at_which_its_points_fail():
    assert mercer.prove(SLIP, dim=1, parameters={"l": 1}, budget=AMPLE)
    answer = mercer.prove(SLIP, dim=1, for_all={"l": (0, inf)}, budget=AMPLE)
    assert f"with l = {answer.values['l']:g} is not a kernel" in " ".join(str(answer).split())
    found = answer.counterexample
    assert found.weights @ parse_formula(SLIP, answer.values)(found.points, found.points) @ found.weights < 0


def test_points_name_their_outputs():
    found = mercer.prove("[[exp(-r), 1.1*exp(-r)], [1.1*exp(-r), exp(-r)]]", dim=1, outputs=2).counterexample
    gram = np.exp(-abs(found.points - found.points.T)) * np.where(np.equal.outer(found.outputs, found.outputs), 1, 1.1)
    assert found.weights @ gram @ found.weights < 0


def test_a_proof_in_space_serves_on_a_sphere(tmp_path):
    """The anchor of its proof is the origin, which is not on the sphere."""
    answer = mercer.prove("norm(x + 1)^1.5 + norm(z + 1)^1.5 - r^1.5", dim=3, sphere=1, budget=AMPLE)
    assert str(answer).startswith("VALID (proved)")
    answer.save(tmp_path / "proof.json")
    assert recheck_derivation(tmp_path / "proof.json")


def test_the_correlation_of_a_bivariate_matern_reaches_its_known_limit():
    [(low, high)] = mercer.valid_range(MATERN, "c", (-1, 1), dim=2, outputs=2, budget=AMPLE).valid
    assert (-low, high) == pytest.approx([(0.5 * 2.5) ** 0.5 / 1.5] * 2, abs=1e-9)  # ends have 11 digits or so


def test_points_are_widened_to_an_interval(tmp_path):
    found = mercer.valid_range(SLIP, "l", (2, 5), dim=1, budget=AMPLE)
    assert found.invalid == [(2, 5)]
    found.save(tmp_path / "range.json")
    assert recheck_derivation(tmp_path / "range.json").invalid == [(2, 5)]


def test_the_command_takes_intervals(mercer):
    code, printed = mercer("prove", "exp(-(r/l)^a)", "--for-all", "l=0:inf", "--for-all", "a=0:2", "--plot", "plot.png")
    assert code == 0
    assert "in every dimension, for all l > 0, 0 < a < 2." in " ".join(printed.split())
    code, printed = mercer("prove", "exp(-r^a)", "--for-all", "a=0:inf", "--json")
    data = json.loads(printed)
    assert (code, data["for_all"], data["values"]) == (1, {"a": [0, None]}, {"a": 2.5})


@pytest.mark.parametrize(
    ("formula", "for_all", "change"),
    [
        ("exp(-r^a)", {"a": (0, 2)}, lambda data: data["for_all"].update(a=["0", "3"])),
        ("exp(-r^a)", {"a": (0, 2)}, lambda data: data["for_all"].update(a=["0", None])),
        ("exp(-r^a)", {"a": (0, 2)}, lambda data: data["for_all"].update(a=["3", "1"])),
        ("exp(-r^a)", {"a": (0, 2)}, lambda data: data["parameters"].update(a="3")),
        ("exp(-r^a)", {"a": (0, 3)}, lambda data: data["for_all"].update(a=["0", "2"])),
        ("exp(-r^a)", {"a": (0, 3)}, lambda data: data["proofs"][0].update(values={"a": "1"})),
        ("exp(-r^a)", {"a": (0, 3)}, lambda data: data["proofs"][0].update(values={})),
        ("exp(-r^a)", {"a": (0, 2)}, lambda data: data["proofs"][0].update(values={"a": "1"})),
        (MATERN, {"c": (0, 0.7)}, lambda data: data["for_all"].update(c=["0", "0.75"])),
        (MATERN, {"c": (0, 0.7)}, lambda data: data.update(kind="variogram")),
        (MATERN, {"c": (2, 3)}, lambda data: data["proofs"][0].update(outputs=[])),
        (MATERN, {"c": (2, 3)}, lambda data: data["proofs"][0].update(outputs=[0, 2])),
    ],
)
def test_an_altered_file_is_rejected(tmp_path, formula, for_all, change):
    mercer.prove(formula, dim=2, for_all=for_all, budget=AMPLE).save(path := tmp_path / "proof.json")
    data = json.loads(path.read_text(encoding="utf-8"))
    change(data)
    path.write_text(json.dumps(data))
    with pytest.raises(mercer.InputError, match="REJECTED"):
        recheck_derivation(path)


def test_one_value_does_not_refute_a_part_of_a_range(tmp_path):
    mercer.valid_range("exp(-r^a)", "a", (2.5, 3), dim=1).save(path := tmp_path / "range.json")
    data = json.loads(path.read_text(encoding="utf-8"))
    first, middle, *_, last = data["parts"]
    data["parts"] = [first | {"low": "1", "high": "1", "proof": None}, middle | {"low": "1", "high": "3"}, last]
    data["parts"][1]["proof"] = first["proof"] | {"values": {"a": "2.5"}}
    path.write_text(json.dumps(data))
    with pytest.raises(mercer.InputError, match="single values"):
        recheck_derivation(path)


@pytest.mark.parametrize(
    ("formula", "asked", "words"),
    [
        ("exp(-r/l)", {"for_all": True}, "no constraints of its own"),
        ("exp(-r/l)", {"for_all": ["l"]}, "an interval for each"),
        ("exp(-r/l)", {"for_all": {"l": (1, 0)}}, "the lower first"),
        ("exp(-r/l)", {"for_all": {"l": (0, np.nan)}}, "the lower first"),
        ("exp(-r/l)", {"for_all": {"l": (0, 1)}, "parameters": {"l": 1}}, "cannot also be given"),
        ("exp(-r)", {"for_all": {"l": (0, 1)}}, "no parameter 'l'"),
        ("exp(-r)", {"for_all": {"r": (0, 1)}}, "cannot be called r"),
        ("exp(-r)", {"outputs": 2}, "2 × 2 matrix"),
        ("exp(-r)", {"outputs": 0}, "outputs must be"),
        ("[[r, 0], [0, r]]", {"kind": "variogram"}, "not a variogram"),
    ],
)
def test_bad_input_is_named(formula, asked, words):
    with pytest.raises(mercer.InputError, match=words):
        mercer.prove(formula, **asked)


@pytest.mark.parametrize(
    ("formula", "asked", "suggestion"),
    [
        ("exp(-r^3)", {}, "exp(-r^2)"),
        ("max(0, 1 - r)", {"dim": 2}, "max(0, 1 - r)^1.5"),
        ("max(0, 1 - r)", {}, "prod(max(0, 1 - abs(x - z)))"),
        ("exp(-2*sin(r)^2)", {"dim": 2}, "prod(exp(-2*sin(abs(x - z))^2))"),
        ("exp(-arccos(dot(x, z)/4)^2)", {"dim": 3, "sphere": 2}, "exp(-(r/2)^2)"),
        ("exp(-norm(x - z, 1)^2)", {"dim": 2}, "exp(-r^2)"),
        ("abs(x)^3 + abs(z)^3 - r^3", {}, "abs(x)^2 + abs(z)^2 - r^2"),
        ("(dot(x, z) - 1)^2", {"dim": 2}, "(dot(x, z) + 1)^2"),
        ("r^3", {"kind": "variogram"}, "r^2"),
        ("exp(-(r/l)^3)", {"for_all": {"l": (0, inf)}}, "exp(-(r/l)^2)"),
        ("tanh(dot(x, z))", {"dim": 2}, "arcsin((1 + dot(x, z))/sqrt((2 + dot(x, x))*(2 + dot(z, z))))"),
        ("[[cos(r), 2*cos(r)], [2*cos(r), cos(r)]]", {"dim": 1}, "[[cos(r), 1*cos(r)], [1*cos(r), cos(r)]]"),
    ],
)
def test_a_suggestion_is_near_and_valid_on_the_same_domain(formula, asked, suggestion):
    answer = mercer.prove(formula, **asked, budget=AMPLE)
    assert (answer.verdict, answer.suggestion) == ("invalid", suggestion)
    assert mercer.prove(suggestion, **asked, budget=AMPLE)


def test_code_gets_a_suggestion_as_a_formula():
    answer = mercer.prove(powered, dim=2, parameters={"length": 1, "power": 3}, budget=AMPLE)
    assert answer.suggestion == "exp(-r^2)"


def test_a_valid_formula_has_no_suggestion():
    assert mercer.prove("exp(-r)").suggestion == ""


def powered(X, Z, length, power=1.0):
    return np.exp(-((cdist(X, Z) / length) ** power))


def test_a_function_is_proved_for_all_values_of_its_keywords():
    answer = mercer.prove(powered, dim=2, for_all={"length": (0, inf), "power": (0, 2)}, budget=AMPLE)
    assert str(answer).startswith("VALID (proved): powered is a kernel in dimension 2, for all length > 0")
    answer = mercer.prove(powered, dim=2, for_all={"length": (0, inf), "power": (0, 3)}, budget=AMPLE)
    found = answer.counterexample
    assert found.weights @ powered(found.points, found.points, **answer.values) @ found.weights < 0


def test_code_that_cannot_be_read_is_searched_at_values_in_the_intervals():
    def unreadable(X, Z, power=1.0):
        return np.exp(-(np.frombuffer(cdist(X, Z).tobytes()).reshape(len(X), -1) ** power))

    answer = mercer.prove(unreadable, dim=1, for_all={"power": (3, 4)}, budget=AMPLE)
    assert answer.verdict == "invalid"
    assert 3 < answer.values["power"] < 4


def test_code_must_follow_its_formula_at_other_values_too():
    def kernel(X, Z, power):
        is_moved = isinstance(power, float) and power != 1  # a branch that tracing does not take
        return np.exp(-(cdist(X, Z) ** (3 if is_moved else power)))

    assert mercer.prove(kernel, dim=1, for_all={"power": (0, 2)}, budget=AMPLE).verdict != "valid"


class Changepoint(Kernel):
    """With the weight 1 − s(x)s(z) on its second part."""

    def __init__(self, length=1.0):
        self.length = length

    hyperparameter_length = Hyperparameter("length", "numeric", (0.1, 10))

    def __call__(self, X, Y=None, eval_gradient=False):
        Y = X if Y is None else Y
        weight, squares = 1 / ((1 + np.exp(-5 * X)) * (1 + np.exp(-5 * Y.T))), (X - Y.T) ** 2
        return weight * np.exp(-squares / 2) + (1 - weight) * np.exp(-squares / (2 * self.length**2))

    def diag(self, X):
        return np.ones(len(X))

    def is_stationary(self):
        return False


def test_a_verdict_on_an_object_is_about_its_present_values(monkeypatch):
    monkeypatch.setattr("mercer.validity.asking._OTHER_VALUES", AMPLE)
    kernel = Changepoint()
    answer = mercer.prove(kernel, dim=1, budget=AMPLE)
    assert (answer.verdict, answer.as_dict()["other_values"]["verdict"]) == ("valid", "invalid")
    assert "about the present values" in str(answer)
    assert "It also holds for all" in str(mercer.prove(RBF(), dim=2, budget=AMPLE))

    answer = mercer.prove(kernel, dim=1, for_all=True, budget=AMPLE)
    found = answer.counterexample
    assert found.weights @ Changepoint(**answer.values)(found.points) @ found.weights < 0
    assert mercer.valid_range(kernel, "length", (2, 5), dim=1, budget=AMPLE).invalid == [(2, 5)]
    assert kernel.length == 1


@pytest.mark.parametrize(("across", "verdict"), [(0.9, "valid"), (1.1, "invalid"), (np.log(3.1), "invalid")])
def test_code_with_several_outputs(across, verdict):
    def coregionalised(X, Z):
        return np.exp(-cdist(X, Z))[:, :, None, None] * np.array([[1, across], [across, 1]])

    assert mercer.prove(coregionalised, dim=2, outputs=2, budget=AMPLE).verdict == verdict
