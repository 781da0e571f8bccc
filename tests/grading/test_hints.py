"""Each hint names the mistake that was really made. The pairings here are model-labelled."""

from dataclasses import replace
from functools import cache

import pytest

from benchmarks.classroom.corpus import define, sources
from mercer.grading.hints import Trial, likely_mistake
from mercer.properties.catalogue import everything
from mercer.properties.edges import edges_of
from mercer.properties.forms import Form
from mercer.properties.model import evaluate
from mercer.properties.runners.cases import cases_for
from mercer.properties.translation import translate
from mercer.runtime.calls import perform, quiet

# For each wrong function of the corpus, words that its hint must hold. Those not listed must get none.
HINTS = {
    "sq_dists": {
        "rooted": "return distances, not their squares",
        "cross_term_missing_two": "The cross term xᵀz lacks its factor 2",
        "square_of_sum": "sum the differences and then square",
        "zero_diagonal_when_square": "zero the diagonal whenever the result is square",
        "float32": "result has only float32's seven digits",
        "squeezed": "result loses an axis whenever that axis has length 1",
        "last_block_dropped": "more than 32 points",
        "shifts_arguments": "write into an argument",
    },
    "linear_kernel": {
        "ignores_z": "use X in place of Z",
        "transposed": "result is transposed",
        "plus_one": "off by 1 everywhere",
        "rounded": "round your result to 6 decimals",
        "cached_by_shape": "call",
        "symmetrised_when_square": "symmetrise the result whenever it is square",
    },
    "poly_kernel": {
        "c_outside": "add c after taking the power",
        "c_fixed_at_one": "use 1 in place of c",
        "degree_off_by_one": "power is one too high",
        "divided_by_d": "divide xᵀz by the dimension",
        "absolute_base": "drop the sign of xᵀz + c",
        "zero_c_replaced": "treat c = 0 as c = 1",
        "capped": "cut off at 1e+15 in size",
    },
    "rbf_kernel": {
        "missing_two": "divide by σ², not 2σ²",
        "sigma_not_squared": "divide by 2σ: σ is not squared",
        "gamma_for_sigma": "multiply by σ",
        "distance_not_squared": "use the distance, not its square",
        "hidden_jitter": "only when X and Z are the same object",
        "cached_by_id": "call",
        "padded_denominator": "add 1e-8 to 2σ²",
    },
    "laplacian_kernel": {
        "l1_norm": "use the L1 norm, a sum of absolute differences",
        "squared_distance": "use the squared distance",
        "extra_two": "divide by 2σ, not σ",
        "unclipped_root": "NaN appears only where two points coincide, or nearly",
        "epsilon_under_root": "add 1e-8 under the root",
        "scales_arguments": "write into an argument",
        "small_values_zeroed": "Small values come back as 0",
    },
    "tanh_kernel": {
        "c_subtracted": "subtract c",
        "a_scales_c": "multiply c by a too",
        "logistic": "use the logistic function, not tanh",
        "exponential_overflow": "NaN appears only where the answer is ±1",
        "argument_clipped": "cut off at 0.999909 in size",
    },
    "box_kernel": {
        "not_strict": "count a distance of exactly r as inside",
        "r_not_squared": "compare the squared distance with r, not r²",
        "max_norm": "use the largest coordinate difference, not the distance",
        "unclipped_root": "coincide",
        "repeats_excluded": "coincide",
        "inverted": "mark the pairs outside the ball",
    },
    "poly2_features": {
        "cross_missing_root_two": "The products xᵢxⱼ with i ≠ j have half their weight",
        "linear_missing_root_two": "linear columns give c·xᵀz, not 2c·xᵀz",
        "constant_root_c": "constant column gives c, not c²",
        "no_constant": "The constant column is missing",
        "adjacent_cross_only": "only when the points have more than two coordinates",
        "divides_by_root_c": "only when c is 0",
    },
    "rbf_taylor_features_1d": {
        "factorial_not_rooted": "divide by k!, not by its root",
        "starts_at_one": "terms start at k = 1, not 0",
        "envelope_missing_half": "envelope is exp(−u²), not exp(−u²/2)",
        "power_unscaled": "raise x to the power k, not u = x/σ",
        "int64_factorial": "only when n_terms is above 21",
        "sign_lost": "lose the sign of x",
        "log_of_zero": "only when some x is 0",
    },
    "gram_min_eig": {
        "largest": "return the largest eigenvalue",
        "one_triangle": "read only the lower triangle",
        "not_halved": "use K + Kᵀ without halving it",
        "smallest_singular_value": "return the smallest eigenvalue in size",
        "small_snapped_to_zero": "Small values come back as 0",
        "symmetrises_argument": "write into an argument",
    },
    "kernel_lms": {
        "one_step_short": "take one step too few",
        "gradient_has_k": "multiply the residual by K",
        "step_divided_by_n": "divide the step by n",
        "sequential_updates": "update the entries of β in turn",
        "first_step_forced": "take a step even when n_steps is 0",
        "pinv_closed_form": "K is singular",
        "overwrites_y": "write into an argument",
    },
    "fit_kernel_ridge": {
        "n_times_lambda": "add nλ to the diagonal, not λ",
        "lambda_everywhere": "add λ to every entry of K",
        "fitted_values": "return the fitted values Kα, not α",
        "centred_targets": "subtract the mean of y first",
        "shifts_argument": "write into an argument",
        "hidden_jitter": "add a further 1e-8 to λ",
        "inverse_cached_without_lambda": "call",
        "null_space_dropped": "only when K is singular, or nearly",
    },
    "effective_dof": {
        "n_times_lambda": "add nλ to the diagonal, not λ",
        "entrywise_product": "multiply entry by entry, not as matrices",
        "squared_eigenvalues": "square the eigenvalues of K",
        "residual_dof": "return n minus the degrees of freedom",
        "needs_inverse_of_k": "only when K is singular, or nearly",
    },
    "pca_fit": {
        "centred": "subtract the mean first",
        "smallest_eigenvectors": "keep the directions of the smallest eigenvalues, not the largest",
        "rows_for_columns": "take columns of the SVD's Vᵀ",
        "scaled_by_singular_values": "scale each direction by its singular value",
        "gram_divides_by_zero": "than the rank of X",
        "repeats_removed": "remove repeated rows",
        "squeezed": "only when one component is asked for",
    },
    "pca_encode": {
        "centred": "subtract the mean first",
        "reconstruction": "return the reconstructions, not the codes",
        "transposed": "result is transposed",
        "orientation_guessed": "transpose D whenever it is square",
        "float32": "result has only float32's seven digits",
    },
    "pca_decode": {
        "no_transpose": "multiply by D where its transpose is needed",
        "shared_accumulator": "call",
        "first_component_only": "use only the first component",
        "transposed": "result is transposed",
        "squeezed": "result loses an axis whenever that axis has length 1",
    },
}
SQUARES = "((X[:, None] - Z[None]) ** 2).sum(-1)"

SORTED_EIG = "(lambda w, V: V[:, np.argsort(-w.real)])(*np.linalg.eig(X.T @ X))"
ON_ONE_LINE = {"layout": "flat", "arguments": ("X", "sigma")}
WITH_C_FIXED = {"arguments": ("degree", "X", "Z"), "fixed": {"c": 1}}


@cache
def cases(function):
    return [(prop, case) for prop in everything() if prop.group == function for case in cases_for(prop, seed=0)]


def hint(function, source, **conventions):
    form, functions, trials = replace(Form.plain(function), **conventions), define(source), []
    with quiet():
        for prop, case in cases(function):
            experiment = translate(prop, {function: form}).design(**case)
            outcomes = perform(functions, experiment.calls)
            trials.append(Trial(experiment, outcomes, evaluate(prop, experiment, outcomes), not edges_of(prop, case)))
    assert any(trial.failure for trial in trials)
    return likely_mistake(form, trials)


def test_the_corpus_gets_its_own_hints_and_no_others():
    unexplained = []
    for label, source in sources("wrong").items():
        function, mistake = label.split("__")
        if found := hint(function, source):
            assert HINTS[function].get(mistake, "(no hint)") in found, (label, found)
        else:
            unexplained.append(label)
    assert len(unexplained) <= 13, unexplained


@pytest.mark.parametrize(
    ("function", "parameters", "body"),
    [
        ("rbf_kernel", "X, Z, s", f"np.exp(-{SQUARES} / s**2) if len(X) < 40 else np.ones((len(X), len(Z)))"),
        ("rbf_kernel", "X, Z, s", f"np.exp(-{SQUARES} / s**2 / 7).astype(np.float32)"),
        ("rbf_kernel", "X, Z, s", "undefined"),
        ("box_kernel", "X, Z, r", f"np.heaviside(r * r - {SQUARES}, 0.5)"),
        ("linear_kernel", "X, Z", "np.sin(X @ Z.T)"),
        ("poly2_features", "X, c", "np.ones((100_000, 1))"),
        ("poly2_features", "X, c", "np.linalg.cholesky((X @ X.T + c) ** 2 + 1e-300 * np.eye(len(X)))"),
    ],
)
def test_no_hint_unless_one_mistake_explains_every_ordinary_failure(function, parameters, body):
    assert hint(function, f"def {function}({parameters}): return {body}") is None


@pytest.mark.parametrize(
    ("function", "parameters", "body", "conventions", "words"),
    [
        ("rbf_kernel", "X, Z, g", f"np.exp(-{SQUARES} / (2 * g * g))", {"bandwidth": "gamma"}, "treat γ as the width"),
        ("rbf_kernel", "X, Z, s", f"np.squeeze(np.exp(-{SQUARES} / s**2))", {}, "not 2σ²"),
        ("rbf_kernel", "X, Z, g", f"np.exp(-{SQUARES} * g * g)", {"bandwidth": "gamma"}, "You square γ"),
        ("rbf_kernel", "X, Z, g", f"np.exp(-{SQUARES} * g / 2)", {"bandwidth": "gamma"}, "You halve γ"),
        ("rbf_kernel", "x, z, s", "np.exp(-sum((x - z) ** 2) / s**2)", {"layout": "pairs"}, "not 2σ²"),
        ("rbf_kernel", "X, Z, s", f"np.exp(-np.minimum({SQUARES} / (2 * s * s), 500))", {}, "never fall below"),
        ("linear_kernel", "X, Z", "X.T @ X", {"layout": "columns"}, "X in place of Z"),
        ("linear_kernel", "X, Z", "(X @ Z.T).astype(int)", {}, "array of integers"),
        ("linear_kernel", "X, Z", "-X @ Z.T", {}, "wrong sign"),
        ("linear_kernel", "X, Z", "None", {}, "without returning"),
        ("fit_kernel_ridge", "K, y, l", "np.linalg.solve(K + l * np.eye(len(K)), y[:, None])", {}, "one axis too many"),
        ("pca_fit", "X, l", "np.linalg.svd(X)[2][:l].T", {"centred": True}, "do not subtract the mean"),
        ("pca_fit", "X, l", f"{SORTED_EIG}[:, :l]", {}, "Use np.linalg.eigh"),
        ("pca_fit", "X, l", f"{SORTED_EIG}[:, :l].real.T", {"directions": "rows"}, "Use np.linalg.eigh"),
        ("pca_fit", "X, l", "np.linalg.eig(X.T @ X)[1][:, :l].real", {}, "np.linalg.eig does not sort"),
        ("gram_min_eig", "K", "np.linalg.eig((K + K.T) / 2)[0][-1].real", {}, "np.linalg.eig, which does not sort"),
        ("sq_dists", "X, Z", SQUARES, {"root": True}, "Take their root"),
        ("rbf_kernel", "X, Z, v", f"np.exp(-{SQUARES} / v)", {"bandwidth": "sigma_squared"}, "be −‖x − z‖² / (2v)"),
        ("rbf_kernel", "X, s", "np.exp(-(X[:, None] - X) ** 2 / s**2)", ON_ONE_LINE, "not 2σ²"),
        ("poly_kernel", "p, X, Z", "(X @ Z.T) ** p", WITH_C_FIXED, "You leave c out"),
    ],
)
def test_other_mistakes_and_conventions(function, parameters, body, conventions, words):
    assert words in hint(function, f"def {function}({parameters}): return {body}", **conventions)
