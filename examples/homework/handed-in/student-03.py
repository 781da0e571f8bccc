"""A made-up submission with a kernel that fails on a single point, and PCA without centring."""

import numpy as np


def distances(A, B):
    return np.array([[np.sum((a - b) ** 2) for b in B] for a in A])


def gaussian(A, B, gamma):
    return np.exp(-gamma * distances(A, B)).squeeze()


def pca(X, n_components):
    return X @ np.linalg.svd(X)[2][:n_components].T
