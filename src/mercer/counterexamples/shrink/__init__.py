"""Make a counterexample small and plain."""
