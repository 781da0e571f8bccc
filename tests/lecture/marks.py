"""The marker's judgement of one function of the lecture, with no process around it."""

from dataclasses import replace
from functools import cache

from benchmarks.classroom import corpus
from mercer.grading.assignment import load_assignment
from mercer.grading.judging import Judge
from mercer.grading.sandbox import wire
from mercer.grading.suite import draw_suite
from mercer.runtime.calls import perform, quiet

LECTURE = load_assignment()


def suite_of(function, narrowing=None):
    item = next(item for item in LECTURE.items if item.name == function)
    if narrowing:
        item = replace(item, properties=tuple(map(narrowing.apply, item.properties)))
    return item, draw_suite(LECTURE, 0, [item])


_whole_suite_of = cache(suite_of)


def flaw_of(function, source, narrowing=None):
    item, suite = suite_of(function, narrowing) if narrowing else _whole_suite_of(function)
    functions = corpus.define(source)
    with quiet():
        outcomes = [each for calls in suite.inputs[function] for each in perform(functions, calls)]
    return Judge(suite).flaw(item, bytearray(wire.encode(outcomes)))
