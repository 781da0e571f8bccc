"""The instructor's solution. Students never get this file."""

import numpy as np


def cosine_kernel(X, Z):
    return X @ Z.T / np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1))
