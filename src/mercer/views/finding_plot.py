"""A counterexample as a picture: the points by the sign of their weight, the Gram matrix, and its spectrum."""

import math
import sys
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mercer.errors import InputError
from mercer.subject.domains import Array
from mercer.subject.domains.items import Items
from mercer.views.drawing import BLUE, GREY, RED, draw_matrix, eigenvalues, titled, unframe
from mercer.views.finding import MOST_ROWS, headline, item_text, matrix_name, output_names, quadratic_form, size_text
from mercer.views.finding_model import Described
from mercer.views.wording import plain

_USUAL = 1e-100, 1e100  # sizes of entries that are drawn as they are
_LONGEST_NAME = 30  # characters
_LARGEST_MARKER, _ALL_MARKERS = 420, 5000  # areas in square points, so that a crowd does not merge
_MOST_LABELLED = 5  # rows of a matrix whose entries are written on it
_MOST_BARS = 59  # that have room for gaps between them
_FAINT = 0.05  # of the highest eigenvalue: a bar below this would not show on a linear scale


def draw(finding: Described) -> Figure:
    if not finding.found:
        raise InputError(f"there is no counterexample to draw: the outcome is {finding.outcome.value!r}")
    figure = titled(headline(finding), height=3.9)
    points, gram, spectrum = figure.subplots(1, 3)
    if isinstance(finding.domain, Items) or (finding.outputs and not np.ptp(finding.points, axis=0).any()):
        _draw_bars(points, finding)
    else:
        _draw_points(points, finding)
    points.set_title(f"{size_text(finding)}, {quadratic_form(finding)} = {finding.value:.3g}".replace("-", "−"))
    unit = _unit(finding.gram)
    matrix = finding.gram / unit
    over = "" if unit == 1 else f" / {unit:g}"
    _draw_gram(gram, matrix, matrix_name(finding) + over)
    title = "Spectrum of −Γ" if finding.kind == "variogram" else "Eigenvalues"
    _draw_spectrum(spectrum, eigenvalues(matrix, finding.kind), title + over)
    unframe(points, spectrum)
    return figure


def _unit(gram: Array) -> float:
    """Matplotlib cannot lay out an axis near the ends of the floats' range."""
    size = float(np.abs(gram).max())
    if _USUAL[0] < size < _USUAL[1]:
        return 1.0
    return 10.0 ** max(math.floor(math.log10(size)), sys.float_info.min_10_exp)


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
    largest = min(_LARGEST_MARKER, _ALL_MARKERS / len(weights))
    areas = largest * (0.15 + 0.85 * np.abs(weights) / np.abs(weights).max())
    signs = ((weights >= 0, BLUE, "o", "v > 0", 3), (weights < 0, RED, "s", "v < 0", 2))
    for side, colour, marker, label, layer in signs:
        axes.scatter(across[side], up[side], areas[side], colour, marker=marker, alpha=0.85, linewidths=0, zorder=layer)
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
    if finding.outputs and len(weights) <= MOST_ROWS:
        _label_outputs(axes, finding, across, up)


def _label_outputs(axes: Axes, finding: Described, across: Array, up: Array) -> None:
    by_place: dict[tuple[float, float], list[str]] = {}
    for at in np.argsort(finding.outputs):
        sign = "+" if finding.weights[at] > 0 else "−"
        by_place.setdefault((across[at], up[at]), []).append(f"{finding.outputs[at]} ({sign})")
    for place, outputs in by_place.items():
        label = textwrap.fill(f"output {', '.join(outputs)}", _LONGEST_NAME)
        axes.annotate(label, place, (0, 12), textcoords="offset points", ha="center", size=8)


def _draw_bars(axes: Axes, finding: Described) -> None:
    """For items, or for the outputs at one point."""
    weights, places = finding.weights, np.arange(len(finding.weights))
    axes.barh(places, weights, color=np.where(weights >= 0, BLUE, RED).tolist())
    if len(weights) <= MOST_ROWS:
        columns = []
        if isinstance(finding.domain, Items):
            columns.append([f"{at}: {item_text(item, _LONGEST_NAME)}" for at, item in enumerate(finding.points)])
        if finding.outputs:
            columns.append([f"output {name}" for name in output_names(finding)])
        axes.set_yticks(places, [plain(", ".join(row)) for row in zip(*columns, strict=True)], parse_math=False, size=8)
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel="weight v")


def _draw_gram(axes: Axes, gram: Array, title: str) -> None:
    draw_matrix(axes, gram)
    if len(gram) <= _MOST_LABELLED:
        dark = 0.6 * np.abs(gram).max()
        for (i, j), entry in np.ndenumerate(gram):
            colour = "white" if abs(entry) > dark else "black"
            axes.text(j, i, f"{entry:.3g}", ha="center", va="center", color=colour, fontsize=9)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set(title=title)


def _draw_spectrum(axes: Axes, values: Array, title: str) -> None:
    ranks, negative = np.arange(1, len(values) + 1), values < 0
    axes.bar(ranks, values, 0.8 if len(values) <= _MOST_BARS else 1, color=np.where(negative, RED, GREY).tolist())
    if len(values) > _MOST_BARS:
        axes.plot(1, values[0], "v", color=RED)
    axes.axhline(0, color="black", linewidth=0.8)
    if 0 < -values[0] < _FAINT * values[-1]:
        decade = 10 ** np.floor(np.log10(-values[0]))
        axes.set_yscale("symlog", linthresh=decade, linscale=0.8)
        axes.set_ylim(-12 * decade, 2 * values[-1])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(title=title, xlabel=f"rank; the lowest is {values[0]:.3g}".replace("-", "−"))
