"""A made-up submission with everything right."""

import numpy as np
import scipy.linalg


def gaussian_kernel(X, Z, gamma):
    return np.exp(-gamma * ((X[:, None] - Z[None]) ** 2).sum(axis=2))


def fit_kernel_ridge(K, y, lam):
    return scipy.linalg.solve(K + len(K) * lam * np.eye(len(K)), y)


def cosine_kernel(X, Z):
    U, V = (A / np.linalg.norm(A, axis=1, keepdims=True) for A in (X, Z))
    return U @ V.T
