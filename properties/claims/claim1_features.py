"""Claim 1: a kernel is an inner product of features, k(x, z) = φ(x)ᵀφ(z)."""

import math

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import require_close, require_shape, rounding
from ..contracts.lecture import quadratic_products
from ..declaring import Group, cases
from ..model import Experiment, call

claim = Group("claim 1", "A kernel is an inner product of features")

_X, _Z = np.array([[1.0, 2], [-0.5, 3]]), np.array([[2.0, -3], [1, 1], [0, 0.25]])


@claim.states(
    "(xᵀz + c)² = φ(x)ᵀφ(z), within one point set and across two.",
    needs="poly_kernel poly2_features",
    given=cases(ms.point_pairs(), c=ms.poly_offsets),
    corners=[{"X": _X, "Z": _Z, "c": 3.0}],
)
def quadratic_features(X: Array, Z: Array, c: float) -> Experiment:
    tolerance = 2 * quadratic_products(X, Z, c).error

    def judge(K: Array, phi_x: Array, phi_z: Array) -> None:
        require_shape(phi_z, (len(Z), phi_x.shape[1]), call=2)
        require_close("φ(x)ᵀφ(z)", phi_x @ phi_z.T, K, tolerance, call=1, problem="disagrees with poly_kernel")

    kernel = call("poly_kernel", X=X, Z=Z, degree=2, c=c)
    return Experiment((kernel, call("poly2_features", X=X, c=c), call("poly2_features", X=Z, c=c)), judge)


@claim.states(
    "(xᵀz + c)^p is the inner product of C(d + p, p) monomials, or of C(d + p − 1, p) when c = 0.",
    needs="poly_kernel",
    given=cases(ms.point_pairs(ms.sizes(8), ms.sizes(8)), degree=ms.degrees, c=ms.poly_offsets),
    corners=[{"X": _X, "Z": _Z, "degree": degree, "c": c} for degree, c in ((3, 2.0), (4, 0.0), (1, 0.5))],
)
def monomial_features(X: Array, Z: Array, degree: int, c: float) -> Experiment:
    free = X.shape[1] - 1 if c == 0 else X.shape[1]  # with no offset, the degree fixes the last exponent
    count = math.comb(free + degree, degree)
    phi_x, phi_z = (kernels.monomial_features(points, degree, c) for points in (X, Z))
    widths = np.array([phi_x.shape[1], kernels.monomial_count(free, degree)])
    products = phi_x @ phi_z.T
    tolerance = oracles.poly_kernel(X, Z, degree, c).error + rounding(count) * (np.abs(phi_x) @ np.abs(phi_z).T)

    def judge(K: Array) -> None:
        require_close("the number of monomials", widths, np.full(2, count), 0)
        require_close("k(x, z)", K, products, tolerance, problem="is not the inner product of the monomials")

    return Experiment((call("poly_kernel", X=X, Z=Z, degree=degree, c=c),), judge)


@claim.states(
    "The kernel costs O(d): it depends on x and z through the one number xᵀz.",
    needs="poly_kernel",
    given=cases(ms.point_pairs(ms.sizes(8), st.just(1), low=-2.5, high=2.5), degree=ms.degrees, c=ms.poly_offsets),
    corners=[{"X": _X, "Z": _Z[:1], "degree": 3, "c": 2.0}],
)
def one_inner_product(X: Array, Z: Array, degree: int, c: float) -> Experiment:
    Z = Z[:1].copy()
    on_line = X @ Z.T  # points on the line with the same inner products
    one = np.ones((1, 1))
    tolerance = 2 * oracles.poly_kernel(X, Z, degree, c).error + oracles.poly_kernel(on_line, one, degree, c).error

    def judge(K: Array, from_products: Array) -> None:
        problem = "gives different values for two pairs of points with the same inner product"
        require_close("k(x, z)", K, from_products, tolerance, problem=problem)

    calls = (call("poly_kernel", X=A, Z=B, degree=degree, c=c) for A, B in ((X, Z), (on_line, one)))
    return Experiment(tuple(calls), judge)
