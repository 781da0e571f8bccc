"""The modules that accuse or excuse a kernel hide no tolerance: a small number has a name at the top of a module."""

import ast
from pathlib import Path

import pytest

import mercer

SOURCE = Path(mercer.__file__).parent
SMALL = 0.1
ACCUSING = {
    "subject": "ball_proofs confirming error guards surroundings unseen_guards",
    "checks": "consistency dtypes equations given_gradient gradients gram_and_diag input_derivatives specification "
    "stability",
}


def bare_small_floats(source):
    unnamed = [statement for statement in ast.parse(source).body if not isinstance(statement, ast.Assign)]
    constants = [node for statement in unnamed for node in ast.walk(statement) if isinstance(node, ast.Constant)]
    return [(node.lineno, node.value) for node in constants if isinstance(node.value, float) and 0 < node.value < SMALL]


@pytest.mark.parametrize("module", [f"{package}/{name}" for package in ACCUSING for name in ACCUSING[package].split()])
def test_no_small_number_is_bare(module):
    assert bare_small_floats((SOURCE / f"{module}.py").read_text("utf-8")) == []


def test_a_bare_one_would_be_seen():
    source = "NAMED = 1e-3\ndef differs(gap): return gap > 1e-9 or gap < -0.01 or gap == 0.5"
    assert {value for _, value in bare_small_floats(source)} == {1e-9, 0.01}
