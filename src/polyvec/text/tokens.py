"""Splitting text into words."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

from polyvec.core.settings import Settings, setting

Token: TypeAlias = str | int


@cache
def word_pattern() -> Any:
    import regex

    alone = r"[\p{Han}\p{Hiragana}]"  # written without spaces, so each character is a token
    letter = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--{alone}]"
    word = rf"(?=[\p{{L}}\p{{N}}]){letter}+(?:(?:[-.'@&]|(?<=\d)[,:/](?=\d)){letter}+)*"
    return regex.compile(rf"{alone}|{word}(?:(?<=\p{{L}})(?:\+\+|#)(?!\w))?", regex.V1)


@dataclass(eq=False)
class Tokens(Settings):
    tokenizer: Literal["words", "whitespace"] = setting(
        "words",
        "words drops punctuation but keeps don't and SKU-12.A whole; whitespace keeps tokens exactly.",
    )
    lowercase: bool = setting(False, "Turn text to lower case.")

    def normalize(self, text: str) -> str:
        text = text.lower() if self.lowercase else text
        if self.tokenizer == "whitespace" or text.isascii():
            return text
        return unicodedata.normalize("NFC", text).replace("’", "'").replace("\xad", "")  # a soft hyphen

    def tokenize(self, text: str) -> list[str]:
        """No token spans white space, so a corpus needs this only once for each distinct stretch between."""
        text = self.normalize(text)
        if text.isascii() and text.isalnum():
            return [text]
        return text.split() if self.tokenizer == "whitespace" else word_pattern().findall(text)
