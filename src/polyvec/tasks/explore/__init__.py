"""Looking over a whole store: its map, and labels for what is in it."""
