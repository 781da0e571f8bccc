"""The functions that `import mercer` offers, and the results that they return."""
