"""The keys of an assignment file that say how the course writes the lecture's functions."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from mercer.errors import InputError
from mercer.grading.domain_table import DomainTable
from mercer.grading.toml_tables import Name, Points, Table, is_python_name, unknown_key
from mercer.properties.bandwidths import Bandwidth
from mercer.properties.forms import Directions, Form, Layout, Penalty, parameters_in, parse_header
from mercer.properties.signatures import REQUIRED, SIGNATURES
from mercer.properties.translation import Conventions
from mercer.properties.variants import FIXABLE, choices, omissible


def _header(text: str) -> str:
    try:
        header = parse_header(text)
        for default in filter(None, (*header.defaults, *header.kw_defaults)):
            ast.literal_eval(default)
    except (SyntaxError, ValueError):
        raise ValueError('it should list the parameters with plain defaults, as in "X, Y, gamma=1.0"') from None
    return ast.unparse(header)


def _constant(value: object) -> object:
    if not isinstance(value, bool | int | float | str):
        raise ValueError("it should be a number, a string, true or false")
    return value


class ConventionsTable(Table):
    """For every function that does not say otherwise."""

    bandwidth: Bandwidth = "sigma"
    kernels: Literal["matrix", "pairwise"] = "matrix"
    points: Literal["rows", "columns"] = "rows"
    penalty: Penalty = "lambda"
    pca_centred: bool = False


class FunctionTable(Table):
    points: Points = 1.0
    lecture: str | None = None
    name: Name | None = None
    signature: Annotated[str, AfterValidator(_header)] = ""
    arguments: list[Name] | None = None
    fixed: dict[Name, Annotated[Any, AfterValidator(_constant)]] = Field(default_factory=dict)
    layout: Layout | None = None
    bandwidth: Bandwidth | None = None
    penalty: Penalty | None = None
    centred: bool | None = None
    directions: Directions | None = None
    root: bool | None = None
    result: int | None = Field(default=None, ge=0)
    domain: DomainTable | None = None


# `rbf_kernel = 3` is short for a table with the points alone.
FunctionEntry = Annotated[FunctionTable, BeforeValidator(lambda it: it if isinstance(it, dict) else {"points": it})]


def read_functions(
    tables: Mapping[str, FunctionTable] | None, names: Mapping[str, str], shared: ConventionsTable
) -> tuple[Conventions, dict[str, FunctionTable]]:
    """The forms of the functions, and the table of each label."""
    tables = dict.fromkeys(REQUIRED, FunctionTable()) if tables is None else tables
    forms, labelled = [], {}
    for key, table in tables.items():
        if (table.lecture or key) not in SIGNATURES:
            raise InputError(_not_in_lecture(key, table))
        form = _form(key, table, names, shared)
        if fault := _fault(form):
            raise InputError(f"[functions.{key}]: {fault}")
        if form.label in labelled:
            raise InputError(f"two functions are named {form.label}")
        forms.append(form)
        labelled[form.label] = table
    return Conventions(tuple(forms)), labelled


def _not_in_lecture(key: str, table: FunctionTable) -> str:
    if table.lecture:
        return f"[functions.{key}]: the lecture has no {table.lecture}. Its functions are {', '.join(SIGNATURES)}"
    return unknown_key(key, SIGNATURES, "functions")


def _form(key: str, table: FunctionTable, names: Mapping[str, str], shared: ConventionsTable) -> Form:
    lecture = table.lecture or key
    label = key if table.lecture else table.name or names.get(key, key)
    allowed = choices(lecture)
    is_pairwise = shared.kernels == "pairwise" and SIGNATURES[lecture].is_kernel
    inherited = {
        "layout": "pairs" if is_pairwise else shared.points,
        "bandwidth": shared.bandwidth,
        "penalty": shared.penalty,
        "centred": shared.pca_centred,
    }
    settings: dict[str, Any] = {key: value for key, value in inherited.items() if value in allowed.get(key, ())}
    own = table.model_dump(include={*inherited, "directions", "root"}, exclude_none=True)
    for setting, value in own.items():
        if setting not in allowed:
            raise InputError(f"[functions.{key}]: {setting} does not apply to {lecture}")
        if value not in allowed[setting]:
            raise InputError(f"[functions.{key}]: {setting} of {lecture} is one of {list(allowed[setting])}")
    free = (role for role in SIGNATURES[lecture].parameters if role not in table.fixed)
    arguments = tuple(free if table.arguments is None else table.arguments)
    form = Form(lecture, table.name or label, label, arguments, table.signature, table.fixed, result=table.result)
    return replace(form, **settings | own)


def _fault(form: Form) -> str | None:
    roles = form.function.parameters
    if not is_python_name(form.name):
        return f"{form.name!r} is not a name that Python accepts"
    if strangers := [each for each in form.arguments if each not in (*roles, *form.fixed)]:
        return f"the arguments of {form.lecture} are {', '.join(roles)}. Give {strangers[0]} a value under `fixed`"
    if len(set(form.arguments)) < len(form.arguments):
        return "`arguments` names one twice"
    for role, value in form.fixed.items():
        if role not in (*roles, *form.arguments):
            return f"{role} is fixed, but is not among the arguments"
        if role in roles and (role not in FIXABLE or not FIXABLE[role].admits(value)):
            return f"{role} cannot be fixed at {value!r}"
    spared = () if form.layout == "pairs" else omissible(form.lecture)
    if absent := [role for role in roles if role not in (*form.arguments, *form.fixed, *spared)]:
        return f"`arguments` lacks {absent[0]}"
    if form.header and len(parameters_in(parse_header(form.header))) != len(form.arguments):
        return f"`signature` must have one parameter for each of {', '.join(form.arguments)}"
    return None
