"""The numbers that decide whether a kernel is accused or excused, each with its reason.

A size is a share of the kernel's values, unless its comment says otherwise. Numbers that only set effort, such as
sample sizes, stay with the code that uses them.
"""

import numpy as np

# The arithmetic

EPS = float(np.finfo(np.float64).eps)
EPS_SINGLE = float(np.finfo(np.float32).eps)
TINY = 1e-300  # stands in for 0 in a denominator

# How far must a fault stand above the error?

# Measured noise is about two standard deviations. Redrawn rounding comes within an eighth of its old value about one
# time in eight.
MARGIN = 8
# Smooth error, as from a series cut short or a quadrature rule, looks like mathematics and cannot be measured.
# So a violation must also exceed what such methods are usually asked for: about √eps, SciPy's default.
NUMERICAL_FLOOR = 1.5e-8
# A proof rules out rounding, but a constant that was typed with ten digits still errs by nearly this much.
PROVED_FLOOR = 1e-9

# When do two results that should be equal differ?

SAME_CODE = 5e-11  # room for a series that stops when the whole batch has converged
OTHER_CODE = 16 * EPS_SINGLE  # two implementations may keep a parameter or a constant in float32
# An error that costs three quarters of the digits is never ordinary rounding.
WORST_DOUBLE = EPS**0.25
WORST_SINGLE = EPS_SINGLE**0.25
