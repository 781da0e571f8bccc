"""The lecture's three functions that look like kernels and are not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mercer.kernels.arguments import Array

from ..model import Experiment
from .expressions import Expression, gram_call

if TYPE_CHECKING:
    from mercer.subject.result import Result


@dataclass(frozen=True)
class InvalidKernel:
    name: str
    title: str
    formula: str  # as `mercer find` takes it
    leaf: Expression
    sign: float
    witness: Array  # the fewest points that refute it, in the plane; their first coordinates do so on the line

    def search(self) -> "Result":
        """A counterexample on the line, proved for the formula itself."""
        # Imported here, since the search takes longer to load than a small class takes to grade.
        from mercer.counterexamples.formula import parse_formula
        from mercer.counterexamples.search import search
        from mercer.subject.domains import Box

        return search(parse_formula(self.formula), Box.of(1, -3, 3), work=2.0)

    def joined_with(self, others: Array) -> Array:
        """The witness, followed by other points on the line or in the plane."""
        return np.vstack([self.witness[:, : others.shape[1]], others])

    def gram(self, X: Array) -> Array:
        """The right Gram matrix."""
        K: Array = self.sign * gram_call(self.leaf, X)[1].value + 0.0
        return K

    def on_gram_matrix(self, X: Array, judge: Callable[[Array], None]) -> Experiment:
        """Judge the Gram matrix that the function under test gives."""
        return Experiment((gram_call(self.leaf, X)[0],), lambda K: judge(self.sign * K))


def _in_a_row(*positions: float) -> Array:
    return np.array([[position, 0.25] for position in positions])


INVALID_KERNELS = (
    TANH := InvalidKernel(
        "tanh", "tanh(xᵀz − 1)", "tanh(dot(x, z) - 1)", ["tanh_kernel", 1.0, -1.0], 1, _in_a_row(0.5)
    ),
    InvalidKernel("box", "the box kernel", "r < 1", ["box_kernel", 1.0], 1, _in_a_row(0.25, 1, 1.75)),
    InvalidKernel("negative_distance", "−‖x − z‖²", "-r**2", ["sq_dists"], -1, _in_a_row(1, 2)),
)
