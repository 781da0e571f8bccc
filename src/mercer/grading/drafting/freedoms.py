"""What right methods may do differently: round, choose the signs of eigenvectors, and draw random numbers.

To see whether a result depends on such a choice, the solution is run again with the choice made otherwise.
"""

import contextlib
import random
import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import default_rng  # by this name it keeps its seeds under `other_seeds`

from mercer.grading.added.comparing import aligned
from mercer.properties.model import Case
from mercer.runtime.plain_data import flatten, parts

ROUNDING = 1e-13  # relative: some hundreds of roundings, as a long method may leave in a matrix
CLOSE = 1e-5  # relative: far above what rounding or a change of sign leaves behind, and far below a real change
DUST = 1e-12  # what rounding leaves of a zero

DECOMPOSITIONS = frozenset({"eig", "eigh", "svd", "eigs", "eigsh", "svds"})
SIGNS: tuple[Any, ...] = ("values", "columns_up_to_sign", "rows_up_to_sign")

_LIBRARIES = ("numpy.linalg", "scipy.linalg", "scipy.sparse.linalg")
_OTHER_SEED = 20_231

Namespace = dict[str, Any]


def agree(one: Any, other: Any, word: Any = "values") -> bool:
    values, layout = flatten(one)
    if layout != flatten(other)[1]:
        return False
    allowed = CLOSE * np.abs(values).max(initial=0) + DUST
    pairs = zip(parts(one), parts(other), strict=True)
    return all(np.abs(aligned(word, b, a) - a).max(initial=0) <= allowed for (_, a), (_, b) in pairs)


def agree_somehow(one: Any, other: Any) -> bool:
    """Up to signs, which each part of a tuple may have in its own way."""
    if isinstance(one, tuple) and isinstance(other, tuple) and len(one) == len(other):
        return all(map(agree_somehow, one, other))
    return any(agree(one, other, word) for word in SIGNS)


def are_eigenvectors(vectors: Any, case: Case) -> bool:
    """Whether the columns are those of a matrix among the arguments, of its Gram matrix or of its covariance."""
    if not isinstance(vectors, np.ndarray) or vectors.ndim not in (1, 2) or not vectors.any(axis=0).all():
        return False
    V = vectors.reshape(len(vectors), -1)
    V = V / np.linalg.norm(V, axis=0)
    given = [A for A in case.values() if isinstance(A, np.ndarray) and A.ndim == 2 and A.dtype.kind in "iuf"]
    products = [B.T @ B for A in given for each in (A, A.T) for B in (each, each - each.mean(axis=0))]
    images = (A @ V for A in (*given, *products) if A.shape == (len(V), len(V)) and len(V) > 1)
    return any(np.abs(W).max() > CLOSE and agree(W, V * (V * W).sum(axis=0)) for W in images)


def other_rounding(namespace: Namespace) -> contextlib.AbstractContextManager[None]:
    """That moves a result far where eigenvalues tie, or a matrix is singular."""
    return _routed(namespace, {*DECOMPOSITIONS, "inv", "solve"}, _with_rounding)


def other_signs(namespace: Namespace) -> contextlib.AbstractContextManager[None]:
    return _routed(namespace, DECOMPOSITIONS, _with_signs)


def other_seeds() -> contextlib.AbstractContextManager[None]:
    """Whatever seed the code asks for, it gets another."""

    def reseeded(routine: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, **keywords: routine(_OTHER_SEED)

    class Legacy(np.random.RandomState):  # libraries need it to stay a class
        def __init__(self, seed: object = None) -> None:
            super().__init__(_OTHER_SEED)

    places = [(vars(np.random), "seed"), (vars(np.random), "default_rng"), (vars(random), "seed")]
    changes = [(home, name, reseeded(home[name])) for home, name in places]
    return replaced([*changes, (vars(np.random), "RandomState", Legacy)])


@contextlib.contextmanager
def replaced(changes: Sequence[tuple[Namespace, str, Any]]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for home, name, value in changes:
            undo.callback(home.__setitem__, name, home[name])
            home[name] = value
        yield


def _routed(
    namespace: Namespace, names: Collection[str], through: Callable[..., Any]
) -> contextlib.AbstractContextManager[None]:
    """The routines with these names, in their libraries and wherever the solution has imported them."""
    homes = [vars(sys.modules[module]) for module in _LIBRARIES if module in sys.modules]
    places = [(home, name) for home in homes for name in names if name in home]
    routines = {id(home[name]) for home, name in places}
    places += [(namespace, name) for name, value in namespace.items() if id(value) in routines]
    return replaced([(home, name, partial(through, home[name])) for home, name in places])


def _with_rounding(routine: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    matrix, *rest = arguments or [None]
    if not isinstance(matrix, np.ndarray) or matrix.ndim != 2:
        return routine(*arguments, **keywords)
    noise: Any = default_rng(0).uniform(-1, 1, matrix.shape)
    if len(noise) == noise.shape[1]:
        noise = (noise + noise.T) / 2
    return routine(matrix + ROUNDING * np.abs(matrix).max(initial=0) * noise, *rest, **keywords)


def _with_signs(routine: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    result = routine(*arguments, **keywords)
    if not isinstance(result, tuple):  # the values alone
        return result
    is_svd = result[0].ndim > result[1].ndim
    count = result[1 if is_svd else 0].shape[-1]
    # The same matrix gets the same signs, as it would from any one routine.
    signs = default_rng(zlib.crc32(result[1].tobytes())).choice([-1, 1], count)
    result[0 if is_svd else 1][..., :count] *= signs
    if is_svd:
        result[2][..., :count, :] *= signs[:, None]
    return result
