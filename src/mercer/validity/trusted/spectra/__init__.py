"""Fourier transforms of radial profiles, and their signs."""
