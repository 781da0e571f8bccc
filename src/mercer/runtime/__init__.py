"""Calling users' code: loading it, limiting it, and driving it with Hypothesis."""
