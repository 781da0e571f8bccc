"""What each function of the lecture must return."""
