"""Stems from Snowball, and lemmas from simplemma's dictionaries."""

from collections.abc import Callable

from polyvec.core.errors import UsageError
from polyvec.text.language import language_name

LEMMA_CODES = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}


def root_finder(stem: bool, language: str) -> Callable[[str], str]:
    try:
        if stem:
            import Stemmer

            return Stemmer.Stemmer(language, 0).stemWord
        from simplemma import lemmatize

        code = LEMMA_CODES.get(language, language)
        lemmatize("a", code)
        return lambda word: lemmatize(word, code)
    except (KeyError, ValueError) as error:
        name = "stem" if stem else "lemmatize"
        raise UsageError(
            f"polyvec cannot {name} {language_name(language)}. Leave {name} off, or set the right language."
        ) from error
