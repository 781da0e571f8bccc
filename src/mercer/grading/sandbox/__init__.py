"""Run students' code in confined processes, forked from a warm one that holds nothing secret."""
