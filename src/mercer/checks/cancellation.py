"""Bounds on the errors that do not change when the points move a little, and so look like faults.

Each is measured on the kernel, and is 0 unless the kernel shows that it has such errors.
"""

from collections.abc import Callable

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.subject.domains import Array
from mercer.subject.thresholds import EPS, EPS_SINGLE, MARGIN, OTHER_CODE, SAME_CODE

_LAST_BITS = 4 * EPS
_SUBTRACTS = 1000 * EPS  # of the kernel's size: more than a sum of positive terms or a steep slope accounts for
_CLIFF = 1e-4  # the ratio of one singular value to the one before, where a rank ends


def of_inverse(k: CheckedKernel) -> float:
    """The asymmetry of φ(x)ᵀ A φ(z), where A is a computed inverse.

    A errs by about ε cond(A) ‖A‖. Either the features cancel most of ‖A‖, and the values carry as much rounding, or
    cond(A) shows as the range of the Gram matrix's singular values, which end at the number of features.
    """
    X, Z = (points.spread(k.space, k.block, draw) for draw in (19, 20))
    rounding = np.abs(k(points.nudged(k.space, X, _LAST_BITS, np.random.default_rng(0)), Z) - k(X, Z)).max()
    if rounding > _SUBTRACTS * k.typical:
        return float(MARGIN * rounding)
    K = k.flat(k(X, X))
    values = np.linalg.svd((K + K.T) / 2, compute_uv=False)  # with vectors, LAPACK blurs small ones by tens of ε
    rank = np.count_nonzero(values > _SUBTRACTS * values[0])
    if not 0 < rank < len(K) or values[rank] > _CLIFF * values[rank - 1]:
        return 0.0
    # The asymmetry must be A's: among the features φ, all of which stand on both sides.
    others = np.linalg.svd((K + K.T) / 2)[0][:, rank:]
    is_outside = np.linalg.norm(others.T @ (K - K.T)) > np.linalg.norm(K - K.T) / MARGIN
    if is_outside or np.linalg.svd(K, compute_uv=False)[rank - 1] < _CLIFF * values[rank - 1]:
        return 0.0
    share = min(float(EPS * values[0] / values[rank - 1]), EPS**0.5)
    return share * k.typical if share > SAME_CODE else 0.0


def in_float32(k: CheckedKernel, both: Callable[[Array, Array], tuple[Array, Array]]) -> float:
    """A value that is the difference of larger ones keeps their rounding, which comes in steps wider than a small move.

    Such errors are large beside √(k(x, x) k(z, z)), and go both ways. An offset, a factor or a cut-off moves every
    positive entry the same way. `both` gives the answers in float32 and in float64.
    """
    some = points.spread(k.space, k.block, 19)
    X = np.vstack([some, *(points.ladder(k.space, point, EPS_SINGLE)[:: 1 + k.slow] for point in some[:2])])
    actual, expected = (k.flat(K) for K in both(X, X))
    own = np.sqrt(np.abs(expected.diagonal()))
    error = (actual - expected) * (expected > 0)
    error *= np.abs(error) > OTHER_CODE * np.maximum(np.outer(own, own), expected)
    less, more = sorted([error.max(), -error.min()])
    return float(MARGIN * min(more, MARGIN * less))  # a library's tanh or exp may err mostly one way
