"""Find each student's files in a folder or in a course system's download."""
