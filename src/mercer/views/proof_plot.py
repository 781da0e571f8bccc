"""An answer as a picture: the profile beside its spectrum, or a parameter's range."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mercer.errors import InputError
from mercer.formulas.evaluation import Formula
from mercer.formulas.printing import number_text
from mercer.validity.answers import Proved, Split
from mercer.validity.referee import grams_on
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.spectra.integration import forecast, half_length, quadrature
from mercer.views.drawing import BLUE, GREY, RED, draw_matrix, eigenvalues, titled, unframe
from mercer.views.proof import headline, stretch_text
from mercer.views.wording import plain, short

_COLOURS = {"valid": BLUE, "invalid": RED, "unknown": GREY}
_REACH = 100.0  # how far a profile is integrated, in its own lengths
_SECTION = 120  # points on the line along which a kernel without a profile is drawn
_SPECTRUM_ERROR, _EIGENVALUE_ERROR = 1e-8, 1e-12  # over the largest: a smaller dip may be the drawing's own error
_FAINT = 0.03  # of the largest: a smaller dip would not show on a linear scale
_NARROWEST_LABELLED = 0.15  # of the range


def draw(answer: Proved | Split) -> Figure:
    if answer.question is None:
        raise InputError("there is nothing to draw, since the code's formula could not be recovered")
    if isinstance(answer, Split):
        figure = titled(headline(answer), height=2.6)
        _draw_range(figure.subplots(), answer)
        return figure
    # A claim for all values is drawn at those that refute it, or else at plain ones.
    values = answer.refutation.values if answer.refutation else answer.question.trials(1)[0]
    question = answer.question.at(values)
    dim = answer.refutation.scope.fewest if answer.refutation else answer.scope.most or answer.scope.fewest
    figure = titled(headline(answer), height=4)
    left, right = figure.subplots(1, 2)
    if answer.question.in_distance is not None and answer.scope.radius is None:
        _draw_profile(left, right, answer, Formula("", question.parameters, question.tree), dim)
    else:
        _draw_section(left, right, question, answer.scope, dim)
    if values and not answer.refutation:
        shown = ", ".join(f"{name} = {number_text(value)}" for name, value in values.items())
        left.set_title(plain(f"{left.get_title()}, at {short(shown)}"), parse_math=False, wrap=True)
    unframe(left, right)
    return figure


def _draw_profile(left: Axes, right: Axes, answer: Proved, formula: Formula, dim: int) -> None:
    def profile(t: Any) -> Any:
        return formula(np.zeros((1, 1)), t[:, None])[0]

    length = half_length(profile)
    t = np.linspace(0, 6 * length, 500)
    left.plot(t[1:], profile(t[1:]), color=BLUE)
    left.plot(0, profile(t[:1]), "o", color=BLUE, markersize=4)
    left.axhline(0, color="black", linewidth=0.6)
    left.set(title="Profile", xlabel="distance r")

    def decaying(t: Any) -> Any:
        return profile(t) if answer.kind == "kernel" else np.exp(-profile(t) / abs(profile(np.array([2 * length]))))

    omegas, spectrum, smoothed = _spectrum(lambda t: decaying(t * length), dim)
    _draw_signed(right, omegas / length, spectrum, floor=_SPECTRUM_ERROR)
    of = "" if answer.kind == "kernel" else " of exp(−γ)"
    how = ", smoothed" if smoothed else ""
    right.set(title=f"Spectrum{of} in dimension {dim}{how}", xlabel="frequency ω")
    if answer.refutation and spectrum.min() > -_SPECTRUM_ERROR:
        note = "The fault is too faint, or lies\ntoo far out, to show here."
        right.text(0.97, 0.95, note, transform=right.transAxes, ha="right", va="top", color=RED)


def _spectrum(profile: Callable[[Any], Any], dim: int) -> tuple[Any, Any, bool]:
    """Of a profile of length 1, over its largest size. A slow tail is cut off smoothly, which can hide a dip."""
    t = np.linspace(0, _REACH, 200_001)
    sizes = np.nan_to_num(np.abs(profile(t)))
    end = float(t[np.flatnonzero(sizes >= 1e-14 * sizes.max())[-1]]) or _REACH
    nodes, weights = quadrature(list(np.linspace(0, end, 2 + int(end / 20))[1:]))
    smoothed = end == _REACH
    window = np.exp(-((6 * nodes / _REACH) ** 2)) if smoothed else 1
    omegas = np.linspace(0, 16, 400)
    spectrum = np.nan_to_num(forecast(profile(nodes) * window, nodes, weights, dim, omegas))
    return omegas, spectrum / (np.abs(spectrum).max() or 1), smoothed


def _draw_signed(axes: Axes, across: Any, values: Any, floor: float) -> None:
    """Red where it is negative, on a scale that shows a faint dip."""
    axes.plot(across, values, color=BLUE)
    axes.fill_between(across, values, 0, where=values < -floor, color=RED)
    axes.axhline(0, color="black", linewidth=0.6)
    if -_FAINT < values.min() < -floor:
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(-values.min())))


def _draw_section(left: Axes, right: Axes, question: Question, scope: Scope, dim: int) -> None:
    """The Gram matrix along a great circle, or along the domain's diagonal, and its eigenvalues."""
    points, ends, name = _section(scope, dim)
    gram = np.nan_to_num(grams_on(question, points[None])[0], posinf=0, neginf=0)
    if question.outputs == 1:
        draw_matrix(left, gram, origin="lower", extent=(*ends, *ends))
        left.set(title="Values", xlabel=name)
    else:
        by_output = np.arange(len(gram)).reshape(_SECTION, -1).T.ravel()
        last = question.outputs - 0.5
        draw_matrix(left, gram[np.ix_(by_output, by_output)], extent=(-0.5, last, last, -0.5))
        ticks = range(question.outputs)
        left.set(title="Values", xlabel=f"output, and within each: {name}", xticks=ticks, yticks=ticks)
    values = eigenvalues(gram, question.kind)[::-1]
    _draw_signed(right, np.arange(1, len(gram) + 1), values / (np.abs(values).max() or 1), floor=_EIGENVALUE_ERROR)
    right.set(title=f"Eigenvalues on those {_SECTION} points, over the largest", xlabel="rank")


def _section(scope: Scope, dim: int) -> tuple[Any, tuple[float, float], str]:
    """The points, and the ends and name of their axis. An unbounded side is drawn 6 long, like the default box."""
    steps = (np.arange(_SECTION) + 0.5) / _SECTION
    if scope.radius is not None:
        circle = np.column_stack([np.cos(2 * np.pi * steps), np.sin(2 * np.pi * steps)])
        return float(scope.radius) * circle @ np.eye(2, dim), (0.0, 2 * np.pi), "angle on a great circle"
    spans = [scope.interval(axis) for axis in range(dim)]
    low = np.array([float(span.low) if scope.low else min(float(span.high), 3) - 6 for span in spans])
    high = np.array([float(span.high) for span in spans]) if scope.high else low + 6
    name = "x" if dim == 1 else "x[0], along the diagonal"
    return low + np.outer(steps, high - low), (low[0], high[0]), name


def _draw_range(axes: Axes, answer: Split) -> None:
    for stretch in answer.stretches:
        colour, (low, high) = _COLOURS[stretch.verdict], map(float, stretch.ends)
        axes.plot([low, high], [0, 0], color=colour, linewidth=9, solid_capstyle="butt")
        for end, is_closed in zip((low, high), stretch.closed, strict=True):
            if is_closed:
                axes.plot(end, 0, "o", color=colour, markersize=14, markeredgecolor="white", zorder=3)
        if high - low > _NARROWEST_LABELLED * float(answer.parts[-1].high - answer.parts[0].low):
            label = f"{stretch.verdict}\n{plain(stretch_text(stretch, answer.parameter))}"
            axes.text((low + high) / 2, 0.25, label, ha="center", color=colour, parse_math=False)
    for verdict in dict.fromkeys(stretch.verdict for stretch in answer.stretches):
        axes.plot([], [], "s", color=_COLOURS[verdict], label=verdict)
    axes.legend(loc="lower right", ncols=3, frameon=False, handletextpad=0)
    axes.set(ylim=(-0.8, 1), yticks=[])
    axes.set_xlabel(plain(answer.parameter), parse_math=False)
    axes.spines[["top", "left", "right"]].set_visible(False)
