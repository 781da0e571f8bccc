"""A demonstration of the solution. Students never get this file."""

import numpy as np
from solution import pca

points = np.random.default_rng(0).normal(size=(40, 5))
print(pca(points, 2))
