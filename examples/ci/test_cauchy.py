from cauchy import Cauchy

import mercer


def test_cauchy():
    mercer.assert_valid_kernel(Cauchy(), dim=2, low=-3, high=3)
