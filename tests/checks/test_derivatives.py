"""Hand-written gradients, and the blocks of a kernel of values and derivatives."""

import re
from functools import partial

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from benchmarks.check_corpus import rbf, squares
from mercer import InputError
from tests.checks.support import only_failure, quick


def scaled(X, Z, variance=1.0, width=1.0):
    return variance * rbf(X, Z, width)


def slopes(X, Z, variance=1.0, width=1.0, change=lambda by_variance, by_width, width: (by_variance, by_width)):
    K = rbf(X, Z, width)
    return np.stack(change(K, variance * K * squares(X, Z) / width**3, width), axis=-1)


def spoiled(change):
    return lambda X, Z, variance, width: slopes(X, Z, variance, width, change)


ONLY = {"checks": ["gradient"]}
PARAMETERS = {"variance": 3.0, "width": 2.0}
IN_LOG = spoiled(lambda a, b, width: (a, b * width))


@pytest.mark.parametrize(
    "options",
    [
        {"parameters": PARAMETERS},
        {"parameters": {"width": 2, "variance": 3}},  # whole numbers, and the signature's order
        {"parameters": {"variance": 1e8, "width": 1e-3}},
        {"parameters": {"variance": st.floats(0.1, 10), "width": st.floats(0.1, 10)}, "examples": 3},
        {"parameters": PARAMETERS, "data": np.random.default_rng(0).normal(size=(30, 3))},
        {},  # the signature's defaults
    ],
)
def test_a_right_gradient_passes(options):
    assert quick(scaled, gradient=slopes, **ONLY, **options)["gradient"].status == "passed"


@pytest.mark.parametrize(
    ("change", "parameters", "message"),
    [
        (lambda a, b, width: (a, -b), PARAMETERS, "for width = 2, .* Its sign is wrong"),
        (lambda a, b, width: (a / 2, b), PARAMETERS, "for variance = 3, .* It is 0.5 times the derivative"),
        (lambda a, b, width: (b, a), PARAMETERS, "disagrees with finite differences"),
        (lambda a, b, width: (a, b * 1.001), {"variance": 1.0, "width": 1e-3}, "for width"),
        (lambda a, b, width: (a, b * width**2), {"variance": 1.0, "width": 1.0}, "for width"),
        (lambda a, b, width: (a, b * b / b), PARAMETERS, "not finite"),
        (lambda a, b, width: (a, b, b), PARAMETERS, "gives 3 derivatives"),
        (lambda a, b, width: (a.T, b.T), PARAMETERS, "has shape|disagrees"),
    ],
)
def test_a_wrong_gradient_fails(change, parameters, message):
    failure = only_failure(scaled, gradient=spoiled(change), parameters=parameters, **ONLY)
    assert failure.check == "gradient"
    assert re.search(message, failure.message)


def test_a_gradient_in_a_logarithm_is_recognised_and_passes_once_that_is_stated():
    options = {"parameters": PARAMETERS, **ONLY}
    assert "right as the gradient in log width" in only_failure(scaled, gradient=IN_LOG, **options).message
    assert quick(scaled, gradient=IN_LOG, log_parameters=["width"], **options).passed
    assert "not in its logarithm" in only_failure(scaled, gradient=slopes, log_parameters=True, **options).message


def test_a_gradient_in_logarithms_passes_where_it_can_be_no_slip():
    def dK_dlog_width(X, Z, **values):
        return IN_LOG(X, Z, **values)

    def in_both(X, Z, variance, width):
        return slopes(X, Z, variance, width) * [variance, width]

    def log_but_wrong(X, Z, variance, width):
        return in_both(X, Z, variance, width) * [1, 2]

    options = {"parameters": PARAMETERS, **ONLY}
    for gradient, names in ((dK_dlog_width, "log width"), (in_both, "log variance, log width")):
        report = quick(scaled, gradient=gradient, **options)
        assert report.passed
        assert report.remarks == (f"The gradient was judged as the one in {names}.",)
    assert only_failure(scaled, gradient=log_but_wrong, **options).message.startswith("for width")


def test_a_gradient_that_takes_no_parameters_is_judged_only_at_those_given():
    assert quick(scaled, gradient=lambda X, Z: slopes(X, Z, **PARAMETERS), parameters=PARAMETERS, **ONLY).passed


def test_arrays_count_entry_by_entry_and_a_degree_may_be_left_out():
    def kernel(x, z, weights, degree):
        return (1 + np.sum(np.array(weights) * x * z)) ** degree

    def gradient(x, z, weights, degree):
        return degree * kernel(x, z, weights, degree - 1) * x * z

    options = {"parameters": {"weights": [0.5, 2.0], "degree": 3}, **ONLY}
    assert quick(kernel, gradient=gradient, **options).passed
    failure = only_failure(kernel, gradient=lambda x, z, **given: gradient(x, z, **given) * [1, 2], **options)
    assert failure.message.startswith("for weights[1] = 2")


def test_a_parameter_at_the_end_of_its_range_is_stepped_inwards():
    def kernel(X, Z, share):
        assert share <= 1
        return share * rbf(X, Z)

    assert quick(kernel, gradient=lambda X, Z: rbf(X, Z), parameters={"share": 1.0}, **ONLY).passed


def test_a_point_of_inflection_is_no_fault():
    options = {"gradient": lambda X, Z, c: 3 * (X @ Z.T + c) ** 2, "parameters": {"c": 0.0}, **ONLY}
    assert quick("(dot(x, z) + c)^3", **options).passed


def by_x(X, Z, width=1.0):
    return -(X[:, None] - Z) / width**2 * rbf(X, Z, width)[..., None]


def unit_vectors(X, Z):
    return (X[:, None] - Z) / cdist(X, Z)[..., None]


@pytest.mark.parametrize(
    ("width", "box"), [(0.7, {}), (1e-3, {}), (1e5, {"low": 0, "high": 1e6}), (1, {"low": 1e6, "high": 1e6 + 10})]
)
def test_an_input_gradient_is_judged_at_any_scale(width, box):
    options = {"parameters": {"width": width}, "checks": ["input_gradient"], **box}
    assert quick(rbf, input_gradient=by_x, **options).passed
    (failure,) = quick(rbf, input_gradient=lambda X, Z, width: by_x(X, Z, width) * [1, 1.2], **options).failures
    assert failure.message.startswith("for x[1]")


def test_an_input_gradient_in_z_has_the_wrong_sign():
    failure = only_failure(rbf, input_gradient=lambda X, Z: -by_x(X, Z), checks=["input_gradient"])
    assert "Its sign is wrong" in failure.message


def test_an_input_gradient_may_be_undefined_only_at_a_kink():
    options = {"checks": ["input_gradient"]}
    assert quick(
        "exp(-r)", input_gradient=lambda X, Z: -unit_vectors(X, Z) * np.exp(-cdist(X, Z))[..., None], **options
    )
    smooth = only_failure(
        "(1 + r) * exp(-r)",
        input_gradient=lambda X, Z: -unit_vectors(X, Z) * (cdist(X, Z) * np.exp(-cdist(X, Z)))[..., None],
        **options,
    )
    assert "not finite" in smooth.message


def with_gradient(X, Z, width=0.7, cross=1.0, second=1.0, mixed=1.0):
    """The Gaussian kernel of f and its gradient, as (n, m, p, p). The last three arguments spoil a block."""
    H, dim = (X[:, None] - Z) / width**2, X.shape[1]
    B = np.ones((len(X), len(Z), dim + 1, dim + 1))
    B[..., 0, 1:], B[..., 1:, 0] = cross * H, -cross * H
    B[..., 1:, 1:] = second * (
        np.eye(dim) / width**2 - H[..., None] * H[..., None, :] * np.where(np.eye(dim), 1, mixed)
    )
    return B * rbf(X, Z, width)[..., None, None]


@pytest.mark.parametrize("dim", [1, 3])
def test_right_blocks_pass_every_check(dim):
    report = quick(with_gradient, dim=dim, outputs=dim + 1)
    assert (report.passed, report["derivatives"].status) == (True, "passed")


@pytest.mark.parametrize(
    ("slip", "block"),
    [
        ({"cross": -1}, "[1, 0]"),
        ({"cross": 0.49}, "[1, 0]"),
        ({"cross": 0.7, "second": 0.49}, "[1, 0]"),
        ({"second": 2}, "[1, 1]"),
        ({"mixed": 0}, "[1, 2]"),
    ],
)
def test_a_wrong_block_is_named_without_being_asked_for(slip, block):
    failure = only_failure(partial(with_gradient, **slip), outputs=3, checks=["derivatives"])
    assert re.search(r"block (\[\d, \d\])", failure.message)[1] in (block, block.replace("1,", "2,"))


def test_a_wrong_sign_is_still_semidefinite():
    kernel = partial(with_gradient, cross=-1)
    assert [failure.check for failure in quick(kernel, dim=1, outputs=2).failures] == ["derivatives"]
    assert quick(kernel, dim=1, outputs=2, derivatives=False).passed


@pytest.mark.parametrize("profile", [np.cos, lambda h: np.exp(-np.abs(h)), lambda h: np.exp(-(h**2))])
@pytest.mark.parametrize("tasks", [np.eye(2), [[1, 0.5], [0.5, 1]]])
def test_two_tasks_on_a_line_are_not_taken_for_derivatives(profile, tasks):
    """The first two profiles equal their own second derivative, up to sign."""
    options = {"dim": 1, "outputs": 2, "checks": ["derivatives"]}

    def kernel(X, Z):
        return np.kron(profile(X - Z.T), tasks)

    assert quick(kernel, **options)["derivatives"].status == "not applicable"
    assert quick(kernel, derivatives=True, **options)["derivatives"].status == "failed"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gradient": slopes}, "needs numeric parameters"),
        ({"log_parameters": True}, "needs the option gradient"),
        ({"gradient": 1}, "gradient must be a function"),
        ({"input_gradient": by_x, "items": ["a", "b"]}, "not items"),
        ({"derivatives": True}, "need outputs=3"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        quick("exp(-r)", **options)
