"""How small a departure from the formula must be to count as a guard. The manual lists these limits."""

from typing import NamedTuple

# Distances. The first is a share of the kernel's length. The others are shares of 1, or of a smaller domain.
HELD = 1 / 16  # within which close points are treated alike; enough for a cosine clamped to 0.9999
NARROW = 1 / 30  # from a divisor's zero; enough for a floor of 1e-6 under a product of squared norms
EQUAL = 2e-3  # within which points count as equal
SPECK = 2.5e-4  # so little that only a test for equality or for zero acts there

FLOOR, CEILING = 1e-4, 1e8  # as multiples of the kernel's values: about exp(−9) and exp(18)
SAFETY = 4  # a departure is measured on one line, and other entries may depart further

CLOSE, DIVISOR = "between nearly equal points", "where a norm that it divides by is small"


class Guard(NamedTuple):
    error: float  # that it may cause in an entry
    place: str
