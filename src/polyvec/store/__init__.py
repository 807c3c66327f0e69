"""A table of vectors kept in step with files, and search over it."""
