"""Putting vectors to work: classifying, explaining and grouping."""
