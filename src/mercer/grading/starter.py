"""The file that students start from. Of a solution it takes names, parameters and a docstring's first paragraph."""

import ast
import inspect
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mercer.grading.added.answers import Answer
from mercer.grading.added.comparing import WORDS
from mercer.grading.added.contracts import Solution
from mercer.grading.assignment import Assignment
from mercer.grading.drafting.solution import definitions, header, methods, read_statements, summary
from mercer.grading.export.pages import templates
from mercer.grading.results import Item, listed
from mercer.grading.salvage.statements import Statement
from mercer.properties.catalogue import TITLES
from mercer.properties.domain import OPTIONAL, REQUIRED
from mercer.properties.edges import EDGES
from mercer.properties.forms import Form
from mercer.runtime.calls import quiet

WIDTH = 110  # of a docstring, before it is indented
_SHOWN_PARTS = 4


def assignment_text() -> str:
    """The lecture as it stands, with the commonest keys shown."""
    return templates().get_template("assignment.toml").render(required=REQUIRED, optional=OPTIONAL, claims=TITLES)


def starter_text(assignment: Assignment) -> str:
    """A stub for each function and class, under the assignment's names and conventions."""
    modules = [Path(name) for name in assignment.modules if name.endswith(".py")]
    return (
        templates()
        .get_template("starter.py.txt")
        .render(
            assignment=assignment,
            imports=[
                ".".join(path.with_suffix("").parts)
                for path in modules
                if all(map(str.isidentifier, path.with_suffix("").parts))
            ],
            stubs=[_stub(name, assignment) for name in assignment.request.wanted],
        )
    )


def _stub(name: str, assignment: Assignment) -> str:
    items = [item for item in assignment.functions if name in item.needs]
    own = [item for item in items if name in item.defines] or items
    paragraphs = [text for item in own if item.form for text in _specification(item, item.form, assignment)]
    if form := next((item.form for item in own if item.form), None):
        others = [item.title for item in items if item.added and item.needs == (name,) and item.title]
        return _function(name, form.header or ", ".join(form.parameters), [*paragraphs, *dict.fromkeys(others)])
    item = own[0]
    added = assignment.added[item.name]
    described = [_sentence(item.title)] if item.title and item.name == name else []
    if added.solution is None or added.solution_file is None:
        return _function(name, "*arguments" if added.scenario else ", ".join(added.signature.parameters), described)
    found = added.solution.definitions[name]
    statements = read_statements(added.solution_file)
    nodes = definitions(statements)
    if isinstance(nodes.get(name), ast.ClassDef):
        return "\n\n".join(_class(name, found, statements, described))
    described = described or ([summary(nodes[name])] if name in nodes and item.name != name else [])
    return _function(
        name,
        header(found, statements),
        [*described, *([] if added.scenario or not added.inputs else _shapes(added.solution))],
    )


def _shapes(solution: Solution) -> Iterator[str]:
    """By an example in which as many lengths as possible differ."""

    def variety(answer: Answer) -> tuple[int, int]:
        values = (*answer.case.values(), *answer.arrays)
        lengths = {length for value in values for length in getattr(value, "shape", ()) if length > 1}
        return len(lengths), sum(lengths)

    with quiet():
        answer = max(map(solution.answer, filter(solution.solves, solution.samples)), key=variety, default=None)
    if answer is None:
        return
    if arrays := [f"{name} {value.shape}" for name, value in answer.case.items() if isinstance(value, np.ndarray)]:
        results = ", ".join(str(each.shape) if each.ndim else "a number" for each in answer.arrays[:_SHOWN_PARTS])
        if len(answer.arrays) > _SHOWN_PARTS:
            results += ", …"
        yield f"Shapes, for example: {', '.join(arrays)} -> {results}"
    if freedoms := [WORDS[word] for word in dict.fromkeys(answer.hows) if word in WORDS]:
        yield f"The result is compared up to {listed(freedoms)}."


def _specification(item: Item, form: Form, assignment: Assignment) -> Iterator[str]:
    named = zip(form.parameters, form.arguments, strict=True)
    words = [f"{name}={form.fixed[role]!r}" for name, role in named if isinstance(form.fixed.get(role), str | bool)]
    if form.label != form.name and words:
        yield f"With {listed(words)}, return {form.signature.returns}."
    else:
        yield f"Return {form.signature.returns}."
    yield form.signature.shapes
    if domain := assignment.domains.get(item.name):
        spared = {edge: words for edge, words in EDGES.items() if edge in domain.without}
        limits = [f"{name} from {low:g} to {high:g}" for name, (low, high) in domain.limits.items()]
        if spared:
            yield f"You need not handle {', or '.join(spared.values())}."
        if limits:
            yield f"Expect {listed(limits)}."


def _sentence(description: str) -> str:
    """A description may say what is returned, or be a sentence of its own."""
    return f"Return {description.rstrip('.')}." if description[0].islower() else description


def _class(name: str, cls: Any, statements: list[Statement], described: Sequence[str]) -> Iterator[str]:
    nodes = definitions(statements)
    parameters = header(cls, statements)
    yield "\n".join([f"class {name}:", *_docstring(described or [summary(nodes[name])])])
    own = methods(name, nodes)
    built = [summary(own["__init__"])] if "__init__" in own else []
    stubs = [_function("__init__", f"self, {parameters}", built)] if parameters else []
    for method in (each for each in own if not each.startswith("_") or each == "__call__"):
        member = inspect.getattr_static(cls, method)
        kinds = [kind for kind in (staticmethod, classmethod, property) if isinstance(member, kind)]
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(member, "__func__", member)
        marks = "@property\n" if hasattr(member, "func") else "".join(f"@{kind.__name__}\n" for kind in kinds)
        stubs.append(marks + _function(method, header(function, statements), [summary(own[method])]))
    yield from (textwrap.indent(stub, "    ") for stub in stubs or ["pass"])


def _function(name: str, parameters: str, paragraphs: Sequence[str]) -> str:
    return "\n".join([f"def {name}({parameters}):", *_docstring(paragraphs), "    raise NotImplementedError"])


def _docstring(paragraphs: Sequence[str]) -> list[str]:
    escaped = (text.replace("\\", "\\\\").replace('"', '\\"') for text in paragraphs if text)
    text = "\n\n".join(textwrap.fill(each, WIDTH, break_long_words=False) for each in escaped)
    closing = '\n"""' if "\n" in text else '"""'
    return [textwrap.indent(f'"""{text}{closing}', "    ")] if text else []
