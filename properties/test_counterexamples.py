"""Claim 5 again, for the formulas themselves: the search finds a counterexample to each, and proves it."""

import pytest

from mercer.properties.claims.closure import gram_call
from mercer.properties.claims.invalid import INVALID_KERNELS, InvalidKernel


@pytest.mark.parametrize("kernel", INVALID_KERNELS, ids=lambda kernel: kernel.name)
def test_claim_5_has_a_proved_counterexample(kernel: InvalidKernel) -> None:
    result = kernel.search()
    assert result.proved
    assert len(result.points) == len(kernel.witness)
    # The oracle is the independent witness that the formula is the lecture's kernel.
    gram = kernel.sign * gram_call(kernel.leaf, result.points)[1].value
    assert result.weights @ gram @ result.weights == pytest.approx(result.value)
