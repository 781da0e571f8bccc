"""Work out from a definition how it is used: as one call, as an object, or with a state that is passed along."""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mercer.grading.drafting.examples import Calls
from mercer.grading.drafting.outline import EMPTY, Node, methods, returns_something, summary
from mercer.grading.drafting.parameters import Parameter, parameters_of
from mercer.grading.drafting.plans import Plan, Slot, Step
from mercer.grading.drafting.solution import Solution

STATE = "state"  # the scenario's name for the object, or for whatever the student's functions pass along

_STATE_NAMES = ("state", "model")
_MAKERS = r"(?i)init|fit|train|make|new|create|build|empty"
_LEARNERS = r"(?i)_?(partial_)?(fit|train|update|step|learn|observe|add|condition)(?!.*(transform|predict))"
_ONE_EXAMPLE = r"[xyud]_?[int]?|point|sample|label|target|desired"
_ENCODERS = r"(fit_)?transform|encode|project"
_DECODERS = r"inverse|decode|reconstruct"


def plain_plan(name: str, solution: Solution) -> Plan:
    """One call; and if that returns a function of its own making, a call of that."""
    node, step = solution.nodes[name], _step(f"code.{name}", name, _parameters(name, solution), [])
    if (inner := _returned_function(node)) is None:
        return Plan(name, name, (step,), summary(node))
    required = inner.args.args[: len(inner.args.args) - len(inner.args.defaults)]
    parameters = [Parameter(each.arg, EMPTY, "", False, (inner,), "") for each in required]
    return Plan(name, name, (replace(step, keeps="made"), _step("made", name, parameters, [step])), summary(node))


def _returned_function(node: Node) -> ast.Lambda | ast.FunctionDef | None:
    inner = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    match node.body[-1]:
        case ast.Return(value=ast.Lambda() as found):
            return found
        case ast.Return(value=ast.Name(id=name)):
            return inner.get(name)
    return None


def class_plans(name: str, solution: Solution) -> list[Plan]:
    """Build the object, let it learn, and then ask it one thing: a plan for each method or attribute that answers."""
    nodes = methods(name, solution.nodes)
    documented = nodes.get("__init__") if ast.get_docstring(nodes.get("__init__", solution.nodes[name])) else None
    built = parameters_of(solution.namespace[name], documented or solution.nodes[name], tuple(nodes.values()))
    setup = [replace(_step(f"code.{name}", f"{name}.__init__", built, []), keeps=STATE)]
    learners = [method for method in nodes if re.match(_LEARNERS, method)]
    answering = name
    for method in sorted(learners, key=lambda method: method not in ("fit", "train"))[:1]:
        answering = _class_returned(nodes[method], solution) or name
        setup.append(replace(_method_step(name, method, solution, setup), keeps=STATE * (answering != name)))
    nodes = methods(answering, solution.nodes)
    public = [
        each for each in nodes if (not each.startswith("_") or each == "__call__") and not re.match(_LEARNERS, each)
    ]
    asked = [each for each in public if returns_something(nodes[each])]
    asked += [each for each in attributes(answering, solution) if _is_promised(each, answering, solution)]

    def steps(method: str) -> tuple[Step, ...]:
        """Where `fit_transform` is the only way to learn, methods other than the kernel come after it."""
        has_to_learn = not learners and "fit_transform" in nodes and not re.match("fit|.*(kernel|gram|rbf)", method)
        before = [*setup, *([_method_step(name, "fit_transform", solution, setup)] if has_to_learn else [])]
        return (*before, *_asking(answering, method, solution, before))

    return [
        Plan(
            f"{name}_{each.strip('_')}" if asked[1:] else name,
            name,
            steps(each),
            (summary(nodes[each]) if each in nodes else "") or summary(solution.nodes[name]),
            len(setup),
        )
        for each in asked
    ]


def _class_returned(method: ast.FunctionDef, solution: Solution) -> str | None:
    """Some courses' `fit` returns a model, which does the predicting."""
    match method.body[-1]:
        case ast.Return(value=ast.Call(func=ast.Name(id=name))) if isinstance(solution.nodes.get(name), ast.ClassDef):
            return name
    return None


def _method_step(name: str, method: str, solution: Solution, earlier: list[Step]) -> Step:
    if not inspect.isroutine(found := getattr(solution.namespace[name], method, None)):
        return Step(f"{STATE}.{method}", is_call=False)
    parameters = parameters_of(found, methods(name, solution.nodes)[method])
    callee = STATE if method == "__call__" else f"{STATE}.{method}"
    return _step(callee, f"{name}.{method}", parameters, earlier, _is_online(method))


def _asking(name: str, method: str, solution: Solution, setup: list[Step]) -> list[Step]:
    """Codes mean something only to the object that made them, so a decoder is given its own encoder's.

    They are cubed, which keeps their signs free, since on a plain round trip a pair that does nothing would pass.
    """
    step, own = _method_step(name, method, solution, setup), methods(name, solution.nodes)
    encoders = [each for each in own if re.fullmatch(_ENCODERS, each)]
    if not (encoders and step.slots and re.match(_DECODERS, method)) or re.match("X|x|data", step.slots[0].variable):
        return [step]
    encoder = _method_step(name, min(encoders, key=lambda each: ("fit" in each) == bool(setup[1:])), solution, setup)
    return [replace(encoder, keeps=step.slots[0].variable, is_cubed=True), step]


def attributes(name: str, solution: Solution) -> list[str]:
    """The public ones that a class computes, as opposed to arguments that it only keeps."""
    nodes = (node for method in methods(name, solution.nodes).values() for node in ast.walk(method))
    computed = (node for node in nodes if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call | ast.BinOp))
    targets = (ast.unparse(target) for node in computed for target in node.targets)
    return list(
        dict.fromkeys(found[1] for target in targets if (found := re.fullmatch(r"self\.([a-zA-Z]\w*)", target)))
    )


def _is_promised(attribute: str, name: str, solution: Solution) -> bool:
    """How a class keeps its work is the student's affair, unless the file uses or documents the attribute."""
    outside = (statement.node for statement in solution.statements if not isinstance(statement.node, ast.ClassDef))
    read = {each.attr for node in outside for each in ast.walk(node) if isinstance(each, ast.Attribute)}
    if attribute in read and not hasattr(np.ndarray, attribute):  # `X.mean` is no use of `self.mean`
        return True
    nodes = (solution.nodes[name], *methods(name, solution.nodes).values())
    text = "\n".join(ast.get_docstring(node) or "" for node in nodes)
    return re.search(rf"(?<![\w)])(self)?\.{attribute}\b|(?i:attributes?)\b[\s\S]*\b{attribute}\b", text) is not None


def state_plans(solution: Solution, calls: Mapping[str, Calls]) -> tuple[list[Plan], list[str]]:
    """For functions that pass along a state of the student's design: the plans, and the functions in them."""
    functions = [name for name, node in solution.nodes.items() if isinstance(node, ast.FunctionDef)]
    takers = {name: found for name in functions if (found := _state_parameter(name, solution, calls.get(name, [])))}
    seen = [call[taken].value for name, taken in takers.items() for call in calls.get(name, []) if taken in call]
    makers = [name for name in functions if name not in takers and (name in seen or re.match(_MAKERS, name))]
    if not takers or not makers:
        return [], []
    maker = min(makers, key=lambda name: name not in seen)
    learners = [name for name in takers if re.match(_LEARNERS, name)][:1]

    def step(name: str, earlier: list[Step]) -> Step:
        is_online = bool(learners) and _is_online(learners[0])
        made = _step(f"code.{name}", name, _parameters(name, solution), earlier, is_online and name != maker)
        slots = (replace(it, variable=STATE) if it.parameter.name == takers.get(name) else it for it in made.slots)
        node = solution.nodes[name]
        return replace(
            made, slots=tuple(slots), keeps=STATE * (isinstance(node, ast.FunctionDef) and returns_something(node))
        )

    setup: list[Step] = []
    for name in (maker, *learners):
        setup.append(step(name, setup))
    asked = [name for name in takers if name not in learners and step(name, setup).keeps and not name.startswith("_")]
    plans = [Plan(name, name, (*setup, step(name, setup)), summary(solution.nodes[name])) for name in asked]
    return plans, [maker, *learners, *asked] if plans else []


def _state_parameter(name: str, solution: Solution, calls: Calls) -> str | None:
    for each in _parameters(name, solution):
        examples = [call[each.name] for call in calls if each.name in call]
        if each.name in _STATE_NAMES or any(it.kind == "object" and it.value in solution.nodes for it in examples):
            return each.name
    return None


def _is_online(learner: str) -> bool:
    return re.match("(?i)update|step|observe|add", learner) is not None


def _parameters(name: str, solution: Solution) -> list[Parameter]:
    return parameters_of(solution.namespace[name], solution.nodes[name])


def _step(
    callee: str, owner: str, parameters: Sequence[Parameter], earlier: list[Step], is_online: bool = False
) -> Step:
    return Step(callee, tuple(_slots(owner, parameters, earlier, is_online)))


def _slots(owner: str, parameters: Sequence[Parameter], earlier: list[Step], is_online: bool) -> Iterator[Slot]:
    """A setting that an earlier step took keeps its value. Data are drawn anew."""
    taken = {slot.variable for step in earlier for slot in step.slots}
    in_loops = {slot.parameter.name for step in earlier for slot in step.slots if slot.is_looped}
    for each in parameters:
        is_looped = is_online and re.fullmatch(_ONE_EXAMPLE, each.name) is not None
        variable = each.name + "s" * is_looped + "_" * (each.name == "code")
        is_data = is_looped or each.is_used_as_array or re.match(r"(?i)[xyz]|data", each.name)
        while (is_data and variable in taken) or variable in in_loops:
            variable += "_new"
        yield Slot(each, variable, owner, is_looped)
