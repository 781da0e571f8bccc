"""Claim 7: PCA finds the best linear code. D is judged by its span, so signs, order, rotation and ties are free.

`centred` is for courses whose PCA subtracts the mean first.
"""

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import strategies as ms
from ..bounds import UNDERFLOW, norm, require_at_most, require_close, rounding, row_norms
from ..contracts.inputs import arguments_of
from ..contracts.lecture import Spectrum
from ..declaring import Group, cases, extended
from ..model import Experiment, Mismatch, call

claim = Group("claim 7", "PCA finds the best linear code")

_X = np.array([[3.0, 1, 0], [2, 2, 1], [2, -1, 4], [1, 0, 1]])
_D = np.array([[0.6, 0], [0.8, 0], [0, 1]])


@claim.states(
    "For orthonormal D, the code c = Dᵀx beats every other code.",
    needs="pca_encode",
    given=extended(arguments_of("pca_encode"), step=st.sampled_from((1.0, 0.1, 1e-3, 1e-6))),
    corners=[{"X": _X, "D": _D, "step": 0.1}],
)
def best_code(X: Array, D: Array, step: float) -> Experiment:
    moves = np.vstack([D.T, -D.T])[:, None] * step  # where the reconstruction goes when one entry of c changes
    tolerance = _code_error(X, D) + rounding(len(D)) * step

    def judge(C: Array) -> None:
        residuals = X - C @ D.T
        rivals = np.linalg.norm(residuals - moves, axis=2).min(axis=0)
        problem = f"returned a code that gets better when one entry moves by {step:g}"
        require_at_most("the reconstruction error ‖x − Dc‖", row_norms(residuals), rivals + tolerance, problem=problem)

    return Experiment((call("pca_encode", X=X, D=D),), judge)


@claim.states(
    "The residual x − Dc is orthogonal to D.",
    needs="pca_encode",
    given=arguments_of("pca_encode"),
    corners=[{"X": _X, "D": _D}],
)
def orthogonal_residual(X: Array, D: Array) -> Experiment:
    tolerance = _code_error(X, D)[:, None]

    def judge(C: Array) -> None:
        problem = "leaves a residual that is not orthogonal to D"
        require_close("Dᵀ(x − Dc)", (X - C @ D.T) @ D, np.zeros_like(C), tolerance, problem=problem)

    return Experiment((call("pca_encode", X=X, D=D),), judge)


def _code_error(X: Array, D: Array) -> Array:
    """For each row, a bound on the norm of the error in its code, its reconstruction or its residual."""
    return row_norms(X) * (4.0 * len(D.T) * rounding(len(D)))


@claim.states(
    "Encoding and then decoding is DDᵀ, an orthogonal projection of rank l.",
    needs="pca_encode pca_decode",
    given=arguments_of("pca_encode").map(lambda case: {"D": case["D"]}),
    corners=[{"D": _D}],
)
def projection(D: Array) -> Experiment:
    dim, count = D.shape
    tolerance = 4 * dim * count * rounding(dim)  # both maps' errors, through two products of unit rows

    def judge(encoder: Array, decoder: Array) -> None:
        P = encoder @ decoder
        problem = "does not complete the projection P = DDᵀ that pca_encode begins"
        require_close("P applied twice", P @ P, P, tolerance, call=1, problem=problem)
        require_close("the transpose of P", P.T, P, tolerance, call=1, problem=problem)
        require_close("P applied to D", P @ D, D, tolerance, call=1, problem=problem)
        require_close("the trace of P", np.trace(P), np.float64(count), tolerance, call=1, problem=problem)

    return Experiment((call("pca_encode", X=np.eye(dim), D=D), call("pca_decode", C=np.eye(count), D=D)), judge)


@claim.states(
    "For some D that is not orthonormal, another code beats Dᵀx.",
    needs="",  # such a D is outside the students' domain, so the reference runs
    given=cases(X=ms.multiples(1, 2), D=ms.multiples(2, 1)),
    existential=True,
)
def needs_orthonormality(X: Array, D: Array) -> Experiment:
    best = norm(X.T - D @ np.linalg.lstsq(D, X.T, rcond=None)[0])
    usual = norm(X - kernels.pca_decode(kernels.pca_encode(X, D), D))
    return Experiment((), lambda: require_at_most("the best code's error", best, usual - 0.01))


@claim.states(
    "For l = 1 the best D is the top eigenvector of XᵀX.",
    needs="pca_fit",
    given=cases(X=ms.data_matrices(), n_components=st.just(1)),
    corners=[{"X": _X, "n_components": 1}],
    name="first_component",
)
@claim.states(
    "The best D spans the top eigenvectors of XᵀX.",
    needs="pca_fit",
    given=arguments_of("pca_fit"),
    corners=[{"X": _X, "n_components": 2}],
)
def spans_top_eigenvectors(X: Array, n_components: int, centred: bool = False) -> Experiment:
    spectrum = Spectrum(X, n_components, centred)
    others = spectrum.directions[n_components:]
    gaps = spectrum.values[n_components - 1] - spectrum.values[n_components:-1]

    def judge(D: Array) -> None:
        # D's part along each other eigenvector counts in proportion to the gap down to it, so ties are free.
        parts = others @ spectrum.basis(D)
        if gaps @ row_norms(parts) ** 2 > 2 * spectrum.tolerance + UNDERFLOW:
            angle = np.degrees(np.arcsin(np.linalg.norm(parts, 2).clip(max=1)))
            message = (
                f"did not return the top eigenvectors of XᵀX: its directions are up to {angle:.3g}° away from them"
            )
            raise Mismatch(message, expected=spectrum.directions[:n_components].T, actual=D)

    return Experiment((call("pca_fit", X=X, n_components=n_components),), judge)


@claim.states(
    "The best D's squared error is the sum of the remaining eigenvalues.",
    needs="pca_fit",
    given=arguments_of("pca_fit"),
    corners=[{"X": _X, "n_components": count} for count in (1, 2)],
)
def error_is_the_tail(X: Array, n_components: int, centred: bool = False) -> Experiment:
    spectrum = Spectrum(X, n_components, centred)
    tail = np.linalg.eigvalsh(spectrum.X.T @ spectrum.X)[:-n_components].sum()

    def judge(D: Array) -> None:
        problem = "loses more than the eigenvalues that it leaves out"
        error = spectrum.squared_error(D)
        require_close("the squared error ‖X − XDDᵀ‖²", error, tail, 2 * spectrum.tolerance, problem=problem)

    return Experiment((call("pca_fit", X=X, n_components=n_components),), judge)
