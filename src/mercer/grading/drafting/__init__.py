"""Draft an assignment from the instructor's solution."""
