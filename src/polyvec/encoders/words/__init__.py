"""Word, subword and paragraph vectors, trained here."""
