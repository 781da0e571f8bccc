"""Search for point sets that prove a kernel invalid: propose, refine, confirm, shrink, prove."""
