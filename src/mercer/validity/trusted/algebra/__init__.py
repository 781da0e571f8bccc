"""Exact algebra on formulas: normal forms, bounds, derivatives, series and signs. It knows nothing of kernels."""
