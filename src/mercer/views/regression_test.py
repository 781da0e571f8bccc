"""A finding as a regression test that needs only NumPy and the kernel."""

import math
import re

from mercer.counterexamples.certificate import written_items
from mercer.counterexamples.script_imports import imports_for
from mercer.errors import InputError
from mercer.formulas.numpy_source import as_function
from mercer.subject.domains.items import Items
from mercer.subject.result import Outcome
from mercer.subject.thresholds import MARGIN, NUMERICAL_FLOOR
from mercer.views.finding_model import Described, is_too_faint_for_floats

_ONE_LINE = 60  # characters of points that need no line each
_MOST_PASTED = 16  # points in a test that is printed unasked
_WIDEST = 160  # characters in its lines


def has_test(finding: Described) -> bool:
    return finding.faulty and finding.answer is None


def offer(finding: Described) -> str:
    """What the command adds to its report: the test if it is short, or else where to get it."""
    if len(finding.points) <= _MOST_PASTED:
        test = regression_test(finding)
        if max(map(len, test.splitlines())) <= _WIDEST:
            return f"A regression test:\n\n{test.rstrip()}"
    return "For every point and weight, use --json, --save FILE.json or --test FILE.py."


def regression_test(finding: Described) -> str:
    if finding.outcome is Outcome.INVALID and not has_test(finding):
        raise InputError("no set of points shows this in floats, so there is no test; save the proof instead")
    if not finding.faulty:
        raise InputError(f"there is nothing to test: the outcome is {finding.outcome.value!r}")
    subject, points = finding.subject, _points(finding)
    if subject.formula is None:
        head = subject.setup or _request_for_setup(points)
        gram = subject.source
    elif isinstance(finding.domain, Items):
        head = f"{subject.setup}\n\n\n{as_function(subject.formula, 1)}"
        gram = "[[kernel(np.ravel(x) * 1.0, np.ravel(z) * 1.0) for z in Z] for x in X]"
    else:
        head, gram = f"\n\n{as_function(subject.formula, finding.dim)}", "[[kernel(x, z) for z in Z] for x in X]"
    name, assertions = _assertions(finding)
    dtype = "object" if finding.found and is_too_faint_for_floats(finding) else "float"
    body = [f"X = Z = {points}", f"K = np.asarray({gram}, dtype={dtype})", *assertions]
    imports = "\n".join(imports_for("\n".join(body)))
    return f"{imports}\n{head}\n\n\ndef {name}():\n" + "".join(f"    {line}\n" for line in body)


def _request_for_setup(points: str) -> str:
    if re.search(r"\(items\b|items\.iloc", points):
        return "# Import or define your kernel and its items here, as `kernel` and `items`."
    return "# Import or define your kernel here, under the name `kernel`."


def _points(finding: Described) -> str:
    if not isinstance(finding.domain, Items):
        return f"np.array({_listed(list(map(str, finding.points.tolist())))})"
    among, texts = written_items(finding.domain, finding.points)
    if among == "strategy":
        return _listed([f"replay(items, {text})" for text in texts])
    return _listed([finding.domain.spelling.format(text) for text in texts] if among == "list" else texts)


def _listed(texts: list[str]) -> str:
    line = f"[{', '.join(texts)}]"
    return line if len(line) <= _ONE_LINE else "[\n" + "".join(f"        {text},\n" for text in texts) + "    ]"


def _assertions(finding: Described) -> tuple[str, list[str]]:
    """With the test's name."""
    outputs = finding.subject.outputs
    if not len(finding.weights):
        times = f"{outputs} * " if outputs > 1 else ""
        lines = [f"assert K.shape == ({times}len(X), {times}len(Z))", "assert np.isfinite(K).all()"]
        if finding.outcome in (Outcome.ASYMMETRIC, Outcome.NOT_REPEATABLE):
            lines.append(f"assert np.abs(K - K.T).max() <= {MARGIN * NUMERICAL_FLOOR:.2g} * np.abs(K).max()")
        return "test_kernel_gives_a_gram_matrix", lines
    weights = [int(weight) if weight.is_integer() else weight for weight in finding.weights.tolist()]
    lines = [f"v = np.array({weights})"]
    if outputs > 1:
        rows = f"rows = {outputs} * np.arange(len(X)) + {list(finding.outputs)}  # each point's output"
        lines = [rows, "K = K[np.ix_(rows, rows)]", *lines]
    # Half-way between zero and the violation, so that a mended kernel passes despite its rounding.
    half = finding.value / 2 if math.isfinite(finding.value) else 0
    bound = f"{half:.2g}  # was {finding.value:.6g}"
    if finding.kind == "variogram":
        return "test_variogram_is_conditionally_negative", [*lines, f"assert v @ K @ v < {bound}"]
    return "test_kernel_is_positive_semidefinite", [*lines, f"assert v @ K @ v > {bound}"]
