"""What could not be shown is never taken to be false."""

import pytest

from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.constants import above, nonzero
from mercer.validity.trusted.algebra.intervals import REALS, REFUTED, SHOWN, UNSETTLED
from mercer.validity.trusted.algebra.rewriting import equal
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import ONE, ZERO, variable
from mercer.validity.trusted.forms.features import pivots_if_semidefinite


@pytest.mark.parametrize("answer", [SHOWN, REFUTED, UNSETTLED])
def test_an_answer_is_no_boolean(answer):
    with pytest.raises(TypeError, match="need not be false"):
        bool(answer)


def test_a_zero_in_disguise_is_not_taken_for_another_number():
    zero = written("arctan(1/2) + arctan(1/3) - pi/4")
    assert not equal(zero, ZERO).refuted
    assert not nonzero(zero).shown
    assert above(zero, ONE).refuted


def test_a_coefficient_that_may_be_zero_refutes_nothing():
    zero, t = written("arctan(1/2) + arctan(1/3) - pi/4"), variable(REALS)
    with pytest.raises(Stuck):
        pivots_if_semidefinite({(ONE, t): zero, (t, ONE): zero, (t, t): ONE})
