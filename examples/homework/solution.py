"""The instructor's solution to a homework on kernels and PCA. Students never get this file."""

import numpy as np


def distances(A, B):
    return ((A[:, None] - B[None]) ** 2).sum(axis=2)


def gaussian(A, B, gamma):
    return np.exp(-gamma * distances(A, B))


def pca(X, n_components):
    """Return each point's scores on the leading principal components."""
    centred = X - X.mean(axis=0)
    directions = np.linalg.svd(centred)[2]
    return centred @ directions[:n_components].T
