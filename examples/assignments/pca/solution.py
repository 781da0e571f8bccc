"""A tuple comes back, and eigenvectors have no fixed sign."""

import numpy as np


def gaussianKernel(x1, x2, sigma):
    return np.exp(-np.sum((x1 - x2) ** 2) / (2 * sigma**2))


def pca(X):
    U, S, _ = np.linalg.svd(X.T @ X / len(X))
    return U, S


def projectData(X, U, K):
    return X @ U[:, :K]
