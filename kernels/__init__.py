"""The mathematics of the lecture: the reference implementation."""
