"""Run the instructor's examples on the solution, and record each call with its real arguments."""

import ast
import contextlib
import copy
import functools
import hashlib
import inspect
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Literal

import numpy as np

from mercer.grading.drafting.freedoms import replaced
from mercer.grading.drafting.solution import EMPTY, Solution, definitions, is_test, read_source, read_statements
from mercer.grading.salvage.statements import Statement, names_bound
from mercer.grading.salvage.surroundings import contained, execute, registered
from mercer.runtime.calls import describe, quiet
from mercer.runtime.limits import TimedOut, call_within
from mercer.runtime.plain_data import CONTAINERS, is_tensor, leaves
from mercer.runtime.shelter import sheltered

STATEMENT_SECONDS = 3.0  # of CPU. The first calls of a long experiment show as much as the last.
FILE_SECONDS = 10.0
MAX_CALLS = 40  # of one function with one choice of options
MAX_LENGTH = 5000  # of an axis. Every longer one is cut to this, so that lengths which agree still do.
MAX_CHAIN = 4  # of functions, each given the last one's result
MAX_NESTING = 4  # of objects within objects, when looking for a change

_OPERATORS = ("__init__", "__call__", "__add__", "__mul__", "__rmul__", "__matmul__", "__pow__")
_DOCTEST = re.compile(r"^[ \t]*>>> .*(?:\n[ \t]*\.\.\.(?: .*)?$)*", re.MULTILINE)
_PROMPT = re.compile(r"^[ \t]*(>>>|\.\.\.) ?", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Data:
    """Plain data. Equal arrays are one object."""

    value: Any
    form: Literal["plain", "tensor", "function"] = "plain"  # a function of the solution goes by its name
    maker: "Event | None" = None  # the call that returned it
    part: int | None = None  # of that call's tuple
    is_default: bool = False


@dataclass(frozen=True, eq=False)
class Held:
    """An object, a state or a function that the solution made. A student's may be of any design."""

    number: int
    owner: str  # the class or function that began it
    history: list["Event"]  # the calls that made it what it is
    kind: str = ""  # the name of its class


@dataclass(frozen=True)
class Spelt:
    """A function that is not the solution's, as an expression for a scenario."""

    source: str
    imports: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unusable:
    kind: str


Argument = Data | Held | Spelt | Unusable


@dataclass(eq=False)
class Event:
    """One call, or one reading of an attribute."""

    name: str
    receiver: Held | None
    arguments: dict[str, Argument] | None  # None for an attribute
    keywords: frozenset[str]  # the parameters that can be passed only by name
    time: int
    is_nested: bool  # made by the solution itself
    is_public: bool  # students can see it
    made: int | None = None  # the number of what it returned, if that is held
    answers: bool = False  # it returned plain data

    @property
    def held(self) -> list[Held]:
        return [each for each in (self.receiver, *(self.arguments or {}).values()) if isinstance(each, Held)]


@dataclass
class Recording:
    events: list[Event] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # the first error in each file


@dataclass
class _Thing:
    value: Any  # kept alive, so that its id is not used again
    held: Held
    waiting: list[Held] | None = None  # while a call is at work on it: its uses within that call


class _Recorder:
    def __init__(self, solution: Solution, names: Collection[str]) -> None:
        self.recording = Recording()
        self.is_public = False
        self.statements = list(solution.statements)
        self._solution = solution
        self._depth = 0
        self._clock = 0
        self._counts: Counter[object] = Counter()
        self._things: dict[int, _Thing] = {}
        self._copies: dict[bytes, Any] = {}
        self._makers: dict[bytes, tuple[Event, int | None]] = {}
        self._names: dict[int, str] = {}
        for name in names:
            found = solution.namespace[name]
            if not inspect.isclass(found):
                solution.namespace[name] = self._wrapped(name, found)
                self._names |= {id(found): name, id(solution.namespace[name]): name}
            elif not issubclass(found, tuple | BaseException):
                self._watch(name, found)

    def _wrapped(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            return self._call(name, None, function, arguments, keywords)

        return recording

    def _method(self, owner: str, cls: Any, name: str, function: Any) -> Callable[..., Any]:
        @functools.wraps(function)
        def recording(this: Any, /, *arguments: Any, **keywords: Any) -> Any:
            bound = functools.partial(function, this)
            if name == "__init__" and type(this) is cls and id(this) not in self._things:
                self._call(owner, None, bound, arguments, keywords, built=this)
                return None
            if name == "__init__" or id(this) not in self._things:
                return bound(*arguments, **keywords)
            return self._call(name, this, bound, arguments, keywords)

        return recording

    def _watch(self, owner: str, cls: Any) -> None:
        """Its methods, and the attributes that the examples themselves read."""

        def attribute(this: Any, name: str) -> Any:
            if self._depth or name.startswith("_") or id(this) not in self._things or callable(getattr(cls, name, 0)):
                return object.__getattribute__(this, name)
            return self._call(name, this, lambda: object.__getattribute__(this, name), None, {})

        method = functools.partial(self._method, owner, cls)
        own = [base for base in cls.__mro__ if base.__module__ == cls.__module__]
        for name, member in {name: member for base in own[::-1] for name, member in vars(base).items()}.items():
            if isinstance(member, FunctionType) and (name in _OPERATORS or not name.startswith("_")):
                setattr(cls, name, method(name, inspect.unwrap(member, stop=lambda it: not _is_recording(it))))
            elif isinstance(member, staticmethod | classmethod) and not name.startswith("_") and name in vars(cls):
                setattr(cls, name, staticmethod(self._wrapped(f"{owner}.{name}", getattr(cls, name))))
        if not _is_recording(cls.__init__):
            cls.__init__ = method("__init__", cls.__init__ if cls.__init__ is not object.__init__ else lambda _: None)
        cls.__getattribute__ = attribute

    def _call(
        self, name: str, this: Any, function: Any, arguments: Any, keywords: Mapping[str, Any], built: Any = None
    ) -> Any:
        given = [this, *(arguments or ()), *keywords.values()]
        things = [self._things[id(each)] for each in given if id(each) in self._things]
        options = tuple(each for each in given if isinstance(each, str | bool | FunctionType))
        self._counts[key := (name, type(this), self._depth > 0, options)] += 1
        self._depth += 1
        try:
            if self._counts[key] > MAX_CALLS:
                result = function(*(arguments or ()), **keywords)
                for thing in things:  # a state that is passed along stays known
                    if type(result) is type(thing.value):
                        self._things.setdefault(id(result), _Thing(result, thing.held))
                return result
            event = self._event(name, this, function, arguments, keywords)
            with self._working_on(things, event) as outcome:
                outcome.append(result := function(*(arguments or ()), **keywords))
            self.recording.events.append(event)
            return self._returned(event, result if built is None else built, things)
        finally:
            self._depth -= 1

    def _event(self, name: str, this: Any, function: Any, arguments: Any, keywords: Mapping[str, Any]) -> Event:
        receiver = None if this is None else self._held(self._things[id(this)])
        given: dict[str, Argument] | None = None
        by_name = set()
        if arguments is not None:
            signature = inspect.signature(function)
            passed = signature.bind(*arguments, **keywords).arguments
            given = {}
            for key, each in signature.parameters.items():
                if each.kind == each.VAR_POSITIONAL:
                    given |= {f"{key}_{i}": self._argument(value) for i, value in enumerate(passed.get(key, ()))}
                elif each.kind == each.VAR_KEYWORD:
                    given |= {other: self._argument(value) for other, value in passed.get(key, {}).items()}
                    by_name |= set(passed.get(key, ()))
                elif key in passed or id(each.default) in self._names:
                    given[key] = self._argument(passed.get(key, each.default))
                else:
                    is_plain = isinstance(each.default, int | float | str | None)
                    given[key] = Data(each.default if is_plain else EMPTY, is_default=True)
            by_name |= {key for key, each in signature.parameters.items() if each.kind == each.KEYWORD_ONLY}
        self._clock += 1
        return Event(name, receiver, given, frozenset(by_name), self._clock, self._depth > 1, self.is_public)

    @contextlib.contextmanager
    def _working_on(self, things: Sequence[_Thing], event: Event) -> Iterator[list[Any]]:
        """A call joins the history of each thing that it changes, or might have changed on other arguments."""
        free = [(thing, _digest(thing.value)) for thing in things if thing.waiting is None]
        for thing, _ in free:
            thing.waiting = []
        outcome: list[Any] = []
        try:
            yield outcome
        finally:
            for thing, before in free:
                is_repeated = any(each.name == event.name for each in thing.held.history)
                if outcome and (_digest(thing.value) != before or outcome[0] is thing.value or is_repeated):
                    thing.held.history.append(event)
                for use in thing.waiting or ():
                    use.history[:] = thing.held.history
                thing.waiting = None

    def _held(self, thing: _Thing) -> Held:
        use = Held(thing.held.number, thing.held.owner, list(thing.held.history), type(thing.value).__name__)
        if thing.waiting is not None:
            thing.waiting.append(use)
        return use

    def _returned(self, event: Event, result: Any, things: Sequence[_Thing]) -> Any:
        if same := [thing for thing in things if result is thing.value]:
            event.made = None if event.receiver else same[0].held.number
        if result is None or same:
            return result
        event.answers = _is_plain(result)
        states = [thing for thing in things if type(thing.value) is type(result) and isinstance(result, list | dict)]
        if event.answers and not states and not _may_be_state(result):
            self._note_maker(event, result)
            return result
        if isinstance(result, FunctionType) and id(result) not in self._names:
            result = self._closure(result)
        elif isinstance(result, np.ndarray | str):
            return result
        event.made = states[0].held.number if states else event.time
        earlier = states[0].held if states else event.receiver
        self._things[id(result)] = _Thing(result, Held(event.made, earlier.owner if earlier else event.name, [event]))
        return result

    def _closure(self, function: FunctionType) -> Callable[..., Any]:
        @functools.wraps(function)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            return self._call("__call__", recording, function, arguments, keywords)

        return recording

    def _note_maker(self, event: Event, result: Any) -> None:
        if _chain_length(event) < MAX_CHAIN:
            given = {_digest(each.value) for each in (event.arguments or {}).values() if isinstance(each, Data)}
            for part, value in [(None, result), *(enumerate(result) if isinstance(result, tuple) else ())]:
                if isinstance(value := _copied(value), np.ndarray | tuple) and (key := _digest(value)) not in given:
                    self._makers[key] = (event, part)

    def _argument(self, value: Any) -> Argument:
        if id(value) in self._things:
            return self._held(self._things[id(value)])
        if id(value) in self._names:
            return Data(self._names[id(value)], "function")
        if not _is_plain(value):
            return self._spelt(value) or Unusable(type(value).__name__)
        key = _digest(plain := _copied(value))
        form: Any = "tensor" if is_tensor(value) else "plain"
        return Data(self._copies.setdefault(key, plain), form, *self._makers.get(key, (None, None)))

    def _spelt(self, value: Any) -> Spelt | None:
        """A constant, a module or a function, in terms of libraries and of the student's `code`."""
        if id(value) in self._names:
            return Spelt(f"code.{self._names[id(value)]}")
        if isinstance(value, np.generic | int | float | None):
            return Spelt(repr(_copied(value)))
        if isinstance(value, functools.partial):
            parts = [self._spelt(each) for each in (value.func, *value.args, *value.keywords.values())]
            names = [""] * (1 + len(value.args)) + [f"{key}=" for key in value.keywords]
            return _joined("functools.partial({})", names, parts, "import functools")
        if isinstance(value, ModuleType) and sys.modules.get(value.__name__) is value:
            return Spelt("np", ("import numpy as np",)) if value is np else _imported(value.__name__, "")
        home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None) or ""
        name = getattr(value, "__name__", "")
        if getattr(sys.modules.get(home), name, None) is value and not home.startswith(("_mercer", "__main__")):
            return _imported(home.partition("._")[0], f".{name}")
        return self._as_lambda(value) if isinstance(value, FunctionType) else None

    def _as_lambda(self, function: FunctionType) -> Spelt | None:
        """A one-line function of the examples'. The solution's own private ones stay private."""
        code = function.__code__
        if self._depth > 1 or function.__name__ in self._solution.nodes or function.__defaults__:
            return None
        trees = (each.node for each in self.statements if each.cell.label == code.co_filename)
        nodes = (each for tree in trees for each in ast.walk(tree) if getattr(each, "lineno", 0) == code.co_firstlineno)
        found = [each for each in nodes if isinstance(each, ast.Lambda | ast.FunctionDef)]
        if len(found) != 1:
            return None
        body = found[0].body
        if isinstance(body, list):
            if len(body) != 1 + bool(ast.get_docstring(found[0])) or not isinstance(body[-1], ast.Return):  # type: ignore[arg-type]
                return None
            body = body[-1].value or ast.Constant(None)
        body = copy.deepcopy(body)
        seen = inspect.getclosurevars(function)
        outer = {**seen.globals, **seen.nonlocals}
        imports: list[str] = []
        for each in ast.walk(body):
            if isinstance(each, ast.Name) and each.id in outer and each.id not in code.co_varnames:
                if outer[each.id] is function or (spelt := self._spelt(outer[each.id])) is None:
                    return None
                each.id = f"({spelt.source})" if spelt.source.startswith(("-", "lambda")) else spelt.source
                imports += spelt.imports
        return Spelt(f"lambda {', '.join(code.co_varnames[: code.co_argcount])}: {ast.unparse(body)}", tuple(imports))


def _is_recording(function: Any) -> bool:
    return isinstance(function, FunctionType) and function.__code__.co_name == "recording"


def _imported(module: str, attribute: str) -> Spelt:
    return Spelt(f"{module}{attribute}", (f"import {module}",))


def _joined(pattern: str, names: Sequence[str], parts: Sequence[Spelt | None], needed: str) -> Spelt | None:
    known = [part for part in parts if part]
    if len(known) < len(parts):
        return None
    listed = ", ".join(name + part.source for name, part in zip(names, known, strict=True))
    return Spelt(pattern.format(listed), (needed, *(line for part in known for line in part.imports)))


def _chain_length(event: Event) -> int:
    makers = [each.maker for each in (event.arguments or {}).values() if isinstance(each, Data) and each.maker]
    return 1 + max(map(_chain_length, makers), default=0)


def _is_plain(value: Any) -> bool:
    def is_leaf(leaf: Any) -> bool:
        if type(leaf) is np.ndarray or isinstance(leaf, np.generic):
            return bool(leaf.dtype.kind in "biufUc")
        return isinstance(leaf, int | float | str | None) or is_tensor(leaf)

    return all(map(is_leaf, leaves(value)))


def _may_be_state(result: Any) -> bool:
    """A dict, or a list that is no array. If the examples pass it on whole, its layout is the student's affair."""
    if isinstance(result, list):
        return not result or any(isinstance(each, tuple | dict) for each in result)
    return isinstance(result, dict)


def _copied(value: Any) -> Any:
    """With float64 arrays in place of tensors and shorter floats."""
    if is_tensor(value):
        value = value.detach().cpu().numpy()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        cut = value[(slice(MAX_LENGTH),) * value.ndim]
        return np.array(cut, np.float64 if value.dtype.kind == "f" else None, order="C")
    if isinstance(value, dict):
        return {key: _copied(each) for key, each in value.items()}
    if isinstance(value, CONTAINERS):
        kind = next(kind for kind in CONTAINERS if isinstance(value, kind))
        return kind(map(_copied, list(value)[:MAX_LENGTH]))
    return value


def _digest(value: Any, depth: int = 0) -> bytes:
    """It changes when the value does."""
    if is_tensor(value):
        value = _copied(value)
    if isinstance(value, np.ndarray):
        return hashlib.sha256(f"{value.shape}{value.dtype}".encode() + value.tobytes()).digest()
    if isinstance(value, int | float | str | np.generic | None):
        return repr(value).encode()
    if isinstance(value, CONTAINERS) and depth < MAX_NESTING:
        inside = value.items() if isinstance(value, dict) else value
        return hashlib.sha256(
            b",".join([repr(type(value)).encode(), *(_digest(it, depth + 1) for it in inside)])
        ).digest()
    if hasattr(value, "__dict__") and not inspect.isroutine(value) and depth < MAX_NESTING:
        return _digest(dict(vars(value)), depth)
    return str(id(value)).encode()


def record(
    solution: Solution,
    names: Collection[str],
    files: Sequence[Path],
    public: Collection[Path],
    aliases: Collection[str],
) -> Recording:
    """Run each file, its doctests and its tests. This spoils the solution's module for any other use.

    Students can read the `public` files. A file may import the solution under any of the `aliases`.
    """
    recorder = _Recorder(solution, [name for name in names if name in solution.nodes])
    seeds = np.random.SeedSequence(0)
    seeded = np.random.default_rng

    def default_rng(seed: Any = None) -> Any:
        return seeded(seeds.spawn(1)[0] if seed is None else seed)

    for path in files:
        recorder.is_public = path in public
        np.random.seed(0)  # noqa: NPY002, so that `init` and `grade` record the same calls
        random.seed(0)
        with (
            quiet(),
            contained(sheltered(path.parent), path.name),
            replaced([(vars(np.random), "default_rng", default_rng)]),
        ):
            statements = read_statements(path, may_be_broken=True)
            recorder.statements += statements if path != solution.path else []
            errors = _run_file(path, statements, solution, aliases)
        recorder.recording.problems += errors[:1]
    return recorder.recording


def _run_file(path: Path, statements: list[Statement], solution: Solution, aliases: Collection[str]) -> list[str]:
    module = solution.module if path == solution.path else _module_beside(path, solution, aliases)
    shared = path.with_name("conftest.py")
    has_tests = any(
        name.startswith(("test", "Test")) for name in definitions(statements).keys() - solution.nodes.keys()
    )
    if has_tests and shared.is_file() and shared != path:
        statements = [*read_statements(shared, may_be_broken=True), *statements]
    texts = (found for cell in read_source(path) for found in _DOCTEST.findall(cell.text))
    doctests = [_PROMPT.sub("", text).removesuffix('"""') for text in texts]
    vars(module)["__name__"] = "__main__"
    errors = []
    started = time.process_time()
    with registered(module):
        codes: list[CodeType | str] = [*_demonstrations(statements, solution), *doctests]
        for code in codes:
            try:
                if time.process_time() - started < FILE_SECONDS:
                    execute(
                        compile(code, path.name, "exec") if isinstance(code, str) else code, module, STATEMENT_SECONDS
                    )
            except (TimedOut, SystemExit):
                pass
            except Exception as error:
                errors.append(f"{path.name} raised {describe(error)}")
    if has_tests or any(map(is_test, definitions(statements))):
        _run_tests(vars(module), solution)
    return errors


def _module_beside(path: Path, solution: Solution, aliases: Collection[str]) -> ModuleType:
    """It starts with the solution's names, as the later cells of a notebook do."""
    surroundings = solution.namespace["__builtins__"]

    def importing(name: str, globals: Any = None, locals: Any = None, fromlist: Any = None, level: int = 0) -> object:
        if name.rpartition(".")[2] in aliases and (fromlist or "." not in name):
            return solution.module
        return surroundings["__import__"](name, globals, locals, fromlist, level)

    module = ModuleType("__main__")
    vars(module).update({name: value for name, value in solution.namespace.items() if not is_test(name)})
    vars(module).update(__file__=str(sheltered(path)), __builtins__=surroundings | {"__import__": importing})
    return module


def _demonstrations(statements: Sequence[Statement], solution: Solution) -> Iterator[CodeType]:
    """All but the definitions that would replace the solution's, as a template's blanks would."""
    for statement in statements:
        node = statement.node
        if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):  # one failure must not end the rest
            yield from (compile(ast.Module([each], []), statement.cell.label, "exec") for each in node.body)
        elif not definitions([statement]) or names_bound(node).isdisjoint(solution.nodes):
            yield statement.code


def _run_tests(namespace: Mapping[str, Any], solution: Solution) -> None:
    """pytest supplies fixtures and parameters. It is given the tests as a module that it need not import."""
    import pytest

    module = ModuleType("tests")
    vars(module).update({name: value for name, value in namespace.items() if name not in solution.nodes})
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(TimedOut):
        (file := Path(folder, "test_mercer_examples.py")).touch()
        (settings := Path(folder, "pytest.ini")).touch()
        vars(module).update(__file__=str(file), __name__=file.stem)
        arguments = [str(file), "-c", str(settings), "--noconftest", "-s", "--tb=no", "--assert=plain"]
        plugins = ["-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:logging"]
        os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}  # this process is a worker
        with registered(module):
            call_within(FILE_SECONDS, lambda: pytest.main([*arguments, *plugins]))
