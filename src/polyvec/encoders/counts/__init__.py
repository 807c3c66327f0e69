"""Bags of words and TF-IDF."""
