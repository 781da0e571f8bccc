"""The `mercer` command: its options, its targets, and a module for each subcommand."""
