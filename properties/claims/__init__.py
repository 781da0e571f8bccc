"""The seven claims of the lecture, one module each.

A claim's tolerances are the contracts' error bounds carried through its algebra, so that functions which meet
their contracts always meet the claims.
"""

from . import closure, features, invalid, pca, representer, ridge, truncation

CLAIMS = tuple(module.claim for module in (features, truncation, representer, closure, invalid, ridge, pca))
