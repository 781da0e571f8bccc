"""How far a kernel's values may be off near given points, measured with no reference to compare them with.

The points slide towards a target in equal steps. That moves and contracts the set, so the true value of each entry
changes smoothly, or with a single kink or jump, while rounding is drawn afresh at every step. Fourth differences
remove the smooth part. What is left is noise if it zigzags along most of the path.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array
from mercer.subject.domains.outputs import space_of
from mercer.subject.thresholds import EPS, EPS_SINGLE, TINY

CALLS = 200  # that measuring may take; a kernel whose every call is too dear for that gets a few large ones
_SAMPLES = 8
_BLOCK = 12  # points in one call, of which only the diagonal is wanted
_TRIED_ROWS = 6  # of a candidate, to learn which columns of the data can vary
_MOST_COLUMNS = 32  # that are tried one by one
_NUDGE = 0.2  # of the way to the nearest other row, so that no lookup by rounding or by distance changes its answer
_LAST_BITS = 8 * EPS
_JUMP = 1e-2  # of the values: a change in the last bits that does this has found another entry of a table

_STEPS = np.arange(16) / 15  # 12 fourth differences, of which one jump spoils four
_GAIN = 0.6745 * 70**0.5  # the median size of the fourth difference of unit normal noise
_LONGEST, _SHORTEST = 0.25, 1e-13  # paths, as shares of the way to the target
_RIPPLE = 3e-4  # a zigzag below this share of its entry is noise even if continuous, as from an interpolated table
_REACH = 100  # an entry up to this many times the set's own largest counts in full
_UNMEASURED = 1e-3  # the noise assumed, as a share of the values, if the kernel fails all around the points
_TABLED = 1e-7  # the same if no point can be moved: the table may have been computed in float32
_ORDINARY_ROUNDING = 64 * EPS  # of the values; noise below this is not worth a shorter path
_FLAT = 0.02  # a kernel that changes by less than this share has hardly begun to
_CURVED = 1e-2  # roughness above this share of the values is the kernel's own shape, so the path is far too long
_SAMPLED = 10  # points followed along the path
_MANY = 100  # points, for which one more matrix is all that a measurement may cost
_FEW_FLOATS = 64  # along an axis: too few for a path to draw the rounding afresh at each step
_FEWEST_LEVELS = 7  # that make an even scale
_ON_SCALE = 1e-3  # of a step
_SMOOTHED = 20  # a step that has shrunk by this factor on zooming in was a slope
_DISTANCES = 2.0 ** np.arange(-23, 1)  # fractions of the way to a far point
_ORDINARY_DROP = 0.1  # from k(x, x), as a share of the most seen: two such points are neither close nor unrelated

_Path = Callable[[Array], tuple[Array, Array]]


class Surroundings:
    """With data only the rows exist, and a column may be a key into a table. No move changes such a column.

    Nor does a move change which of several outputs a point stands for. The first of `points` matters most.
    """

    def __init__(self, subject: Subject, points: Array) -> None:
        self.subject, self.domain, self._points = subject, subject.domain, points

    @cached_property
    def free(self) -> NDArray[np.bool_]:
        """For each coordinate, whether it may change."""
        spatial = np.arange(self.domain.dim) < space_of(self.domain).dim
        if not self.domain.discrete:
            return spatial
        others = self.domain.sample(np.random.default_rng(0), _SAMPLES)
        rows = np.unique(np.vstack([self._points[:_TRIED_ROWS], others]), axis=0)
        # Keys are mostly whole numbers, and may sit beside real coordinates, as a task's number does.
        whole = (rows == np.rint(rows)).all(axis=0)
        keys = np.eye(len(whole), dtype=bool)[whole] if whole.sum() <= _MOST_COLUMNS else [whole]
        gram, free = self.subject(rows), np.zeros(len(whole), bool)
        for columns in spatial & np.array([~whole, *keys]):
            if columns.any() and self._varies_with(columns, rows, gram):
                free |= columns
        return free

    def _varies_with(self, columns: NDArray[np.bool_], rows: Array, gram: Array) -> bool:
        """A function of real numbers responds to a nudge either way, and hardly at all to the last bits."""
        others = self.domain.sample(np.random.default_rng(0), 1 + (1 << 20) // rows.size)
        gaps = np.abs(rows[:, None, columns] - others[:, columns]).max(axis=2)
        gaps = np.where(gaps > 0, gaps, np.inf).min(axis=1, keepdims=True)
        if not np.isfinite(gaps).all():
            return False
        if (rows[:, columns] == np.rint(rows[:, columns])).all():
            gaps = np.minimum(gaps, 1)
        # Each row by its own amount, or a stationary kernel would not notice.
        nudge = _NUDGE * gaps * np.linspace(1, 0.3, len(rows))[:, None] * columns / columns.sum() ** 0.5
        with suppress(KernelFault):
            nudged, twitched = (
                [np.abs(self.subject(self.domain.project(rows + sign * step)) - gram) for sign in (1, -1)]
                for step in (nudge, _LAST_BITS * rows * columns)
            )
            # The median, since a true step of the kernel may lie between two rows.
            jumps = [np.median(change[change > 0]) for change in twitched if np.count_nonzero(change) > 2]
            return all(change.any() for change in nudged) and max(jumps, default=0) < _JUMP * np.abs(gram).max()
        return False

    def moved(self, points: Array, places: Array) -> Array:
        """The points at these places, or as near as the domain and the fixed columns allow."""
        return np.where(self.free, self.domain.project(places), points)

    def toward(self, point: Array, target: Array, fractions: NDArray[Any]) -> Array:
        """A row for each fraction of the way."""
        places = point + fractions[:, None] * (target - point)
        # Data has no bounds of its own, and a ray to the origin leaves its hull.
        return np.where(self.free, places, point) if self.domain.discrete else self.moved(point, places)

    @cached_property
    def samples(self) -> Array:
        """Points from all over the domain, with the first point's fixed columns."""
        return self.moved(self._points[0], self.domain.sample(np.random.default_rng(0), _SAMPLES))

    def far_from(self, point: Array) -> Array:
        few = self.samples[: _SAMPLES // 2]
        return self.moved(point, few[np.abs(few - point).sum(axis=1).argmax()])

    @cached_property
    def diameter(self) -> tuple[Array, Array]:
        """Nearly the two points furthest apart, of those given and the samples."""
        points = np.vstack([self.moved(self._points[0], self._points), self.samples])
        end = start = points[0]
        for _ in range(2):
            start, end = end, points[np.linalg.norm(points - end, axis=1).argmax()]
        return start, end

    @cached_property
    def unit(self) -> float:
        """What a constant in the code is small beside: 1, or the domain's width if that is less."""
        return min(1.0, float(self.domain.widths[self.free].max(initial=0)))

    @cached_property
    def lift(self) -> float:
        """What to add to K to make it a kernel: 1 − cos has the guards of cos, on a diagonal of 0."""
        return self.ordinary_size * (self.subject.kind == "variogram")

    @cached_property
    def ordinary(self) -> Array:
        """The Gram matrix of the samples, with 0 for what the kernel fails on."""
        with suppress(KernelFault):
            return np.nan_to_num(self.subject(self.samples, finite=False), posinf=0, neginf=0)
        return np.zeros((len(self.samples),) * 2)

    @cached_property
    def ordinary_size(self) -> float:
        return float(np.abs(self.ordinary).max())

    @cached_property
    def ordinary_diagonal(self) -> Array:
        return self.diagonal(self.samples)

    def diagonal(self, points: Array) -> Array:
        """k(x, x), without the white noise that code adds when it is given the same set twice."""
        step = _BLOCK if self.subject.affords(_BLOCK, calls=CALLS) else len(points)
        blocks = (points[at : at + step] for at in range(0, len(points), step))
        grams = (self.subject(np.vstack([block, block[:1]]), block, finite=False) for block in blocks)
        return np.concatenate([gram.diagonal() for gram in grams])


def noise_near(
    around: Surroundings, points: Array, gram: Array, weights: Array | None = None, enough: float = 0.0
) -> float:
    """The absolute error of one entry of `gram`: about two standard deviations, for the noisiest entry.

    It minds the points of greatest weight, and stays inside the domain. Noise under `enough` may pass for none.
    """
    subject, size = around.subject, float(np.abs(gram).max())
    order = np.arange(len(points)) if weights is None else np.argsort(-np.abs(weights), kind="stable")
    chosen = order[:_SAMPLED]
    rows, noise = points[chosen], subject.resolution * size
    if len(chosen) < len(points):  # some code takes a faster, rougher route for large sets
        with suppress(KernelFault):
            noise = max(noise, float(np.abs(subject(rows) - gram[np.ix_(chosen, chosen)]).max()))
    if not around.free.any():
        return max(noise, _TABLED * size)
    if _too_narrow_for_float32(around, points, gram):
        return size

    noise = max(noise, _twitch(around, points, gram))
    columns, far = np.vstack([rows, _companions(around, rows)]), around.far_from(rows[0])
    if np.ptp(gram) < _FLAT * size:
        noise = max(noise, _staircase(subject, np.vstack([columns, far]), size))
    # Going far redraws the rounding of the coordinates; staying near meets trouble that is local to the set.
    for target in (far, columns[len(rows) + 1]):
        path = partial(_slide, around, rows, columns, target)
        noise = _noise_along(subject, path, size, noise, max(enough, _ORDINARY_ROUNDING * size))
    return noise


def ordinary_noise(around: Surroundings, enough: float) -> float:
    """The same for pairs of points that are neither nearly equal nor unrelated, wherever the violation lies."""
    anchor = around.samples[:1]
    outwards = around.toward(anchor[0], around.far_from(anchor[0]), _DISTANCES)
    with suppress(KernelFault):
        values = around.subject(anchor, np.vstack([anchor, outwards]))[0]
        drop = np.abs(values[1:] - values[0])
        first = max(int((drop > _ORDINARY_DROP * drop.max()).argmax()), 1)
        if drop[first - 1] < _ORDINARY_DROP**2 * drop[first]:  # a nugget, whose edge is no ordinary place
            drop = np.maximum(drop - drop[first], 0)
            first = max(int((drop > _ORDINARY_DROP * drop.max()).argmax()), first)
        columns = around.toward(anchor[0], outwards[first], np.linspace(0.6, 1.4, _SAMPLED))
        path = partial(_slide, around, anchor, columns, around.samples[-1])
        uneven = np.linspace(0, 1, _MANY) ** 1.1  # or a linear kernel's values would lie on an even scale too
        line = around.toward(anchor[0], outwards[min(first + 3, len(outwards) - 1)], uneven)
        along = around.subject(anchor, line)[0]
        rounding = max(_half_step(along), _half_riser(along))  # steps that are too wide for any path
        return _noise_along(around.subject, path, around.ordinary_size, rounding, enough / 2)
    return 0.0


def _staircase(subject: Subject, points: Array, size: float) -> float:
    """In a domain far smaller than the kernel's length, rounded values are only a few levels, too few to zigzag."""
    with suppress(KernelFault):
        levels = np.unique(subject(points))
        if np.ptp(levels) < _FLAT * size and len(levels) < len(np.unique(points, axis=0)):
            return float(np.diff(levels).max(initial=0))
    return 0.0


def _too_narrow_for_float32(around: Surroundings, points: Array, gram: Array) -> bool:
    """Does the kernel round its input to float32, in a domain with too few such numbers for any path to show noise?"""
    single = points.astype(np.float32)
    is_wide = around.domain.widths > _FEW_FLOATS * np.spacing(np.abs(single)).max(axis=0)
    if is_wide.any() or np.array_equal(rounded := around.moved(points, single.astype(float)), points):
        return False
    with suppress(KernelFault):
        return bool(np.array_equal(around.subject(rounded), gram))
    return False


def _twitch(around: Surroundings, points: Array, gram: Array) -> float:
    """How far the matrix moves when the coordinates change in their last bits. Ties and zeros are kept."""
    change = 0.0
    for ulps in (3, 14) if len(points) < _MANY else (5,):  # any few will do
        with suppress(KernelFault):
            twitched = around.subject(around.moved(points, points * (1 + ulps * EPS)))
            change = max(change, float(np.abs(twitched - gram).max()))
    return change


def _companions(around: Surroundings, rows: Array) -> Array:
    """Points around the first row, from inside the set to well beyond it.

    A tight cluster may span a single step of a kernel that rounds its output; its companions span many.
    """
    widths = np.where(around.domain.widths > 0, around.domain.widths, 1.0)
    gaps = np.abs((rows - rows[0]) / widths).max(axis=1)
    gaps = gaps[gaps > 0] if gaps.any() else np.array([1e-3])
    # As shares of the domain: from half the least gap to 32 times the greatest, and two that suit any set.
    distances = np.append(np.geomspace(min(gaps.min(), 0.1) / 2, min(32 * gaps.max(), 1.0), 8), (0.01, 0.1))
    directions = np.random.default_rng(0).uniform(-1, 1, (len(distances), len(widths)))
    return around.moved(rows[0], rows[0] + distances[:, None] * widths * directions)


def _slide(around: Surroundings, rows: Array, columns: Array, target: Array, times: Array) -> tuple[Array, Array]:
    left, right = (around.moved(each, each + times[:, None, None] * (target - each)) for each in (rows, columns))
    return left, right


def _noise_along(subject: Subject, path: _Path, size: float, noise: float, enough: float) -> float:
    """Shorten the path until the kernel's own curvature can hide no noise that matters.

    Where the values grow along the path, their rounding usually grows too, so it is scaled down. But values that are
    tiny by cancellation, as a posterior variance at a training point is, keep the rounding of the terms. So the path
    is also shortened until they stop growing, and the last noise seen in the set's own entries counts in full.
    """
    span, nearest, measured = _LONGEST, 0.0, False
    while span > _SHORTEST:
        try:
            values = _values_along(subject, *path(span * _STEPS))
        except KernelFault:
            span /= len(_STEPS)
            continue
        magnitude = np.abs(values).max(axis=0)
        discount = np.minimum(1, _REACH * size / np.maximum(magnitude, TINY))
        rough, noisy = _roughness(subject, path, span, values, discount, max(noise, enough))
        noise, measured = max(noise, float((noisy * discount).max()), _coarse_rounding(values)), True
        own = np.s_[:, : len(magnitude)]
        nearest = float(noisy[own].max()) or nearest
        hidden = float((rough * discount).max())
        if hidden <= max(enough, 4 * noise) and (discount[own].min() == 1 or 0 < nearest <= enough):
            break
        span /= 4 if enough < hidden < _CURVED * size else 8
    return max(noise, nearest) if measured else max(noise, _UNMEASURED * size)


def _values_along(subject: Subject, rows: Array, columns: Array) -> Array:
    """k(rows[t], columns[t]) for each step t."""
    if subject.affords(rows.shape[1], calls=CALLS):
        values = np.array([subject(*sets, finite=False) for sets in zip(rows, columns, strict=True)])
    else:  # one large call, for a kernel whose every call is dear
        whole = subject(np.vstack(list(rows)), np.vstack(list(columns)), finite=False)
        values = np.einsum("titj->tij", whole.reshape(*rows.shape[:2], *columns.shape[:2]))
    if not (finite := np.isfinite(values)).all():  # the root of a slightly negative square: fill in, and keep the rest
        values = np.where(finite, values, np.nan)
        values = np.where(finite, values, np.nan_to_num(np.fmax.reduce(values, axis=0)))
    return np.asarray(values)


def _roughness(
    subject: Subject, path: _Path, span: float, values: Array, discount: Array, known: float
) -> tuple[Array, Array]:
    """For each entry, how rough it is, and how much of that is noise."""
    fourth = np.diff(values, 4, axis=0)
    rough = np.sort(np.abs(fourth), axis=0)[len(fourth) // 2] / _GAIN
    zigzag = (np.sign(fourth[1:]) * np.sign(fourth[:-1]) < 0).mean(axis=0) > 0.5
    faint = rough <= _RIPPLE * np.abs(values).max(axis=0)
    noisy, suspects = rough * (zigzag & faint), rough * discount * (zigzag & ~faint)
    i, j = map(int, np.unravel_index(suspects.argmax(), suspects.shape))
    if suspects[i, j] > known and _jumps(subject, path, (i, j), span, values[:, i, j], rough[i, j]):
        noisy[i, j] = rough[i, j]
    return rough, noisy


def _coarse_rounding(values: Array) -> float:
    """Half the step, if all values lie on an even scale of many steps, each too wide to zigzag along a path."""
    if np.count_nonzero(values[1] != values[0]) > values[0].size / 2:
        return 0.0
    return _half_step(values)


def _half_step(values: Array) -> float:
    steps = np.diff(np.unique(values))
    if len(steps) + 1 < _FEWEST_LEVELS:
        return 0.0
    multiples = steps / steps.min()
    return float(steps.min() / 2) if np.abs(multiples - np.rint(multiples)).max() < _ON_SCALE else 0.0


def _half_riser(values: Array) -> float:
    """Half the usual step of a staircase, even or not, as when a distance is rounded."""
    steps = np.abs(np.diff(values))
    risers = steps[1:][(steps[:-1] == 0) & (steps[1:] > 0)]
    return float(np.median(risers) / 2) if len(risers) >= _FEWEST_LEVELS else 0.0


def _jumps(subject: Subject, path: _Path, entry: tuple[int, int], span: float, values: Array, rough: float) -> bool:
    """Tell rounding from a fast wave: zoom in on the entry's sharpest step, and see whether it stays a step."""
    times = span * _STEPS
    while times[-1] - times[0] > 10 * _SHORTEST * span:
        steps = np.diff(values)
        steps = np.abs(steps - np.median(steps))
        at = int(steps.argmax())
        if steps[at] < rough / _SMOOTHED:
            return False
        times = np.linspace(times[at], times[at + 1], 9)
        rows, columns = path(times)
        values = np.diagonal(subject(rows[:, entry[0]], columns[:, entry[1]], finite=False))
    return not _is_edge_of_a_cell(subject, path, entry, span, times[[0, -1]], rough)


def _is_edge_of_a_cell(
    subject: Subject, path: _Path, entry: tuple[int, int], span: float, times: Array, rough: float
) -> bool:
    """A step in a point's values with all others, as at `int(x)`, is exact. Sorting points into cells keeps validity.

    The cells of float32 bring its arithmetic with them, so this holds only on a path whose steps are far wider.
    """
    (rows, columns), (starts, partners) = path(times), path(times[0] + span * _STEPS[1:3] / 3)
    if np.abs(starts[1] - starts[0]).max() < _FEW_FLOATS * EPS_SINGLE * np.abs(starts).max():
        return False
    moving = np.vstack([rows[:, entry[0]], columns[:, entry[1]]])  # each just before and just after the step
    gram = subject(moving, np.vstack([partners[0, entry[1]], starts[0, entry[0]]]), finite=False)
    return bool(np.abs(gram[::2] - gram[1::2]).max() > rough / _SMOOTHED)
