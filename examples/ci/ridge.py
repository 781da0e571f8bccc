"""Kernel ridge regression, as a project might write it."""

import numpy as np
from scipy.spatial.distance import cdist


def rbf(X, Z):
    return np.exp(-cdist(X, Z, "sqeuclidean") / 2)


class Ridge:
    def __init__(self, penalty=1.0):
        self.penalty = penalty

    def fit(self, X, y):
        self.X_ = X
        self.alpha_ = np.linalg.solve(rbf(X, X) + self.penalty * np.eye(len(X)), y)
        return self

    def predict(self, Z):
        return rbf(Z, self.X_) @ self.alpha_


class MeanLossRidge(Ridge):
    """It minimises the mean of the squared errors, where `Ridge` minimises their sum."""

    def fit(self, X, y):
        self.X_ = X
        self.alpha_ = np.linalg.solve(rbf(X, X) + len(X) * self.penalty * np.eye(len(X)), y)
        return self
