"""The mathematics of the lecture: the reference implementation.

Points are rows. A one-dimensional array is n points on the line. Unusable arguments raise `InputError`.
"""

from .approximations import nystrom_features, random_fourier_features
from .combinations import kernel_product, kernel_sum, scaled_kernel
from .data import make_sine
from .features import monomial_count, monomial_features, poly2_features, rbf_taylor_features_1d
from .gram import box_kernel, laplacian_kernel, linear_kernel, poly_kernel, rbf_kernel, sq_dists, tanh_kernel
from .learning import effective_dof, fit_kernel_ridge, gram_min_eig, kernel_lms
from .pca import kernel_pca, pca_decode, pca_encode, pca_fit

__all__ = [
    "box_kernel",
    "effective_dof",
    "fit_kernel_ridge",
    "gram_min_eig",
    "kernel_lms",
    "kernel_pca",
    "kernel_product",
    "kernel_sum",
    "laplacian_kernel",
    "linear_kernel",
    "make_sine",
    "monomial_count",
    "monomial_features",
    "nystrom_features",
    "pca_decode",
    "pca_encode",
    "pca_fit",
    "poly2_features",
    "poly_kernel",
    "random_fourier_features",
    "rbf_kernel",
    "rbf_taylor_features_1d",
    "scaled_kernel",
    "sq_dists",
    "tanh_kernel",
]
