"""The work behind `polyvec embed`."""
