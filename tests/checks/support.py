"""What the tests of the checks share."""

import numpy as np

from mercer import check_kernel

QUICK = {"budget": 0.04, "examples": 8}  # benchmarks/check_verdicts.py runs the defaults


def quick(kernel, **options):
    return check_kernel(kernel, **{**QUICK, **options})


def only_failure(kernel, **options):
    """The one failure, once its script has printed the values that it reports."""
    (failure,) = quick(kernel, **options).failures
    printed = []
    with np.errstate(all="ignore"):
        exec(failure.script, {"kernel": kernel, **options, "print": printed.append})
    assert len(printed) == len(failure.values)
    for shown, (name, reported) in zip(printed, failure.values.items(), strict=True):
        # The report has the nearest of several finite differences, and the script one of them.
        close = {"rtol": 1e-2, "atol": 1e-3} if name == "difference" else {"rtol": 1e-6, "atol": 1e-12}
        assert reported is None or np.allclose(np.array(shown, float), reported, equal_nan=True, **close), name
    return failure
