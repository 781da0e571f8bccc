"""A counterexample as a picture: the points by the sign of their weight, the Gram matrix, and its spectrum."""

import math
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mercer.errors import InputError
from mercer.subject.domains import Array
from mercer.subject.domains.items import Items
from mercer.views.drawing import BLUE, GREY, RED, Picture
from mercer.views.finding_model import Described
from mercer.views.finding_tables import MOST_ROWS, counted, item_text, output_names, symbol
from mercer.views.finding_text import headline
from mercer.views.terminal import plain

_USUAL = 1e-100, 1e100  # sizes of entries that are drawn as they are
_LONGEST_NAME = 30  # characters


def draw(finding: Described) -> Figure:
    if not finding.found:
        raise InputError(f"there is no counterexample to draw: the outcome is {finding.outcome.value!r}")
    figure = Picture(figsize=(10.5, 3.9), dpi=100, layout="constrained")
    points, gram, spectrum = figure.subplots(1, 3)
    figure.suptitle(textwrap.fill(plain(headline(finding)), 110), fontweight="bold", parse_math=False)
    has_places = not isinstance(finding.domain, Items) and (not finding.outputs or np.ptp(finding.points, axis=0).any())
    (_draw_points if has_places else _draw_bars)(points, finding)
    points.set_title(f"{counted(finding)}, vᵀ{symbol(finding)}v = {finding.value:.3g}".replace("-", "−"))
    # Matplotlib cannot lay out an axis near the ends of the floats' range.
    size = float(np.abs(finding.gram).max())
    unit = 1.0 if _USUAL[0] < size < _USUAL[1] else 10.0 ** max(math.floor(math.log10(size)), -307)
    matrix, over = finding.gram / unit, f" / {unit:g}" * (unit != 1)
    if finding.kind == "variogram":
        _draw_gram(gram, matrix, f"Variogram matrix Γ{over}")
        centring = np.eye(len(matrix)) - 1 / len(matrix)
        _draw_spectrum(spectrum, -centring @ matrix @ centring, f"Spectrum of −Γ{over}")
    else:
        _draw_gram(gram, matrix, f"Gram matrix K{over}")
        _draw_spectrum(spectrum, matrix, f"Eigenvalues{over}")
    for axes in (points, spectrum):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _in_plane(points: Array, weights: Array) -> tuple[Array, Array, str, str]:
    """Two coordinates for each point, and their names."""
    moving = np.flatnonzero(np.ptp(points, axis=0))
    if len(moving) == 1 or points.shape[1] == 1:
        axis = int(moving[0]) if len(moving) else 0
        return points[:, axis], weights, f"x[{axis}]", "weight v"
    if len(moving) <= 2:
        first, second = moving if len(moving) else (0, 1)
        return points[:, first], points[:, second], f"x[{first}]", f"x[{second}]"
    left, spreads, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return left[:, 0] * spreads[0], left[:, 1] * spreads[1], "first principal axis", "second principal axis"


def _draw_points(axes: Axes, finding: Described) -> None:
    weights = finding.weights
    across, up, across_name, up_name = _in_plane(finding.points, weights)
    largest = min(420, 5000 / len(weights))
    areas = largest * (0.15 + 0.85 * np.abs(weights) / np.abs(weights).max())
    for side, colour, marker, label in ((weights >= 0, BLUE, "o", "v > 0"), (weights < 0, RED, "s", "v < 0")):
        axes.scatter(
            across[side],
            up[side],
            areas[side],
            colour,
            marker=marker,
            alpha=0.85,
            linewidths=0,
            zorder=2 + (marker == "o"),
        )
        axes.plot([], [], marker, color=colour, label=label)
    if up_name == "weight v":
        axes.vlines(across, 0, up, GREY, zorder=0)
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.margins(0.18)
    if up_name != "weight v" and (len(weights) == 1 or 0.1 < np.ptp(across) / max(np.ptp(up), 1e-300) < 10):
        reach = 0.65 * max(np.ptp(across), np.ptp(up)) or 1.0
        limits = [(side.min() + side.max()) / 2 + reach * np.array([-1, 1]) for side in (across, up)]
        axes.set(xlim=limits[0], ylim=limits[1], aspect="equal")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False, handletextpad=0)
    axes.set(xlabel=across_name, ylabel=up_name)
    named: dict[tuple[float, float], list[str]] = {}
    for at in np.argsort(finding.outputs) if len(weights) <= MOST_ROWS else ():
        named.setdefault((across[at], up[at]), []).append(f"{finding.outputs[at]} ({'+' if weights[at] > 0 else '−'})")
    for place, outputs in named.items():
        axes.annotate(
            textwrap.fill(f"output {', '.join(outputs)}", _LONGEST_NAME),
            place,
            (0, 12),
            textcoords="offset points",
            ha="center",
            size=8,
        )


def _draw_bars(axes: Axes, finding: Described) -> None:
    """For items, or for the outputs at one point."""
    weights, places = finding.weights, np.arange(len(finding.weights))
    axes.barh(places, weights, color=np.where(weights >= 0, BLUE, RED).tolist())
    if len(weights) <= MOST_ROWS:
        columns = [[f"output {name}" for name in output_names(finding)]] * bool(finding.outputs)
        if isinstance(finding.domain, Items):
            columns.insert(0, [f"{at}: {item_text(item, _LONGEST_NAME)}" for at, item in enumerate(finding.points)])
        axes.set_yticks(places, [plain(", ".join(row)) for row in zip(*columns, strict=True)], parse_math=False, size=8)
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel="weight v")


def _draw_gram(axes: Axes, gram: Array, title: str) -> None:
    size = float(np.abs(gram).max())
    signed = bool(gram.min() < 0)
    image = axes.imshow(gram, cmap="RdBu" if signed else "Blues", vmin=-size * signed, vmax=size)
    axes.figure.colorbar(image, ax=axes, shrink=0.85)
    for (i, j), entry in np.ndenumerate(gram) if len(gram) <= 5 else ():
        colour = "white" if abs(entry) > 0.6 * size else "black"
        axes.text(j, i, f"{entry:.3g}", ha="center", va="center", color=colour, fontsize=9)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set(title=title)


def _draw_spectrum(axes: Axes, gram: Array, title: str) -> None:
    values = np.linalg.eigvalsh((gram + gram.T) / 2)
    ranks, negative = np.arange(1, len(values) + 1), values < 0
    axes.bar(ranks, values, 0.8 if len(values) < 60 else 1, color=np.where(negative, RED, GREY).tolist())
    if len(values) >= 60:
        axes.plot(1, values[0], "v", color=RED)
    axes.axhline(0, color="black", linewidth=0.8)
    if 0 < -values[0] < 0.05 * values[-1]:  # or the one bar that matters would not show
        decade = 10 ** np.floor(np.log10(-values[0]))
        axes.set_yscale("symlog", linthresh=decade, linscale=0.8)
        axes.set_ylim(-12 * decade, 2 * values[-1])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(title=title, xlabel=f"rank; the lowest is {values[0]:.3g}".replace("-", "−"))
