"""Files to items."""
