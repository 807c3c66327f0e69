"""Contracts and plumbing that every floor shares."""
