"""The calls that test one function or method, and the scenario that makes them."""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mercer.grading.drafting.examples import Calls
from mercer.grading.drafting.outline import Parameter, methods, parameters_of, returns_something, summary
from mercer.grading.drafting.solution import Solution

STATE = "state"  # the scenario's name for the object, or for whatever the student's functions pass along

_STATE_NAMES = ("state", "model")
_MAKERS = r"(?i)init|fit|train|make|new|create|build|empty"
_LEARNERS = r"(?i)_?(partial_)?(fit|train|update|step|learn|observe|add|condition)(?!.*(transform|predict))"
_ONE_EXAMPLE = r"[xy]_?[it]?|label|target"


@dataclass(frozen=True)
class Slot:
    """A parameter, and the scenario's variable that fills it."""

    parameter: Parameter
    variable: str
    owner: str  # the key of its function among the recorded calls
    is_looped: bool = False  # the variable holds one value for each of several calls


@dataclass(frozen=True)
class Step:
    callee: str  # an expression
    slots: tuple[Slot, ...] = ()
    keeps: bool = False  # its result becomes the state
    is_call: bool = True

    def lines(self, is_last: bool) -> list[str]:
        looped = [slot for slot in self.slots if slot.is_looped]
        values = [slot.parameter.name if slot.is_looped else slot.variable for slot in self.slots]
        named = (f"{slot.parameter.name}=" * slot.parameter.is_keyword for slot in self.slots)
        call = self.callee + f"({', '.join(map(str.__add__, named, values))})" * self.is_call
        sources = ", ".join(slot.variable for slot in looped)
        loop = (
            f"for {', '.join(slot.parameter.name for slot in looped)} in {f'zip({sources})' if looped[1:] else sources}"
        )
        if is_last:
            return [f"return [{call} {loop}]" if looped else f"return {call}"]
        line = f"{STATE} = {call}" if self.keeps else call
        return [f"{loop}:", f"    {line}"] if looped else [line]


@dataclass(frozen=True)
class Plan:
    label: str
    name: str  # of the definition that it tests
    steps: tuple[Step, ...]
    description: str
    left_out: int | None = None  # the part of a tuple that is judged elsewhere

    @property
    def slots(self) -> list[Slot]:
        """One for each variable that is drawn."""
        everything = [slot for step in self.steps for slot in step.slots if slot.variable != STATE]
        return [
            slot for i, slot in enumerate(everything) if slot.variable not in [it.variable for it in everything[:i]]
        ]

    @property
    def is_plain_call(self) -> bool:
        return len(self.steps) == 1 and self.label == self.name

    def scenario(self, functions: Mapping[str, Sequence[str]]) -> str:
        """`functions` has the expressions for each variable that holds a function. One of several is drawn."""
        drawn = [slot.variable for slot in self.slots if len(functions.get(slot.variable, "several")) > 1]
        lines = [f"{variable} = {_chosen(variable, options)}" for variable, options in functions.items()]
        lines += [line for step in self.steps for line in step.lines(step is self.steps[-1])]
        if self.left_out == 0:
            lines[-1] += "[1:]"
        elif self.left_out is not None:
            lines[-1:] = [
                lines[-1].replace("return", "parts =", 1),
                f"return (*parts[:{self.left_out}], *parts[{self.left_out + 1}:])",
            ]
        return "\n    ".join([f"def {self.label}_scenario({', '.join(['code', *drawn])}):", *lines])


def _chosen(variable: str, options: Sequence[str]) -> str:
    entries = ", ".join(f'"{each.removeprefix("code.")}": {each}' for each in options)
    return f"{{{entries}}}[{variable}]" if options[1:] else options[0]


def plain_plan(name: str, solution: Solution) -> Plan:
    return Plan(
        name, name, (_step(f"code.{name}", name, _parameters(name, solution), []),), summary(solution.nodes[name])
    )


def class_plans(name: str, solution: Solution) -> list[Plan]:
    """Build the object, let it learn, and then ask it one thing: a plan for each method or attribute that answers."""
    cls, nodes = solution.namespace[name], methods(name, solution.nodes)
    bodies = tuple(nodes.values())
    documented = nodes.get("__init__") if ast.get_docstring(nodes.get("__init__", solution.nodes[name])) else None
    built = parameters_of(cls, documented or solution.nodes[name], bodies)
    setup = [replace(_step(f"code.{name}", f"{name}.__init__", built, []), keeps=True)]
    public = {key: node for key, node in nodes.items() if not key.startswith("_") or key == "__call__"}

    def step(method: str, earlier: list[Step]) -> Step:
        if not inspect.isroutine(found := getattr(cls, method, None)):
            return Step(f"{STATE}.{method}", is_call=False)
        callee = STATE if method == "__call__" else f"{STATE}.{method}"
        return _step(callee, f"{name}.{method}", parameters_of(found, nodes[method]), earlier, _is_online(method))

    learners = [method for method in public if re.match(_LEARNERS, method)]
    for method in sorted(learners, key=lambda method: method not in ("fit", "train"))[:1]:
        setup.append(step(method, setup))
    asked = [method for method, node in public.items() if returns_something(node) and method not in learners]
    asked += [each for each in attributes(name, solution) if _is_promised(each, name, solution)]
    return [
        Plan(
            f"{name}_{each.strip('_')}" if asked[1:] else name,
            name,
            (*setup, step(each, setup)),
            (summary(nodes[each]) if each in nodes else "") or summary(solution.nodes[name]),
        )
        for each in asked
    ]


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
    if any(isinstance(each, ast.Attribute) and each.attr == attribute for node in outside for each in ast.walk(node)):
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
        return replace(made, slots=tuple(slots), keeps=isinstance(node, ast.FunctionDef) and returns_something(node))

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
    for each in parameters:
        is_looped = is_online and re.fullmatch(_ONE_EXAMPLE, each.name) is not None
        variable = each.name + "s" * is_looped + "_" * (each.name == "code")
        is_data = is_looped or each.is_used_as_array or re.match(r"(?i)[xyz]|data", each.name)
        while is_data and variable in taken:
            variable += "_new"
        yield Slot(each, variable, owner, is_looped)
