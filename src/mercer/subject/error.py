"""How far a kernel's values are off, measured with no reference to compare them with.

One fact serves throughout: when points move a little, true values change smoothly, and rounding is drawn afresh.

An upper bound excuses: a violation or a difference below it is the arithmetic's. It errs on the high side.

    noise_near, ordinary_noise                        rounding, from how the values zigzag as the points slide
    subtracted_size, noise_of_lost_digits, garbling   cancellation that leaves no zigzag at the points themselves
    asymmetry_of_inverse, cancellation_in_float32     error that stays when the points move, as a fault would
    error_on_items                                    an allowance, since items cannot be moved

A lower bound accuses. It errs on the low side, by showing the error outright.

    excess_rounding    inputs that differ in their last bits get far-apart answers
    relapse            k(x, z) settles on k(x, x), and then leaves it again as z closes in
    stays, vanishes    a difference between two results is the same after every move, or gone after every move
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from mercer.subject import thresholds
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array
from mercer.subject.pairs import ItemSubject
from mercer.subject.surroundings import CALLS, Region, Surroundings, drops, nudged
from mercer.subject.thresholds import EPS, EPS_SINGLE, MARGIN, TINY
from mercer.subject.witness import Witness

_TIMES = np.arange(16) / 15  # along a path: 12 fourth differences, of which one jump spoils four
_GAIN = 0.6745 * 70**0.5  # the median size of the fourth difference of unit normal noise
_ZOOM = 8  # parts into which a step is cut, to see whether it stays a step
_FOLLOWED = 10  # points that slide along a path
_MANY = 100  # points, for which one more matrix is all that a measurement may cost
_DISTANCES = 2.0 ** np.arange(-23, 1)  # fractions of the way to a far point, down to float32's last bit
_LONE_GAP = 1e-3  # of the domain: stands in for the gap within a set whose points are all equal
_COMPANY = (0.01, 0.1)  # of the domain: distances for companions that suit any set
_WEIGHTIEST = 2  # points at which the curvature of k(x, x) is taken
_DIRECTIONS = 3  # from each of them, since one alone may lie near a null space
_RUNGS = np.linspace(0, 1, 17)  # on the way to where vanished values come back
_REFINEMENTS = 3  # of that place
_QUARTERS = 4.0 ** np.arange(-40, 1)  # shares of the way to a far point, at which to look for garbage
_NEAREST = 1e-12  # of x's own size, where a step still has a few digits
_SMALLEST_POINT = 1e-8  # a smaller x counts as this
_NUDGES = 4  # copies of the inputs that differ in their last bits

Matrix = Callable[[Array, Array], Array]
_Path = Callable[[Array], tuple[Array, Array]]  # the rows and the columns at each of these times


def size_of(values: Array, typical: float) -> float:
    """What errors go with: the kernel's typical values, even where these are far smaller."""
    return max(float(np.abs(values).max()), typical)


def weightiest_first(weights: Array) -> NDArray[np.intp]:
    return np.argsort(-np.abs(weights), kind="stable")


# ---- The upper bound: rounding
#
# The points slide towards a target in equal steps. That moves and contracts the set, so the true value of each entry
# changes smoothly, or with a single kink or jump. Fourth differences remove the smooth part. What is left is noise if
# it zigzags along most of the path.


def noise_near(
    around: Surroundings, points: Array, gram: Array, weights: Array | None = None, enough: float = 0.0
) -> float:
    """The absolute error of one entry of `gram`: about two standard deviations, for the noisiest entry.

    It minds the points of greatest weight, and stays inside the domain. Noise under `enough` may pass for none.
    """
    subject, size = around.subject, float(np.abs(gram).max())
    order = np.arange(len(points)) if weights is None else weightiest_first(weights)
    chosen = order[:_FOLLOWED]
    rows, noise = points[chosen], subject.resolution * size
    if len(chosen) < len(points):  # some code takes a faster, rougher route for large sets
        noise = max(noise, _change(subject, rows, gram[np.ix_(chosen, chosen)]))
    if not around.free.any():
        return max(noise, thresholds.TABLE_NOISE * size)
    if _too_narrow_for_float32(around, points, gram):
        return size

    # Unlike a nudge, a twitch keeps ties and zeros, which a kernel may rightly notice.
    for twitch in thresholds.TWITCHES if len(points) < _MANY else [thresholds.ONE_TWITCH]:
        noise = max(noise, _change(subject, around.moved(points, points * (1 + twitch)), gram))
    columns, far = np.vstack([rows, _companions(around, rows)]), around.far_from(rows[0])
    if np.ptp(gram) < thresholds.FLAT * size:
        noise = max(noise, _staircase(subject, np.vstack([columns, far]), size))
    # Going far redraws the rounding of the coordinates; staying near meets trouble that is local to the set.
    for target in (far, columns[len(rows) + 1]):
        path = partial(_slide, around, rows, columns, target)
        noise = _noise_along(subject, path, size, noise, max(enough, thresholds.ORDINARY_ROUNDING * size))
    return noise


def ordinary_noise(around: Surroundings, enough: float) -> float:
    """The same for pairs of points that are neither nearly equal nor unrelated, wherever the violation lies."""
    anchor = around.samples[:1]
    outwards = around.toward(anchor[0], around.far_from(anchor[0]), _DISTANCES)
    with suppress(KernelFault):
        values = around.subject(anchor, np.vstack([anchor, outwards]))[0]
        first = _first_ordinary(np.abs(values[1:] - values[0]))
        columns = around.toward(anchor[0], outwards[first], np.linspace(0.6, 1.4, _FOLLOWED))  # on both sides of it
        path = partial(_slide, around, anchor, columns, around.samples[-1])
        beyond = outwards[min(first + 3, len(outwards) - 1)]  # eight times as far
        uneven = np.linspace(0, 1, _MANY) ** 1.1  # or a linear kernel's values would lie on an even scale too
        along = around.subject(anchor, around.toward(anchor[0], beyond, uneven))[0]
        rounding = max(_half_step(along), _half_riser(along))  # steps that are too wide for any path
        return _noise_along(around.subject, path, around.ordinary_size, rounding, enough / 2)
    return 0.0


def drift(subject: Subject, witness: Witness) -> float:
    """How far the matrix moves when it is computed again, with the points in reverse order."""
    again = subject(witness.points[::-1])[::-1, ::-1]
    return float(np.abs((again + again.T) - (witness.gram + witness.gram.T)).max() / 2)


def _change(subject: Subject, points: Array, gram: Array) -> float:
    """How far the matrix of these points is from `gram`, if the kernel gives one."""
    with suppress(KernelFault):
        return float(np.abs(subject(points) - gram).max())
    return 0.0


def _first_ordinary(drop: Array) -> int:
    """The first of rising distances at which the values have dropped from k(x, x) by an ordinary amount."""
    share = thresholds.ORDINARY_DROP
    first = max(int((drop > share * drop.max()).argmax()), 1)
    if drop[first - 1] < share**2 * drop[first]:  # a nugget, whose edge is no ordinary place
        drop = np.maximum(drop - drop[first], 0)
        first = max(int((drop > share * drop.max()).argmax()), first)
    return first


def _staircase(subject: Subject, points: Array, size: float) -> float:
    """In a domain far smaller than the kernel's length, rounded values are only a few levels, too few to zigzag."""
    with suppress(KernelFault):
        levels = np.unique(subject(points))
        if np.ptp(levels) < thresholds.FLAT * size and len(levels) < len(np.unique(points, axis=0)):
            return float(np.diff(levels).max(initial=0))
    return 0.0


def _too_narrow_for_float32(around: Surroundings, points: Array, gram: Array) -> bool:
    """Does the kernel round its input to float32, in a domain with too few such numbers for any path to show noise?"""
    single = points.astype(np.float32)
    if (around.domain.widths > thresholds.FEW_FLOATS * np.spacing(np.abs(single)).max(axis=0)).any():
        return False
    rounded = around.moved(points, single.astype(float))
    if np.array_equal(rounded, points):
        return False
    with suppress(KernelFault):
        return bool(np.array_equal(around.subject(rounded), gram))
    return False


def _companions(around: Surroundings, rows: Array) -> Array:
    """Points around the first row, from inside the set to well beyond it.

    A tight cluster may span a single step of a kernel that rounds its output; its companions span many.
    """
    widths = np.where(around.domain.widths > 0, around.domain.widths, 1.0)
    gaps = np.abs((rows - rows[0]) / widths).max(axis=1)
    gaps = gaps[gaps > 0] if gaps.any() else np.array([_LONE_GAP])
    # As shares of the domain: from half the least gap to 32 times the greatest.
    nearest, furthest = min(gaps.min(), 0.1) / 2, min(32 * gaps.max(), 1.0)
    distances = np.append(np.geomspace(nearest, furthest, 8), _COMPANY)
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
    span, own_noise, measured = thresholds.LONGEST_PATH, 0.0, False
    while span > thresholds.SHORTEST_PATH:
        try:
            values = _values_along(subject, *path(span * _TIMES))
        except KernelFault:
            span /= len(_TIMES)
            continue
        measured = True
        magnitude = np.abs(values).max(axis=0)
        discount = np.minimum(1, thresholds.FULL_REACH * size / np.maximum(magnitude, TINY))
        rough, noisy = _roughness(subject, path, span, values, discount, max(noise, enough))
        noise = max(noise, float((noisy * discount).max()), _coarse_rounding(values))
        own = np.s_[:, : len(magnitude)]
        if noisy[own].any():
            own_noise = float(noisy[own].max())
        hidden = float((rough * discount).max())
        hides_nothing = hidden <= max(enough, thresholds.HIDDEN_BY_CURVATURE * noise)
        if hides_nothing and (discount[own].min() == 1 or 0 < own_noise <= enough):
            break
        is_nearly_short_enough = enough < hidden < thresholds.CURVED * size
        span /= 4 if is_nearly_short_enough else 8
    return max(noise, own_noise if measured else thresholds.UNMEASURED_NOISE * size)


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
    zigzag = (np.sign(fourth[1:]) * np.sign(fourth[:-1]) < 0).mean(axis=0) > thresholds.ZIGZAG
    faint = rough <= thresholds.RIPPLE * np.abs(values).max(axis=0)
    noisy = np.where(zigzag & faint, rough, 0.0)
    suspects = np.where(zigzag & ~faint, rough * discount, 0.0)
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
    if len(steps) + 1 < thresholds.FEWEST_LEVELS:
        return 0.0
    multiples = steps / steps.min()
    is_even = np.abs(multiples - np.rint(multiples)).max() < thresholds.ON_SCALE
    return float(steps.min() / 2) if is_even else 0.0


def _half_riser(values: Array) -> float:
    """Half the usual step of a staircase, even or not, as when a distance is rounded."""
    steps = np.abs(np.diff(values))
    risers = steps[1:][(steps[:-1] == 0) & (steps[1:] > 0)]
    return float(np.median(risers) / 2) if len(risers) >= thresholds.FEWEST_LEVELS else 0.0


def _jumps(subject: Subject, path: _Path, entry: tuple[int, int], span: float, values: Array, rough: float) -> bool:
    """Tell rounding from a fast wave: zoom in on the entry's sharpest step, and see whether it stays a step."""
    times = span * _TIMES
    while times[-1] - times[0] > 10 * thresholds.SHORTEST_PATH * span:  # which leaves room for one more zoom
        steps = np.diff(values)
        steps = np.abs(steps - np.median(steps))
        at = int(steps.argmax())
        if steps[at] < rough / thresholds.SMOOTHED:
            return False
        times = np.linspace(times[at], times[at + 1], _ZOOM + 1)
        rows, columns = path(times)
        values = np.diagonal(subject(rows[:, entry[0]], columns[:, entry[1]], finite=False))
    return not _is_edge_of_a_cell(subject, path, entry, span, times[[0, -1]], rough)


def _is_edge_of_a_cell(
    subject: Subject, path: _Path, entry: tuple[int, int], span: float, times: Array, rough: float
) -> bool:
    """A step in a point's values with all others, as at `int(x)`, is exact. Sorting points into cells keeps validity.

    The cells of float32 bring its arithmetic with them, so this holds only on a path whose steps are far wider.
    """
    rows, columns = path(times)
    starts, partners = path(times[0] + span * _TIMES[1:3] / 3)  # a little further on, clear of the step
    if np.abs(starts[1] - starts[0]).max() < thresholds.FEW_FLOATS * EPS_SINGLE * np.abs(starts).max():
        return False
    moving = np.vstack([rows[:, entry[0]], columns[:, entry[1]]])  # each just before and just after the step
    gram = subject(moving, np.vstack([partners[0, entry[1]], starts[0, entry[0]]]), finite=False)
    return bool(np.abs(gram[::2] - gram[1::2]).max() > rough / thresholds.SMOOTHED)


# ---- The upper bound: cancellation
#
# The error of a difference goes with the terms that are subtracted, and not with the result.


def subtracted_size(around: Surroundings, witness: Witness) -> float:
    """How large the terms are that cancel in k(x, x), at most.

    xᵀPx is zero along the null space of P, but its curvature there is that of its terms. So the estimate is the
    curvature times the domain's width squared. It is taken as k·(log k)″, which is small in the tail of a window,
    where the kernel is tiny without any cancellation.
    """
    weights, step = np.abs(witness.weights), thresholds.CURVATURE_STEP
    chosen = np.argsort(-weights)[:_WEIGHTIEST]
    targets = around.samples[-_DIRECTIONS:]
    paths = [around.toward(x, target, step * np.arange(3)) for x in witness.points[chosen] for target in targets]
    with suppress(KernelFault):
        first, middle, last = around.diagonal(np.vstack(paths)).reshape(-1, 3).T
        curvatures = np.abs(first * (last / np.where(middle == 0, TINY, middle)) - middle) / step**2
        lengths = np.fmin(curvatures.reshape(len(chosen), -1).max(axis=1), around.ordinary_size) ** 0.5
        return float(np.average(lengths, weights=weights[chosen]) ** 2)  # as entries count in a witness's depth
    return around.ordinary_size


def noise_of_lost_digits(around: Surroundings, witness: Witness) -> float:
    """1 + erf(x) is exactly 0 far to the left, where no noise shows. So measure it where the values come back."""
    lost, legible = thresholds.LOST_DIGITS * around.ordinary_size, thresholds.LEGIBLE * around.ordinary_size
    if witness.depth > lost:
        return 0.0
    near = witness.points[np.abs(witness.weights).argmax()]
    far = around.samples[np.diagonal(around.ordinary).argmax()]
    with suppress(KernelFault):
        for _ in range(_REFINEMENTS):
            path = around.toward(near, far, _RUNGS)
            first = int((np.abs(around.diagonal(path)) > legible).argmax())
            near, far = path[max(first - 1, 0)], path[first]
        value = around.subject(far[None])
        noise = noise_near(around, far[None], value)
        return noise if noise > thresholds.PRODUCT_NOISE * abs(value[0, 0]) else 0.0
    return lost


def garbling(around: Surroundings, witness: Witness) -> float:
    """(1 − cos r) / r² is garbage at tiny distances and right again further out. No kernel recovers for good."""
    points = witness.points[np.argsort(-np.abs(witness.weights))[:_MANY]]
    gaps = np.abs(points[:, None] - points).max(axis=2)
    least = gaps[gaps > 0].min(initial=np.inf)
    if least >= thresholds.GARBLED_WITHIN * around.domain.widths.max():
        return 0.0
    start, end = points[:1], around.far_from(points[0])
    length = float(np.abs(end - start).max())
    if not length:
        return 0.0
    shares = _QUARTERS[_QUARTERS * length > _NEAREST * min(max(np.abs(start).max(), _SMALLEST_POINT), length)]
    line = around.toward(start[0], end, shares)
    with suppress(KernelFault):
        own, row = around.diagonal(np.vstack([start, line])), around.subject(start, line, finite=False)
        drop = np.nan_to_num(np.abs(drops(row, own[:1], own[1:])[0]))
        worst_before = np.maximum.accumulate(drop)[:-3]
        next_three = np.max([drop[1:-2], drop[2:-1], drop[3:]], axis=0, initial=EPS * abs(own[0]))
        recovered = np.flatnonzero(worst_before > thresholds.RECOVERY * next_three)
        if len(recovered) and least < length * shares[recovered[0] + 1]:
            return float(worst_before[recovered[0]])
    return 0.0


def asymmetry_of_inverse(k: Matrix, region: Region, X: Array, Z: Array, typical: float) -> float:
    """The asymmetry of φ(x)ᵀ A φ(z), where A is a computed inverse. It is 0 unless the kernel shows that it has one.

    A errs by about ε cond(A) ‖A‖. Either the features cancel most of ‖A‖, and the values carry as much rounding, or
    cond(A) shows as the range of the Gram matrix's singular values, which end at the number of features.
    """
    [[twin]] = nudged(region, [X], thresholds.INVERSE_NUDGE, count=1)
    rounding = np.abs(k(twin, Z) - k(X, Z)).max()
    if rounding > thresholds.SUBTRACTS * typical:
        return float(MARGIN * rounding)
    K = k(X, X)
    symmetric, skew = (K + K.T) / 2, K - K.T
    values = np.linalg.svd(symmetric, compute_uv=False)  # with vectors, LAPACK blurs small ones by tens of ε
    rank = np.count_nonzero(values > thresholds.SUBTRACTS * values[0])
    if not 0 < rank < len(K):
        return 0.0
    cliff = thresholds.RANK_CLIFF * values[rank - 1]
    if values[rank] > cliff:
        return 0.0
    # The asymmetry must be A's: among the features φ, all of which stand on both sides.
    others = np.linalg.svd(symmetric)[0][:, rank:]
    is_outside = np.linalg.norm(others.T @ skew) > np.linalg.norm(skew) / MARGIN
    if is_outside or np.linalg.svd(K, compute_uv=False)[rank - 1] < cliff:
        return 0.0
    share = min(float(EPS * values[0] / values[rank - 1]), thresholds.WORST_INVERSE)
    return share * typical if share > thresholds.SAME_CODE else 0.0


def cancellation_in_float32(single: Array, double: Array) -> float:
    """From one Gram matrix in both precisions. The rounding of larger terms comes in steps wider than a small move.

    Such errors are large beside √(k(x, x) k(z, z)), and go both ways. An offset, a factor or a cut-off moves every
    positive entry the same way.
    """
    own = np.sqrt(np.abs(double.diagonal()))
    error = single - double
    is_large = np.abs(error) > thresholds.OTHER_CODE * np.maximum(np.outer(own, own), double)
    error = np.where(is_large & (double > 0), error, 0.0)
    less, more = sorted([error.max(), -error.min()])
    return float(MARGIN * min(more, MARGIN * less))  # a library's tanh or exp may err mostly one way


# ---- The upper bound: items


def typical_size(witness: Witness) -> float:
    """Of the kernel's values, going by a random set. Code's error follows this, even where its values vanish."""
    return float(max(np.median(np.abs(witness.gram)), np.median(np.abs(witness.gram.diagonal()))))


def error_on_items(subject: ItemSubject, witness: Witness, typical: float) -> float:
    """What entries may err by if they are floats, on average over the witness's weights."""
    size, diagonal, weights = size_of(witness.gram, typical), witness.gram.diagonal(), np.abs(witness.weights)
    mantissas = np.frexp(witness.gram)[0]
    # Counts and halves use fewer than 16 bits, and float32 turned into a Python float uses no more than 24.
    if subject.table.is_single or ((mantissas * 2**16 % 1).any() and not (mantissas * 2**24 % 1).any()):
        return thresholds.ITEM_ERROR_SINGLE * size
    alike = np.abs(drops(witness.gram, diagonal, diagonal)) < thresholds.ITEMS_ALIKE * size
    share_alike = (weights @ alike @ weights) / max(weights.sum() ** 2, TINY)
    return float(size * (thresholds.ITEM_ERROR + thresholds.ITEM_ERROR_IF_ALIKE * share_alike))


# ---- The lower bound
#
# With several outputs, a matrix here may have further axes after the two that go with the points.


@dataclass(frozen=True)
class Scatter:
    """The kernel's values on X and Z, and on nudged copies of them."""

    inputs: list[list[Array]]
    values: Array

    @classmethod
    def of(cls, k: Matrix, region: Region, X: Array, Z: Array, move: float) -> "Scatter":
        inputs = [[X, Z], *nudged(region, [X, Z], move, _NUDGES)]
        return cls(inputs, np.array([k(*sets) for sets in inputs]))

    @cached_property
    def range(self) -> Array:
        return np.asarray(self.values.max(axis=0) - self.values.min(axis=0))


def excess_rounding(
    k: Matrix, region: Region, X: Array, Z: Array, move: float, eps: float, typical: float
) -> tuple[Scatter, Array]:
    """Each entry's rounding under this nudge, over the most that code of precision `eps` may have."""
    if eps == EPS_SINGLE:
        X = region.project(_between_singles(X))
    scatter = Scatter.of(k, region, X, Z, move)
    size = max(size_of(scatter.values, typical), TINY)
    if is_fair_anywhere(scatter.range, eps, size):
        return scatter, np.zeros(scatter.range.shape)
    limit = worst_rounding(k, X, Z, scatter.values[0], eps, size)
    # A steep kernel moves in proportion to the nudge. Rounding grows no further, and ignores a much smaller one.
    if move == thresholds.LAST_BITS:
        larger = Scatter.of(k, region, X, Z, move * thresholds.LARGER_NUDGE)
        is_rounding = scatter.range > larger.range / thresholds.ROUNDING_GROWTH
    else:
        is_rounding = Scatter.of(k, region, X, Z, move / thresholds.SMALLER_NUDGE).range == 0
    return scatter, np.where(is_rounding, scatter.range / limit, 0.0)


def _between_singles(X: Array) -> Array:
    """Halfway between two float32 numbers, the last bits of a float64 decide which way a cast rounds."""
    single = X.clip(-1e38, 1e38).astype(np.float32)  # short of its largest number
    half_spacing = np.spacing(single).astype(np.float64) / 2
    return np.asarray(single.astype(np.float64) + np.copysign(half_spacing, X - single))


def is_fair_anywhere(errors: Array, eps: float, size: float) -> bool:
    """Are they all below the least that `worst_rounding` allows? Nearly always, and it takes no call to tell."""
    return bool(errors.max() <= eps**thresholds.DIGITS_KEPT * size)


def worst_rounding(k: Matrix, X: Array, Z: Array, K: Array, eps: float, size: float) -> Array:
    """The most that each entry of K = k(X, Z) may err by, in code of precision `eps`."""
    own_rows, own_columns = (np.einsum("ii...->i...", k(rows, rows)) for rows in (X, Z))
    is_close = np.abs(drops(K, own_rows, own_columns)) < thresholds.POINTS_CLOSE * size
    return np.asarray(size * eps ** np.where(is_close, thresholds.DIGITS_KEPT_IF_CLOSE, thresholds.DIGITS_KEPT))


def relapse(row: Array, own: float, typical: float) -> tuple[int, int] | None:
    """`row` is k(x, z) as z closes in on x. The rungs at which it has left k(x, x) again, and at which it had settled.

    (1 − cos r) / r² settles on ½, and then falls to 0.
    """
    plateau = thresholds.PLATEAU_RUNGS
    if len(row) <= plateau or abs(own) <= thresholds.WORST_SINGLE * typical:
        return None
    away = np.abs(row / own - 1)
    if (away[1:] <= np.maximum(away[:-1], thresholds.WORST_SINGLE)).all():  # as nearly always
        return None
    settled = np.lib.stride_tricks.sliding_window_view(away[:-1], plateau).max(axis=1)
    has_left = away[plateau:] > thresholds.RELAPSE * np.minimum.accumulate(settled)
    excess = np.where(has_left, away[plateau:], 0.0)
    if excess.max() <= thresholds.LEAST_RELAPSE:
        return None
    worst = int(excess.argmax())
    return plateau + worst, int(settled[: worst + 1].argmin()) + plateau // 2


def stays(difference: Array, after_moves: Iterable[Array]) -> bool:
    """Is it real? Rounding would be drawn afresh by each move."""
    gap = float(np.abs(difference).max())
    return all(np.abs(moved - difference).max() < gap / MARGIN for moved in after_moves)


def vanishes(difference: Array, after_moves: Iterable[Array]) -> bool:
    """Is the code wrong at these very points, such as the origin, and right all around them?"""
    gap = float(np.abs(difference).max())
    return all(np.abs(moved).max() < thresholds.ISOLATED * gap for moved in after_moves)
