"""Functions and scenarios that a course adds to the lecture's, judged against the instructor's solution."""
