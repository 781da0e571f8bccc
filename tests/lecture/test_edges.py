"""Which cases are edges, and a course's narrower domain."""

import numpy as np
import pytest

from benchmarks.classroom import corpus
from mercer.errors import InputError
from mercer.properties.catalogue import lecture
from mercer.properties.domain import in_domain
from mercer.properties.edges import edges_of, edges_of_calls, places_in
from mercer.properties.model import EXAMPLES, Failure, call
from mercer.properties.narrowing import Narrowing
from mercer.properties.runners.cases import cases_for, corner_cases, drawn_cases
from mercer.runtime.calls import Call
from tests.lecture.marks import flaw_of

PROPERTIES = {prop.name: prop for prop in lecture()}
X, Z = np.array([[1.0, 2], [-0.5, 1], [2, 0.25]]), np.array([[0.5, -1.0], [1.5, 1]])
K, Y = np.array([[2.0, 1], [1, 3]]), np.array([1.0, -2])
# Each of these is about an edge, so it has no other cases.
ABOUT_AN_EDGE = {
    "box_kernel.strict_boundary",
    "claim1.one_inner_product",
    "claim5.negative_distance_can_look_valid",
    "claim6.primal_equals_dual_tall",
    "claim6.dof_limits",
}


@pytest.mark.parametrize(
    ("made", "edges"),
    [
        (call("rbf_kernel", X=X, Z=Z, sigma=1.0), ""),
        (call("rbf_kernel", X=X, Z=X, sigma=1.0), ""),
        (call("rbf_kernel", X=X[:1], Z=Z, sigma=1.0), "single"),
        (call("rbf_kernel", X=X[:, :1], Z=Z[:, :1], sigma=1.0), "single"),
        (call("rbf_kernel", X=X, Z=X + 1e-9, sigma=1.0), "repeated"),
        (call("rbf_kernel", X=X[[0, 1, 0]], Z=Z, sigma=1.0), "repeated"),
        (call("rbf_kernel", X=X - X[0], Z=Z, sigma=1.0), "zero"),
        (call("rbf_kernel", X=X + 50, Z=Z + 50, sigma=1.0), "far"),
        (call("rbf_kernel", X=X, Z=Z, sigma=100.0), "extreme"),
        (call("box_kernel", X=X, Z=X + np.array([1.0, 0]), r=1.0), "ties"),
        (call("poly_kernel", X=X, Z=Z, degree=3, c=1e-9), "extreme"),
        (call("poly_kernel", X=X, Z=Z, degree=1, c=0.0), ""),
        (call("pca_fit", X=X, n_components=1), ""),
        (call("pca_decode", C=X[:, :1], D=np.array([[0.6], [0.8]])), ""),
        (call("fit_kernel_ridge", K=K, y=Y, lam=0.5), ""),
        (call("fit_kernel_ridge", K=np.ones((2, 2)), y=Y, lam=0.5), "singular"),
        (call("fit_kernel_ridge", K=np.eye(2), y=Y, lam=0.5), "ties"),
        (call("kernel_lms", K=K, y=Y, lr=0.25, n_steps=0), "extreme"),
        (call("pca_fit", X=X, n_components=2), ""),
        (call("pca_fit", X=np.array([[3.0, 4], [-4, 3], [-3, -4], [4, -3.001]]), n_components=2), "ties"),
    ],
)
def test_a_call_lies_on_these_edges(made, edges):
    assert edges_of_calls([made]) == set(edges.split())


@pytest.mark.parametrize(
    ("case", "edges"),
    [
        ({"A": X, "B": Z, "labels": np.array([1.0, 1, -1]), "k": 1, "share": 0.0}, ""),
        ({"A": X, "B": X.copy()}, ""),
        ({"x": Y, "z": Y}, ""),
        ({"A": X, "B": X[:1]}, "single repeated"),
        ({"A": X.T, "B": X[:2].T}, "repeated"),
        ({"K": np.ones((2, 2)), "noise": 1e-9}, "singular extreme"),
    ],
)
def test_the_arguments_of_an_added_function_are_read_alone(case, edges):
    assert {place.edge for place in places_in(case)} == set(edges.split())


@pytest.mark.parametrize("name", sorted(PROPERTIES.keys() - ABOUT_AN_EDGE))
def test_a_property_has_an_ordinary_case_on_every_seed(name):
    assert not all(edges_of(PROPERTIES[name], case) for case in PROPERTIES[name].corners())


@pytest.mark.parametrize(
    ("label", "edges"), [("laplacian_kernel__unclipped_root", {"repeated"}), ("laplacian_kernel__l1_norm", set())]
)
def test_a_result_names_the_edges_only_if_nothing_else_failed(label, edges):
    assert set(flaw_of("laplacian_kernel", corpus.sources("wrong")[label]).finding.edges) == edges


@pytest.mark.parametrize("name", ["rbf_kernel.values", "rbf_kernel.repeated_calls", "claim4.rbf_is_semidefinite"])
def test_a_narrower_domain_holds_every_call_and_keeps_the_number_of_cases(name):
    limits = {"rows": (2, 10), "coordinates": (-10, 10), "sigma": (0.5, 2)}
    prop = Narrowing(without=("single",), limits=limits).apply(PROPERTIES[name])
    drawn = drawn_cases(prop, seed=0)
    assert len(drawn) == EXAMPLES
    for made in (made for case in (*corner_cases(prop), *drawn) for made in prop.design(**case).calls):
        A, B, sigma = made.args
        assert in_domain({"X": A, "Z": B, "sigma": sigma})
        assert 0.5 <= sigma <= 2
        assert all(2 <= len(each) <= 10 and each.shape[1] > 1 and np.abs(each).max() <= 10 for each in (A, B))


def test_leaving_an_edge_out_passes_code_that_fails_only_there():
    sources = corpus.sources("wrong")
    assert flaw_of("sq_dists", sources["sq_dists__squeezed"], Narrowing(without=("single",))) is None
    assert flaw_of("sq_dists", sources["sq_dists__rooted"], Narrowing(without=("single",))).status == "failed"


@pytest.mark.parametrize(
    ("limits", "label"),
    [
        ({"sigma": (20, 50)}, "rbf_kernel__missing_two"),
        ({"columns": (1, 1)}, "sq_dists__rooted"),
        ({"coordinates": (50, 100)}, "linear_kernel__plus_one"),
        ({"c": (0, 0)}, "poly_kernel__degree_off_by_one"),
        ({"r": (30, 30)}, "box_kernel__max_norm"),
        ({"n_steps": (200, 500)}, "kernel_lms__one_step_short"),
        ({"n_components": (1, 1)}, "pca_fit__centred"),
    ],
)
def test_an_edge_that_the_limits_make_unavoidable_excuses_no_wrong_formula(limits, label):
    assert flaw_of(label.split("__")[0], corpus.sources("wrong")[label], Narrowing(limits=limits)).status == "failed"


@pytest.mark.parametrize("label", [label for label in corpus.sources(*corpus.RIGHT) if label.startswith("box")])
def test_a_limit_on_r_makes_no_decimal_tie_count(label):
    assert flaw_of("box_kernel", corpus.sources(*corpus.RIGHT)[label], Narrowing(limits={"r": (0.1, 0.7)})) is None


@pytest.mark.parametrize(
    ("arguments", "error", "edges"),
    [
        ((X, X, 1.0), "ValueError", {"repeated"}),
        ((X, X, 1.0), "NameError", set()),
        ((X, Z, 1.0), "ValueError", set()),
        ((X, 1.0), "ValueError", set()),  # a course's kernel that takes X alone
    ],
)
def test_an_exception_is_put_down_to_the_diagonal_only_where_another_call_could_deny_it(arguments, error, edges):
    failure = Failure("", "raised", "", "rbf_kernel", (Call("rbf_kernel", arguments),), error=error)
    case = {"X": X, "Z": arguments[-2], "sigma": 1.0}
    assert edges_of(PROPERTIES["rbf_kernel.values"], case, failure) == edges


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"without": ["tie"]}, "no edge called 'tie'"),
        ({"limits": {"width": (1, 2)}}, "no limit called 'width'"),
        ({"limits": {"sigma": (2, 1)}}, "leaves nothing"),
        ({"limits": {"rows": (100, 200)}}, "leaves nothing of 1 to 64"),
    ],
)
def test_a_bad_narrowing_names_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        Narrowing(**options)


def test_a_function_with_no_case_left_is_an_error_and_no_pass():
    prop = Narrowing(without=("single",), limits={"columns": (1, 1)}).apply(PROPERTIES["sq_dists.values"])
    with pytest.raises(InputError, match="sq_dists has no case left"):
        cases_for(prop, seed=0)
