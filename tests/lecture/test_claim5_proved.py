"""Claim 5 again, for the formulas themselves: the search finds a counterexample to each, and proves it."""

import pytest

from mercer.properties.expressions import INVALID_KERNELS


@pytest.mark.parametrize("kernel", INVALID_KERNELS, ids=lambda kernel: kernel.name)
def test_claim_5_has_a_proved_counterexample(kernel):
    result = kernel.search()
    assert result.proved
    assert len(result.points) == len(kernel.witness)
    # The oracle is the independent witness that the formula is the lecture's kernel.
    assert result.weights @ kernel.gram(result.points) @ result.weights == pytest.approx(result.value)
