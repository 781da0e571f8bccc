"""All that a proof relies on. Nothing here imports a tactic, or the search for proofs."""
