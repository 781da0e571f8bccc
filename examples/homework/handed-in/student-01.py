"""A made-up submission that is right, by other methods than the solution's."""

import numpy as np
from scipy.spatial.distance import cdist


def distances(A, B):
    return cdist(A, B, "sqeuclidean")


def gaussian(A, B, gamma):
    return np.exp(-distances(A, B) * gamma)


def pca(X, n_components):
    vectors = np.linalg.eigh(np.cov(X, rowvar=False))[1]
    return (X - X.mean(axis=0)) @ vectors[:, ::-1][:, :n_components]
