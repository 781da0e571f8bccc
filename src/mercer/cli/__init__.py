"""The `mercer` command. A command imports what it needs as it runs, so that `--help` does not wait for NumPy."""
