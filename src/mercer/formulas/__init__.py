"""Kernels as formulas, and the ball arithmetic that evaluates them rigorously."""
