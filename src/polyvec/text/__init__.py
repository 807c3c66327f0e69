"""Tokens, passages and languages."""
