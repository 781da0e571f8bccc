"""Guards between nearly equal points, seen as one point moves away from another."""

from collections.abc import Iterator

import numpy as np

from mercer.counterexamples.confirm.departures import Switch, shortfall, switches
from mercer.counterexamples.confirm.divisors import breaks_down
from mercer.counterexamples.confirm.lines import RUNGS_TO_DOUBLE, Line
from mercer.counterexamples.confirm.negligible import CLOSE, DIVISOR, EQUAL, HELD, NARROW, SAFETY, SPECK, Guard
from mercer.subject.witness import Candidate

_OVERSHOOT = 1 / 64  # of a departure: the most by which rounding could put k(x, y) above k(x, x)
_PADDING = 1.25e-6  # added to a distance; more would hide a faint term with a cusp
_HIDDEN = 5e-4  # of the values: a larger floor has a kink that shows in float32
_RUNGS = 80
_ROUGH = 1.9  # a law t^p is rough below this; a constant added to t² leaves its drop as it was


def switch_between_close_points(line: Line, switch: Switch, candidate: Candidate) -> Iterator[Guard]:
    """A floor under a distance, a clamped cosine, a limit filled in near 0, or a loose test for equality."""
    around, length, size, step = line.around, line.kernel_length, abs(line.own + line.around.lift), -switch.jump
    is_tiny, unit = switch.at < EQUAL * around.unit, max(length, around.unit)
    # A guard keeps the law from changing, so it departs by no more than the law changes next door.
    # If it jumps, that is to rejoin the law, whose slope it then takes up too.
    change = SAFETY * (line.drop_at(2.4 * switch.at) - line.drop_at(1.2 * switch.at))
    is_held = switch.at < HELD * length and -switch.kink < change and abs(step) < SAFETY * abs(switch.kink)
    is_held &= is_tiny or abs(step) < HELD * size
    lowered = SAFETY * max(-switch.kink, 0) - step  # k(x, x), from what the law would give
    error = lowered * (is_held and not (line.drop[line.rungs < switch.at] < _OVERSHOOT * -lowered).any())
    # If k(x, x) is raised, that is valid white noise, and only a pair within the tolerance is wrong.
    is_equality = switch.at < EQUAL * unit and switch.at * step < SPECK * unit * size
    if (is_held or is_equality) and has_pair_within(candidate, line.drop_at(switch.at / 1.2) + step / 2):
        error = max(error, step)
    if error > candidate.depth / 2 and (switch.at < SPECK * around.unit or _moves_with_the_point(line, switch)):
        yield Guard(error, CLOSE)
    # Near 0 / 0 the kernel's own length shrinks to nothing, and a guard may change anything but k(x, x).
    is_short = length < min(EQUAL * around.unit, HELD * line.length)
    if is_tiny and is_short and switch.at > line.rungs[0] and breaks_down(around, line.start, switch.at):
        yield Guard(SAFETY * (abs(step) + abs(switch.kink)), DIVISOR)


def constant_between_close_points(line: Line) -> Iterator[Guard]:
    """One that is added to the distance or its square, or that stands in for a distance of 0."""
    around, length = line.around, line.kernel_length
    if (short := shortfall(line.rungs, np.log(line.drop))) and short.power < _ROUGH:
        lowered = line.drop_at(2 * short.core) / (2**short.power - 1)
        # A stand-in for a distance of 0 leaves closer pairs above k(x, x), so it must be as tiny as a tolerance.
        is_stand_in, overshoots = line.drop[0] < -lowered / SAFETY, (line.drop < _OVERSHOOT * -lowered).any()
        if short.core < (SPECK * is_stand_in if overshoots else NARROW) * min(length, around.unit):
            yield Guard(SAFETY * lowered, CLOSE)
    # With ε added to the distance, a smooth law t² gains the share 2ε / t, and every value moves by ε times the slope.
    if (
        (gain := shortfall(line.rungs, -np.log(line.drop)))
        and round(gain.power) == 1
        and gain.core < 2 * _PADDING * around.unit
    ):
        yield Guard(gain.core * float(np.nanmax(line.drop)) / min(length, line.length), "by padding the distance")


def floor_in_float32(line: Line) -> Iterator[Guard]:
    """Rounding hides the kink of a slight floor there. But a kernel's drop grows at most like t², unless held back."""
    if (line.row.astype(np.float32) == line.row).all():
        near, far = np.s_[:-RUNGS_TO_DOUBLE], np.s_[RUNGS_TO_DOUBLE:]
        growth = (line.rungs[far] / line.rungs[near]) ** 2
        excess = (line.drop[far] - growth * line.drop[near]) / (growth - 1)
        at = int(np.where(line.rungs[near] < HELD * line.kernel_length, excess, -np.inf).argmax())
        lowered, is_lasting = float(excess[at]), excess[at : at + RUNGS_TO_DOUBLE + 1].min() > 0  # unlike a bump's
        if is_lasting and lowered < _HIDDEN * max(abs(line.own), line.around.lift):
            yield Guard(SAFETY * lowered, CLOSE)


def _moves_with_the_point(line: Line, switch: Switch) -> bool:
    """If not, it is the edge of a region that the point happens to lie near."""
    beyond = Line(line.around, line.points(np.array([min(2 * switch.at, line.length / 2)]))[0], line.end)
    rungs = switch.at * np.geomspace(1 / SAFETY, SAFETY, _RUNGS)
    return any(switches(beyond.row_at, rungs, beyond.row_at(rungs)))


def has_pair_within(candidate: Candidate, drop: float) -> bool:
    diagonal, points = candidate.gram.diagonal(), candidate.points
    rows, columns = np.nonzero(np.triu((diagonal[:, None] + diagonal) / 2 - candidate.gram < drop, 1))
    return bool((points[rows[: len(points)]] != points[columns[: len(points)]]).any())
