"""Stand-ins for a student's faulty functions and methods.

A method's result depends on its object, whose attributes are the student's own affair. So the grader is told the calls
that the object has had from outside, and makes them again on an object of the solution's class.
"""

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Made = tuple[str, tuple[Any, ...], dict[str, Any]]  # a call: the name of the function or method, and its arguments
Ask = Callable[[str, Sequence[Made]], Any]  # the grader's reply for the last call: a tuple of the result, or empty


@dataclass
class _History:
    instance: object  # kept alive, so that its id stays its own
    calls: list[Made] = field(default_factory=list)
    is_busy: bool = False  # the last call has not returned yet

    def versions(self) -> Iterator[list[Made]]:
        """A helper mostly sees the object as the running call found it, but may need what that call sets up."""
        if self.is_busy and self.calls[1:]:
            yield self.calls[:-1]
        yield self.calls


def replace_methods(owner: str, cls: Any, faulty: Collection[str], ask: Ask, undo: contextlib.ExitStack) -> None:
    histories: dict[int, _History] = {}

    def watched(name: str, own: Any) -> Callable[..., Any]:
        signature = _signature(functools.partial(own, None)) if own else None

        def method(self: object, /, *arguments: Any, **keywords: Any) -> Any:
            history = histories.setdefault(id(self), _History(self))
            if not history.calls and name != "__init__":  # the class has no constructor of its own
                history.calls.append(("__init__", (), {}))
            forms = list(_versions(signature, arguments, keywords))
            asked = ([*past, (name, *form)] for past in history.versions() for form in forms if name in faulty)
            if reply := next(filter(None, (ask(f"{owner}.{name}", calls) for calls in asked)), None):
                history.calls += [] if history.is_busy else [(name, *_kept(forms[-1]))]
                return reply[0]
            if own is None:
                raise AttributeError(f"{owner} has no method {name}")
            if history.is_busy:
                return own(self, *arguments, **keywords)
            history.calls.append((name, *_kept(forms[-1])))
            history.is_busy = True
            try:
                return own(self, *arguments, **keywords)
            finally:
                history.is_busy = False

        return method

    public = (name for name in dir(cls) if not name.startswith("_") or name in ("__init__", "__call__"))
    for name in {*public, *faulty}:
        own = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
        if isinstance(own, FunctionType) or (own is None and name in faulty):
            _set(cls, name, watched(name, own), undo)
        elif isinstance(own, staticmethod) and name in faulty:
            _set(cls, name, staticmethod(stand_in(f"{owner}.{name}", own.__func__, ask)), undo)


def _set(cls: type, name: str, method: object, undo: contextlib.ExitStack) -> None:
    if name in vars(cls):
        undo.callback(setattr, cls, name, vars(cls)[name])
    else:
        undo.callback(delattr, cls, name)
    setattr(cls, name, method)


def stand_in(name: str, own: Any, ask: Ask) -> Callable[..., Any]:
    """For a function or a static method. `own` is None if the student has not defined it."""
    signature = _signature(own)

    def asking(*arguments: Any, **keywords: Any) -> Any:
        for version in _versions(signature, arguments, keywords):
            if reply := ask(name, [(name, *version)]):
                return reply[0]
        if own is None:
            raise NameError(f"name {name!r} is not defined")
        return own(*arguments, **keywords)

    return asking


def _kept(form: Arguments) -> Arguments:
    """As they are now, since the caller may refill an array."""

    def kept(value: Any) -> Any:
        return value if callable(value) else copy.copy(value)

    return tuple(map(kept, form[0])), {key: kept(value) for key, value in form[1].items()}


def _signature(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def _versions(
    signature: inspect.Signature | None, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Iterator[Arguments]:
    """A student's parameter names and defaults are free: the call by position, with those defaults and without."""
    if signature is None or (not keywords and len(arguments) == len(signature.parameters)):
        yield arguments, keywords
        return
    bound = signature.bind(*arguments, **keywords)
    given = bound.args, bound.kwargs
    bound.apply_defaults()
    yield bound.args, bound.kwargs
    yield given
