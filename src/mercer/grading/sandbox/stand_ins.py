"""Put a stand-in in the place of a student's faulty function or method. It holds no formula: it asks the grader.

A method's result depends on its object, whose attributes are the student's own affair. So the grader is told the calls
that the object has had from outside, and makes them again on an object of the solution's class.

A function that the course forbids gets a stand-in too, which refuses the student's calls.
"""

import contextlib
import copy
import functools
import inspect
import json
import pkgutil
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from mercer.grading.salvage.loader import Loaded
from mercer.grading.sandbox import wire
from mercer.runtime.calls import Forbidden
from mercer.runtime.plain_data import encode, is_tensor

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Made = tuple[str, tuple[Any, ...], dict[str, Any]]  # a call: the name of the function or method, and its arguments
Ask = Callable[[str, Sequence[Made]], Any]  # the grader's reply for the last call: a tuple of the result, or empty

_ABSENT = object()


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
    public = (name for name in dir(cls) if not name.startswith("_") or name in ("__init__", "__call__"))
    for name in {*public, *faulty}:
        own = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
        if isinstance(own, FunctionType) or (own is None and name in faulty):
            _set(cls, name, _watched(owner, name, own, histories, ask if name in faulty else None), undo)
        elif isinstance(own, staticmethod) and name in faulty:
            _set(cls, name, staticmethod(stand_in(f"{owner}.{name}", own.__func__, ask)), undo)


def _watched(owner: str, name: str, own: Any, histories: dict[int, _History], ask: Ask | None) -> Callable[..., Any]:
    """The method `own`, with its calls noted. With `ask`, the grader answers in its place where it can."""
    signature = _signature(functools.partial(own, None)) if own else None

    def method(self: object, /, *arguments: Any, **keywords: Any) -> Any:
        history = histories.setdefault(id(self), _History(self))
        if not history.calls and name != "__init__":  # the class has no constructor of its own
            history.calls.append(("__init__", (), {}))
        forms = list(_versions(signature, arguments, keywords))
        asked = ([*past, (name, *form)] for past in history.versions() for form in forms)
        if ask and (reply := next(filter(None, (ask(f"{owner}.{name}", calls) for calls in asked)), None)):
            if not history.is_busy:
                history.calls.append((name, *_kept(forms[-1])))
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


@contextlib.contextmanager
def replaced(loaded: Loaded, helpers: Sequence[str], call_out: wire.CallOut) -> Iterator[None]:
    """A helper is a function's name, or a method's such as "GP.kernel"."""
    lock = threading.RLock()

    def ask(name: str, calls: Sequence[Made]) -> Any:
        callbacks: list[Callable[..., Any]] = []

        def passed(value: Any) -> Any:
            if is_tensor(value):
                return {"tensor": encode(value.detach().numpy())}
            if not callable(value):
                return encode(value)
            if graded := [name for name, function in loaded.functions.items() if function is value]:
                return {"function": graded[0]}
            callbacks.append(value)
            return {"callback": len(callbacks) - 1}

        try:
            given = [(each, [*map(passed, a)], {key: passed(it) for key, it in k.items()}) for each, a, k in calls]
        except (TypeError, RecursionError):
            given = None  # the grader still learns that the helper was called
        with lock:
            return call_out(wire.HELPER_CALL + json.dumps([name, given]).encode(), partial(_call_back, callbacks))

    methods: dict[str, list[str]] = {}
    with contextlib.ExitStack() as undo:
        for owner, _, method in (name.partition(".") for name in helpers):
            if method:
                methods.setdefault(owner, []).append(method)
            else:
                _replace(loaded, owner, ask, undo)
        for owner in (owner for owner in methods if isinstance(loaded.functions.get(owner), type)):
            replace_methods(owner, loaded.functions[owner], methods[owner], ask, undo)
        yield


def _call_back(callbacks: Sequence[Callable[..., Any]], call: wire.Callback) -> bytes:
    try:
        return wire.RETURNED + json.dumps(encode(callbacks[call.position](*call.arguments, **call.keywords))).encode()
    except Exception:  # the grader gives up, and the student's own helper meets the same error
        return wire.RETURNED


def _replace(loaded: Loaded, name: str, ask: Ask, undo: contextlib.ExitStack) -> None:
    own: Any = loaded.functions.get(name, _ABSENT)
    namespaces = [loaded.functions, *map(vars, loaded.modules)]
    if isinstance(own, FunctionType) and not own.__closure__ and any(own.__globals__ is each for each in namespaces):
        # Changing the function itself also reaches it in a dict of kernels, or as a default argument.
        twin = FunctionType(own.__code__, own.__globals__, own.__name__, own.__defaults__)
        twin.__kwdefaults__ = own.__kwdefaults__
        for attribute in ("__code__", "__defaults__", "__kwdefaults__"):
            undo.callback(setattr, own, attribute, getattr(own, attribute))
        own.__code__, own.__defaults__ = _forward.__code__, None
        own.__kwdefaults__ = {"_stand_in": stand_in(name, twin, ask)}
        return
    asking = stand_in(name, None if own is _ABSENT else own, ask)
    for namespace in namespaces:
        if own is _ABSENT and not callable(namespace.get(name)):
            if name in namespace:
                undo.callback(namespace.__setitem__, name, namespace[name])
            else:
                undo.callback(namespace.pop, name, None)
            namespace[name] = asking
        for key in [key for key, value in namespace.items() if value is own]:
            undo.callback(namespace.__setitem__, key, own)
            namespace[key] = asking


def _forward(*arguments: Any, _stand_in: Any, **keywords: Any) -> Any:
    return _stand_in(*arguments, **keywords)


def find_callable(name: str) -> tuple[ModuleType, str] | None:
    """The module that holds a function or class such as "numpy.linalg.svd" or "sorted", and its name there."""
    home, _, attribute = name.rpartition(".")
    try:
        module = pkgutil.resolve_name(home or "builtins")
    except (ImportError, AttributeError, ValueError):
        return None
    return (
        (module, attribute) if isinstance(module, ModuleType) and callable(getattr(module, attribute, None)) else None
    )


class _Refusing:
    """To a library, and to the course's scenario, it is the real thing."""

    def __init__(self, name: str, real: Any, namespaces: Sequence[dict[str, Any]]) -> None:
        self._name = name
        self._real = real
        self._namespaces = namespaces

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        caller = sys._getframe(1).f_globals
        if any(caller is namespace for namespace in self._namespaces):
            raise Forbidden(self._name)
        return self._real(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._real)


@contextlib.contextmanager
def refusing(loaded: Loaded, forbidden: Sequence[str]) -> Iterator[None]:
    """Under any name that the student has given them. This is a course rule, and no barrier."""
    own = [vars(module) for module in loaded.modules]
    with contextlib.ExitStack() as undo:
        for name in forbidden:
            if (found := find_callable(name)) is None:  # it is not installed here, so nobody calls it
                continue
            real = getattr(*found)
            refusal = _Refusing(name, real, own)
            surroundings = [each["__builtins__"] for each in own if isinstance(each.get("__builtins__"), dict)]
            for namespace in (vars(found[0]), *own, *surroundings):
                for key in [key for key, value in namespace.items() if value is real]:
                    undo.callback(namespace.__setitem__, key, real)
                    namespace[key] = refusal
        yield
