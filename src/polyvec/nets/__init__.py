"""PyTorch blocks, and the networks made of them."""
