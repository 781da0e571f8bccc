"""Claim 7. D is judged by its span, so signs, order, rotation and ties are free."""

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import strategies as ms
from ..bounds import norm, require_at_most, require_close, require_shape, rounding, row_norms
from ..contracts.functions import Spectrum
from ..contracts.inputs import pca_inputs, projection_inputs
from ..declaring import Group, cases, extended
from ..model import Experiment, call

claim = Group("claim 7", "PCA finds the best linear code")

_X = np.array([[3.0, 1, 0], [2, 2, 1], [2, -1, 4], [1, 0, 1]])
_PLAIN = {"X": _X, "D": np.array([[0.6, 0], [0.8, 0], [0, 1]])}


def _code_error(X: Array, D: Array) -> Array:
    """For each row, a bound on the norm of the error in its code, its reconstruction or its residual."""
    return row_norms(X) * (4.0 * len(D.T) * rounding(len(D)))


@claim.states(
    "For orthonormal D, the code c = Dᵀx beats every other code.",
    "pca_encode",
    extended(projection_inputs(), step=st.sampled_from((1.0, 0.1, 1e-3, 1e-6))),
    corners=[{**_PLAIN, "step": 0.1}],
)
def best_code(X: Array, D: Array, step: float) -> Experiment:
    moves = np.vstack([D.T, -D.T])[:, None] * step  # where the reconstruction goes when one entry of c changes
    slack = _code_error(X, D) + rounding(len(D)) * step

    def judge(C: Array) -> None:
        require_shape(C, (len(X), D.shape[1]))
        residuals = X - C @ D.T
        rivals = np.linalg.norm(residuals - moves, axis=2).min(axis=0)
        require_at_most("the reconstruction error, beside a rival code's,", row_norms(residuals), rivals + slack)

    return Experiment((call("pca_encode", X=X, D=D),), judge)


@claim.states("The residual x − Dc is orthogonal to D.", "pca_encode", projection_inputs(), corners=[_PLAIN])
def orthogonal_residual(X: Array, D: Array) -> Experiment:
    tolerance = _code_error(X, D)[:, None]

    def judge(C: Array) -> None:
        require_shape(C, (len(X), D.shape[1]))
        require_close("Dᵀ(x − Dc)", (X - C @ D.T) @ D, np.zeros_like(C), tolerance)

    return Experiment((call("pca_encode", X=X, D=D),), judge)


@claim.states(
    "Encoding and then decoding is DDᵀ, an orthogonal projection of rank l.",
    "pca_encode pca_decode",
    projection_inputs().map(lambda case: {"D": case["D"]}),
    corners=[{"D": _PLAIN["D"]}],
)
def projection(D: Array) -> Experiment:
    dim, count = D.shape
    tolerance = 4 * dim * count * rounding(dim)  # both maps' errors, through two products of unit rows

    def judge(encoder: Array, decoder: Array) -> None:
        require_shape(encoder, (dim, count))
        require_shape(decoder, (count, dim), call=1)
        P = encoder @ decoder
        require_close("P², which should equal P,", P @ P, P, tolerance, call=1)
        require_close("Pᵀ, which should equal P,", P.T, P, tolerance, call=1)
        require_close("PD, which should equal D,", P @ D, D, tolerance, call=1)
        require_close("the trace of P", np.trace(P), np.float64(count), tolerance, call=1)

    return Experiment((call("pca_encode", X=np.eye(dim), D=D), call("pca_decode", C=np.eye(count), D=D)), judge)


@claim.states(
    "For some D that is not orthonormal, another code beats Dᵀx.",
    "",
    cases(X=ms.multiples(1, 2), D=ms.multiples(2, 1)),
    existential=True,
)
def needs_orthonormality(X: Array, D: Array) -> Experiment:
    best = norm(X.T - D @ np.linalg.lstsq(D, X.T, rcond=None)[0])
    usual = norm(X - kernels.pca_decode(kernels.pca_encode(X, D), D))
    return Experiment((), lambda: require_at_most("the best code's error", best, usual - 0.01))


def spans_top_eigenvectors(X: Array, n_components: int, centred: bool = False) -> Experiment:
    spectrum = Spectrum(X, n_components, centred)
    # Leaning towards a later eigenvector costs the gap down to it, so ties are free.
    gaps = spectrum.values[n_components - 1] - spectrum.values[n_components:-1]

    def judge(D: Array) -> None:
        leaning = row_norms(spectrum.directions[n_components:] @ spectrum.basis(D)) ** 2
        require_at_most(
            "the lean of D towards later eigenvectors, times their gaps,", gaps @ leaning, 2 * spectrum.tolerance
        )

    return Experiment((call("pca_fit", X=X, n_components=n_components),), judge)


claim.states(
    "The best D spans the top eigenvectors of XᵀX.", "pca_fit", pca_inputs(), corners=[{"X": _X, "n_components": 2}]
)(spans_top_eigenvectors)
claim.states(
    "For l = 1 the best D is the top eigenvector of XᵀX.",
    "pca_fit",
    cases(X=ms.data_matrices(), n_components=st.just(1)),
    corners=[{"X": _X, "n_components": 1}],
    name="first_component",
)(spans_top_eigenvectors)


@claim.states(
    "The best D's squared error is the sum of the remaining eigenvalues.",
    "pca_fit",
    pca_inputs(),
    corners=[{"X": _X, "n_components": 1}],
)
def error_is_the_tail(X: Array, n_components: int, centred: bool = False) -> Experiment:
    spectrum = Spectrum(X, n_components, centred)
    tail = np.linalg.eigvalsh(spectrum.X.T @ spectrum.X)[:-n_components].sum()

    def judge(D: Array) -> None:
        Q = spectrum.basis(D)
        error = np.float64(norm(spectrum.X - spectrum.X @ Q @ Q.T) ** 2)
        require_close("the squared error", error, tail, 2 * spectrum.tolerance)

    return Experiment((call("pca_fit", X=X, n_components=n_components),), judge)
