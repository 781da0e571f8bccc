"""The formula behind code or a library's kernel, checked against what the code computes."""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from importlib import import_module
from math import inf
from typing import Any, Literal

import numpy as np

from mercer.counterexamples.adapters import adapt, adapt_within, fixed_dim, label, least_dim
from mercer.errors import InputError
from mercer.formulas.evaluation import Formula, as_written
from mercer.formulas.parser import VARIABLES, parse
from mercer.formulas.printing import number_text
from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tracing.paths import NOT_PAIRWISE, Trace, trace
from mercer.formulas.tracing.shortening import in_its_source, is_long, shortened, with_opaque_features
from mercer.formulas.tracing.stand_ins import StandIns, own_namespaces
from mercer.formulas.tracing.symbols import TOO_LONG, Traced, Untraceable, marked
from mercer.formulas.tree import Node, call, rewritten
from mercer.runtime.calls import quiet
from mercer.runtime.limits import GRACE, TimedOut, time_limit
from mercer.subject.libraries.model import Hyperparameter, Kernel, as_keywords, entry_names
from mercer.subject.libraries.registry import is_of_a_library
from mercer.validity.agreement import Reading, called, compare_on, require_agreement, require_finite, sample
from mercer.validity.answers import Features, Inquiry, Proved
from mercer.validity.guarded import tidied
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE, POSITIVE, REALS, Interval, between, members
from mercer.validity.trusted.algebra.signs import evident
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import PARAMETER, ZERO, Expr, symbol
from mercer.validity.trusted.question import Question, Scope, entries_of
from mercer.validity.trusted.reading import read

_TRIED_DIMS, _HIGH_DIM = 10, 101
_WITNESS_COLUMNS = 100  # a witness may have thousands of points
_NO_NOISE = 1e-6  # of k(x, x): the root of an expanded square errs by √eps there
_PATIENCE = 4  # times the wait for one call: for all of them, which may include a library's compiling
_MOST_VARIED = 64  # hyperparameters
_ALGEBRAIC = {"x", "z", "slice", "number", "parameter", "pi", "+", "-", "*", "/", "^", "negative", "sqrt", "abs", "max"}
_FEW_FEATURES = 16  # more must share one range, or their sum would not fold
# What is kept of an opaque feature's range: the first of these that holds it, as a function with just those values.
_RANGES = (
    (Interval(Fraction(0), Fraction(1), open_low=True, open_high=True), "1/(1 + exp(t))"),
    (POSITIVE, "exp(t)"),
    (NONNEGATIVE, "abs(t)"),
    (Interval(Fraction(-1), Fraction(1), open_low=True, open_high=True), "tanh(t)"),
    (REALS, "t"),
)
_T = Node("parameter", name="t")


@dataclass(frozen=True)
class Recovered:
    blocks: tuple[tuple[Node, ...], ...]  # for p outputs, p rows of p formulas
    reading: Reading  # the same, as it is compared with the code
    scope: Scope
    name: str
    readings: Mapping[str, str]  # what each long float was taken for
    hyperparameters: tuple[Hyperparameter, ...] = ()  # that were left as symbols
    features: Features | None = None  # then the formula, and `scope`, are in terms of those

    @property
    def tree(self) -> Node:
        return self.blocks[0][0]

    @property
    def has_white_noise(self) -> bool:
        return self.reading.has_noise


@dataclass(frozen=True)
class Code:
    """`varied` names what is traced as a symbol: a function's keywords, or a library's hyperparameters.

    It is one name, several, several with the intervals that they will range over, or True for all that an object has.
    While the code is compared, a keyword has the value that `parameters` gives it.
    """

    kernel: object
    parameters: Mapping[str, Any]
    style: str = "auto"
    varied: str | Collection[str] | Literal[True] = ""
    kind: Literal["kernel", "variogram"] = "kernel"
    seconds: float = 5.0  # by the clock, that a call may take
    outputs: int | None = None
    briefly: bool = False  # its formula has been compared in full already, with other symbols or none
    _in_any_dim: list[Kernel] = field(default_factory=list, init=False, repr=False, compare=False)

    def inquiry(self, scope: Scope) -> Inquiry:
        try:
            scope = self._own_scope(scope)
            found = self.recovered(scope)
            if len(found.blocks) > 1 and self.kind == "variogram":
                raise Untraceable("it is a variogram with several outputs")
        except Untraceable as error:
            obstacle, hung = f"its formula could not be recovered: {error}", isinstance(error, _Hung)
            return Inquiry(label(self.kernel), self.kind, scope, is_code=True, obstacle=obstacle, hung=hung)
        tree = found.tree if len(found.blocks) == 1 else call("vector", *(call("vector", *row) for row in found.blocks))
        if isinstance(self.varied, str):
            question = Question(tree, self.kind, varied=found.hyperparameters[0].name if self.varied else "")
        else:
            spans = {each.name: between(_exact(each.low), _exact(each.high)) for each in found.hyperparameters}
            question = Question(tree, self.kind, spans=spans)
        formula = tidied(question, found.scope)
        inquiry = Inquiry(self._name(found), self.kind, found.scope, question, formula, True, found.readings)
        inquiry = replace(inquiry, hyperparameters=found.hyperparameters)
        return replace(inquiry, has_white_noise=found.has_white_noise, features=found.features)

    def _name(self, found: Recovered) -> str:
        """Without the trial values of a function's keywords."""
        if not found.hyperparameters or is_of_a_library(self.kernel):
            return found.name
        varied = {each.path for each in found.hyperparameters}
        fixed = as_keywords({name: value for name, value in self.parameters.items() if name not in varied})
        return f"{label(self.kernel)}({', '.join(fixed)})" if fixed else label(self.kernel)

    def parameters_at(self, inquiry: Inquiry, wanted: Mapping[str, Fraction]) -> dict[str, Any]:
        """The `parameters` that give the code itself these values of its hyperparameters."""
        chosen = [each for each in inquiry.hyperparameters if each.name in wanted]
        if not is_of_a_library(self.kernel):
            return {**self.parameters, **{each.path: float(wanted[each.name]) for each in chosen}}
        moved = {each.path: float(wanted[each.name]) for each in chosen if float(wanted[each.name]) != each.value}
        parameters = dict(self.parameters)

        def note(path: str, values: Any, low: Any, high: Any, closed: bool = False) -> None:
            """A library sets a whole array at once."""
            names = entry_names(path, np.size(values))
            if any(name in moved for name in names):
                entries = [moved.get(name, value) for name, value in zip(names, np.ravel(values).tolist(), strict=True)]
                parameters[path] = np.reshape(entries, np.shape(values)).tolist() if len(entries) > 1 else entries[0]

        if moved and (varying := self.adapted(inquiry.scope.in_dimension(inquiry.scope.fewest)).varying):
            varying(note)
        return parameters

    def recovered(self, scope: Scope) -> Recovered:
        """`Untraceable` says why it cannot. Without a dimension, the formula must be the same in two."""
        scope = self._own_scope(scope)
        with self._limited(_PATIENCE):
            if scope.fewest == scope.most:
                return self._from_fewer_dimensions(scope) or self._in(scope)
            first = max(scope.fewest, least_dim(self.kernel, self.parameters))
            dims = [dim for dim in range(first, first + _TRIED_DIMS) if self._runs(scope.in_dimension(dim))]
            if len(dims) < 3:  # lengths for each of three axes also broadcast against one
                return self._in(scope.in_dimension(max(dims, default=first)))
            compared = [dim for dim in (dims[0], dims[-1], _HIGH_DIM) if self._runs(scope.in_dimension(dim))]
            return replace(self._in_any(scope, dims[1:3], compared), scope=replace(scope, fewest=dims[0]))

    def as_traced(self, scope: Scope) -> Node:
        """The formula in one dimension, not yet compared with the code."""
        with self._limited(1):
            found = self._read(scope, may_be_opaque=False)
        if len(found.blocks) > 1:
            raise Untraceable("it has several outputs")
        return found.tree

    def confirmed(self, answer: Proved) -> Proved:
        """Without its refutation, unless the code computes the formula on the points that refute it."""
        valid = tuple(proof for proof in answer.proofs if proof.valid)
        if answer.features is not None:
            obstacle = (
                "it is not valid for every g, which says nothing of this one" if answer.refutation else answer.obstacle
            )
            return replace(answer, scope=answer.features.asked, proofs=valid, obstacle=obstacle)
        if answer.question is None:
            return answer
        if answer.refutation is None:
            return self._confirmed_for_all(answer, answer.question) if answer.question.spans and valid else answer
        values, witness, scope = answer.refutation.values, answer.counterexample, answer.refutation.scope
        if witness is None and not values:
            return answer
        try:
            with self._limited(_PATIENCE):
                reading, code = self._at(answer, answer.question, values, scope)
                if witness is None:
                    require_agreement(reading, code, scope, briefly=True)
                else:
                    compare_on(reading, code, witness.points, witness.points[:_WITNESS_COLUMNS].copy())
        except (Untraceable, InputError):
            where = ", ".join(f"{name} = {number_text(value)}" for name, value in values.items())
            flaw = f"the formula is not valid at {where}" if values else "the formula is not valid"
            obstacle = f"{flaw}, but the code was not seen to compute it on the points that show that"
            return replace(answer, proofs=valid, obstacle=obstacle)
        return answer

    def _confirmed_for_all(self, answer: Proved, question: Question) -> Proved:
        """Tracing would miss a number that is worked out when a hyperparameter is set, so they are all moved once."""
        values = {each.name: _another(each, question.spans[each.name]) for each in answer.hyperparameters}
        scope = answer.scope.in_dimension(answer.scope.fewest)
        try:
            with suppress(InputError), self._limited(_PATIENCE):  # not every hyperparameter can be set by its name
                reading, code = self._at(answer, question, values, scope)
                compare_on(reading, code.recorded or code, sample(scope, 5), sample(scope, 6))
        except Untraceable:
            return replace(answer, proofs=(), obstacle="at other values, the code does not compute that formula")
        return answer

    def _at(
        self, answer: Proved, question: Question, values: Mapping[str, Fraction], scope: Scope
    ) -> tuple[Reading, Kernel]:
        """The formula and the code, at these values of the hyperparameters."""
        code = replace(self, parameters=self.parameters_at(answer, values)) if values else self
        trees = tuple(entry for row in entries_of(question.tree) for entry in row)
        return Reading(trees, question.at(values).parameters, answer.has_white_noise), code.adapted(scope)

    def graph(self, scope: Scope) -> Node:
        """What it computes for one pair, as it was traced: with its layers, however long, and not yet compared."""
        with self._limited(1):
            adapted, floats, symbols = self.adapted(scope), FloatReader(), _Symbols("")
            found = self._traced(adapted, scope, floats, symbols)
            symbols.judged(found, scope, floats)
        return found.block[0]

    @contextmanager
    def _limited(self, calls: int) -> Iterator[None]:
        try:
            with quiet(), time_limit(calls * (self.seconds + GRACE)):
                yield
        except TimedOut:
            raise _Hung("it did not return in the time allowed") from None
        except RecursionError:
            raise Untraceable(TOO_LONG) from None

    def _own_scope(self, scope: Scope) -> Scope:
        with self._limited(1):
            dim = None if scope.most else fixed_dim(self.kernel, self.parameters)
        return scope.in_dimension(dim) if dim else scope

    def _from_fewer_dimensions(self, scope: Scope) -> Recovered | None:
        """Tracing takes a step for each coordinate, and most formulas are the same with a few."""
        if scope.fewest <= _TRIED_DIMS or scope.has_axes:
            return None
        traced = [2, _TRIED_DIMS - 1]
        with suppress(Untraceable, InputError):
            if all(self._runs(scope.in_dimension(dim)) for dim in traced):
                return replace(self._in_any(scope, traced, [scope.fewest]), scope=scope)
        return None

    def _in_any(self, scope: Scope, traced: list[int], compared: list[int]) -> Recovered:
        """The one formula that tracing gives in two dimensions, if the code also computes it in those `compared`."""
        one, other = self._in(scope.in_dimension(traced[0])), self._read(scope.in_dimension(traced[1]))
        if one.blocks != other.blocks or one.features or other.features:
            raise InputError(f"the formula of {one.name} differs between dimensions; give dim, or --dim")
        for each in map(scope.in_dimension, compared):
            adapted = self.adapted(each)
            require_agreement(one.reading, adapted.recorded or adapted, each, briefly=True)
        return one

    def adapted(self, scope: Scope) -> Kernel:
        if self._in_any_dim:
            return self._in_any_dim[0]
        options = {"style": self.style, "parameters": self.parameters, "kind": self.kind, "outputs": self.outputs}
        adapted = adapt_within(self.seconds + GRACE, self.kernel, sample(scope, 9), **options)
        if adapted.recorded and adapted.style.endswith("function"):  # each trial call would compile
            self._in_any_dim.append(adapted)
        return adapted

    def _runs(self, scope: Scope) -> bool:
        with suppress(Exception, SystemExit):
            count = min(scope.fewest, _TRIED_DIMS) + 1  # unlike the dimension, so that no shape fits by coincidence
            adapted = self.adapted(scope)
            matrix = (adapted.recorded or adapted).matrix(sample(scope, count), sample(scope, count + 1))
            return bool(np.shape(matrix) == (count * adapted.outputs, (count + 1) * adapted.outputs))
        return False

    def _in(self, scope: Scope) -> Recovered:
        found = self._read(scope)
        require_agreement(found.reading, self.adapted(scope), scope, briefly=self.briefly)
        return found

    def _read(self, scope: Scope, *, may_be_opaque: bool = True) -> Recovered:
        """On a copy of its own, since symbols may stay behind in a cache."""
        adapted, floats = self.adapted(scope), FloatReader()
        if not self.varied and (text := adapted.formula()) is not None:
            tree = parse(text)
            return Recovered(((tree,),), Reading((tree,), {}, _has_noise(adapted, scope)), scope, adapted.name, {})
        symbols = _Symbols(self.varied)
        found = self._traced(adapted, scope, floats, symbols)
        has_noise = symbols.judged(found, scope, floats)
        if has_noise and self.kind == "variogram":
            raise Untraceable(NOT_PAIRWISE)
        recovered = Recovered((), Reading(found.block, symbols.values, has_noise), scope, adapted.name, floats.readings)
        may_be_opaque = may_be_opaque and not self.varied and adapted.outputs == 1
        if may_be_opaque and is_long(found.block[0], scope.fewest) and (opaque := _with_features(recovered)):
            return opaque
        trees = tuple(shortened(graph, scope.fewest, floats) for graph in found.block)
        if adapted.outputs == 1:
            trees = (_with_diagonal(Formula("", symbols.values, trees[0]), adapted, scope, floats),)
        rows = tuple(trees[at : at + adapted.outputs] for at in range(0, len(trees), adapted.outputs))
        reading = replace(recovered.reading, trees=trees)
        return replace(recovered, blocks=rows, reading=reading, hyperparameters=tuple(symbols.chosen))

    def _traced(self, adapted: Kernel, scope: Scope, floats: FloatReader, symbols: "_Symbols") -> Trace:
        stand_ins, points, namespaces = StandIns(), sample(scope, 3), []
        if adapted.recorded is None:
            namespaces += own_namespaces(partial(called, adapted.matrix, points, points.copy()))
            namespaces += own_namespaces(partial(called, adapted.gram, points)) if adapted.gram else []
        if adapted.style.endswith("function"):
            if stand_ins(self.kernel) is not self.kernel:  # one of scikit-learn's functions
                adapted = adapt(stand_ins(self.kernel), points, style="matrix", parameters=self.parameters)
            if self.varied:
                adapted = symbols.in_function(adapted, self.parameters)
        elif self.varied:
            adapted = symbols.in_object(adapted)
        code = adapted.recorded or adapted
        gram = code.gram and _within_recorders(code.gram)
        with stand_ins.within(list({id(each): each for each in namespaces}.values())):
            settled = partial(symbols.settled, scope)
            return trace(_within_recorders(code.matrix), gram, scope.fewest, code.outputs, floats, settled)


class _Hung(Untraceable):
    pass


def _within_recorders(function: Callable[..., Any]) -> Callable[..., Any]:
    """Any code may call PyTorch, once that is loaded."""

    def recorded(*sets: Any) -> Any:
        recorder: AbstractContextManager[None] = nullcontext()
        if "torch" in sys.modules:
            recorder = import_module("mercer.formulas.tracing.from_torch").recording()
        with recorder:
            return np.asarray(function(*sets))

    return recorded


class _Symbols:
    """The hyperparameters that are left as symbols, and what the algebra can say of a graph that has them."""

    def __init__(self, varied: str | Collection[str] | Literal[True]) -> None:
        self.varied = varied
        self.wanted = [varied] if isinstance(varied, str) and varied else [] if varied is True else list(varied)
        self.chosen: list[Hyperparameter] = []
        self.intervals: dict[str, Interval] = {}  # a user may ask about values that the library does not allow
        self._paths: list[str] = []
        self._found: set[str] = set()

    @property
    def values(self) -> dict[str, float]:
        return {each.name: each.value for each in self.chosen}

    def in_function(self, adapted: Kernel, parameters: Mapping[str, Any]) -> Kernel:
        if self.varied is True:
            raise InputError("a function has no constraints of its own; name each parameter, with its interval")
        if adapted.given is None:
            raise Untraceable("its parameters cannot be varied")
        keywords = (Hyperparameter(name, name, parameters[name], -inf, inf) for name in self.wanted)
        return adapted.given({**parameters, **{each.name: self._symbol(each, each.name) for each in keywords}})

    def in_object(self, adapted: Kernel) -> Kernel:
        if adapted.varying is None:
            raise Untraceable(f"the hyperparameters of this kernel of {adapted.style}'s cannot be varied")
        varying = adapted.varying(self._choose)
        if missing := [name for name in self.wanted if name not in self._found]:
            raise InputError(
                f"{adapted.name} has no hyperparameter {missing[0]!r}; it has {', '.join(self._paths) or 'none'}"
            )
        if isinstance(self.varied, str) and len(self.chosen) > 1:
            raise InputError(f"name one number to vary, as one of {', '.join(each.name for each in self.chosen)}")
        return varying

    def _choose(self, path: str, values: Any, low: Any, high: Any, closed: bool = False) -> Any:
        """The values, with a symbol for each that is varied, or None if none is."""
        self._paths.append(path)
        entries = np.array(values, dtype=float).astype(object)
        lows, highs = (np.broadcast_to(end, entries.shape).ravel().tolist() for end in (low, high))
        before = len(self.chosen)
        for at, entry in enumerate(entry_names(path, entries.size)[: entries.size]):
            name = _identifier(entry)
            wanted = next((each for each in self.wanted if each in (name, entry, path, _last_part(path))), "")
            if wanted or self.varied is True:
                if wanted.isidentifier() and entries.size == 1 and wanted not in self._found:
                    name = wanted
                found = Hyperparameter(name, entry, entries.flat[at], lows[at], highs[at], closed)
                entries.flat[at] = self._symbol(found, wanted)
        return marked(entries) if len(self.chosen) > before else None

    def _symbol(self, found: Hyperparameter, wanted: str) -> Traced:
        if len(self.chosen) == _MOST_VARIED:
            raise Untraceable(f"it has more than {_MOST_VARIED} hyperparameters to vary")
        while found.name in self.intervals:
            found = replace(found, name=f"{found.name}_")
        self._found.add(wanted)
        ends, closed = (-inf, inf), True
        if self.varied is True:
            ends, closed = (found.low, found.high), found.closed
        elif isinstance(self.varied, Mapping):
            ends, closed = self.varied[wanted], False
        low, high = map(_exact, ends)
        self.chosen.append(replace(found, low=low, high=high))
        self.intervals[found.name] = Interval(low, high, not closed, not closed)
        return Traced(Node("parameter", name=found.name))

    def _normal_form(self, tree: Node, scope: Scope) -> Any:
        values = {name: symbol(name, PARAMETER, interval) for name, interval in self.intervals.items()}
        return read(tree, scope, values)

    def settled(self, scope: Scope, test: Node) -> bool | None:
        """A comparison with NaN is false, so one that may be undefined is not settled."""
        with suppress(Stuck, Untraceable):
            reading = self._normal_form(shortened(test, 1, FloatReader()), replace(scope, by_axis=True))
            outcome = reading.expr.rational
            return None if outcome is None or reading.unsettled else outcome != 0
        return None

    def _simplest(self, graph: Node, scope: Scope, floats: FloatReader) -> Expr | None:
        for by_axis in (False, True):
            with suppress(Stuck, Untraceable):
                expr: Expr = self._normal_form(shortened(graph, 1, floats), replace(scope, by_axis=by_axis)).expr
                return expr
        return None

    def judged(self, found: Trace, scope: Scope, floats: FloatReader) -> bool:
        """Has it white noise? `Untraceable` unless its matrices are its formula, with at most such noise."""
        if any(self._simplest(gap, scope, floats) != ZERO for gap in found.gaps):
            raise Untraceable(NOT_PAIRWISE)
        noises = [self._simplest(noise, scope, floats) for noise in found.noise]
        if any(noise is None or not evident(noise, ">=").shown for noise in noises):
            raise Untraceable("on one set it adds noise to its diagonal that is not shown to be nonnegative")
        # Only present values can be tried, and at others a special function may overflow.
        may_overflow = any(node.uses("parameter") and not node.ops <= _ALGEBRAIC for node in found.taken_as_finite)
        if may_overflow or not found.has_them_all:
            raise Untraceable("it looks for NaN or infinity in a value that is not known to be finite")
        for node in found.taken_as_finite:
            require_finite(Formula("", self.values, node), scope)
        return any(noise != ZERO for noise in noises)


def _exact(end: Any) -> Any:
    return end if abs(end) == inf else as_written(end)


def _another(hyperparameter: Hyperparameter, span: Interval) -> Fraction:
    """A plain value that is not its present one."""
    return next(each for each in members(span) if each and float(each) != hyperparameter.value)


def _identifier(path: str) -> str:
    name = re.sub(r"\W+", "_", path).strip("_")
    return name if name.isidentifier() and name not in (*VARIABLES, "t", "y") else f"the_{name}"


def _last_part(path: str) -> str:
    return re.split(r"\.|__", path)[-1]


def _with_features(found: Recovered) -> Recovered | None:
    """With whatever is long and depends on one point alone as an opaque g."""
    graph, X = found.reading.trees[0], sample(found.scope, 10)
    opaque = with_opaque_features(graph, partial(_ranges, found.scope))
    if opaque is None or not np.isfinite(found.reading(X, X)).all():
        return None
    features = Features(found.scope, Scope(opaque.width, opaque.width))
    return replace(found, blocks=((opaque.outer,),), scope=features.space, features=features, readings={})


def _ranges(scope: Scope, features: list[Node]) -> list[Callable[[Node], Node]]:
    intervals = [_range(scope, feature) for feature in features]
    if len(intervals) > _FEW_FEATURES:  # a bound on a long sum is of little use, so a sign will do
        intervals = [NONNEGATIVE if all(each.low >= 0 for each in intervals) else REALS] * len(intervals)
    texts = (next(text for wider, text in _RANGES if _holds(wider, each)) for each in intervals)
    return [partial(_at, parse(text, "t")) for text in texts]


def _at(function: Node, argument: Node) -> Node:
    return rewritten(function, lambda node: node, {_T: argument})


def _holds(wider: Interval, interval: Interval) -> bool:
    (low, open_low), (high, open_high) = interval.ends()
    is_above = low > wider.low or (low == wider.low and (open_low or not wider.open_low or low == -inf))
    return is_above and (
        high < wider.high or (high == wider.high and (open_high or not wider.open_high or high == inf))
    )


def _range(scope: Scope, feature: Node) -> Interval:
    function, source = in_its_source(feature, _T)
    interval = scope.interval(source.span[0]) if source.op == "slice" else REALS
    with suppress(Stuck):
        return bounds(read(function, Scope(), {"t": symbol("t", PARAMETER, interval)}).expr)
    return REALS


def _with_diagonal(formula: Formula, adapted: Kernel, scope: Scope, floats: FloatReader) -> Node:
    """Code may replace the NaN that 0/0 gives where x = z, which tracing cannot see."""
    X = sample(scope, 10)
    if np.isfinite(np.diag(formula(X, X))).any():
        return formula.tree
    value, *others = set(np.diag(called(adapted.matrix, X, X.copy())).tolist())
    is_mended = np.isfinite(value) and not others
    return call("where", parse("r == 0"), floats.read(value), formula.tree) if is_mended else formula.tree


def _has_noise(adapted: Kernel, scope: Scope) -> bool:
    """A registered adapter's formula does not say."""
    if adapted.gram is None:
        return False
    point = sample(scope, 1)
    noisy, plain = called(adapted.gram, point).ravel()[0], called(adapted.matrix, point, point.copy()).ravel()[0]
    return bool(abs(noisy - plain) > _NO_NOISE * abs(plain))
