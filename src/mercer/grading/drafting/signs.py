"""Find whether a result depends on what a right method may choose: eigenvectors' signs, or random draws."""

import contextlib
import random
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from mercer.grading.drafting.solution import Solution
from mercer.runtime import plain_data

CLOSE = 1e-5  # relative: far above what a nudge or a change of sign leaves behind, and far below a real change

_OTHER_SEED = 20_231
_ROUTINES = {
    "numpy.linalg": ("eig", "eigh", "svd"),
    "scipy.linalg": ("eig", "eigh", "svd"),
    "scipy.sparse.linalg": ("eigs", "eigsh", "svds"),
}
_ESTIMATORS = {"PCA", "KernelPCA", "TruncatedSVD", "randomized_svd"}  # these choose signs by a rule of their own


def comparison(run: Callable[[int], Any], runs: int, solution: Solution, name: str) -> str | list[str]:
    """The `compare` that admits every choice of signs. `run` gives the result on the case with that number."""
    names = solution.names_in(name)
    if names & _ESTIMATORS or ("torch" in names and names.intersection(_ROUTINES["numpy.linalg"])):
        return "columns_up_to_sign"
    plain = [run(number) for number in range(runs)]
    with _other_signs(solution.namespace):
        turned = [run(number) for number in range(runs)]
    if len({len(each) if isinstance(each, tuple) else 0 for each in plain}) > 1 or not isinstance(plain[0], tuple):
        return _word(plain, turned)
    words = [_word(*parts) for parts in zip(zip(*plain, strict=True), zip(*turned, strict=True), strict=True)]
    return words if set(words) != {"values"} else "values"


def agree(one: Any, other: Any, word: str) -> bool:
    (first, layout), (second, other_layout) = (
        plain_data.flatten(plain_data.mapped(partial(_fixed, word), it)) for it in (one, other)
    )
    return layout == other_layout and bool(
        np.abs(first - second).max(initial=0) <= CLOSE * np.abs(first).max(initial=1)
    )


def _word(plain: Sequence[Any], turned: Sequence[Any]) -> str:
    words = ("values", "columns_up_to_sign", "rows_up_to_sign")
    return next((word for word in words if all(map(partial(agree, word=word), plain, turned))), "properties")


def _fixed(word: str, array: Any) -> Any:
    """With the largest entry of each column, or row, made positive."""
    if word == "values" or not array.ndim or not array.size:
        return array
    axis = 0 if word == "columns_up_to_sign" else array.ndim - 1
    return array * np.sign(np.take_along_axis(array, np.abs(array).argmax(axis, keepdims=True), axis))


@contextlib.contextmanager
def _other_signs(namespace: dict[str, Any]) -> Iterator[None]:
    homes = [(vars(sys.modules[module]), names) for module, names in _ROUTINES.items() if module in sys.modules]
    places = [(home, name) for home, names in homes for name in names]
    routines = [home[name] for home, name in places]
    places += [(namespace, name) for name, value in namespace.items() if any(value is each for each in routines)]
    with _replaced([(home, name, partial(_with_signs, home[name])) for home, name in places]):
        yield


def other_seeds() -> contextlib.AbstractContextManager[None]:
    """Whatever seed the code asks for, it gets another."""

    def reseeded(routine: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, **keywords: routine(_OTHER_SEED)

    class Legacy(np.random.RandomState):  # libraries need it to stay a class
        def __init__(self, seed: object = None) -> None:
            super().__init__(_OTHER_SEED)

    places = [(vars(np.random), "seed"), (vars(np.random), "default_rng"), (vars(random), "seed")]
    changes = [(home, name, reseeded(home[name])) for home, name in places]
    return _replaced([*changes, (vars(np.random), "RandomState", Legacy)])


@contextlib.contextmanager
def _replaced(changes: Sequence[tuple[dict[str, Any], str, Any]]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for home, name, value in changes:
            undo.callback(home.__setitem__, name, home[name])
            home[name] = value
        yield


def _with_signs(routine: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    result = routine(*arguments, **keywords)
    if not isinstance(result, tuple):  # the values alone
        return result
    is_svd = result[0].ndim > result[1].ndim
    count = result[1 if is_svd else 0].shape[-1]
    # The same matrix gets the same signs, as it would from any one routine.
    signs = np.random.default_rng(zlib.crc32(result[1].tobytes())).choice([-1, 1], count)
    result[0 if is_svd else 1][..., :count] *= signs
    if is_svd:
        result[2][..., :count, :] *= signs[:, None]
    return result
