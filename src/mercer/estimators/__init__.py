"""The estimator under test: what is known of it, and how a fresh one is made and called."""
