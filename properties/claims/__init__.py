"""The seven claims of the lecture, one file each.

`@claim.states` takes a statement, the functions under test, a strategy and some fixed examples. The function below it
receives one case, and returns the calls to make with a `judge` that asserts the statement of their results. Each
result reaches the judge as a finite array of the right shape.

The tolerances are the contracts' error bounds carried through the claim's algebra, so that functions which meet
their contracts always meet the claims.
"""

from . import (
    claim1_features,
    claim2_truncation,
    claim3_representer,
    claim4_closure,
    claim5_invalid,
    claim6_ridge,
    claim7_pca,
)

CLAIMS = (
    claim1_features.claim,
    claim2_truncation.claim,
    claim3_representer.claim,
    claim4_closure.claim,
    claim5_invalid.claim,
    claim6_ridge.claim,
    claim7_pca.claim,
)
