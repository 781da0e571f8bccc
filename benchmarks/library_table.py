"""Check the built-in kernels of four libraries, and write docs/libraries.md.

    python -m benchmarks.library_table

It needs scikit-learn, GPyTorch, tinygp and george, and takes a few minutes.
"""

from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mercer.api.checking import check_kernel
from mercer.checks import Failure
from mercer.properties.runners.snippets import literal

PAGE = Path(__file__).parents[1] / "docs" / "libraries.md"
_MOST_SHOWN = 24  # numbers in an input that is printed in full

_INTRODUCTION = """\
# Verdicts on four libraries

`mercer.check_kernel` with its defaults, on each library's built-in kernels. The box is [−3, 3]² unless a row says
otherwise. "passed" means that nothing was found wrong, which is not a proof. A failure is about one kernel on one
box, and some are known to the library: the sigmoid kernel is offered although it is indefinite, and a periodic
function of a distance is meant for one dimension.

`python -m benchmarks.library_table` writes this page. [The checks](checks.md) explains each name, and
[the guide for maintainers](ci.md) how each library's kernels are called.
"""


@dataclass(frozen=True)
class Row:
    source: str  # an expression in the module's names
    options: dict[str, Any] = field(default_factory=dict)


def rows(*sources: str, **options: Any) -> list[Row]:
    return [Row(source, options) for source in sources]


FAR: dict[str, Any] = {"low": 1e6, "high": 1e6 + 10}
# The distribution, the module of its kernels, and the kernels.
LIBRARIES = [
    (
        "scikit-learn",
        "sklearn.gaussian_process.kernels",
        rows("RBF()", *(f"Matern(nu={nu})" for nu in (0.5, 1.5, 2.5, 25)), "RationalQuadratic()", "DotProduct()")
        + rows("ConstantKernel()", "RBF() + WhiteKernel()", "ExpSineSquared()")
        + rows("ExpSineSquared()", dim=1)
        + rows("RBF()", **FAR),
    ),
    (
        "scikit-learn",
        "sklearn.metrics.pairwise",
        rows("linear_kernel", "polynomial_kernel", "rbf_kernel", "laplacian_kernel", "cosine_similarity")
        + rows("sigmoid_kernel")
        + rows("chi2_kernel", "additive_chi2_kernel", low=0, high=1)
        + rows("rbf_kernel", **FAR),
    ),
    (
        "gpytorch",
        "gpytorch.kernels",
        rows("RBFKernel()", *(f"MaternKernel(nu={nu})" for nu in (0.5, 1.5, 2.5)), "RQKernel()", "PeriodicKernel()")
        + rows("LinearKernel()", "PolynomialKernel(3)", "PiecewisePolynomialKernel()", "ConstantKernel()")
        + rows("SpectralMixtureKernel(2, ard_num_dims=2)", "CosineKernel()")
        + rows("CosineKernel()", dim=1)
        + rows("RBFKernel()", **FAR),
    ),
    (
        "tinygp",
        "tinygp.kernels",
        rows("Exp()", "ExpSquared()", "Matern32()", "Matern32(distance=L2Distance())", "Matern52()", "Cosine()")
        + rows("RationalQuadratic(alpha=1.0)", "ExpSineSquared(gamma=1.0)", "DotProduct()", "Polynomial(order=2)")
        + rows("Matern32()", "quasisep.SHO(omega=1.0, quality=2.0)", dim=1),
    ),
    (
        "george",
        "george.kernels",
        rows(*(f"{name}Kernel(1.0, ndim=2)" for name in ("Exp", "ExpSquared", "Matern32", "Matern52", "Cosine")))
        + rows("ExpSquaredKernel([[2, 0.5], [0.5, 1]], ndim=2)", "ExpSine2Kernel(1.0, 0.0, ndim=2)")
        + rows("RationalQuadraticKernel(log_alpha=0.0, metric=1.0, ndim=2)", "DotProductKernel(ndim=2)")
        + rows("PolynomialKernel(0.0, order=2, ndim=2)", "LocalGaussianKernel(0.0, 0.0, ndim=2)"),
    ),
]


def section(distribution: str, module: str, kernels: list[Row]) -> str:
    table, details = ["| kernel | box | verdict |", "| --- | --- | --- |"], []
    for row in kernels:
        report = check_kernel(eval(row.source, dict(vars(import_module(module)))), **row.options)
        failed = ", ".join(f"**fails {failure.check}**" for failure in report.failures)
        box = f"`{report.box}`" if row.options else ""
        table.append(f"| `{row.source}` | {box} | {'passed' if report.passed else failed or 'could not be checked'} |")
        details += [f"{row.source} on {report.box}\n{_witness(failure)}" for failure in report.failures]
    witnesses = "\n```text\n{}\n```\n".format("\n\n".join(details)) if details else ""
    return f"## {distribution} {version(distribution)}: `{module}`\n\n" + "\n".join(table) + f"\n{witnesses}"


def _witness(failure: Failure) -> str:
    inputs = (
        f"{name} = {literal(value.tolist()) if np.size(value) <= _MOST_SHOWN else f'{len(value)} rows'}"
        for name, value in failure.inputs.items()
    )
    return "\n".join(f"  {line}" for line in (str(failure), *inputs))


def main() -> None:
    beneath = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "torch", "jax"))
    sections = [section(*library) for library in LIBRARIES]
    PAGE.write_text("\n".join([_INTRODUCTION, f"Run with {beneath}.\n", *sections]), encoding="utf-8")


if __name__ == "__main__":
    main()
