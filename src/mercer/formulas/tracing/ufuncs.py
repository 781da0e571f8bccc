"""NumPy's and SciPy's elementwise functions, as formulas."""

from mercer.formulas.functions import FUNCTIONS

# What NumPy and SciPy call a function, with the function as a formula in a and b.
UFUNCS = {
    **{name: f"a {op} b" for name, op in (("add", "+"), ("subtract", "-"), ("multiply", "*"), ("power", "^"))},
    **{name: f"a {op} b" for name, op in (("divide", "/"), ("true_divide", "/"), ("float_power", "^"))},
    "negative": "-a",
    "positive": "a",
    "conjugate": "a",
    "real": "a",
    "square": "a^2",
    "reciprocal": "1/a",
    "absolute": "abs(a)",
    "fabs": "abs(a)",
    "maximum": "max(a, b)",
    "minimum": "min(a, b)",
    "fmax": "max(a, b)",
    "fmin": "min(a, b)",
    "hypot": "sqrt(a^2 + b^2)",
    "exp2": "2^a",
    "log2": "log(a)/log(2)",
    "log10": "log(a)/log(10)",
    "radians": "a*pi/180",
    "deg2rad": "a*pi/180",
    "arcsinh": "log(a + sqrt(1 + a^2))",
    "arctanh": "log((1 + a)/(1 - a))/2",
    "degrees": "a*180/pi",
    "rad2deg": "a*180/pi",
    "ceil": "-floor(-a)",
    "trunc": "sign(a)*floor(abs(a))",
    "floor_divide": "floor(a/b)",
    "remainder": "a - b*floor(a/b)",
    "heaviside": "where(a == 0, b, a > 0)",
    "cbrt": "sign(a)*abs(a)^(1/3)",
    "arctan2": "where(a == 0, pi*(b < 0), sign(a)*arccos(b/sqrt(a^2 + b^2)))",
    "arccosh": "log(a + sqrt(a^2 - 1))",
    "xlogy": "where(a == 0, 0, a*log(b))",
    "entr": "where(a == 0, 0, -a*log(a))",
    "rel_entr": "where(b < 0, 1/0, where(a == 0, 0, a*log(a/b)))",
    "logit": "log(a/(1 - a))",
    "erfcx": "exp(a^2)*erfc(a)",
    "k0": "besselk(0, a)",
    "expit": "1/(1 + exp(-a))",
    "ndtr": "(1 + erf(a/sqrt(2)))/2",
    "j0": "besselj(0, a)",
    "j1": "besselj(1, a)",
    "k1": "besselk(1, a)",
    "hyp0f1": "wave(a - 1, 2*sqrt(-b))",
    "gammaln": "log(gamma(a))",
    "kve": "besselk(a, b)*exp(b)",
    "beta": "gamma(a)*gamma(b)/gamma(a + b)",
    "logaddexp": "log(exp(a) + exp(b))",
    **{
        function.source.rpartition(".")[2]: f"{name}({', '.join('ab'[: function.arguments[0]])})"
        for name, function in FUNCTIONS.items()
        if "." in function.source and not function.folds and name != "where"
    },
}
COMPARING = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="}
