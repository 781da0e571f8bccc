"""The course's own module, which every submission may import."""

import numpy as np


def folds(n, count):
    return np.array_split(np.arange(n), count)
