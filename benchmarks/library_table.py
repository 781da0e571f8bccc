"""Check and prove libraries' built-in kernels, and write the tables that end docs/libraries.md.

    python -m benchmarks.library_table

With the argument `sweep`, it only proves, and takes every class that it can build as well.

It needs the packages of tox's `libraries` environment, takes a few minutes, and prints each failure with its points.
"""

import inspect
import statistics
import sys
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import mercer
from mercer.counterexamples.adapters import adapt, fixed_dim, least_dim
from mercer.subject.libraries.registry import adapter_for

PAGE = Path(__file__).parents[1] / "docs" / "libraries.md"
USUAL_ARGUMENTS = ("", "2", "1", "2,1", "1,1", "2,1,1", "1,1,1", "1.1,0.1,0.9,0.7")
Row = tuple[str, dict[str, Any]]  # an expression in the module's names, and the domain if it is not the default


def rows(sources: str, **domain: Any) -> list[Row]:
    return [(source, domain) for source in sources.split()]


# The distribution, the module of its kernels, and the kernels.
LIBRARIES = [
    (
        "scikit-learn",
        "sklearn.gaussian_process.kernels",
        rows("RBF() Matern() RationalQuadratic() DotProduct() Matern(nu=25) ExpSineSquared()"),
    ),
    (
        "scikit-learn",
        "sklearn.metrics.pairwise",
        rows("polynomial_kernel rbf_kernel laplacian_kernel sigmoid_kernel")
        + rows("additive_chi2_kernel", low=0, high=1),
    ),
    (
        "gpytorch",
        "gpytorch.kernels",
        rows("RBFKernel() MaternKernel() RQKernel() PeriodicKernel() PolynomialKernel(3) PiecewisePolynomialKernel()")
        + rows("SpectralMixtureKernel(2,2) MultitaskKernel(RBFKernel(),2) RBFKernelGrad() RBFKernelGradGrad()")
        + rows("ConstantKernel() CosineKernel() NewtonGirardAdditiveKernel(RBFKernel(),2)")
        + rows("AdditiveStructureKernel(RBFKernel(),2) ProductStructureKernel(RBFKernel(),2)"),
    ),
    (
        "botorch",
        "botorch.models.kernels",
        rows("InfiniteWidthBNNKernel() CategoricalKernel()")
        + rows("DownsamplingKernel() ExponentialDecayKernel()", dim=1, low=0, high=1)
        + rows("LinearTruncatedFidelityKernel([1],2)", low=0, high=1),
    ),
    (
        "tinygp",
        "tinygp.kernels",
        rows("Exp() ExpSquared() Polynomial(2) Matern32(distance=L2Distance()) quasisep.SHO(1.0,2.0)")
        + rows("Matern32() Matern52() RationalQuadratic(alpha=1.0) Cosine() ExpSineSquared(gamma=1.0)"),
    ),
    (
        "george",
        "george.kernels",
        rows("ExpKernel(1,ndim=2) Matern52Kernel(1,ndim=2) CosineKernel(1,ndim=2) ExpSine2Kernel(1,0,ndim=2)")
        + rows("ExpSquaredKernel([[2,0.5],[0.5,1]],ndim=2)"),
    ),
    (
        "GPy",
        "GPy.kern",
        rows("RBF(2) Matern32(2) RatQuad(2) StdPeriodic(2) Poly(2) MLP(2) Brownian() Sinc(2) Cosine(1) Cosine(2)")
        + rows("ExpQuadCosine(2)"),
    ),
    (
        "gpjax",
        "gpjax.kernels",
        rows("RBF() Matern52() RationalQuadratic() PoweredExponential() Periodic() Polynomial() ArcCosine() White()"),
    ),
    (
        "gstools",
        "gstools",
        rows("Gaussian(2) Matern(2) Stable(2) Cubic(2) Circular(2) Spherical(3) JBessel(2) Linear(2)")
        + rows("JBessel(2,nu=45) Integral(2,nu=45)"),
    ),
    (
        "pymc",
        "pymc.gp.cov",
        rows("ExpQuad(2,1) Matern12(2,1) Matern52(2,1) RatQuad(2,1,1) Periodic(2,1,1) Polynomial(2,0,3,1) Cosine(2,1)"),
    ),
]


def verdicts(kernel: object, domain: dict[str, Any]) -> tuple[str, str]:
    """What `check` says, and what `prove` says in the same dimension."""
    report = mercer.check_kernel(kernel, **domain)
    if not report.passed:
        print(report, flush=True)
    failed = " and ".join(f"`{failure.check}`" for failure in report.failures)
    checked = "passes" if report.passed else f"fails {failed}" if failed else "inconclusive"
    return checked, mercer.prove(kernel, **{**domain, "dim": report.box.dim}).verdict


def table() -> str:
    groups: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for distribution, module, kernels in LIBRARIES:
        for source, domain in kernels:
            kernel = eval(source, dict(vars(import_module(module))))
            groups[distribution][verdicts(kernel, domain)].append(f"`{source.removesuffix('()')}`" + "†" * bool(domain))
    return "\n".join(
        f"### {distribution} {version(distribution)}\n\n| kernels | check | prove |\n| --- | --- | --- |\n"
        + "".join(f"| {', '.join(names)} | {checked} | {proved} |\n" for (checked, proved), names in grouped.items())
        for distribution, grouped in groups.items()
    )


def built_in(module: str) -> Iterator[tuple[str, object]]:
    """Each class of a module that is a kernel, with the first of a few usual arguments at which it gives a matrix."""
    names = dict(vars(import_module(module)))
    for name, cls in names.items():
        if not inspect.isclass(cls) or adapter_for(cls) is None or name.startswith("_"):
            continue
        for arguments in USUAL_ARGUMENTS:
            with suppress(Exception):
                kernel = eval(source := f"{name}({arguments})", dict(names))
                X = np.linspace(0.1, 0.9, 3 * dimension_of(kernel)).reshape(3, -1)
                if np.isfinite(adapt(kernel, X).matrix(X, X.copy())).all():
                    yield source, kernel
                    break


def dimension_of(kernel: object) -> int:
    return fixed_dim(kernel) or max(2, least_dim(kernel))


def sweep() -> None:
    tally, seconds = Counter[str](), []
    listed = [(module, source, domain) for _, module, kernels in LIBRARIES for source, domain in kernels]
    objects = {(module, source): eval(source, dict(vars(import_module(module)))) for module, source, _ in listed}
    domains = {(module, source): domain for module, source, domain in listed}
    for module in [*dict.fromkeys(module for module, _, _ in listed), "tinygp.kernels.quasisep"]:
        objects |= {(module, source): kernel for source, kernel in built_in(module)}
    for key, kernel in objects.items():
        start = time.process_time()
        answer = mercer.prove(kernel, **{"dim": dimension_of(kernel), **domains.get(key, {})})
        seconds.append(time.process_time() - start)
        tally[answer.verdict] += 1
        print(*key, answer.verdict, f"{seconds[-1]:.1f} s", answer.obstacle[:140], flush=True)
    print(dict(tally), f"of {len(objects)}; median {statistics.median(seconds):.2f} s")


def main() -> None:
    warnings.simplefilter("ignore")
    if sys.argv[1:] == ["sweep"]:
        sweep()
        return
    tables = table()
    prose = PAGE.read_text(encoding="utf-8").partition("\n### ")[0]
    PAGE.write_text(f"{prose}\n{tables}", encoding="utf-8")


if __name__ == "__main__":
    main()
