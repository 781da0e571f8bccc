"""Put a stand-in in the place of a student's faulty helper. It holds no formula: it asks the grader for each result."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from mercer.grading.salvage.loader import Loaded
from mercer.grading.sandbox import wire
from mercer.grading.sandbox.stand_ins import Ask, Made, replace_methods, stand_in
from mercer.runtime.nested import is_tensor
from mercer.runtime.plain_data import encode

_ABSENT = object()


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
