"""Points are columns, and one function serves for three kernels."""

import numpy as np


def l2distance(X, Z):
    return np.sqrt(((X[:, :, None] - Z[:, None, :]) ** 2).sum(axis=0))


def computeK(kind, X, Z, par):
    if kind == "linear":
        return X.T @ Z
    if kind == "poly":
        return (X.T @ Z + 1) ** par
    return np.exp(-par * l2distance(X, Z) ** 2)
