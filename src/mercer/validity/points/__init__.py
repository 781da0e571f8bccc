"""Points and weights that refute a formula, in exact numbers and as many digits as it takes."""
