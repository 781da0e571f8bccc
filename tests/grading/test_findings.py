"""Work that is done once and then shared between grading workers."""

import os
import pickle
from dataclasses import replace

import numpy as np
import pytest

from mercer.grading import flaws, judging
from mercer.grading.assignment import load_assignment
from mercer.grading.judging import Findings, Judge, Known
from mercer.grading.sandbox import wire
from mercer.grading.suite import draw_suite, prepare_suite
from mercer.properties.edges import edges_of
from mercer.runtime.calls import perform
from mercer.runtime.plain_data import encode_case

ASSIGNMENT = load_assignment(None)
ITEM = next(item for item in ASSIGNMENT.items if item.name == "linear_kernel")


@pytest.fixture(scope="module")
def suite():
    return draw_suite(ASSIGNMENT, 0, [ITEM])


@pytest.fixture
def log(tmp_path):
    with (tmp_path / "log").open("w+b") as file:
        yield file.fileno()


def answers(suite, function):
    cases = suite.inputs[ITEM.name]
    return bytearray(wire.encode([each for calls in cases for each in perform({ITEM.name: function}, calls)]))


def test_a_second_judge_gives_the_same_mark_from_one_case_of_each_property(suite, log, monkeypatch):
    right, wrong = answers(suite, lambda X, Z: X @ Z.T), answers(suite, lambda X, Z: Z @ X.T)
    first, second = Judge(suite, Findings(log)), Judge(suite, Findings(log))
    assert first.flaw(ITEM, right) is None
    first.confirm(flaw := first.flaw(ITEM, wrong))
    judged, evaluate = [], judging.evaluate
    monkeypatch.setattr(flaws, "evaluate", lambda *given: judged.append(given) or evaluate(*given))
    monkeypatch.setattr(judging, "evaluate", lambda *given: judged.append(given) or evaluate(*given))
    assert second.flaw(ITEM, right) is None
    again = second.flaw(ITEM, wrong)
    assert again.mark("a.py") == second.confirmed(again).mark("a.py") == flaw.mark("a.py")
    assert "transposed" in again.finding.hint
    assert len(judged) == len(ITEM.properties)


def test_a_right_answer_to_one_case_does_not_pass_for_another(suite):
    judge, steps = Judge(suite), suite.steps[ITEM.name]
    outcomes = judging.split(right := answers(suite, lambda X, Z: X @ Z.T), steps)
    assert judge.flaw(ITEM, right) is None
    first = outcomes[0][0].value
    outcomes[0] = next(each for each in outcomes if len(each) == 1 and not np.array_equal(each[0].value, first))
    assert (
        judge.flaw(ITEM, bytearray(wire.encode([each for case in outcomes for each in case]))).finding.failed_cases == 1
    )


def test_a_half_written_record_is_read_when_it_is_whole(log):
    record, findings = pickle.dumps(Known(items={"digest": None})), Findings(log)
    for byte in record:
        assert not findings.known().items
        os.write(log, bytes([byte]))
    assert findings.known().items == {"digest": None}


def test_the_cases_are_the_same_whether_drawn_saved_or_read(suite, tmp_path):
    assignment = replace(ASSIGNMENT, functions=(ITEM,), claims=())
    suites = [suite, *(prepare_suite(assignment, 0, tmp_path / "cases.json") for _ in range(2))]
    drawn, saved, read = ([encode_case(step.case) for step in each.steps[ITEM.name]] for each in suites)
    assert drawn == saved == read


def test_a_steps_edges_are_those_of_its_case(suite):
    assert suite.edges(ITEM) == [edges_of(step.prop, step.case) for step in suite.steps[ITEM.name]]
