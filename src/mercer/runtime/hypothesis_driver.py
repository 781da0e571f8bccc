"""Drive Hypothesis: seeded, silent, and with nothing left in the user's folder."""

import contextlib
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory
from hypothesis.internal.conjecture import providers
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")
Evidence = TypeVar("Evidence")

SHRINK_ATTEMPTS = 600  # a count, not a time, so that a seed gives the same report on a busy machine

_SETTINGS = hypothesis.settings(
    hypothesis.settings.get_profile("default"),  # not whichever profile the user's tests have loaded
    database=None,
    deadline=None,
    derandomize=False,
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)
_OWN_CACHE: dict[object, object] = {}  # of the constants that suit each kind of draw


class _Found(Exception):
    """Tells Hypothesis to shrink."""


class _Enough(BaseException):
    """Passes through Hypothesis, and so ends the run."""


def falsify(
    strategy: SearchStrategy[T],
    check: Callable[[T], Evidence | None],
    *,
    examples: int,
    seed: int,
    shrink_attempts: int = SHRINK_ATTEMPTS,
) -> Evidence | None:
    """What `check` returns for the smallest example found on which it returns anything."""
    seen: list[Evidence] = []
    attempts = 0

    def holds(example: T) -> None:
        nonlocal attempts
        if seen:  # so Hypothesis is shrinking
            attempts += 1
        if attempts > shrink_attempts:
            raise _Enough
        if (evidence := check(example)) is not None:
            seen.append(evidence)
            raise _Found if shrink_attempts else _Enough

    def test(example: T) -> None:  # short, since Hypothesis parses the source of a test on each run
        holds(example)

    settings = hypothesis.settings(_SETTINGS, max_examples=examples)
    # Code with state makes Hypothesis report flakiness; the failure that was seen still stands.
    with _scratch_storage(), _without_local_constants(), contextlib.suppress(_Found, _Enough, hypothesis.errors.Flaky):
        hypothesis.seed(seed)(settings(hypothesis.given(strategy)(test)))()
    return seen[-1] if seen else None


def sample(strategy: SearchStrategy[T], *, examples: int, seed: int) -> list[T]:
    """The examples that `falsify` tries, with this seed, for as long as none fails."""
    drawn: list[T] = []
    falsify(strategy, drawn.append, examples=examples, seed=seed)
    return drawn


@contextlib.contextmanager
def _without_local_constants() -> Iterator[None]:
    """Hypothesis mixes in the literals of each imported module outside site-packages, and has no setting against it.

    A seed would then give other cases in `verify` than in `grade`, and a student's own modules would change them.
    """
    names = vars(providers)
    stand_ins = {"_get_local_constants": lambda: names["Constants"](), "CONSTANTS_CACHE": _OWN_CACHE}
    replaced = {name: names[name] for name in stand_ins} if names.keys() >= {*stand_ins, "Constants"} else {}
    names.update(stand_ins if replaced else {})
    try:
        yield
    finally:
        names.update(replaced)


@contextlib.contextmanager
def _scratch_storage() -> Iterator[None]:
    """Hypothesis writes `.hypothesis/` into the working folder even without a database."""
    home = storage_directory(intent_to_write=False).home_directory
    # Hypothesis makes it only if it writes, which is seldom; making and removing a folder can take milliseconds.
    scratch = Path(tempfile.gettempdir(), f"mercer-{secrets.token_hex(16)}")
    set_hypothesis_home_dir(scratch)
    try:
        yield
    finally:
        set_hypothesis_home_dir(home)
        shutil.rmtree(scratch, ignore_errors=True)
