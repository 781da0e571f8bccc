"""Why a Cholesky factorisation fails, and what would cure it."""
