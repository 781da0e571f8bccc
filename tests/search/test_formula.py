import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from mercer import InputError
from mercer.counterexamples.formula import parse_formula
from mercer.formulas.balls import enclose, exact_balls
from mercer.formulas.evaluation import Exactly
from mercer.formulas.numpy_source import as_function
from mercer.formulas.on_balls import exact
from mercer.formulas.printing import as_text

X, Z = np.random.default_rng(0).normal(size=(2, 4, 3))


def distance(x, z):
    return np.linalg.norm(x - z)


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
        ("sum(1) + prod(2) + dot(1, x)", lambda x, z: 3 + 8 + x.sum()),
        ("norm(x[0:2] - z[1:]) + norm(x[0])", lambda x, z: np.linalg.norm(x[:2] - z[1:]) + abs(x[0])),
        ("norm((x - z) / [1, 2, 0.5])", lambda x, z: np.linalg.norm((x - z) / [1, 2, 0.5])),
        ("-2^-r - (1 - r) / (2 * 1e-7)^2", lambda x, z: -(2 ** -distance(x, z)) - (1 - distance(x, z)) / 4e-14),
        ("besselj(0.3, r)", lambda x, z: mpmath.besselj(0.3, distance(x, z))),
        ("besselk(2, r) * gamma(r)", lambda x, z: mpmath.besselk(2, r := distance(x, z)) * mpmath.gamma(r)),
        ("erf(x[0]) + erfc(r)", lambda x, z: mpmath.erf(x[0]) + mpmath.erfc(distance(x, z))),
        ("arccosh(1 + r) + arccosh(1)", lambda x, z: mpmath.acosh(1 + distance(x, z))),
        ("hyp2f1(0.3, 1.3, 2.6, -r)", lambda x, z: mpmath.hyp2f1(0.3, 1.3, 2.6, -distance(x, z))),
        ("gegenbauer(3, 1.5, r)", lambda x, z: mpmath.gegenbauer(3, 1.5, distance(x, z))),
        ("dot(x, y) + y[1]", lambda x, z: x @ z + z[1]),
        ("sinc(r) + sinc(0)", lambda x, z: mpmath.sinc(distance(x, z)) + 1),
        ("wave(0.5, r)", lambda x, z: mpmath.sinc(distance(x, z))),
        ("matern(1.5, r) + matern(0.3, 0*r)", lambda x, z: (1 + distance(x, z)) * np.exp(-distance(x, z)) + 1),
    ],
)
def test_values(text, pair):
    formula, expected = parse_formula(text), pytest.approx(np.array([[pair(x, z) for z in Z] for x in X], dtype=float))
    assert formula(X, Z) == expected
    assert (
        np.vectorize(lambda ball: float(enclose(ball)))(np.asarray(formula(exact_balls(X), exact_balls(Z)))) == expected
    )
    A, B = (np.vectorize(lambda value: exact(Fraction(value)), otypes=[object])(points) for points in (X, Z))
    assert Exactly(A[:, None], B[None], {}).number(formula.tree).astype(float) == expected
    assert parse_formula(as_text(formula.tree)).tree == formula.tree
    exec(as_function(formula, 3), written := {"np": np})
    with np.errstate(all="ignore"):
        assert np.array([[written["kernel"](x, z) for z in Z] for x in X]) == expected


@pytest.mark.parametrize(("nu", "t"), [(200, 3), (200, 40), (30, 1e-12), (0.01, 1e-100), (2.5, 600), (1, 1e10)])
def test_matern_at_extremes(nu, t):
    expected = 2 * (mpmath.mpf(t) / 2) ** nu * mpmath.besselk(nu, t) / mpmath.gamma(nu)
    assert parse_formula(f"matern({nu}, r)")([[0]], [[t]]) == pytest.approx(float(expected), rel=1e-10, abs=0)


def test_a_parameter_may_share_a_functions_name():
    assert parse_formula("gamma * gamma(4)", {"gamma": 0.5})(X, Z) == pytest.approx(3)


def test_parameters_survive_pickling():
    formula = pickle.loads(pickle.dumps(parse_formula("a * dot(x, z)", {"a": np.float32(2)})))
    assert formula(X, Z) == pytest.approx(2 * X @ Z.T)


@pytest.mark.parametrize(
    ("text", "words", "culprit"),
    [
        ("exp(-r^2 / sigma)", "--param sigma=VALUE", "sigma"),
        ("dot(x, y) + z", "y or z, not both", "y"),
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


@pytest.mark.parametrize(
    ("text", "words"),
    [("x - z", "is a vector"), ("x[3]", "at least 4 dimensions"), ("dot(x, z[0:2])", "of 2 and 3 coordinates")],
)
def test_what_depends_on_the_dimension(text, words):
    with pytest.raises(InputError, match=words):
        parse_formula(text)(X, Z)
