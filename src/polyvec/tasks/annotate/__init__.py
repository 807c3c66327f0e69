"""Tagging words, finding entities and parsing dependencies."""
