"""What surrounds a submission's top-level code: a time limit, no keyboard, no screen, and no way out."""

import contextlib
import dis
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from mercer.runtime.limits import call_within

_DRAWING = frozenset({"IPython", "google", "ipywidgets", "matplotlib", "mpl_toolkits", "plotly", "seaborn"})


class Inert:
    """Accepts whatever is done to it."""

    __all__: tuple[str, ...] = (
        "figure",
        "imshow",
        "legend",
        "plot",
        "scatter",
        "show",
        "subplots",
        "title",
        "xlabel",
        "ylabel",
    )

    def __getattr__(self, name: str) -> "Inert":
        if name.startswith("__"):  # NumPy and others probe for protocols
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator["Inert"]:
        """As many items as the caller unpacks, as in `figure, (left, right) = plt.subplots(1, 2)`."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return iter([self] * (count if dis.opname[operation] == "UNPACK_SEQUENCE" else 2))

    def __exit__(self, *details: object) -> None:
        return None

    def _absorb(self, /, *args: object, **keywords: object) -> "Inert":
        return self

    __call__ = __enter__ = __getitem__ = __setitem__ = __neg__ = _absorb
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _absorb


class _Bar(Inert):
    def __init__(self, iterable: Iterable[Any] = (), *args: object, **keywords: object) -> None:
        self._iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self._iterable)


class _Tqdm(Inert):
    """The package, and each of its modules."""

    __all__ = ("tqdm", "trange")
    tqdm = tqdm_notebook = _Bar

    def trange(self, *bounds: int, **keywords: object) -> _Bar:
        return _Bar(range(*bounds))


def stand_in(package: str) -> Inert | None:
    if package == "tqdm":
        return _Tqdm()
    return Inert() if package in _DRAWING else None


@contextlib.contextmanager
def registered(module: ModuleType) -> Iterator[None]:
    """A dataclass looks its module up as it is defined. Left there, the module's literals would reach Hypothesis."""
    name = module.__name__
    is_new = module.__name__ not in sys.modules
    sys.modules.setdefault(name, module)
    try:
        yield
    finally:
        if is_new:
            sys.modules.pop(name, None)


def no_keyboard(prompt: object = "") -> NoReturn:
    raise EOFError("input() has no keyboard to read while the code is being checked")


def execute(code: CodeType, module: ModuleType, seconds: float) -> None:
    call_within(seconds, lambda: exec(code, vars(module)))


@contextlib.contextmanager
def contained(folder: Path, name: str) -> Iterator[None]:
    """Run in `folder` as `python name` would, but so that top-level code can neither sleep nor end the process."""
    saved = Path.cwd(), sys.argv, time.sleep, os._exit, sys.dont_write_bytecode
    os.chdir(folder)
    sys.argv = [name]
    time.sleep = Inert()  # type: ignore[assignment]
    os._exit = sys.exit  # type: ignore[assignment]
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        before, sys.argv, time.sleep, os._exit, sys.dont_write_bytecode = saved
        os.chdir(before)
