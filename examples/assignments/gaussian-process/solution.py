"""Students write a class."""

import numpy as np


class GaussianProcess:
    def __init__(self, X, Y, length, sigma_f):
        self.X, self.Y, self.length, self.sigma_f = X, Y, length, sigma_f
        self.K = self.kernel(X, X)

    def kernel(self, X1, X2):
        return self.sigma_f**2 * np.exp(-((X1[:, None] - X2[None]) ** 2).sum(axis=2) / (2 * self.length**2))

    def predict(self, X):
        """The mean and the variance, with noise of variance 0.1 on Y."""
        across = self.kernel(self.X, X)
        weights = np.linalg.solve(self.K + 0.1 * np.eye(len(self.K)), across)
        return weights.T @ self.Y, self.sigma_f**2 - (across * weights).sum(axis=0)
