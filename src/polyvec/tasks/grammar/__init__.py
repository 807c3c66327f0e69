"""Phrase structure by a probabilistic context-free grammar."""
