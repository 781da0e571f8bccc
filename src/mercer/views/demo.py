"""The reports on the lecture's experiments."""

from collections.abc import Iterable, Sequence

from mercer.demonstrations import SWEEP_PENALTY, Components, FeatureMaps, Fit, GramSpectrum, Regression, best
from mercer.views.report import Paragraph, Report, Table


def feature_maps(result: FeatureMaps) -> Report:
    identity = f"φ(x)ᵀφ(z) equals (xᵀz + 1)² to within {result.identity_error:.0e}"
    sizes = [(d, p, f"{count:,}") for (d, p), count in result.dimensions.items()]
    spans = [f"[−{radius}, {radius}]" for radius in result.truncation]
    by_radius = list(result.truncation.values())
    errors = [(terms, *(f"{each[terms]:.1e}" for each in by_radius)) for terms in by_radius[0]]
    return [
        *_titled(f"Feature maps. {identity}, but the map grows quickly:", ("d", "p", "Monomials"), sizes),
        *_titled("The worst error of the truncated RBF map, with σ = 1, on 41 grid points:", ("Terms", *spans), errors),
    ]


def validity(spectra: dict[str, GramSpectrum]) -> Report:
    title = "Validity, on 60 normal points in the plane. A negative eigenvalue refutes; none found proves nothing."
    rows = [
        (name, spectrum.rank, f"{spectrum.eigenvalues[-1]:.2e}", "invalid" if spectrum.refuted else "none found")
        for name, spectrum in spectra.items()
    ]
    return _titled(title, ("Kernel", "Rank", "Least eigenvalue", "Verdict"), rows)


def regression(result: Regression) -> Report:
    title = "Regression on a noisy sine: 15 points to train, 2,000 to test. Polynomials by least squares:"
    return [
        *_sweep(title, "Degree", result.by_degree),
        *_sweep(f"RBF kernel ridge, with λ = {SWEEP_PENALTY:g}:", "σ", result.by_sigma),
        *_sweep(f"RBF kernel ridge, with σ = {best(result.by_sigma):g}:", "λ", result.by_penalty),
    ]


def components(result: Components) -> Report:
    points, dim = result.X.shape
    rows = [
        (count, f"{error:.4f}", f"{result.eigenvalues[count:].sum():.4f}") for count, error in result.errors.items()
    ]
    header = ("Components", "Squared error", "Remaining eigenvalues")
    return _titled(f"PCA of {points} points in {dim} dimensions:", header, rows)


def _sweep(title: str, setting: str, fits: dict[float, Fit]) -> Report:
    rows = []
    for value, fit in fits.items():
        mark = "best" if value == best(fits) else ""
        rows.append((f"{value:g}", f"{fit.dof:.2f}", f"{fit.train_error:.4f}", f"{fit.test_error:.4f}", mark))
    return _titled(title, (setting, "Degrees of freedom", "Train MSE", "Test MSE", ""), rows)


def _titled(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Report:
    cells = [[str(cell) for cell in row] for row in rows]
    return [[Paragraph(title)], [Table(cells, header, right=range(len(header)), is_ruled=True)]]
