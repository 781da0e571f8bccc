"""Recognise the shapes that theorems speak of: sums of features, distances, and functions of one inner quantity."""
