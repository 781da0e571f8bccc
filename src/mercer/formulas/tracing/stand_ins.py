"""While code is traced, its own names for compiled functions point at versions that take symbols."""

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from inspect import isfunction
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from mercer.formulas.tracing.libraries import LINEAR, METHODS, ON_SYMBOLS, linear
from mercer.formulas.tracing.symbols import (
    UNDEFINED,
    Traced,
    Untraceable,
    current_run,
    holds_reals,
    is_symbolic,
    marked,
    refuse,
)

Namespace = dict[str, Any]
_ABSENT = object()
_LIBRARIES = ("mercer", "numpy", "scipy", "sklearn")
_RECORDED = ("torch", "gpytorch", "linear_operator", "botorch", "jax", "pymc", "pytensor")  # by their own mechanisms
_TRACED_MODULES = ("__main__", "sklearn.gaussian_process.kernels")  # users subclass those kernels, and call them
_OVERFLOWS = {"OverflowError", "FloatingPointError", "ArithmeticError"}
_ALLOCATORS = ("zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like")


class _FloatType(type):
    """In place of `float` or one of NumPy's. It has a `dtype`, so that NumPy takes it as one."""

    original: Any

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls.original | Traced)

    def __call__(cls, value: Any = 0.0) -> Any:
        if not is_symbolic(value):
            return cls.original(value)
        return np.asarray(value, dtype=object).item() if cls.original is float else value


def _allocating(original: Callable[..., Any]) -> Callable[..., Any]:
    """An array that is to be filled in must be able to hold symbols."""

    def allocate(*args: Any, **options: Any) -> Any:
        array = original(*args, **options)
        if current_run() is None or not holds_reals(array.dtype):
            return array
        if "empty" in original.__name__:  # a proof must show that every entry is filled in
            return marked(np.full(array.shape, np.array(Traced(UNDEFINED))))
        return marked(array.astype(object))

    return allocate


def _either(original: Callable[..., Any], on_symbols: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **options: Any) -> Any:
        if original in (max, min) and len(args) == 1:
            args = (list(args[0]),)
        elif original is np.fromiter:
            args = (list(args[0]), *args[1:])
        if not is_symbolic([*args, *options.values()]):
            return original(*args, **options)
        try:
            result = on_symbols(*args, **options)
        except Exception as error:  # as for an unknown keyword; the code must not catch what the original never raises
            refuse(f"it calls {original.__name__} in a way that is not understood ({error})"[:200])
        return original(*args, **options) if result is NotImplemented else result

    return function


class StandIns:
    def __init__(self) -> None:
        self.by_identity: dict[int, Any] = {
            id(each): _FloatType(each.__name__, (), {"original": each, "dtype": np.dtype(each)})
            for each in (float, np.float64, np.float32)
        }
        self.by_identity |= {id(function := getattr(np, name)): _allocating(function) for name in _ALLOCATORS}
        for module in ON_SYMBOLS.keys() & sys.modules.keys():
            for name, on_symbols in ON_SYMBOLS[module].items():
                self._add(getattr(sys.modules[module], name), on_symbols)
        for module in LINEAR.keys() & sys.modules.keys():
            for original in (getattr(sys.modules[module], name) for name in LINEAR[module]):
                self._add(original, partial(linear, original))

    def _add(self, original: Any, on_symbols: Any) -> None:
        """For an object, such as a distribution, `on_symbols` has its methods by name."""
        if isinstance(on_symbols, dict):
            methods = {name: _either(getattr(original, name), each) for name, each in on_symbols.items()}
            self.by_identity[id(original)] = _Proxy(original, self, methods)
        else:
            self.by_identity[id(original)] = _either(original, on_symbols)

    def __call__(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] in ("math", *_LIBRARIES):
            return _Proxy(value, self, {})
        if isinstance(value, partial) and id(value.func) in self.by_identity:
            return partial(self(value.func), *value.args, **value.keywords)
        return self.by_identity.get(id(value), value)

    @contextmanager
    def within(self, namespaces: list[Namespace]) -> Iterator[None]:
        """The names in these namespaces, and those that a function may import from SciPy or scikit-learn."""
        hidden = {name: getattr(builtins, name) for name in ("float", "max", "min")}
        places = [(each, name, value) for each in namespaces for name, value in (hidden | each).items()]
        for module in (each for each in ON_SYMBOLS if each.startswith(("scipy", "sklearn")) and each in sys.modules):
            places += [
                (vars(sys.modules[module]), name, getattr(sys.modules[module], name)) for name in ON_SYMBOLS[module]
            ]
        changed = []
        for namespace, name, value in places:
            if (other := self(value)) is not value:
                changed.append((namespace, name, namespace.get(name, _ABSENT)))
                namespace[name] = other
        try:
            with _with_methods_replaced():
                yield
        finally:
            for namespace, name, value in changed:
                if value is _ABSENT:
                    del namespace[name]
                else:
                    namespace[name] = value


@contextmanager
def _with_methods_replaced() -> Iterator[None]:
    """Only a library's own method: one that a user has put in its place is traced like any other code."""
    with ExitStack() as restoring:
        for module in METHODS.keys() & sys.modules.keys():
            for path, on_symbols in METHODS[module].items():
                owner, name = getattr(sys.modules[module], path.partition(".")[0]), path.partition(".")[2]
                original = vars(owner)[name]
                if isfunction(original) and original.__code__.co_filename == sys.modules[module].__file__:
                    setattr(owner, name, _either(original, on_symbols))
                    restoring.callback(setattr, owner, name, original)
        yield


class _Proxy:
    def __init__(self, original: Any, stand_ins: StandIns, methods: dict[str, Any]) -> None:
        vars(self).update(methods, _original=original, _stand_ins=stand_ins)

    def __getattr__(self, name: str) -> Any:
        return self._stand_ins(getattr(self._original, name))

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._original(*args, **options)


def own_namespaces(call: Callable[[], object]) -> list[Namespace]:
    """The globals of the user's own functions that this call runs."""
    found: dict[int, Namespace] = {}
    names: set[str] = set()

    def watch(frame: FrameType, event: str, _: object) -> None:
        module = str(frame.f_globals.get("__name__"))
        if module in _TRACED_MODULES or module.partition(".")[0] not in (
            *_LIBRARIES,
            *_RECORDED,
            *sys.stdlib_module_names,
        ):
            found[id(frame.f_globals)] = frame.f_globals
            names.update(frame.f_code.co_names)

    call()  # whatever it imports or compiles at its first call is none of its own code
    before = sys.gettrace()  # a profiler's hook could not be put back
    sys.settrace(watch)
    try:
        call()
    finally:
        sys.settrace(before)
    if caught := names & _OVERFLOWS:
        raise Untraceable(f"it looks out for {min(caught)}, which no formula raises")
    return list(found.values())
