"""Recover the formula of NumPy code by running it on symbols."""
