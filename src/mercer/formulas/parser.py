"""Read a formula's text into a tree. Python's parser finds the structure; nothing is executed."""

import ast
import difflib
import warnings
from collections.abc import Collection
from fractions import Fraction
from typing import NoReturn

from mercer.errors import InputError
from mercer.formulas.function_table import NAMED
from mercer.formulas.tree import Node, call, number

MAX_DEPTH = 100
VARIABLES = ("pi", "r", "x", "z")
_MEANT = {"e": "write exp(…)", "inf": "for the max norm, write max(abs(x - z))"}
_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.MatMult: "dot",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


def parse(text: str, parameters: Collection[str] = (), deepest: int = MAX_DEPTH) -> Node:
    """`text` is on one line. `parameters` are the names that it may use beside the points."""
    return _Parser(text, parameters, deepest).read()


class _Parser:
    def __init__(self, text: str, parameters: Collection[str], deepest: int) -> None:
        self.text, self.deepest = text, deepest
        self.source = text.replace("^", "**")  # Python would give ^ a lower precedence than +
        self.names = {name: Node("parameter", name=name) for name in parameters}
        self.names |= {name: Node(name) for name in VARIABLES}

    def read(self) -> Node:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(self.source, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            column = (getattr(error, "offset", 0) or len(self.source) + 1) - 1
            problem = getattr(error, "msg", "it is nested too deeply").partition(". Perhaps")[0]
            advice = "write abs(…) or norm(…)" if set("|‖") & set(self.text) else "write products as 2*r or dot(x, z)"
            message = f"cannot read the formula ({problem})"
            self.refuse(column, f"{message}; {advice}" if "invalid" in problem else message)
        used = {node.id: node for node in ast.walk(tree) if isinstance(node, ast.Name)}
        if "y" in used and "y" not in self.names:
            if "z" in used:
                self.refuse(used["y"], "the second point is y or z, not both; its coordinates are z[0], z[1], …")
            self.names["y"] = Node("z")
        return self.node(tree.body, 0)

    def refuse(self, where: ast.expr | int, problem: str) -> NoReturn:
        at = where if isinstance(where, int) else len(self.source.encode()[: where.col_offset].decode())
        columns = []  # in the text, of each character of the source
        for column, char in enumerate(self.text):
            columns += [column, column] if char == "^" else [column]
        indent = " " * (columns[at] if at < len(columns) else len(self.text))
        raise InputError(f"{problem}\n  {self.text}\n  {indent}^")

    def unknown(self, node: ast.Name, kind: str, known: Collection[str]) -> NoReturn:
        close = difflib.get_close_matches(node.id.lower(), known, n=1, cutoff=0.7)
        advice = f"did you mean {close[0]}?" if close else f"the {kind}s are {', '.join(sorted(known))}"
        if kind == "name" and not close:
            advice = _MEANT.get(node.id, f"{advice}. Give a parameter its value with --param {node.id}=VALUE")
        self.refuse(node, f"unknown {kind} {node.id!r}; {advice}")

    def node(self, node: ast.expr, depth: int) -> Node:
        if depth > self.deepest:
            self.refuse(node, f"the formula is nested more than {self.deepest} deep")
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return self.number(node, value)
            case ast.Name(id=name) if name in NAMED and name not in self.names:
                self.refuse(node, f"{name} is a function; write {name}(…), or give it a value with --param {name}=…")
            case ast.Name(id=name):
                return self.names.get(name) or self.unknown(node, "name", self.names)
            case ast.Subscript(value=vector, slice=index):
                return Node("slice", (self.node(vector, depth + 1),), span=self.span(index))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.node(operand, depth + 1)
        op, operands = self.operation(node)
        args = [self.node(operand, depth + 1) for operand in operands]
        vectors = args[:1] if op == "norm" else args
        if op in ("sum", "prod", "dot", "norm") and not any(arg.uses("x", "z", "r", "vector") for arg in vectors):
            args[0] = call("spread", args[0])
        return call(op, *args)

    def operation(self, node: ast.expr) -> tuple[str, list[ast.expr]]:
        match node:
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return "negative", [operand]
            case ast.List(elts=[_, *_] as entries):
                return "vector", entries
            case ast.BinOp(left=a, op=op, right=b) | ast.Compare(left=a, ops=[op], comparators=[b]) if (
                type(op) in _OPERATORS
            ):
                return _OPERATORS[type(op)], [a, b]
            case ast.Call(func=ast.Name() as name, args=arguments, keywords=[]):
                fewest, most = (NAMED.get(name.id) or self.unknown(name, "function", NAMED)).arguments
                if not fewest <= len(arguments) <= most:
                    wanted = fewest if fewest == most else f"{fewest} to {most}"
                    noun = "arguments" if most > 1 else "argument"
                    self.refuse(node, f"{name.id} takes {wanted} {noun}, not {len(arguments)}")
                return name.id, arguments
            case ast.Call(func=ast.Attribute(attr=name)) if name in NAMED:
                self.refuse(node, f"write {name}(…) with nothing before it")
        return self.refuse(node, "a formula holds only numbers, names, x[0], + - * / ^, a comparison and calls")

    def span(self, index: ast.expr) -> tuple[int, int | None]:
        match index:
            case ast.Constant(value=int() as axis):
                return axis, axis + 1
            case ast.Slice(lower=None | ast.Constant(value=int()), upper=None | ast.Constant(value=int()), step=None):
                start, stop = getattr(index.lower, "value", 0), getattr(index.upper, "value", None)
                if stop is None or start < stop:
                    return start, stop
        return self.refuse(index, "coordinates are counted from 0, as in x[0], x[0:2] or x[1:]")

    def number(self, node: ast.expr, value: float) -> Node:
        written = self.source.encode()[node.col_offset : node.end_col_offset].decode()
        digits = str(value if isinstance(value, int) else written).replace("_", "")
        if not digits.lower().partition("e")[0].strip("0."):
            return number(0)
        if not 1e-300 < value < 1e300:
            self.refuse(node, "numbers must lie between 1e-300 and 1e300")
        return number(Fraction(digits))  # a proof is about 0.1 itself, not the nearest float
