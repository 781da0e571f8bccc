"""Strategies and small computations that the claims use."""
