"""Encoders that are formulas, and need no download."""
