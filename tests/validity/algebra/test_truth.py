"""What could not be shown is never taken to be false."""

import pytest

import mercer
from mercer.validity.algebra.constants import above, nonzero
from mercer.validity.algebra.functions import written
from mercer.validity.algebra.rewriting import equal
from mercer.validity.algebra.terms import ONE, ZERO
from mercer.validity.algebra.truth import REFUTED, SHOWN, UNSETTLED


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
    assert mercer.prove("x^2*z^2 + (arctan(1/2) + arctan(1/3) - pi/4)*(x + z)", dim=1).verdict != "invalid"
