"""Each check fails on wrong kernels of its kind, alone, and passes right ones. Each failure's script shows it again."""

from contextlib import nullcontext

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.check_faulty import faulty
from benchmarks.check_sound import sound
from mercer import check_kernel
from mercer.checks.catalogue import CHECKS
from tests.checks.support import QUICK


def fresh(corpus, name):
    return next(case for case in corpus() if case.name == name)


def test_every_check_has_a_faulty_kernel():
    # test_derivatives.py has the faults of the other three.
    assert {case.check for case in faulty()} == {check.name for check in CHECKS} - {
        "gradient",
        "input_gradient",
        "derivatives",
    }


@pytest.mark.parametrize("name", [case.name for case in faulty()])
def test_a_fault_is_reported_once_small_and_reproducible(name):
    case = fresh(faulty, name)
    report = check_kernel(case.kernel, **QUICK, **case.options)
    assert not report.passed
    assert [failure.check for failure in report.failures] == [case.check]
    (failure,) = report.failures
    assert len(failure.points) <= (64 if case.check == "size" else 8)  # a low-rank method is exact on few rows
    for points in (failure.inputs[name] for name in "XZ" if name in failure.inputs):
        assert np.allclose(report.box.project(points), points, rtol=1e-7, atol=0)

    printed, names = [], {"kernel": fresh(faulty, name).kernel, **case.options}
    with (
        np.errstate(all="ignore"),
        threadpool_limits(1),  # as in the checks: more threads round an ill-conditioned kernel differently
        pytest.raises(ValueError, match="broadcast") if failure.kind == "raised" else nullcontext(),
    ):
        exec(failure.script, names | {"print": printed.append})
    if case.check != "repeatable":
        for shown, reported in zip(printed, failure.values.values(), strict=False):
            assert reported is None or np.allclose(shown, reported, rtol=1e-9, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", [case.name for case in sound()])
def test_a_sound_kernel_passes(name):
    case = fresh(sound, name)
    report = check_kernel(case.kernel, **QUICK, **case.options)
    assert report.passed, report
