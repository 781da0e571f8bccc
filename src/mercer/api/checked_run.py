"""Run the checks with the prover's help, which their own layer cannot call on."""

from mercer.checks import suite
from mercer.checks.report import Report
from mercer.checks.settings import Settings
from mercer.counterexamples.problems import Problem, Question
from mercer.runtime.random_states import random_states_kept

_PROVING = 5.0  # seconds; an argument takes a small fraction of that


@random_states_kept()
def run_checks(kernel: object, settings: Settings) -> Report:
    return suite.check(kernel, settings, _refutation)


def _refutation(question: Question, problem: Problem) -> str:
    from mercer.api.prover_help import lowest_refutation  # slow to load, and seldom needed

    answer = lowest_refutation(question, [problem], _PROVING)
    return "" if answer is None else str(answer).rpartition("\n\n")[2]  # its steps, without the heading
