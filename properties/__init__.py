"""Strategies, error bounds, the seven claims and the checks on any kernel."""
