"""Necessary conditions, whose failure refutes a formula where no practical set of points does."""
