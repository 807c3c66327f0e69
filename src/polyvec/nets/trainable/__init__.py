"""Networks to train, and the one loop that trains them."""
