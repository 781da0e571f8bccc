"""Decide with proof whether a formula is a kernel. `tactics` look for a derivation; `rules` check each step."""
