"""Random formulas: near the limits of validity, wild, or valid by construction."""

import math
import random
import re
from dataclasses import dataclass, field, replace
from typing import Any

_NUDGES = (0, 0, 0, 1e-9, -1e-9, 1e-3, -1e-3, 0.05, -0.05, 0.3, -0.3, 1, -1)

# <v> is a number near v, {K} a kernel, {V} a variogram, {u} a distance and {f} a function of one point.
_GRAMMAR = {
    "K": [
        *("exp(-{V})", "1/(<1> + {V})^<0.5>", "exp(-({V})^<1>)", "{K} * {K}", "{K} + <0> * {K}", "{K} + {K}"),
        *("({K})^<2>", "({K}) - <0>", "exp(<0> * {K})", "sinh({K})", "1/(<2> - {K})", "{f} * ({K})"),
        *("{P}", "{P}", "{P}", "{P}", "{D}", "{D}", "where(r == 0, <1>, {P})", "{P} + <0> * (r == 0)"),
    ],
    "P": [
        *("(1 - <3>*{u}^2)/(1 + {u}^2)^3", "(1 - <0.5>*{u}^1.5) * exp(-{u}^1.5)", "1 - ({u}^<2>/(1 + {u}^2))^<1>"),
        *("besselk(<0>, sqrt(<1> + {u}^2))", "exp(<1>*{u}^2) * erfc({u})"),
        *("exp(-{u}^<2>)", "(1 + <1>*{u}) * exp(-{u})", "(1 + {u} + <0.3333>*{u}^2) * exp(-{u})", "matern(<1.5>, {u})"),
        *("max(1 - {u}, 0)^<1>", "max(1 - {u}, 0)^<1.5>", "max(1 - {u}, 0)^<2>", "max(1 - {u}, 0)^4 * (1 + <4>*{u})"),
        *("exp(-<1>*{u}) * cos({u})", "exp(-<1.732>*{u}) * cos({u})", "(1 - <1>*{u}^2) * exp(-{u}^2)", "cos({u})"),
        *("(1 - <0.5>*{u}) * exp(-{u})", "exp(-{u}) - <0.5> * exp(-2*{u})", "exp(-{u}) - <0.597> * exp(-{u}^2)"),
        *(
            "wave(<0>, {u})",
            "wave(<0.5>, {u})",
            "sinc({u})^<2>",
            "1/cosh({u})^<1>",
            "erfc({u}^<1>)",
            "(1 + {u}^<2>)^-1",
        ),
        *("where({u} < <1>, 1 - 1.5*{u} + 0.5*{u}^3, 0)", "where({u} < 1, <1> - {u}, 0)", "1 - tanh({u}^<1>)"),
        *(
            "1 - ({u}/(1 + {u}))^<1>",
            "(1 - <1>*{u}^2)/(1 + {u}^2)^3",
            "exp(-{u}^2) - <0.5> * exp(-{u}^2/4)",
            "<1> - {u}",
        ),
        *("exp(-{u}) * (cos({u}) + <1>*sin({u}))", "max(1 - {u}, 0)^<3> * (1 + 3*{u})", "max(exp(-{u}), <0.5>)"),
        *(
            "where({u} < 1, (1 - {u})*cos(pi*{u}) + <1>*sin(pi*{u})/pi, 0)",
            "{u}^2 - {u} + <0.1667>",
            "log(1 + 1/(<1> + {u}))",
        ),
    ],
    "D": [
        *(
            "gamma(x[0] + <1>*z[0] + <1>)",
            "norm(x + z)^<1> - <1>*r",
            "sum(max(<0>, min(x, z)))",
            "sum(min(<0.5>, x, z))",
        ),
        *("where(x[0] < 0.25, where(z[0] < <0.25>, exp(-r), <0>), where(z[0] < 0.25, <0>, <1>))",),
        *("exp(-r^2) - exp(-dot(x, x) - dot(z, z))*(1 + <2>*dot(x, z))", "sum(floor(3*x) == floor(<3>*z))"),
        *("exp(-r^2) + <1>*exp(-(x[0] - z[1])^2 - <1>*(x[1] - z[0])^2)", "(<1> - exp(-x[0] - z[0]))/(x[0] + z[0])"),
        *("(1 + abs(x[1] - z[1]))^<1>/((1 + abs(x[1] - z[1]))^2 + (x[0] - z[0])^2)^<1>",),
        *("dot(x, z)", "(dot(x, z) + <0>)^2", "(1 + dot(x, z))^<2>", "1/(<1> - dot(x, z))", "arcsin(<1>*dot(x, z))"),
        *("sum(min(x, z))", "sum(min(x, z) - <1>*x*z)", "sum(1/(x + z + <0>))", "prod(<1> - max(x, z))"),
        *("sum(1 + x + z + <1>*x*z)", "sum(cosh(x + z) - <1>)", "sum(<0> + cos(x - z) + <0>*cos(x + z))"),
        *(
            "exp(-r^2) - <1>*exp(-dot(x, x) - dot(z, z))",
            "norm(x)^1.5 + norm(z)^1.5 - <1>*r^1.5",
            "exp(dot(x, z)) - <1>",
        ),
        *("sum(min(x, z)^3/<3> + abs(x - z)*min(x, z)^2/2)", "dot(x, z)^2 - <0.3333>", "-log(<1> - dot(x, z))"),
        *("exp(-r^2/(1 + norm(x) + norm(z)))/(1 + norm(x) + norm(z))^<1>", "exp(-r) - <1>*exp(-norm(x + z))"),
        *(
            "sqrt(norm(x) + norm(z)) - (<1>*r)^0.5",
            "sum(min(x, z))/sum(max(x, z))^<1>",
            "sum(sinh(min(x, z))*sinh(<1> - max(x, z)))",
        ),
    ],
    "V": [
        *("{u}^<2>", "{u}^<1>", "{u}", "{u}^2", "log(<1> + {V})", "({V})^<1>", "<1> - ({K})", "{V} + <0> * {V}"),
        *("sum(abs(x - z)^<2>)", "sum(max(x, z))", "sum(sin(x - z)^2)", "min({u}, <1>)", "sqrt(<1> + {V})", "<1>*{V}"),
        *("({V})/(<1> + {V})", "arctan({u}^<1>)", "sum(x + <1>*z)", "r^2 - <0>*r"),
    ],
    "u": [
        "r",
        "r",
        "r",
        "r",
        "r",
        "(r/2)",
        "abs(x[0] - z[0])",
        "norm(tanh(x) - tanh(z))",
        "norm(x - z, <2>)",
        "norm(x - z, <4>)",
    ],
    "f": ["norm(x)*norm(z)^<1>", "exp(x[0])*exp(<1>*z[0])", "x[0]*z[0]"],
}

# {w:T} is any function of T, and may be undefined somewhere. {t:T} is defined everywhere, and {n:T} is never negative.
_FUNCTIONS = {
    "t": [
        *("T", "T", "T^2", "T^3", "abs(T)", "sign(T)", "floor(T)", "round(T)", "exp(T)", "exp(-T)", "sin(T)", "cos(T)"),
        *("tanh(T)", "arctan(T)", "erf(T)", "erfc(T)", "sinh(T)", "cosh(T)", "expm1(T)", "sinc(T)", "1/(1 + T^2)"),
        *("max(T, {c})", "min(T, {c})", "where(T > {c}, {t:T}, {c})", "where(T == 0, {c}, {t:T})", "(T < {c})"),
        *("{t:T} + {t:T}", "{t:T} * {t:T}", "{c} - {t:T}", "{c} * {t:T}", "{t:(T + {c})}", "{t:(-T)}", "{n:T}"),
        *("{t:tanh(T)}", "{t:abs(T)}", "matern(1.5, T)", "besselj(0, T)", "{t:T} + {0} * T"),
    ],
    "n": [
        *("T^2", "abs(T)", "exp(T)", "max(T, 0)", "1 + tanh(T)", "2 + arctan(T)", "1 + sign(T)", "abs(floor(T))"),
        *("abs({t:T})", "({t:T})^2", "log1p(T^2)", "sqrt(abs(T))", "erfc(T)", "where(T > {c}, 1, 2)"),
    ],
    "w": [
        *("{t:T}", "{t:T}", "{t:T}", "{c} - {t:T}", "{c} + {t:T}", "1/T", "1/(T + {c})", "log(T)", "log(T + {c})"),
        *("sqrt(T)", "T^{c}", "tan(T)", "arcsin(T)", "arccos(T)", "gamma(T)", "T*besselk(1, T)", "{w:T}/{w:T}"),
        *("{w:T} * {w:T}", "{w:T} + {w:T}", "{w:T} - {w:T}", "where(T == 0, 1, {w:T})", "{w:exp(T)}", "{w:(1 - T)}"),
    ],
}

# {a} and {b} are one function of one point, taken at x and at z, and {A} and {B} one that is never negative.
_WILD = {
    "K": [
        *("sum({w:max(x, z)})", "sum({w:min(x, z)})", "prod({w:min(x, z)} * {w:max(x, z)})", "{w:r}", "{w:r}"),
        *("{w:dot(x, z)}", "sum({w:(x + z)})", "sum({w:(x - z)})", "prod({w:abs(x - z)})", "sum({w:(x*z)})"),
        *("where(r == 0, 1, sum({w:(x - z)}))", "{w:(r^2)}", "{a} * {b} + {c} * ({a} + {b})", "min({a}, {b})"),
        *("{K} != 0", "{K} > {c}", "{K} == {c}", "sign({K})", "floor({K})", "abs({K})", "{a} == {b}", "{w:{K}}"),
        *("{K} + {c} * {K}", "{K} * {K}", "exp(-{V})", "{c} - {V}", "max({K}, {K})", "where({a}*{b} > 0, {K}, {c})"),
        *("sum((x - {c}*sum(x)) * (z - {c}*sum(z))) + {c}*sum(x)*sum(z)", "sum(x*z) + {c}*sum(x)*sum(z)"),
        *("sum(x*z*sum({t:x})*sum({t:z}))", "max(x*z)", "min(x*z)", "sum(1) - r^2", "{w:sum(abs(x - z))}"),
        *("{w:r} + {c} * max(0, 1 - r)^2", "sum({w:x} * {w:z})", "sum(where(x > 0, 1, -1)*where(z > 0, 1, -1))"),
    ],
    "V": [
        *("sum({w:min(x, z)} - {w:max(x, z)})", "sum({w:max(x, z)})", "{w:r}", "{w:{V}}", "{c} - {K}", "r", "r^2"),
        *("abs({a} - {b})^{c}", "max({a}, {b})", "{V} + {c} * {V}", "{a} != {b}", "{V} > 0", "max(abs(x - z))"),
        *("sum({w:abs(x - z)})", "{V} * {V}", "min({V}, {c})"),
    ],
}
# {p} is positive, and {0} is zero in disguise.
_VALID = {
    "K": [
        *("{a} * {b}", "{a} * {b} * {K}", "min({A}, {B})", "1/(1 + max({A}, {B}))", "{a} == {b}", "cos({a} - {b})"),
        *("{K} + {p} * {K}", "{K} * {K}", "({K})^2", "exp({p} * {K})", "sinh({K})", "{K} + {p}", "{K} + (r == 0)"),
        *("exp(-{p} * {V})", "1/({p} + {V})^{p}", "matern({p}, sqrt({V}))", "1/cosh(sqrt({V}))", "erfc(sqrt({V}))"),
        *("max(0, 1 - {p} * abs({a} - {b}))", "max(0, 1 - r)^3", "exp(-r) + 1000 * max(0, 1 - r)^3", "dot(x, z)"),
        *("{K} + {0} * ({a} + {b})", "{K} - {0}", "sinc({a} - {b})", "1/(1 + {A} + {B})", "{A} + {B} - abs({A} - {B})"),
        *("sum((x - sum(x)) * (z - sum(z)))", "sum(x*z) - sum(x)*sum(z)/sum(1)", "prod(1 + x*z)", "exp(-r) * cos(r/4)"),
        *("where({a}*{b} > 0, 1, 0)", "(1 + r) * exp(-r)", "exp(-r) - 0.4 * exp(-2*r) * exp(-{0})", "wave(1.5, r)"),
    ],
    "V": [
        *("r", "r^2", "abs({a} - {b})", "({a} - {b})^2", "{a} != {b}", "sum(abs(x - z))", "1 - cos({a} - {b})"),
        *("{V} + {p} * {V}", "sqrt({V})", "({V})^0.7", "log(1 + {V})", "1 - 1/(1 + {V})", "1 - exp(-{V})"),
        *("max({A}, {B})", "{A} + {B}", "{V} + {0} * r^3", "min(abs({a} - {b}), {p})", "sum(sin(x - z)^2)"),
    ],
}
_CONSTANTS = {
    "c": ["1", "1", "2", "0.5", "0", "-1", "-0.5", "3", "0.1", "-2", "1.5", "100", "0.01", "pi/2", "sqrt(2)"],
    "p": ["1", "2", "0.5", "0.1", "1.5", "30", "pi", "log(2)"],
    "0": ["log(6) - log(2) - log(3)", "sin(1)^2 + cos(1)^2 - 1", "sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2)", "0"],
}
# With a dimension, or 0 for any, and a domain.
_SPECIAL: list[tuple[str, int, dict[str, Any]]] = [
    ("exp(-arccosh(<1> + r^2/(2*x[1]*z[1]))^<1>)", 2, {"low": 0.1, "high": 9}),
    ("exp(-arccosh(1 + <2>*r^2/((1 - dot(x, x))*(1 - dot(z, z)))))", 2, {"low": -0.7, "high": 0.7}),
    ("exp(-<0.3>*arccosh(sqrt(1 + dot(x, x))*sqrt(1 + dot(z, z)) - <1>*dot(x, z)))", 0, {}),
    ("exp(-arccosh(<1> + r^<2>)^<1>)", 0, {}),
    ("hyp2f1(<0.3>, <1>, <1>, -r^<2>)", 0, {}),
    ("hyp2f1(<2>, <1>, <1>, -r^2)", 0, {}),
    ("hyp2f1(<0>, <1>, <2.5>, dot(x, z))", 3, {"sphere": 1}),
    ("max(0, 1 - r^2)^<2.5>*hyp2f1(<1>, 1.5, 3.5, max(0, 1 - r^2))", 0, {}),
    ("max(0, 1 - r^2)^3.5*hyp2f1(<1.5>, <2>, 4.5, max(0, 1 - r^2))", 0, {}),
    ("gegenbauer(3, <0.5>, dot(x, z)) + <0>*gegenbauer(2, 1, dot(x, z))", 3, {"sphere": 1}),
    ("(abs(x)^1.2 + abs(z)^1.2)^1.5 - <1>*abs(x - z)^<1.8>", 1, {}),
    ("(x + z)^<2> - x^2 - z^2", 1, {"low": 0}),
    ("exp((<0> + x + z)^<2>/50)", 1, {"low": 0, "high": 9}),
    ("exp(-(x + z)*log(x + z + <0>)/(-<1>))", 1, {"low": 0.1, "high": 3}),
    ("1/(x*z + <1>*abs(x - z)^<1>)", 1, {"low": 0.1, "high": 9}),
    ("((<1> + dot(x, x))*(1 + dot(z, z)) - <1>*dot(x, z)^2)^-<0.5>", 0, {}),
    ("1/(<1>*norm(x)*norm(z) - dot(x, z))", 2, {"low": 0.1, "high": 3}),
    ("exp(x[0] + z[0])*{P}", 0, {}),
    ("(<0> + x[0]^2)*(<0> + z[0]^2)*{P}", 0, {}),
    ("{P}", 3, {"sphere": 1}),
    ("{P}*(<1> + x[0]*z[0])", 2, {"sphere": 2}),
    ("max(0, 1 - sqrt(2 - 2*dot(x, z)))^<2>", 3, {"sphere": 1}),
    ("exp(-<1>*r)*cos(<0.577>*r)", 0, {}),
]
# A kernel, its derivative in z[0], and the derivative of that in x[0], with h for x[0] − z[0].
_WITH_SLOPES = [
    ("exp(-r^2/2)", "<1>*h*exp(-r^2/2)", "(<1.0> - h^2)*exp(-r^2/2)"),
    ("exp(-r^2/2)", "h*exp(-r^2/2)", "(1 - h^2)*exp(-r^2/2)"),
    ("(3 + 3*r + r^2)*exp(-r)", "h*(1 + r)*exp(-r)", "(<1> + r - h^2)*exp(-r)"),
    ("(1 + abs(h))*exp(-abs(h))", "h*exp(-abs(h))", "(1 - <1>*abs(h))*exp(-abs(h))"),
    ("exp(-abs(h))", "sign(h)*exp(-abs(h))", "-exp(-abs(h))"),
    ("cos(r^2)", "2*h*sin(r^2)", "2*sin(r^2) + 4*h^2*cos(r^2)"),
    ("<0> + cos(h)", "sin(h)", "cos(h)"),
    ("(1 + r^2)^-<1>", "2*<1>*h*(1 + r^2)^(-<1> - 1)", "2*<1>*(1 + r^2 - 2*(<1> + 1)*h^2)*(1 + r^2)^(-<1> - 2)"),
    ("1 - abs(h)^3", "3*h*abs(h)", "6*abs(h)"),
]
_MIXINGS = [
    [["1", "<1>"], ["<1>", "1"]],
    [["4", "-<2>"], ["-<2>", "<1>"]],
    [["1", "0"], ["0", "<0>"]],
    [["2", "1"], ["<1>", "2"]],
    [["1", "<1>*z[0]"], ["<1>*x[0]", "x[0]*z[0]"]],
    [["1", "-<0.5>", "-<0.5>"], ["-<0.5>", "1", "-<0.5>"], ["-<0.5>", "-<0.5>", "1"]],
]
_NUMBER = re.compile(r"(?<![\w.\[])(?<!e-)\d+(\.\d+)?(?![\w.])")
_OF_ONE_POINT = ("{F:X[0]}", "{F:X[0]}", "sum({F:X})", "{F:norm(X)}", "{F:sum(X)}", "max({F:X})")
_ENDS = (
    *[(None, None)] * 5,
    *((0, 1), (0.1, 2), (-0.5, 0.5), (-1, 1), (0, 10), (-0.01, 5), (-5, -1), (-3, 0)),
    *((0, None), (0, None), (1, None), (None, 0), (-1, None)),
)
_MOST_DIMS = 5  # some of the formulas that are valid by construction hold no further
_LONGEST = 600  # characters
_HOLE = re.compile(r"{(\w)(?::([^{}]*))?}")


@dataclass(frozen=True)
class Sample:
    formula: str
    kind: str
    dim: int
    domain: dict[str, Any]
    is_valid: bool = False  # by construction; otherwise nothing is known
    span: tuple[float, float] | None = None  # of the parameter a
    for_all: dict[str, tuple[float, float]] = field(default_factory=dict)


def generated(seed: int) -> Sample:
    rng = random.Random(seed)
    while len((sample := _drawn(rng)).formula) > _LONGEST:
        pass
    return sample


def of_families(seed: int) -> Sample:
    """With several parameters, several outputs or a special function, or with a range that only points can refute."""
    rng = random.Random(seed)
    draw = rng.random()
    if draw < 0.35:
        sample = _with_outputs(rng)
    elif draw < 0.6:
        template, dim, domain = rng.choice(_SPECIAL)
        formula = _nudged(rng, template.replace("{P}", f"({_near_a_limit(rng, 'P', False)})"))
        sample = Sample(formula, "kernel", dim or rng.choice([1, 2, 3]), domain)
    else:
        must_be_valid = rng.random() < 0.6  # at its own numbers, or else few families would be
        while (sample := generated(rng.getrandbits(40))).span or (must_be_valid and not sample.is_valid):
            pass
    if rng.random() < 0.08:
        return _with_a_range(rng, replace(sample, is_valid=False))
    return _with_intervals(rng, sample) if draw >= 0.6 or rng.random() < 0.3 else sample


def _with_intervals(rng: random.Random, sample: Sample) -> Sample:
    """A few of its numbers become parameters, each wherever it stands or in one place only."""
    formula, spans = sample.formula, {}
    for name in rng.sample(["a", "b", "t", "nu"], rng.randint(1, 3)):
        if not (numbers := list(_NUMBER.finditer(formula))):
            break
        chosen = rng.choice(numbers)
        places = [each for each in numbers if each[0] == chosen[0]] if rng.random() < 0.6 else [chosen]
        for place in reversed(places):
            formula = f"{formula[: place.start()]}{name}{formula[place.end() :]}"
        value = float(chosen[0])
        low = rng.choice([0, 0, 0, -math.inf, value, value / 2, round(value - 0.01, 12)])
        spans[name] = (
            low,
            rng.choice([each for each in (math.inf, math.inf, value, 2 * value, value + 0.5) if each > low]),
        )
    return replace(sample, formula=formula, is_valid=False, for_all=spans)


def _with_outputs(rng: random.Random) -> Sample:
    dim = rng.choice([1, 1, 2, 3])
    if (draw := rng.random()) < 0.35:
        return _multivariate_matern(rng, dim)
    if draw < 0.7:
        k, slope, bend = (each.replace("h", "(x[0] - z[0])") for each in rng.choice(_WITH_SLOPES))
        rows = [[k, slope], [f"-({slope})" if rng.random() < 0.9 else slope, bend]]
    else:
        terms = [(rng.choice(_MIXINGS), _near_a_limit(rng, "K", False)) for _ in range(rng.randint(1, 2))]
        size = min(len(mixing) for mixing, _ in terms)
        rows = [[" + ".join(f"{B[i][j]}*({k})" for B, k in terms) for j in range(size)] for i in range(size)]
    near = {number: _nudged(rng, number) for number in re.findall(r"<[\d.]+>", str(rows))}
    low, high = rng.choice(_ENDS)
    return Sample(
        re.sub(r"<[\d.]+>", lambda part: near[part[0]], _matrix(rows)), "kernel", dim, {"low": low, "high": high}
    )


def _multivariate_matern(rng: random.Random, dim: int) -> Sample:
    """With one length and the mean smoothness across, the limit of ρ is known (Gneiting, Kleiber and Schlather)."""
    first, second = (rng.choice([0.3, 0.5, 1, 1.5, 2.5]) for _ in range(2))
    across = round((first + second) / 2, 3)
    size = [math.gamma(nu + dim / 2) / math.gamma(nu) for nu in (first, second, across)]
    share = rng.choice([0.1, 0.5, 0.999, 0.999, 1.001, 1.2])
    rho = round(rng.choice([1, -1]) * share * math.sqrt(size[0] * size[1]) / size[2], 6)
    is_plain = rng.random() < 0.5
    rates = [1, 1, 1] if is_plain else rng.choices([0.5, 1, 1, 2], k=3)
    if not is_plain:
        across = round(across + rng.choice([0, 0, -0.1, 0.5]), 3)
    a, b, c = (f"matern({nu}, {rate}*r)" for nu, rate in zip((first, second, across), rates, strict=True))
    return Sample(_matrix([[a, f"{rho}*{c}"], [f"{rho}*{c}", b]]), "kernel", dim, {}, is_valid=is_plain and share < 1)


def _matrix(rows: list[list[str]]) -> str:
    return str(rows).replace("'", "")


def _nudged(rng: random.Random, template: str) -> str:
    return re.sub(r"<([\d.]+)>", lambda part: f"({round(float(part[1]) + rng.choice(_NUDGES), 10)})", template)


def _drawn(rng: random.Random) -> Sample:
    kind = rng.choice(["kernel"] * 3 + ["variogram"])
    dim = rng.choice([1, 1, 1, 2, 2, 3, 3, 4, _MOST_DIMS])
    on_sphere = dim > 1 and rng.random() < 0.15
    start, grammar = "K" if kind == "kernel" else "V", rng.choice([_GRAMMAR, _WILD, _WILD, _VALID])
    if grammar is _GRAMMAR:
        formula = _near_a_limit(rng, start, on_sphere)
    else:
        formula = _filled(rng, grammar, f"{{{start}}}", 0)[1:-1]
    if grammar is _WILD and on_sphere and rng.random() < 0.5:
        formula = re.sub(r"\br\b", "arccos(dot(x, z))", formula)
    length = float(f"{10 ** rng.uniform(-3, 4):.1g}") if rng.random() < 0.5 else 1.0
    sample = Sample(formula, kind, dim, _domain(rng, dim, length, on_sphere), is_valid=grammar is _VALID)
    if grammar is not _VALID and rng.random() < 0.03:
        sample = _with_a_range(rng, sample)
    if length != 1:
        sample = replace(sample, formula=re.sub(r"\b[xzr]\b(\[\d\])?", rf"(\g<0>/{length})", sample.formula))
    return sample


def _domain(rng: random.Random, dim: int, length: float, on_sphere: bool) -> dict[str, Any]:
    if on_sphere:
        return {"sphere": length}
    unit = length if rng.random() < 0.8 else 1.0
    if dim > 1 and rng.random() < 0.1:  # each axis has its own ends
        lows, highs = zip(*rng.choices([ends for ends in _ENDS if None not in ends], k=dim), strict=True)
        return {"low": [_times(unit, each) for each in lows], "high": [_times(unit, each) for each in highs]}
    low, high = rng.choice(_ENDS)
    return {"low": _times(unit, low), "high": _times(unit, high)}


def _times(unit: float, end: float | None) -> float | None:
    return None if end is None else float(f"{unit * end:.6g}")


def _with_a_range(rng: random.Random, sample: Sample) -> Sample:
    """One of its numbers becomes the parameter."""
    numbers = list(_NUMBER.finditer(sample.formula))
    if not numbers:
        return sample
    chosen = rng.choice(numbers)
    value, formula = float(chosen[0]), f"{sample.formula[: chosen.start()]}a{sample.formula[chosen.end() :]}"
    return replace(sample, formula=formula, span=(round(value - rng.choice([0.1, 1, 2]), 3), round(value + 1, 3)))


def _near_a_limit(rng: random.Random, start: str, on_sphere: bool) -> str:
    def text(symbol: str, depth: int) -> str:
        options = [each for each in _GRAMMAR[symbol] if depth < 2 or not re.search("{[KV]}", each)]
        distance = "arccos(dot(x, z))" if on_sphere and rng.random() < 0.5 else _nudged(rng, rng.choice(_GRAMMAR["u"]))
        template = _nudged(rng, rng.choice(options)).replace("{u}", distance)
        return re.sub(r"{(\w)}", lambda part: f"({text(part[1], depth + 1)})", template)

    return text(start, rng.choice([0, 1, 1]))


def _filled(rng: random.Random, grammar: dict[str, list[str]], template: str, depth: int) -> str:
    """The template with each hole filled, the innermost first."""
    for at_x, at_z, family in ("abt", "ABn"):
        if f"{{{at_x}}}" in template:
            function = _filled(rng, grammar, rng.choice(_OF_ONE_POINT).replace("F", family), depth + 1)
            template = template.replace(f"{{{at_x}}}", f"({function.replace('X', 'x')})")
            template = template.replace(f"{{{at_z}}}", f"({function.replace('X', 'z')})")

    def filling(hole: re.Match[str]) -> str:
        symbol, argument = hole.groups()
        options = (grammar | _FUNCTIONS | _CONSTANTS)[symbol]
        if depth >= 2:
            options = [each for each in options if not re.search(f"{{[KV{symbol}]", each)] or options
        chosen = rng.choice(options).replace("T", argument or "")
        return f"({_filled(rng, grammar, chosen, depth + 1)})"

    while _HOLE.search(template):
        template = _HOLE.sub(filling, template)
    return template
