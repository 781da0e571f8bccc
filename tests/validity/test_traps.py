"""Code that is no kernel is never proved to be one, and that is so without the referee."""

import numpy as np
import pytest

import mercer
from tests.validity.traps import TRAPS

each_trap = pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap.name)


@each_trap
def test_the_trap_is_no_kernel(trap):
    X = trap.points
    with np.errstate(all="ignore"):
        if trap.call == "pairs":
            K = np.array([[trap.kernel(x, z) for z in X] for x in X])
        else:
            K = trap.kernel(X) if trap.call == "one set" else trap.kernel(X, X.copy())
    # An eigenvalue errs by about n·eps·‖K‖, which is under 1e-9 of the largest entry for 1,100 points.
    assert np.linalg.eigvalsh(K + K.T)[0] < -1e-9 * np.abs(K).max()


@each_trap
def test_the_trap_is_not_proved(trap, monkeypatch):
    monkeypatch.setattr("mercer.validity.asking.refereed", lambda answer: answer)
    assert mercer.prove(trap.kernel, dim=2, budget=2).verdict != "valid"
