"""Two of the lecture's kernels, with other names and another order of arguments."""

import numpy as np


def polynomial_kernel(X, Y, c, p):
    return (X @ Y.T + c) ** p


def rbf_kernel(X, Y, gamma):
    return np.exp(-gamma * ((X[:, None] - Y[None]) ** 2).sum(axis=2))
