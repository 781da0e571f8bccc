"""The lecture's experiments as figures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mercer.demonstrations import SWEEP_PENALTY, Components, FeatureMaps, Fit, GramSpectrum, Regression, best


def feature_maps(result: FeatureMaps) -> Figure:
    figure, (axes,) = _panels(1)
    for radius, errors in result.truncation.items():
        axes.loglog(list(errors), list(errors.values()), "o-", label=f"on [−{radius}, {radius}]")
        axes.set_xticks(list(errors), map(str, errors))
    axes.minorticks_off()
    axes.set(title="The truncated RBF map, σ = 1", xlabel="terms", ylabel="worst error")
    axes.legend()
    return figure


def validity(spectra: dict[str, GramSpectrum]) -> Figure:
    figure, panels = _panels(2)
    for axes, refuted, title in zip(panels, (False, True), ("No negative eigenvalue found", "Invalid"), strict=True):
        for name, spectrum in spectra.items():
            if spectrum.refuted == refuted:
                axes.plot(np.arange(1, len(spectrum.eigenvalues) + 1), spectrum.eigenvalues, ".-", label=name)
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set_yscale("symlog", linthresh=1e-2)
        axes.set(title=title, xlabel="eigenvalue, from the largest", ylabel="value", ylim=(-1e3, 1e4))
        axes.legend(fontsize="small", loc="upper right" if refuted else "lower left")
    return figure


def regression(result: Regression) -> Figure:
    figure, (fits, by_sigma, by_penalty) = _panels(3)
    chosen = best(result.by_sigma)
    fits.plot(result.grid, np.sin(2 * np.pi * result.grid), color="grey", linestyle="--", label="sin 2πx")
    for sigma in (min(result.by_sigma), chosen, max(result.by_sigma)):
        fits.plot(
            result.grid, result.by_sigma[sigma].curve, linewidth=2 if sigma == chosen else 1, label=f"σ = {sigma:g}"
        )
    fits.plot(result.x, result.y, "k.", label="training points")
    fits.set(title=f"RBF kernel ridge, λ = {SWEEP_PENALTY:g}", xlabel="x", ylabel="y")
    fits.legend(fontsize="small")
    _sweep(by_sigma, result.by_sigma, "σ", f"Width, at λ = {SWEEP_PENALTY:g}")
    _sweep(by_penalty, result.by_penalty, "λ", f"Penalty, at σ = {chosen:g}")
    return figure


def components(result: Components) -> Figure:
    figure, (cloud, errors) = _panels(2)
    cloud.plot(*result.X[:, :2].T, ".", label="points")
    cloud.plot(*result.reconstruction[:, :2].T, ".", label="from one component")
    cloud.set(title="PCA, in the first two coordinates", xlabel="x₁", ylabel="x₂")
    counts = list(result.errors)
    errors.semilogy(counts, [result.eigenvalues[count:].sum() for count in counts], label="remaining eigenvalues")
    errors.semilogy(counts, list(result.errors.values()), "o", label="squared error")
    errors.set(title="The error is the sum of what is left out", xlabel="components", xticks=counts)
    cloud.legend()
    errors.legend()
    return figure


def _sweep(axes: Axes, fits: dict[float, Fit], setting: str, title: str) -> None:
    axes.loglog(list(fits), [fit.train_error for fit in fits.values()], "o-", label="train")
    axes.loglog(list(fits), [fit.test_error for fit in fits.values()], "o-", label="test")
    axes.set(title=title, xlabel=setting, ylabel="mean squared error")
    axes.legend()


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.8 * count, 3.8), layout="constrained")
    return figure, [figure.add_subplot(1, count, position + 1) for position in range(count)]
