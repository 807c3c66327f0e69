"""Sentences whose words people have tagged: CoNLL-U and BIO files."""
