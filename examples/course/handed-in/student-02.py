"""A made-up submission with two mistakes."""

import numpy as np


def gaussian_kernel(X, Z, gamma):
    return np.exp(-gamma * ((X[:, None] - Z[None]) ** 2).sum(axis=2))


def fit_kernel_ridge(K, y, lam):
    return np.linalg.solve(K + lam * np.eye(len(K)), y)


def cosine_kernel(X, Z):
    return X @ Z.T / np.linalg.norm(X, axis=1, keepdims=True)
