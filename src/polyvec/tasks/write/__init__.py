"""Models that write text: translators and language models."""
