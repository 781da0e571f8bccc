"""The one table of functions: each on floats, on balls and as NumPy source, with the facts that proofs use."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from math import inf
from typing import Any, Literal

import numpy as np

from mercer.formulas import on_balls as balls

_MULTIPLIED = frozenset(range(2, 9))
_SERIES_TERMS = 12  # for Matérn where K_ν overflows; there t² ≪ ν, and each term gains about two digits
_PAST_ONE = 1e-12  # by which rounding may carry a cosine beyond ±1


def special(name: str) -> Callable[..., Any]:
    """SciPy is imported on first use, since it takes longer than most searches."""
    return lambda *values: getattr(import_module("scipy.special"), name)(*values)


def of_cosine(inverse: np.ufunc) -> Callable[[Any], Any]:
    """The dot product of two unit vectors can round to just over 1, which is no fault of the formula."""
    return lambda t: inverse(t if t.dtype == object else np.where(abs(t) < 1 + _PAST_ONE, np.clip(t, -1, 1), t))


def arccosh(t: Any) -> Any:
    """The cosh of a distance can round to just under 1."""
    return np.arccosh(t if t.dtype == object else np.where(t > 1 - _PAST_ONE, np.maximum(t, 1), t))


def power(base: Any, exponent: Any) -> Any:
    """A small whole power is multiplied out, which takes a tenth of the time and costs a few roundings."""
    if type(exponent) is not np.float64 or exponent not in _MULTIPLIED or np.result_type(base) != np.float64:
        return base**exponent
    half = power(base, exponent // 2) if exponent > 3 else base
    return half * half * base if exponent % 2 else half * half


def sinc(t: Any) -> Any:
    return np.where(t == 0, 1.0, np.sin(t) / t)


def matern(nu: Any, t: Any) -> Any:
    """2^(1−ν)/Γ(ν) · t^ν K_ν(t), in logarithms so that a large ν does not overflow."""
    t = np.abs(t)
    scaled = special("kve")(nu, t)
    value = np.exp((1 - nu) * np.log(2) - special("gammaln")(nu) + nu * np.log(t) - t + np.log(scaled))
    term = near_zero = np.ones_like(value)
    for k in range(1, _SERIES_TERMS):
        term = np.where(nu > k, -term * t * t / (4 * k * (nu - k)), 0.0)
        near_zero = near_zero + term
    # Beyond about 1e9 SciPy gives NaN, where the value has long since underflowed.
    return np.where(nu > 0, np.where(t > 1e8, 0.0, np.where(np.isfinite(scaled), value, near_zero)), np.nan)


def wave(nu: Any, t: Any) -> Any:
    """Γ(ν + 1) (2/t)^ν J_ν(t), which is ₀F₁(ν + 1; −t²/4)."""
    return np.where(nu > -1, special("hyp0f1")(nu + 1, -t * t / 4), np.nan)


def hyp2f1(a: Any, b: Any, c: Any, t: Any) -> Any:
    t = np.where(t < 1 + _PAST_ONE, np.minimum(t, 1), np.nan)
    return np.where((c > 0) & ((t < 1) | (c > a + b)), special("hyp2f1")(a, b, c, t), np.nan)


def gegenbauer(n: Any, alpha: Any, t: Any) -> Any:
    is_defined = (n == np.rint(n)) & (n >= 0) & (n <= balls.HIGHEST_DEGREE) & (alpha > 0)
    return np.where(is_defined, special("eval_gegenbauer")(np.where(is_defined, n, 0).astype(int), alpha, t), np.nan)


@dataclass(frozen=True)
class Facts:
    """About f(t), f(nu, t), f(a, nu, t) or f(a, b, nu, t). Values and derivatives are themselves formulas."""

    derivative: str = ""
    parity: Literal["even", "odd", ""] = ""
    trend: int = 0  # 1 if it rises and −1 if it falls; for an even function, as |t| grows
    bounds: tuple[float, float] = (-inf, inf)  # of its values
    requires: tuple[tuple[str, str], ...] = ()  # where it is defined: (formula, its relation to 0)
    values: Mapping[str, str] = field(default_factory=dict)  # exact ones, by argument; "inf" for the limit
    series_radius: str = ""  # if its power series at 0 has no negative coefficient, given that no order is negative


@dataclass(frozen=True)
class Function:
    """One that `folds` takes a single vector to a number, by joining its coordinates two at a time."""

    on_floats: Callable[..., Any]
    on_balls: Callable[..., Any]
    source: str  # NumPy's or SciPy's name for it, or an operator's symbol
    arguments: tuple[int, int] = (1, 1)  # the fewest and the most
    facts: Facts = Facts()
    folds: bool = False

    @property
    def is_operator(self) -> bool:
        return not self.source[0].isalpha()


def _operator(ufunc: Callable[..., Any], on_balls: Callable[..., Any], symbol: str) -> Function:
    return Function(ufunc, on_balls, symbol, (2, 2))


def _numpy(name: str, on_balls: str = "", **facts: Any) -> Function:
    return Function(getattr(np, name), balls.method(on_balls or name), f"np.{name}", facts=Facts(**facts))


def _scipy(name: str, on_balls: Callable[..., Any], count: int = 1, **facts: Any) -> Function:
    return Function(special(name), on_balls, f"scipy.special.{name}", (count, count), Facts(**facts))


_UNIT = (("1 - t", ">="), ("1 + t", ">="))
_ODD_RISING: dict[str, Any] = {"parity": "odd", "trend": 1}
_ARCSIN = Facts("(1 - t^2)^-0.5", "odd", 1, (-2, 2), _UNIT, {"0": "0", "0.5": "pi/6", "1": "pi/2"}, "1")
_ARCCOS = Facts("-(1 - t^2)^-0.5", "", -1, (0, 4), _UNIT, {"-1": "pi", "0": "pi/2", "0.5": "pi/3", "1": "0"})
_MATERN = Facts("", "even", -1, (0, 1), (("nu", ">"),), {"0": "1", "inf": "0"})
# Proofs write every other order as a Matérn profile.
_BESSEL_K0 = Facts("-matern(1, t)/t", "", -1, (0, inf), (("t", ">"),))
_WAVE = Facts("-t/(2*nu + 2) * wave(nu + 1, t)", "even", requires=(("nu + 1", ">"),), values={"0": "1"})
_ARCCOSH = Facts("(t - 1)^-0.5 * (t + 1)^-0.5", "", 1, (0, inf), (("t - 1", ">="),), {"1": "0"})
_HYP2F1 = Facts(
    "a*b/nu * hyp2f1(a + 1, b + 1, nu + 1, t)",
    requires=(("nu", ">"), ("1 - t", ">="), ("max(1 - t, nu - a - b)", ">")),
    values={"0": "1"},
    series_radius="1",
)

FUNCTIONS: dict[str, Function] = {
    "+": _operator(np.add, operator.add, "+"),
    "-": _operator(np.subtract, operator.sub, "-"),
    "*": _operator(np.multiply, operator.mul, "*"),
    "/": _operator(np.divide, balls.divide, "/"),
    "^": _operator(power, balls.power, "**"),
    "<": _operator(np.less, balls.comparison(operator.lt, operator.ge), "<"),
    "<=": _operator(np.less_equal, balls.comparison(operator.le, operator.gt), "<="),
    ">": _operator(np.greater, balls.comparison(operator.gt, operator.le), ">"),
    ">=": _operator(np.greater_equal, balls.comparison(operator.ge, operator.lt), ">="),
    "==": _operator(np.equal, balls.comparison(operator.eq, operator.ne), "=="),
    "!=": _operator(np.not_equal, balls.comparison(operator.ne, operator.eq), "!="),
    "negative": Function(np.negative, operator.neg, "-"),
    "where": Function(lambda test, a, b: np.where(test != 0, a, b), balls.where, "np.where", (3, 3)),
    "max": Function(np.maximum, balls.maximum, "np.max", (1, 9), folds=True),
    "min": Function(np.minimum, balls.minimum, "np.min", (1, 9), folds=True),
    "sum": Function(np.add, operator.add, "np.sum", folds=True),
    "prod": Function(np.multiply, operator.mul, "np.prod", folds=True),
    "dot": Function(np.add, operator.add, "np.dot", (2, 2), folds=True),
    "norm": Function(np.add, operator.add, "np.linalg.norm", (1, 2), folds=True),
    "abs": Function(np.abs, abs, "np.abs", facts=Facts("", "even", 1, (0, inf), values={"0": "0"})),
    "sign": Function(np.sign, balls.sign, "np.sign"),
    "floor": Function(np.floor, balls.floor, "np.floor"),
    "round": Function(np.rint, balls.nearest, "np.rint"),
    "sqrt": Function(np.sqrt, balls.sqrt, "np.sqrt"),
    "exp": _numpy("exp", derivative="exp(t)", trend=1, bounds=(0, inf), values={"0": "1"}, series_radius="inf"),
    "expm1": _numpy("expm1"),
    "log": _numpy("log", derivative="1/t", trend=1, requires=(("t", ">"),), values={"1": "0"}),
    "log1p": _numpy("log1p"),
    "sin": _numpy("sin", derivative="cos(t)", parity="odd", bounds=(-1, 1), values={"0": "0"}),
    "cos": _numpy("cos", derivative="-sin(t)", parity="even", bounds=(-1, 1), values={"0": "1"}),
    "tan": _numpy(
        "tan",
        derivative="1 + tan(t)^2",
        parity="odd",
        requires=(("cos(t)", "!="),),
        values={"0": "0"},
        series_radius="pi/2",
    ),
    "arcsin": Function(of_cosine(np.arcsin), balls.arcsin, "np.arcsin", facts=_ARCSIN),
    "arccos": Function(of_cosine(np.arccos), balls.arccos, "np.arccos", facts=_ARCCOS),
    "arccosh": Function(arccosh, balls.arccosh, "np.arccosh", facts=_ARCCOSH),
    "arctan": _numpy(
        "arctan",
        "atan",
        derivative="1/(1 + t^2)",
        bounds=(-1.5708, 1.5708),
        values={"0": "0", "1": "pi/4", "inf": "pi/2"},
        **_ODD_RISING,
    ),
    "sinh": _numpy("sinh", derivative="cosh(t)", values={"0": "0"}, series_radius="inf", **_ODD_RISING),
    "cosh": _numpy(
        "cosh", derivative="sinh(t)", parity="even", trend=1, bounds=(1, inf), values={"0": "1"}, series_radius="inf"
    ),
    "tanh": _numpy("tanh", derivative="cosh(t)^-2", bounds=(-1, 1), values={"0": "0", "inf": "1"}, **_ODD_RISING),
    "gamma": _scipy("gamma", balls.method("gamma"), requires=(("t", ">"),), values={"0.5": "sqrt(pi)", "1": "1"}),
    "erf": _scipy(
        "erf",
        balls.method("erf"),
        derivative="2/sqrt(pi) * exp(-t^2)",
        bounds=(-1, 1),
        values={"0": "0", "inf": "1"},
        **_ODD_RISING,
    ),
    "erfc": _scipy("erfc", balls.method("erfc")),
    "besselj": _scipy("jv", balls.besselj, 2),
    "besselk": _scipy("kv", balls.besselk, 2, **vars(_BESSEL_K0)),
    "sinc": Function(sinc, balls.method("sinc"), "sinc"),
    "matern": Function(matern, balls.matern, "matern", (2, 2), _MATERN),
    "wave": Function(wave, balls.wave, "wave", (2, 2), _WAVE),
    "hyp2f1": Function(hyp2f1, balls.hyp2f1, "scipy.special.hyp2f1", (4, 4), _HYP2F1),
    "gegenbauer": Function(
        gegenbauer, balls.gegenbauer, "scipy.special.eval_gegenbauer", (3, 3), Facts(requires=(("nu", ">"),))
    ),
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
ROUNDINGS = ("floor", "round")
NAMED = {name: function for name, function in FUNCTIONS.items() if not function.is_operator}
