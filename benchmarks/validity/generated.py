"""Random formulas whose parameters lie on both sides of the limits of validity."""

import random
import re
from dataclasses import dataclass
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
_DOMAINS: list[dict[str, Any]] = [
    *[{}] * 5,
    *({"low": a, "high": b} for a, b in ((0, 1), (0.1, 2), (-0.5, 0.5), (-1, 1))),
]


@dataclass(frozen=True)
class Sample:
    formula: str
    kind: str
    dim: int
    domain: dict[str, Any]


def generated(seed: int) -> Sample:
    rng = random.Random(seed)
    kind, dim, domain = (
        rng.choice(["kernel"] * 4 + ["variogram"]),
        rng.choice([1, 1, 2, 2, 3, 3, 4, 5]),
        rng.choice(_DOMAINS),
    )
    on_sphere = dim > 1 and rng.random() < 0.1

    def text(symbol: str, depth: int) -> str:
        options = [each for each in _GRAMMAR[symbol] if depth < 2 or not re.search("{[KV]}", each)]
        distance = "arccos(dot(x, z))" if on_sphere and rng.random() < 0.5 else near(rng.choice(_GRAMMAR["u"]))
        return re.sub(
            r"{(\w)}", lambda part: f"({text(part[1], depth + 1)})", near(rng.choice(options)).replace("{u}", distance)
        )

    def near(template: str) -> str:
        return re.sub(r"<([\d.]+)>", lambda part: f"({round(float(part[1]) + rng.choice(_NUDGES), 10)})", template)

    return Sample(
        text("K" if kind == "kernel" else "V", rng.choice([0, 1, 1])), kind, dim, {"sphere": 1} if on_sphere else domain
    )
