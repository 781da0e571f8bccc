"""Write the file that lets students check the course's added functions without its solution."""

import json
from pathlib import Path

from mercer.grading.added import public
from mercer.grading.assignment import Assignment
from mercer.runtime.calls import quiet
from mercer.writing import write_output


def write_public_cases(assignment: Assignment) -> Path | None:
    """Beside the assignment file. There is none unless an added function's solution is at hand."""
    with quiet():
        functions = {
            name: public.record(each.solution.pattern, each.needs, each.public_answers(assignment.seed + 1))
            for name, each in assignment.added.items()
            if each.solution
        }
    if assignment.path is None or not functions:
        return None
    path = assignment.path.with_name(public.FILE)
    write_output(path, json.dumps({"version": public.VERSION, "functions": functions}, separators=(",", ":")) + "\n")
    return path
