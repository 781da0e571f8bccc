"""Results as terminal text, JSON and plots."""
