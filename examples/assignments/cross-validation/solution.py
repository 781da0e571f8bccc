"""Points lie on a line, and the kernel is passed as an argument."""

import numpy as np
import utils


def rbf_kernel(x, z, gamma):
    return np.exp(-gamma * np.subtract.outer(x, z) ** 2)


def train(x, y, kernel, par, lam):
    if kernel is not rbf_kernel:
        raise ValueError("this course knows one kernel")
    return np.linalg.solve(kernel(x, x, par) + lam * np.eye(len(x)), y)


def cross_validation(x, y, kernel, par, lam):
    errors = []
    for held in utils.folds(len(x), 3):
        rest = np.setdiff1d(np.arange(len(x)), held)
        alpha = train(x[rest], y[rest], kernel, par, lam)
        errors.append(np.mean((kernel(x[held], x[rest], par) @ alpha - y[held]) ** 2))
    return np.mean(errors)
