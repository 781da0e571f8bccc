"""The formula behind code or a library's kernel, checked against what the code computes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from mercer.counterexamples.adapters import adapt, adapt_within, fixed_dim, label, least_dim
from mercer.errors import InputError
from mercer.formulas.evaluation import Formula, as_written
from mercer.formulas.parser import parse
from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tracing.paths import Trace, trace
from mercer.formulas.tracing.stand_ins import StandIns, own_namespaces
from mercer.formulas.tracing.symbols import Traced, Untraceable
from mercer.formulas.tree import Node, call, number
from mercer.runtime.calls import quiet
from mercer.runtime.limits import GRACE, TimedOut, time_limit
from mercer.subject.libraries.model import Kernel
from mercer.validity import agreement
from mercer.validity.agreement import Reading, called, compare_on, require_agreement, require_finite, sample
from mercer.validity.answers import Inquiry, Proved
from mercer.validity.guarded import tidied
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import PARAMETER, symbol
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.reading import read

_TRIED_DIMS, _HIGH_DIM = 10, 101
_WITNESS_COLUMNS = 100  # a witness may have thousands of points
_NO_NOISE = 1e-6  # of k(x, x): the root of an expanded square errs by √eps there
_PATIENCE = 4  # times the wait for one call: for all of them, which may include a library's compiling


@dataclass(frozen=True)
class Recovered:
    tree: Node
    noise: Node  # what k(X) adds to its diagonal
    scope: Scope
    name: str
    readings: Mapping[str, str]  # what each long float was taken for


@dataclass(frozen=True)
class Code:
    """`varied` is traced as a symbol, and has the value that `parameters` gives it while the code is compared."""

    kernel: object
    parameters: Mapping[str, Any]
    style: str = "auto"
    varied: str = ""
    kind: Literal["kernel", "variogram"] = "kernel"
    seconds: float = 5.0  # by the clock, that a call may take

    def inquiry(self, scope: Scope) -> Inquiry:
        kind = self.kind
        try:
            with quiet(), time_limit(self.seconds + GRACE):
                if dim := None if scope.most else fixed_dim(self.kernel, self.parameters):
                    scope = scope.in_dimension(dim)
            with quiet(), time_limit(_PATIENCE * (self.seconds + GRACE)):
                found = self._recovered(scope)
        except (Untraceable, TimedOut, RecursionError) as error:
            reasons = {TimedOut: "it did not return in the time allowed", RecursionError: "it is too long"}
            reason = reasons.get(type(error), error)
            obstacle, hung = f"its formula could not be recovered: {reason}", isinstance(error, TimedOut)
            return Inquiry(label(self.kernel), kind, scope, is_code=True, obstacle=obstacle, hung=hung)
        question = Question(found.tree, kind, varied=self.varied)
        formula = tidied(question, found.scope)
        inquiry = Inquiry(found.name, kind, found.scope, question, formula, True, found.readings)
        return replace(inquiry, has_white_noise=found.noise != agreement.NONE)

    def as_traced(self, scope: Scope) -> Node:
        """In one dimension, and not compared with the code. `Untraceable` says why there is none."""
        try:
            with quiet(), time_limit(self.seconds + GRACE):
                adapted = self.adapted(scope)
                if (text := adapted.formula()) is not None:
                    return agreement.split(parse(text))[0]
                return self._traced(adapted, scope, FloatReader())[0]
        except TimedOut:
            raise Untraceable("it did not return in the time allowed") from None

    def confirmed(self, answer: Proved) -> Proved:
        """Without its refutation, unless the code computes the formula on the points that refute it."""
        if answer.question is None or answer.refutation is None or (witness := answer.counterexample) is None:
            return answer
        reading = self._reading(answer.question.tree, agreement.NONE)
        try:
            with quiet(), time_limit(_PATIENCE * (self.seconds + GRACE)):
                code = self.adapted(answer.refutation.scope)
                compare_on(reading, code, witness.points, witness.points[:_WITNESS_COLUMNS].copy())
        except (Untraceable, TimedOut):
            proofs = tuple(proof for proof in answer.proofs if proof.valid)
            obstacle = "the formula is not valid, but the code was not seen to compute it on the points that show that"
            return replace(answer, proofs=proofs, obstacle=obstacle)
        return answer

    def _recovered(self, scope: Scope) -> Recovered:
        """`Untraceable` says why it cannot. Without a dimension, the formula must be the same in two."""
        if scope.fewest == scope.most:
            return self._from_fewer_dimensions(scope) or self._in(scope)
        first = max(scope.fewest, least_dim(self.kernel, self.parameters))
        dims = [dim for dim in range(first, first + _TRIED_DIMS) if self._runs(scope.in_dimension(dim))]
        if len(dims) < 3:  # lengths for each of three axes also broadcast against one
            return self._in(scope.in_dimension(max(dims, default=first)))
        compared = [dim for dim in (dims[0], dims[-1], _HIGH_DIM) if self._runs(scope.in_dimension(dim))]
        return replace(self._in_any(scope, dims[1:3], compared), scope=replace(scope, fewest=dims[0]))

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
        one, other = (self._in(scope.in_dimension(dim)) for dim in traced)
        if one.tree != other.tree:
            raise InputError(f"the formula of {one.name} differs between dimensions; give dim, or --dim")
        for each in map(scope.in_dimension, compared):
            require_agreement(self._reading(one.tree, one.noise), self.adapted(each), each, briefly=True)
        return one

    def adapted(self, scope: Scope) -> Kernel:
        options = {"style": self.style, "parameters": self.parameters, "kind": self.kind}
        return adapt_within(self.seconds + GRACE, self.kernel, sample(scope, 9), **options)

    def _runs(self, scope: Scope) -> bool:
        with suppress(Exception, SystemExit):
            count = min(scope.fewest, _TRIED_DIMS) + 1  # unlike the dimension, so that no shape fits by coincidence
            return bool(
                np.shape(self.adapted(scope).matrix(sample(scope, count), sample(scope, count + 1)))
                == (count, count + 1)
            )
        return False

    def _in(self, scope: Scope) -> Recovered:
        adapted, floats = self.adapted(scope), FloatReader()
        if adapted.outputs > 1:
            raise Untraceable("it has several outputs")
        if not self.varied and (text := adapted.formula()) is not None:
            tree, noise = agreement.split(parse(text))
            if noise == agreement.NONE:
                noise = _measured_noise(adapted, scope)
        else:
            tree, noise = self._traced(adapted, scope, floats)
            tree = self._with_diagonal(tree, adapted, scope, floats)
        noise = agreement.harmless(noise, scope, self.varied)
        require_agreement(self._reading(tree, noise), adapted, scope)
        return Recovered(tree, noise, scope, adapted.name, floats.readings)

    def _traced(self, adapted: Kernel, scope: Scope, floats: FloatReader) -> tuple[Node, Node]:
        """k(x, z), and the noise of k(X)."""
        is_function = "function" in adapted.style
        if not is_function and (adapted.style != "scikit-learn" or self.varied):
            raise Untraceable(f"no formula is known for this kernel of {adapted.style}'s")
        stand_ins, points = StandIns(), sample(scope, 3)
        namespaces = own_namespaces(partial(called, adapted.matrix, points, points.copy()))
        if adapted.gram is not None:
            namespaces += own_namespaces(partial(called, adapted.gram, points))
        if is_function:
            symbol = {self.varied: Traced(Node("parameter", name=self.varied))} if self.varied else {}
            given = {**self.parameters, **symbol}
            adapted = adapt(stand_ins(self.kernel), points, style=adapted.style.split()[0], parameters=given)
        follow = partial(trace, dim=scope.fewest, floats=floats, settled=partial(_settled, scope, self.varied))
        with stand_ins.within(list({id(each): each for each in namespaces}.values())):
            found = follow(adapted.matrix)
            of_one_set = [] if adapted.gram is None else list(map(follow, agreement.excesses(adapted)))
        self._require_finite(found, of_one_set, scope)
        if not of_one_set:
            return found.tree, agreement.NONE
        off_diagonal, on_diagonal = of_one_set
        agreement.require_zero(off_diagonal.tree, scope, self.varied)
        return found.tree, on_diagonal.tree

    def _require_finite(self, found: Trace, of_one_set: list[Trace], scope: Scope) -> None:
        if not found.has_them_all or (found.taken_as_finite and self.varied):
            raise Untraceable("it looks for NaN or infinity in a value that is not known to be finite")
        of_pairs = [node for each in of_one_set for node in each.taken_as_finite if node.uses("x") and node.uses("z")]
        for node in dict.fromkeys([*found.taken_as_finite, *of_pairs]):
            require_finite(self._formula(node), scope)

    def _reading(self, tree: Node, noise: Node) -> Reading:
        return Reading(self._formula(tree), self._formula(noise))

    def _formula(self, tree: Node) -> Formula:
        return Formula("", {self.varied: self.parameters[self.varied]} if self.varied else {}, tree)

    def _with_diagonal(self, tree: Node, adapted: Kernel, scope: Scope, floats: FloatReader) -> Node:
        """Code may replace the NaN that 0/0 gives where x = z, which tracing cannot see."""
        X = sample(scope, 10)
        if np.isfinite(np.diag(self._formula(tree)(X, X))).any():
            return tree
        value, *others = set(np.diag(called(adapted.matrix, X, X.copy())).tolist())
        is_mended = np.isfinite(value) and not others
        return call("where", parse("r == 0"), floats.read(value), tree) if is_mended else tree


def _measured_noise(adapted: Kernel, scope: Scope) -> Node:
    """A registered adapter's formula does not say. It must be the same at every point that is compared."""
    if adapted.gram is None:
        return agreement.NONE
    point = sample(scope, 1)
    noisy, plain = called(adapted.gram, point).ravel()[0], called(adapted.matrix, point, point.copy()).ravel()[0]
    return agreement.NONE if not abs(noisy - plain) > _NO_NOISE * abs(plain) else number(as_written(noisy - plain))


def _settled(scope: Scope, varied: str, test: Node) -> bool | None:
    """A comparison with NaN is false, so one that may be undefined is not settled."""
    with suppress(Stuck):
        reading = read(test, replace(scope, by_axis=True), {varied: symbol(varied, PARAMETER)})
        outcome = reading.expr.rational
        return None if outcome is None or reading.unsettled else outcome != 0
    return None
