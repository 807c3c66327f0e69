"""Networks that polyvec trains, with the reading and saving that make them encoders."""
