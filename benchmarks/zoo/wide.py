"""Kernels that look valid in any slice of a few dimensions. The search's spheres were tuned on these."""

import numpy as np
from scipy import special

from benchmarks.zoo.model import Kernel, invalid, radial
from benchmarks.zoo.tuning import askey, damped_cosine, gaussian_difference, spherical, wendland


def hat(limit: int) -> Kernel:
    return radial(lambda r: (1 - r * r / limit) * np.exp(-r * r / 2))


def bessel(limit: int) -> Kernel:
    """The mean of a plane wave over all directions in `limit` dimensions."""
    return radial(lambda r: special.hyp0f1(limit / 2, -r * r / 4))


WIDE = [
    invalid("hat_8_d30", hat(8), 30, -5, 5, "valid up to d = 8"),
    invalid("hat_12_d100", hat(12), 100, -1, 1, "valid up to d = 12"),
    invalid("hat_20_d300", hat(20), 300, -5, 5, "valid up to d = 20"),
    invalid("bessel_12_d20", bessel(12), 20, -9, 9, "valid up to d = 12"),
    invalid("bessel_30_d100", bessel(30), 100, -3, 3, "valid up to d = 30"),
    invalid("gaussian_difference_d60", gaussian_difference(0.01, 2), 60, -3, 3, "valid up to d = 6"),
    invalid("gaussian_difference_d12", gaussian_difference(0.02, 2), 12, -9, 9, "valid up to d = 5"),
    invalid("damped_cosine_2_d80", damped_cosine(2), 80, -3, 3, "valid up to d = 3"),
    invalid("damped_cosine_3_d80", damped_cosine(3), 80, -3, 3, "valid up to d = 4"),
    invalid("askey_2_d50", askey(2), 50, -1, 1, "valid up to d = 3"),
    invalid("askey_3_d200", askey(3), 200, -1, 1, "valid up to d = 5"),
    invalid("wendland_d100", radial(wendland(4)), 100, -1, 1, "valid up to d = 3"),
    invalid("spherical_d16", radial(spherical), 16, -1, 1, "valid up to d = 3"),
    invalid("spherical_d100", radial(spherical), 100, -1, 1, "valid up to d = 3"),
]
