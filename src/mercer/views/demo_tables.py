"""The lecture's experiments as tables."""

from collections.abc import Iterable, Iterator, Sequence

from rich.table import Table

from mercer.demonstrations import SWEEP_PENALTY, Components, FeatureMaps, Fit, GramSpectrum, Regression, best
from mercer.views.terminal import table

Parts = Iterator[str | Table]


def feature_maps(result: FeatureMaps) -> Parts:
    yield f"Feature maps. φ(x)ᵀφ(z) equals (xᵀz + 1)² to within {result.identity_error:.0e}, but the map grows quickly:"
    yield _numbers(("d", "p", "Monomials"), ((d, p, f"{count:,}") for (d, p), count in result.dimensions.items()))
    yield "The worst error of the truncated RBF map, with σ = 1, on 41 grid points:"
    terms = next(iter(result.truncation.values()))
    rows = ((count, *(f"{errors[count]:.1e}" for errors in result.truncation.values())) for count in terms)
    yield _numbers(("Terms", *(f"[−{radius}, {radius}]" for radius in result.truncation)), rows)


def validity(spectra: dict[str, GramSpectrum]) -> Parts:
    yield "Validity, on 60 normal points in the plane. A negative eigenvalue refutes; none found proves nothing."
    rows = (
        (name, it.rank, f"{it.eigenvalues[-1]:.2e}", "invalid" if it.refuted else "none found")
        for name, it in spectra.items()
    )
    yield _numbers(("Kernel", "Rank", "Least eigenvalue", "Verdict"), rows)


def regression(result: Regression) -> Parts:
    yield "Regression on a noisy sine: 15 points to train, 2,000 to test. Polynomials by least squares:"
    yield _sweep("Degree", result.by_degree)
    yield f"RBF kernel ridge, with λ = {SWEEP_PENALTY:g}:"
    yield _sweep("σ", result.by_sigma)
    yield f"RBF kernel ridge, with σ = {best(result.by_sigma):g}:"
    yield _sweep("λ", result.by_penalty)


def components(result: Components) -> Parts:
    yield "PCA of {} points in {} dimensions:".format(*result.X.shape)
    rows = (
        (count, f"{error:.4f}", f"{result.eigenvalues[count:].sum():.4f}") for count, error in result.errors.items()
    )
    yield _numbers(("Components", "Squared error", "Remaining eigenvalues"), rows)


def _sweep(setting: str, fits: dict[float, Fit]) -> Table:
    rows = (
        (
            f"{value:g}",
            f"{fit.dof:.2f}",
            f"{fit.train_error:.4f}",
            f"{fit.test_error:.4f}",
            "best" * (value == best(fits)),
        )
        for value, fit in fits.items()
    )
    return _numbers((setting, "Degrees of freedom", "Train MSE", "Test MSE", ""), rows)


def _numbers(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    grid = table(*headings, right=headings)
    for row in rows:
        grid.add_row(*map(str, row))
    return grid
