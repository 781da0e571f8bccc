"""A made-up submission whose only mistake is in a helper."""

import numpy as np


def distances(A, B):
    return np.linalg.norm(A[:, None] - B[None], axis=2)


def gaussian(A, B, gamma):
    return np.exp(-gamma * distances(A, B))


def pca(X, n_components):
    U, S, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return (U * S)[:, :n_components]
