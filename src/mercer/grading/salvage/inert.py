"""Stand-ins for plots, progress bars and notebook libraries: drawing never affects a result, and takes seconds."""

import dis
import sys
from collections.abc import Iterable, Iterator
from typing import Any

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
    return _Tqdm() if package == "tqdm" else Inert() if package in _DRAWING else None
