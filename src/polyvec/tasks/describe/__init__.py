"""Captions and answers for pictures and video."""
