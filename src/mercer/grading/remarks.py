"""Why a student is worth a look: signs that their score may be down to something other than their mathematics.

A copy of the reference is found by runs of tokens, so new names, comments or layout hide nothing.
"""

import keyword
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

from mercer.grading.assignment import Assignment
from mercer.grading.definitions import Definitions
from mercer.grading.intake.contents import Contents, code_in
from mercer.grading.results import Marking, listed
from mercer.installation import package_folders

RUN_LENGTH = 10  # tokens; shorter runs recur in any NumPy code
SHARE = 0.5  # of a function's runs, which marks a copy that has been trimmed
ENOUGH_RUNS = 40  # about four lines; the textbook's own way to write a function can share fewer

_TOKEN = re.compile(r'''#.*|"""[\s\S]*?"""|\.?\w+|[^\w\s]''')
_FUNCTION = re.compile(r"^def (\w+)\([\s\S]*?:\n((?:(?: .*)?\n)+)", re.MULTILINE)
_USES_PRIVATE_PARTS = re.compile(r"\b(arguments|distances)\.")  # then nobody writes the whole of it by chance
# Beside ufuncs and the methods of arrays, these only spell out arithmetic or make an array.
_ARRAY_LIBRARIES = ("numpy", "torch", "jax")
_PLAIN_CALLS = {
    *("array", "asarray", "block", "column_stack", "concatenate", "diag", "einsum", "hstack", "inner", "inv", "norm"),
    *("outer", "solve", "stack", "tensordot", "vstack", "where", "atleast_2d", "as_tensor", "from_numpy", "tensor"),
}
_KEYWORDS = frozenset(keyword.kwlist)


def copied_functions(source: str) -> list[str]:
    """The names of the reference's functions that this source holds."""
    owners, needed = _reference()
    shared = Counter(name for run in _runs(source) & owners.keys() for name in owners[run])
    return sorted(name for name, count in shared.items() if count >= needed[name])


@cache
def _reference() -> tuple[dict[tuple[str, ...], list[str]], dict[str, float]]:
    """The functions that have each run, and how many of a function's runs make a copy."""
    owners = defaultdict(list)
    needed = {}
    for file in package_folders()["mercer/kernels"].glob("*.py"):
        for name, body in _FUNCTION.findall(file.read_text(encoding="utf-8")):
            runs = _runs(body)
            for run in runs:
                owners[run].append(name)
            most = max(SHARE * len(runs), ENOUGH_RUNS)
            needed[name] = min(most, len(runs)) if _USES_PRIVATE_PARTS.search(body) else most
    return dict(owners), needed


def _runs(source: str) -> set[tuple[str, ...]]:
    words = (token for token in _TOKEN.findall(source) if not token.startswith(("#", '"""')))
    tokens = ["_" if word.isidentifier() and word not in _KEYWORDS else word.replace("'", '"') for word in words]
    return set(zip(*(tokens[start:] for start in range(RUN_LENGTH)), strict=False))


def remarks(
    assignment: Assignment, marking: Marking, denied: Collection[str], contents: Contents, classmates: Collection[str]
) -> Iterator[str]:
    """Those that the student sees too."""
    if denied:
        yield f"the sandbox denied it {' and '.join(denied)}, which may work on the student's own machine"
    marks = marking.marks
    if all(mark.status == "passed" for mark in marks.values()):
        return
    if all(marks[item.name].status == "missing" for item in assignment.functions):
        yield "none of the assignment's functions is written: is it the right file?"
    elif misnamed := [name for name, mark in marks.items() if mark.status == "missing" and mark.hint]:
        yield f"{', '.join(misnamed)} may be written under another name or in another place"
    for name, data in assignment.course_files.items():
        if name in contents.files and name not in contents.entries and contents.files[name].split() != data.split():
            yield f"hands in a changed {name}, and the course's own came first"
    for module in sorted(contents.imports):
        if any(f"No module named '{module}'" in message for message in messages(marking)):
            yield f"imports {module}, {_why_absent(module, assignment, classmates)}"


def suspicions(assignment: Assignment, marking: Marking, contents: Contents) -> Iterator[str]:
    """Those for the instructor alone, who must judge them first."""
    for name, mark in marking.marks.items():
        if mark.leans_on and assignment.marking.follow_through:
            yield f"{name} may be right once {listed(mark.leans_on)} is, which the solution does not call there"
    yield from _one_liners(assignment, marking, contents)
    if copied := copied_functions(contents.source):
        given = (data for name, data in assignment.course_files.items() if name.endswith(".py"))
        handed_out = copied_functions(b"\n".join(given).decode(errors="replace"))
        if names := [name for name in copied if name not in handed_out]:
            yield f"{', '.join(names)} may be copied from mercer.kernels"
    if "mercer.kernels" in contents.source and "mercer" in contents.imports:
        yield "imports mercer.kernels, the reference"


def _one_liners(assignment: Assignment, marking: Marking, contents: Contents) -> Iterator[str]:
    """With no solution to compare, NumPy and SciPy are the course's own tools."""
    source = Definitions(contents.source)
    earning = (item for item in assignment.functions if item.earned(marking.marks[item.name].status))
    for name in dict.fromkeys(name for item in earning for name in item.defines):
        if (called := source.handed_to(name)) is None:
            continue
        package = called.partition(".")[0]
        last = called.rpartition(".")[2]
        is_own = any(
            package in PurePosixPath(path).with_suffix("").parts for path in (*contents.files, *assignment.course_files)
        )
        is_plain = isinstance(getattr(np, last, None), np.ufunc) or hasattr(np.ndarray, last) or last in _PLAIN_CALLS
        if is_own or package in sys.stdlib_module_names - {"statistics"} or (package in _ARRAY_LIBRARIES and is_plain):
            continue
        if not assignment.solutions and package not in ("numpy", "scipy"):
            yield f"{name} is one call of {called}"
        elif assignment.solutions and not any(_uses(path, called) for path in assignment.solutions):
            yield f"{name} is one call of {called}, which the solution does not use"


def _uses(solution: Path, called: str) -> bool:
    """From whichever module of the package."""
    names = Definitions(code_in(solution.name, solution.read_bytes())).library_names
    return any(_ends(name) == _ends(called) for name in names)


def _ends(name: str) -> tuple[str, str]:
    return name.partition(".")[0], name.rpartition(".")[2]


def messages(marking: Marking) -> list[str]:
    return [each.message for each in marking.problems] + [mark.message for mark in marking.marks.values()]


def _why_absent(module: str, assignment: Assignment, classmates: Collection[str]) -> str:
    if assignment.path and assignment.path.with_name(f"{module}.py").is_file():
        return "which lies beside the assignment file but is not in its `modules`"
    if module in classmates:
        return "which was taken for another student; for one student's files use --layout one"
    return "which is neither handed in nor installed"
