"""One estimator on one data set: the calls that a claim makes, and the comparisons that it requires."""

import dis
import math
import random
import sys
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from mercer.errors import InputError
from mercer.estimators.facts import SUPERVISED, Changes, Facts, Gram, output_of
from mercer.estimators.processes import Unreadable
from mercer.estimators.specimen import Conversion, Specimen, binds
from mercer.kernels.arguments import Array
from mercer.runtime.calls import describe
from mercer.runtime.limits import TimedOut
from mercer.subject import thresholds
from mercer.subject.libraries.model import as_keywords
from mercer.subject.thresholds import MARGIN

from .. import bounds
from ..model import Mismatch
from .data import DataSet, Plan
from .terms import Step, Term, computed, step, term

T = TypeVar("T")
Convention = Mapping[str, Any]  # a choice for each topic
Topics = Mapping[str, Mapping[Any, str]]  # for each topic, its choices and what to say of each
Results = dict[str, Term]  # by what they are, in words
Noise = Literal["none", "seeds", "rounding"]  # what may be measured and excused; "rounding" includes "seeds"

_LINEAR_ALGEBRA = ("LinAlgError", "_LinAlgError", "NotPSDError", "ArpackError")
_REFUSALS = (ValueError, TypeError, AssertionError, NotImplementedError, ZeroDivisionError)


@dataclass(eq=False)
class Broken(Exception):
    """A claim is false. The `kind` is "wrong_value", or else a fault of one call, which any claim may meet."""

    kind: str
    message: str
    shown: tuple[Term, ...] = ()
    what: str = ""
    excess: float = math.inf  # the difference over its bound
    hint: str = ""


class Skipped(Exception):
    """This data set says nothing either way. The message says why."""


class Refused(Skipped):
    """The estimator has declined it."""


class NotApplicable(Skipped):
    """If that goes for every data set, the claim does not apply."""


@dataclass(frozen=True)
class Slack:
    """Right code solves a nearby problem exactly. This is how near."""

    eps: float = bounds.EPS
    solver: float = thresholds.SOLVER_TOLERANCE

    def rounding(self, terms: int) -> float:
        return bounds.rounding(terms) * self.eps / bounds.EPS

    def entry(self, K: Array) -> float:
        """In one value of a kernel. A distance that is the root of ‖x‖² + ‖z‖² − 2xᵀz keeps half its digits."""
        return 4 * math.sqrt(self.eps) * float(np.abs(K).max())

    def matrix(self, K: Array) -> float:
        """In the norm of a Gram matrix: its entries' errors, those of a factorisation, and jitter."""
        return self.entry(K) * math.sqrt(len(K)) + self.rounding(len(K)) * bounds.norm(K) + thresholds.JITTER

    @property
    def within_a_fit(self) -> float:
        """Relative, between two calls on one model, which run the same arithmetic in another order."""
        return max(10 * thresholds.SOLVER_TOLERANCE, 32 * math.sqrt(self.eps))

    @property
    def between_fits(self) -> float:
        """Relative, between two solutions of one problem whose conditioning is not known."""
        return max(thresholds.UNKNOWN_CONDITIONING * self.solver, self.within_a_fit)


@dataclass(eq=False)
class Bench:
    """An estimator, ready for trials, and what they have shown of it so far."""

    specimen: Specimen
    plan: Plan
    topics: Topics
    conventions: list[Convention]  # that fit everything seen
    by_row: Callable[["Model", Term], Results]  # all that a model says of each of these rows
    summary: Callable[["Model", "Model"], Results]  # what must agree between the first model and another of its problem
    unit: float
    seed: int = 0
    dtypes: tuple[str, ...] = ("float64",)
    conversion: Conversion = field(default_factory=Conversion)
    slack: Slack = field(default_factory=Slack)
    components: int = 0  # that it is asked for, if that is known
    has_inverse: bool = False
    uses_global_seed: bool = False
    before_call: Callable[[], object] = lambda: None
    sizes: dict[str, float] = field(default_factory=dict)  # of each result, on ordinary data
    habits: dict[Hashable, bool] = field(default_factory=dict)  # each learnt once, on ordinary data


class Trial:
    def __init__(self, bench: Bench, data: DataSet, seed: int | None = None, facts: Facts | None = None) -> None:
        self.bench, self.data, self.slack = bench, data, bench.slack
        self.facts = facts or bench.specimen.facts
        self.seed = seed  # None keeps the estimator's own
        self.inputs: dict[str, Any] = {}
        self.steps: set[Step] = set()  # every call on a model, since any may change it
        self.X, self.Z = self.given("X", data.X), self.given("Z", data.Z)
        self.y = self.given("y", data.y) if bench.specimen.method in SUPERVISED else None
        self.has_judged = False  # some comparison had a bound that could tell
        self.is_learning = False  # it may rule conventions out
        self.differences: dict[Hashable, Array] | None = None  # if set, they are noted here, and none is a failure
        self.scatter: dict[tuple[Noise, Hashable], float] = {}  # how far other seeds or other rounding move each
        self.fit_seconds = 0.0
        self._may_refuse = True
        self._convention: Hashable = None
        self._names: dict[str, int] = {}
        self.first: Model | Broken | Skipped | None = None  # what came of fitting the data as it is

    def given(self, name: str, array: Any) -> Term:
        self.inputs[name] = array
        return Term(name, array)

    def fresh_name(self, name: str) -> str:
        self._names[name] = self._names.get(name, 0) + 1
        return name if self._names[name] == 1 else f"{name}_{self._names[name]}"

    @property
    def targets(self) -> Term:
        assert self.y is not None
        return self.y

    @property
    def model(self) -> "Model":
        """Fitted to the data as it is. All claims share it, and share its failure."""
        if self.first is None:
            started = time.process_time()
            try:
                self.first = self.fit()
            except (Broken, Skipped) as found:
                self.first = found
            self.fit_seconds = time.process_time() - started
        if isinstance(self.first, Exception):
            raise self.first
        return self.first

    def fit(self, X: Term | None = None, y: Term | None = None, changes: Changes | None = None) -> "Model":
        return Model(self, changes or {}).fit(X, y)

    @contextmanager
    def already_accepted(self) -> Iterator[None]:
        """For calls that differ from accepted ones only in ways that must not matter, and so may not be refused."""
        self._may_refuse = False
        try:
            yield
        finally:
            self._may_refuse = True

    def is_refusal(self, error: BaseException, X: Array) -> bool:
        if any(cls.__name__ in _LINEAR_ALGEBRA for cls in type(error).__mro__):
            return True
        if not self._may_refuse or not isinstance(error, Exception):
            return False
        size, dim = X.shape
        is_impossible = self.bench.components >= size or self.bench.plan.components > dim
        return is_impossible or (isinstance(error, _REFUSALS) and _was_raised_on_purpose(error))

    def require_close(
        self, what: str, actual: Term, expected: Any, bound: Any, *, size: float = 0.0, noise: Noise = "seeds"
    ) -> None:
        """`size` is that of the quantity, where `expected` does not show it."""
        self._require(bounds.require_close, what, actual, term(expected), bound, size, noise)

    def require_at_most(
        self, what: str, actual: Term, limit: Any, bound: Any, *, size: float = 0.0, noise: Noise = "seeds"
    ) -> None:
        self._require(None, what, actual, term(limit), bound, size, noise)

    def require_same(
        self, how: str, results: Results, others: Results, share: float, noise: Noise = "rounding"
    ) -> None:
        """Each of the `others`, which come about as `how` says, is within this share of its like among `results`."""
        for what in [what for what in results if what in others]:
            size = self.size_of(what, results[what])
            self.require_close(f"{how}, {what}", others[what], results[what], share * size, size=size, noise=noise)

    def size_of(self, what: str, result: Term) -> float:
        size = float(np.abs(result.value).max(initial=0))
        return max(size, self.bench.unit, thresholds.SMALLEST_SIZE * self.bench.sizes.setdefault(what, size))

    def _require(
        self, close: Any, what: str, actual: Term, expected: Term, bound: Any, size: float, noise: Noise
    ) -> None:
        shown = (actual, expected)
        if np.ndim(expected.value) and np.shape(actual.value) != np.shape(expected.value):
            message = f"{what} has shape {np.shape(actual.value)}, not {np.shape(expected.value)}"
            raise Broken("wrong_value", message, shown, what)
        difference = np.asarray(actual.value - expected.value, dtype=float)
        if not close:
            difference = np.maximum(difference, 0)
        if not difference.size or not np.isfinite(expected.value).all():
            return
        key = (what, self._convention)
        if self.differences is not None:
            self.differences[key] = difference
            return
        size = max(size, float(np.abs(expected.value).max()))
        if noise != "none":
            bound = bound + min(MARGIN * self.scatter.get(("seeds", key), 0.0), thresholds.RANDOM_SOLVER * size)
        if noise == "rounding":
            bound = bound + MARGIN * self.scatter.get(("rounding", key), 0.0)
        self.has_judged |= bool(np.min(bound) <= thresholds.TELLING * size)
        if (np.abs(difference) <= bound + bounds.UNDERFLOW).all():
            return
        excess = float(np.max(np.abs(difference) / (bound + bounds.UNDERFLOW)))
        raise Broken(
            "wrong_value", _difference_in_words(what, actual, expected, bound, bool(close)), shown, what, excess
        )

    def under_some_convention(self, judge: Callable[[Convention], None]) -> None:
        """Any convention will do, if it has done so far. One that plainly does not fit is ruled out from now on."""
        conventions = self.bench.conventions
        failures = [self._failure_under(convention, judge) for convention in conventions]
        if all(failures):
            closest = min(filter(None, failures), key=lambda failure: failure.excess)
            raise self._with_other_convention(closest, conventions[failures.index(closest)], judge)
        if self.is_learning:
            fitting = [failure is None or failure.excess < MARGIN for failure in failures]
            self.bench.conventions = [each for each, fits in zip(conventions, fitting, strict=True) if fits]

    def _failure_under(self, convention: Convention, judge: Callable[[Convention], None]) -> Broken | None:
        self._convention = tuple(convention.values())
        try:
            judge(convention)
        except Broken as found:
            if found.kind != "wrong_value":
                raise
            return found
        finally:
            self._convention = None
        return None

    def _with_other_convention(self, failure: Broken, usual: Convention, judge: Callable[[Convention], None]) -> Broken:
        """A mixture of two right conventions is a common fault."""
        for topic, choices in self.bench.topics.items():
            for choice, words in choices.items():
                if words and choices[usual[topic]] and self._failure_under({**usual, topic: choice}, judge) is None:
                    elsewhere = "by its parameters" if topic in self.facts.settled else "elsewhere"
                    failure.hint = f"Here it {words}, but {elsewhere} it {choices[usual[topic]]}."
                    return failure
        return failure


def _difference_in_words(what: str, actual: Term, expected: Term, bound: Any, is_two_sided: bool) -> str:
    values = np.asarray(actual.value, dtype=float)
    wanted = np.broadcast_to(expected.value, values.shape)
    try:
        if is_two_sided:
            bounds.require_close(what, values, wanted, bound, problem="")
        else:
            bounds.require_at_most(what, np.where(values > wanted + bound, values, wanted), wanted, problem="")
    except Mismatch as found:
        return str(found).removeprefix(": ")
    return f"{what} is off by more than rounding explains"


def _was_raised_on_purpose(error: BaseException) -> bool:
    """By a `raise` outside NumPy. Its errors about shapes are ValueErrors too, but they give the user no reason."""
    place = error.__traceback__
    assert place is not None
    while place.tb_next:
        place = place.tb_next
    code = place.tb_frame.f_code
    if str(place.tb_frame.f_globals.get("__name__")).partition(".")[0] == "numpy":
        return False
    return code.co_filename.endswith(".pyx") or dis.opname[code.co_code[place.tb_lasti]] == "RAISE_VARARGS"


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (for estimators that draw from it)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


class Model:
    """A fresh estimator. It gets copies of its arguments, and each call on it is noted for the script."""

    def __init__(self, trial: Trial, changes: Changes) -> None:
        self.trial, self.name = trial, trial.fresh_name("model")
        self._bench = bench = trial.bench
        specimen = bench.specimen
        self._seed = bench.seed if trial.seed is None else trial.seed
        if specimen.seed_name and (trial.seed is not None or specimen.setting(specimen.seed_name) is None):
            changes = {specimen.seed_name: self._seed, **changes}
        self.X, self.y, self.Z = trial.X, trial.y, trial.Z
        self._memo: dict[Hashable, Any] = {}
        self._reseed()
        self.estimator: Any = self._attempt(specimen.source(self.name, changes), lambda: specimen.fresh(changes))

    def once(self, compute: Callable[["Model"], T]) -> T:
        """For what several claims need of one fit."""
        if compute not in self._memo:
            self._memo[compute] = compute(self)
        found: T = self._memo[compute]
        return found

    def fit(self, X: Term | None = None, y: Term | None = None) -> "Model":
        returned = self._fitting("fit", X, y, "")
        if returned is not self.estimator and type(returned) is type(self.estimator):  # an immutable one, as in JAX
            self.estimator = returned
            self._restate(f"{self.name} = {max(self.trial.steps)[1]}")
        if not self.is_exact:
            raise Skipped("its solver only approximates on such data, by design")
        return self

    @property
    def is_exact(self) -> bool:
        return self.trial.facts.is_exact(self.estimator, self.X.value)

    def fit_transform(self) -> Term:
        name = self.trial.fresh_name("codes")
        codes = self.numbers(name, self._fitting("fit_transform", None, None, name), (len(self.X), None))
        if not self.is_exact:
            raise Skipped("its solver only approximates on such data, by design")
        return codes

    def _fitting(self, method: str, X: Term | None, y: Term | None, name: str) -> Any:
        self.X = self.trial.X if X is None else X
        self.y = self.trial.y if y is None else y
        self._memo.clear()
        self._reseed()
        arguments: list[Term] = [self._rows(self.X)]
        if self.y is not None:
            arguments.append(self.y)
        elif not binds(getattr(self.estimator, method), "X"):
            arguments.append(term(None))
        return self._call(name, method, arguments, {})

    def _reseed(self) -> None:
        seed_everything(self._seed)
        if self._bench.uses_global_seed:
            self.trial.steps.add(step(f"np.random.seed({self._seed})"))
        if self._bench.conversion.takes_tensors:
            self.trial.steps.add(step(f"torch.manual_seed({self._seed})"))

    def result(self, rows: Term) -> Term:
        """Its predictions, decision values or codes."""
        method = self._bench.specimen.method
        name, answer = self.ask(output_of(method), rows, "f" if method in SUPERVISED else "codes")
        if method not in SUPERVISED:
            return self.numbers(name, answer, (len(rows), None))
        assert self.y is not None
        if isinstance(answer, tuple):  # a mean, and its variance
            name, answer = f"{name}[0]", answer[0]
        return self.numbers(name, answer, (len(rows), *self.y.value.shape[1:]))

    def ask(self, method: str, rows: Term, name: str, **keywords: Any) -> tuple[str, Any]:
        """Whatever the method returns, and its name in the script."""
        name = self.trial.fresh_name(name)
        return name, self._call(name, method, [self._rows(rows)], keywords)

    def decoded(self, codes: Term) -> Term:
        name = self.trial.fresh_name("decoded")
        answer = self._call(name, "inverse_transform", [codes], {})
        return self.numbers(name, answer, (len(codes), self.X.value.shape[1]))

    def number(self, method: str) -> Term:
        name = self.trial.fresh_name("value")
        return self.numbers(name, self._call(name, method, [], {}), ())

    def attribute(self, name: str) -> Term | None:
        """A fitted attribute, if it has one that holds finite numbers."""
        source = f"{self.name}.{name}"
        try:
            held = getattr(self.estimator, name)
            found = plain(source, held)
            values = np.array(found.value, dtype=float)
        except Exception:  # a property may raise anything
            return None
        return Term(found.source, values) if np.isfinite(values).all() else None

    def numbers(self, name: str, answer: Any, shape: tuple[int | None, ...]) -> Term:
        """The answer as finite floats. In `shape`, None is any length; an axis of length 1 may be added or dropped."""
        try:
            found = plain(name, answer)
            if np.iscomplexobj(found.value) and np.abs(found.value.imag).max() > self.trial.slack.within_a_fit:
                raise TypeError
            values = np.array(found.value.real, dtype=float)
        except (TypeError, ValueError):
            raise Broken("not_numbers", f"{name} is {type(answer).__name__}, not an array of real numbers") from None
        source = f"{found.source}.real" if np.iscomplexobj(found.value) else found.source
        long_axes = [length for length in shape if length != 1]
        if None not in shape and values.shape != shape and list(values.squeeze().shape) == long_axes:
            values = values.reshape([length or 0 for length in shape])
            source = f"{source}.reshape({values.shape})"
        result = Term(source, values)
        if values.ndim != len(shape) or any(
            want not in (None, got) for want, got in zip(shape, values.shape, strict=True)
        ):
            wanted = str(shape).replace("None", "any")
            raise Broken("wrong_shape", f"{name} has shape {values.shape}, not {wanted}", (result,))
        if not np.isfinite(values).all():
            raise Broken("not_finite", f"{name} holds {values[~np.isfinite(values)].flat[0]}", (result,))
        return result

    def _rows(self, rows: Term) -> Term:
        if not self._bench.specimen.is_precomputed:
            return rows
        return self.k(rows, self.X)

    def _call(self, name: str, method: str, arguments: list[Term], keywords: Changes) -> Any:
        conversion = self._bench.conversion
        passed, sources = [], []
        for place, argument in enumerate(arguments):
            is_data, is_target = argument.value is not None, place == 1
            passed.append(conversion.applied(argument.value, is_target) if is_data else None)
            sources.append(conversion.source(argument.source, is_target) if is_data else "None")
            self.trial.steps |= argument.steps
        if not self._bench.specimen.copies and not conversion.takes_tensors:
            sources = [f"np.array({source})" if source != "None" else source for source in sources]
        before = [np.array(each) for each in passed]

        def statement(sources: list[str]) -> str:
            call = f"{self.name}.{method}({', '.join([*sources, *as_keywords(keywords)])})"
            return f"{name} = {call}" if name else call

        answer = self._attempt(statement(sources), lambda: getattr(self.estimator, method)(*passed, **keywords))
        for place, (old, new) in enumerate(zip(before, passed, strict=True)):
            if self._bench.specimen.copies and not np.array_equal(old, plain("", new).value):
                self._restate(
                    f"passed = {sources[place]}\n{statement([*sources[:place], 'passed', *sources[place + 1 :]])}"
                )
                message = f"{self.name}.{method} changed its argument {arguments[place].source}"
                raise Broken("changed_argument", message, (Term("passed", np.array(new)),))
        return answer

    def _restate(self, statement: str) -> None:
        """In place of the last."""
        last = max(self.trial.steps)
        self.trial.steps.remove(last)
        self.trial.steps.add((last[0], statement))

    def _attempt(self, statement: str, function: Callable[[], Any]) -> Any:
        self.trial.steps.add(step(statement))
        self._bench.before_call()
        try:
            return function()
        except (KeyboardInterrupt, TimedOut):
            raise
        except Unreadable as error:
            advice = "If it is a kernel, use check_kernel"
            raise InputError(f"{self._bench.specimen.name}(X, y) cannot be checked: {error}. {advice}") from None
        except BaseException as error:
            if self.trial.is_refusal(error, self.X.value):
                raise Refused(describe(error)) from None
            raise Broken("raised", f"{statement.split(' = ')[-1]} raised {describe(error)}") from None

    def k(self, left: Term, right: Term | None = None) -> Term:
        """Its kernel. On one set, that includes any white noise."""
        gram, definition = self.once(_gram)
        self._bench.before_call()
        try:
            if right is None and gram.within:
                source, matrix = f"k({left.source})", gram.within(left.value.astype(float))
            else:
                right = left if right is None else right
                source = f"k({left.source}, {right.source})"
                matrix = gram.between(left.value.astype(float), right.value.astype(float))
            values = np.array(plain("", matrix).value, dtype=float)
        except Exception as error:
            raise InputError(f"the kernel raised {describe(error)}") from error
        right = left if right is None else right
        if values.shape != (len(left), len(right)):
            raise InputError(f"the kernel gave shape {values.shape} for {len(left)} and {len(right)} rows")
        if not np.isfinite(values).all():
            raise Skipped("the kernel is not finite on the data")
        return computed(source, values, left, right, definition)

    @property
    def K(self) -> Term:
        return self.once(_training_gram)

    @cached_property
    def penalty(self) -> float:
        assert self.trial.facts.penalty is not None
        return self.trial.facts.penalty(self.estimator)


def _gram(model: Model) -> tuple[Gram, Term]:
    assert model.trial.facts.kernel is not None
    gram = model.trial.facts.kernel(model.estimator, model.X.value)
    definition = gram.definition.replace("model", model.name)
    return gram, Term("k", None, frozenset({step(definition)}))


def _training_gram(model: Model) -> Term:
    return model.k(model.X).named("K")


def plain(name: str, answer: Any) -> Term:
    """A tensor, a sparse matrix or a list as an array."""
    if hasattr(answer, "detach"):
        return Term(f"{name}.detach().numpy()", answer.detach().cpu().numpy())
    if hasattr(answer, "toarray"):
        return Term(f"{name}.toarray()", answer.toarray())
    if answer is None:
        return Term(name, np.array(None))
    return Term(name if type(answer) is np.ndarray else f"np.asarray({name})", np.asarray(answer))
