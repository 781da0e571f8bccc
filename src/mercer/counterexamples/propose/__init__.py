"""Point sets that may refute a kernel."""
