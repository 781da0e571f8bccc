import pickle

import numpy as np
import pytest

from mercer import InputError
from mercer.counterexamples.formula import parse_formula

X, Z = np.random.default_rng(0).normal(size=(2, 4, 3))


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("tanh(dot(x, z) - 1)", lambda x, z: np.tanh(x @ z - 1)),
        ("(x @ z + 1)^2 + 1", lambda x, z: (x @ z + 1) ** 2 + 1),
        ("−r^2", lambda x, z: -((x - z) @ (x - z))),
        ("max(0, 2 - r)", lambda x, z: max(0, 2 - np.linalg.norm(x - z))),
        ("max(abs(x - z)) + norm(x - z, 1)", lambda x, z: abs(x - z).max() + abs(x - z).sum()),
        ("sum(min(x, z)) * prod(cos(pi * x))", lambda x, z: np.minimum(x, z).sum() * np.cos(np.pi * x).prod()),
        ("where(x[0] < z[2], 1, -2) + (r >= 2)", lambda x, z: (1 if x[0] < z[2] else -2) + (sum((x - z) ** 2) >= 4)),
        ("3", lambda x, z: 3),
    ],
)
def test_values(text, pair):
    assert parse_formula(text)(X, Z) == pytest.approx(np.array([[pair(x, z) for z in Z] for x in X]))


def test_parameters_survive_pickling():
    formula = pickle.loads(pickle.dumps(parse_formula("a * dot(x, z)", {"a": np.float32(2)})))
    assert formula(X, Z) == pytest.approx(2 * X @ Z.T)


@pytest.mark.parametrize(
    ("text", "words", "culprit"),
    [
        ("exp(-r^2 / sigma)", "--param sigma=VALUE", "sigma"),
        ("dot(x, y)", "x and z", "y"),
        ("r^2 + tnah(r)", "did you mean tanh", "tnah"),
        ("1 + np.exp(r)", "write exp(…)", "np"),
        ("exp(-|x - z|)", "abs(…) or norm(…)", "|"),
        ("1 + dot(x)", "takes 2 arguments", "dot"),
        ("1 + exp", "is a function", "exp"),
        ("r * 1e999", "between", "1e999"),
        ("1 + __import__('os')", "unknown function", "__import__"),
        ("1 + x.__class__", "holds only", "x."),
        ("1 + [c for c in x]", "holds only", "["),
        ("1 + 'text'", "holds only", "'"),
    ],
)
def test_an_error_points_at_its_cause(text, words, culprit):
    with pytest.raises(InputError) as error:
        parse_formula(text)
    message, shown, caret = str(error.value).splitlines()
    assert words in message
    assert shown[caret.index("^") :].startswith(culprit)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("r" + " + r" * 300, "the limit is 1,000"),
        ("-" * 500 + "r", "nested"),
        ("(" * 400, "cannot read"),
        ("", "cannot"),
    ],
)
def test_refuses_what_is_too_long_or_deep(text, words):
    with pytest.raises(InputError, match=words):
        parse_formula(text)


def test_a_tower_of_powers_only_overflows():
    assert np.isinf(parse_formula("9^9^9^9")(X, Z)).all()


@pytest.mark.parametrize(("text", "words"), [("x - z", "is a vector"), ("x[3]", "at least 4 dimensions")])
def test_what_depends_on_the_dimension(text, words):
    with pytest.raises(InputError, match=words):
        parse_formula(text)(X, Z)
