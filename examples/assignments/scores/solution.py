"""PCA that returns the scores, each column of which has no fixed sign."""

import numpy as np


def pca(X, ndim):
    centred = X - X.mean(axis=0)
    return centred @ np.linalg.svd(centred)[2][:ndim].T
