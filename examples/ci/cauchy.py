"""A small project's own scikit-learn kernel."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel, NormalizedKernelMixin, StationaryKernelMixin


class Cauchy(StationaryKernelMixin, NormalizedKernelMixin, Kernel):
    """k(x, z) = 1 / (1 + ‖x − z‖² / ℓ²)"""

    def __init__(self, length_scale=1.0, length_scale_bounds=(1e-5, 1e5)):
        self.length_scale = length_scale
        self.length_scale_bounds = length_scale_bounds

    @property
    def hyperparameter_length_scale(self):
        return Hyperparameter("length_scale", "numeric", self.length_scale_bounds)

    def __call__(self, X, Y=None, eval_gradient=False):
        D = cdist(X, X if Y is None else Y, "sqeuclidean") / self.length_scale**2
        K = 1 / (1 + D)
        if not eval_gradient:
            return K
        if self.hyperparameter_length_scale.fixed:
            return K, np.empty((*K.shape, 0))
        return K, (2 * D * K**2)[..., None]  # with respect to log ℓ

    def __repr__(self):
        return f"Cauchy(length_scale={self.length_scale:.3g})"
