"""A student's own check: the properties, run with no sandbox, and the points that the grade would give."""
