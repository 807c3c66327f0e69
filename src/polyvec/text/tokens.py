"""The settings of the text pipeline, and its first stage: from characters to words."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

from polyvec.core.errors import UsageError
from polyvec.core.settings import Settings, setting

Token: TypeAlias = str | int
Keep: TypeAlias = Literal["keep", "drop"]

# Each pattern also finds line feeds, so that one call can split many lines.
PLAIN_PATTERNS = {"scikit-learn": re.compile(r"\w\w+|\n"), "whitespace": re.compile(r"\S+|\n")}
# A hyphen or soft hyphen between a letter and a line that goes on in lower case.
BROKEN_WORD = r"[-\xad\u2010](?<=\p{L}\p{M}*.)[ \t]*(?:\r\n?|\n)[ \t]*(?=\p{Ll})"
ROUGH_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # for comparing texts, with nothing to load
ACCENTS = r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+"  # in other scripts, a mark is a vowel or part of the letter


@cache
def pattern(source: str) -> Any:
    import regex

    return regex.compile(source, regex.V1)


def word_rule(first: str, letter: str, alphabet: str) -> str:
    joiner = r"[-.'@&]|(?<=\d)[,:/](?=\d)"
    return rf"{first}{letter}*+(?:(?:{joiner}){letter}++)*+(?:(?<={alphabet})(?:\+\+|#)(?!\w))?"


@cache
def word_pattern(punctuation: Keep, symbols: Keep) -> Any:
    alone = r"[\p{Han}\p{Hiragana}]"  # written without spaces, so each character is a token
    word = word_rule(r"[\p{L}\p{N}]", rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--{alone}]", r"\p{L}")
    others = r"|\p{P}" * (punctuation == "keep") + r"|(?=\p{S})\X" * (symbols == "keep")
    return pattern(f"{alone}|{word}{others}|\n")


ASCII_WORDS = re.compile(
    word_rule("[a-zA-Z0-9]", r"\w", "[a-zA-Z]") + "|\n", re.ASCII
)  # several times faster


@dataclass(eq=False)
class Tokens(Settings):
    tokenizer: Literal["words", "whitespace", "scikit-learn"] = setting(
        "words",
        "words keeps don't and SKU-12.A whole; whitespace keeps tokens exactly; scikit-learn takes runs of "
        "two or more letters or digits.",
    )
    lowercase: bool = setting(False, "Turn text to lower case.")
    casefold: bool = setting(False, "Fold case as Unicode does, so that Straße and STRASSE agree.")
    normalization: Literal["NFC", "NFKC"] = setting(
        "NFC", "The Unicode form for the words tokenizer; NFKC also undoes ligatures and wide letters."
    )
    strip_accents: bool = setting(False, "Take the accents off Latin and Greek letters.")
    join_hyphens: bool = setting(False, "Join words that are hyphenated at the end of a line.")
    punctuation: Keep = setting("drop", "Whether the words tokenizer makes tokens of punctuation.")
    symbols: Keep = setting("drop", "Whether the words tokenizer makes tokens of symbols and emoji.")
    digits: Keep = setting("keep", "drop removes tokens that begin with a digit, so mp3 stays.")
    stop_words: Any = setting(
        None, "Words to remove: auto (those of the text's languages), a language, a file of words, or none."
    )
    language: str = setting("auto", "The text's language, as a name or a code such as de.")
    stem: bool = setting(False, "Cut words to their Snowball stems.")
    lemmatize: bool = setting(False, "Turn words to their dictionary forms.")
    tagger: Any = setting(None, "A trained tagger, whose lemmas go by each word's part of speech instead.")
    phrases: bool = setting(False, "Join words that often come together, as in new_york.")
    phrase_threshold: float = setting(0.5, "The least NPMI of a phrase's parts, up to 1.", least=0)
    subwords: Literal["none", "bpe", "wordpiece"] = setting(
        "none", "Split words into pieces that are learned from the corpus."
    )
    subword_vocabulary: int = setting(8000, "How many pieces to learn.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.strip_accents not in (True, False, None, "unicode"):
            raise UsageError(f"strip_accents is {self.strip_accents!r}; it is either on or off.")
        if self.stem and (self.lemmatize or self.tagger):
            raise UsageError("Choose stem or lemmatize, not both.")
        if self.phrases and self.subwords != "none":
            raise UsageError("phrases joins words and subwords splits them; choose one.")
        if self.tokenizer != "words" and (self._keeps_marks or self.normalization != "NFC"):
            raise UsageError("punctuation, symbols and normalization are settings of the words tokenizer.")

    @property
    def _keeps_marks(self) -> bool:
        return "keep" in (self.punctuation, self.symbols)

    def mend(self, text: str) -> str:
        return pattern(BROKEN_WORD).sub("", text) if self.join_hyphens else text

    def normalize(self, text: str) -> str:
        if text.isascii():
            return text.lower() if self.lowercase or self.casefold else text
        if self.normalization == "NFKC":  # first, since it can bring out capitals
            text = unicodedata.normalize("NFKC", text)
        text = text.casefold() if self.casefold else text.lower() if self.lowercase else text
        if self.strip_accents and self.tokenizer == "scikit-learn":
            return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
        if self.strip_accents:
            text = unicodedata.normalize("NFC", pattern(ACCENTS).sub("", unicodedata.normalize("NFD", text)))
        if self.tokenizer != "words":
            return text
        return unicodedata.normalize("NFC", text).replace("’", "'").replace("\xad", "")  # a soft hyphen

    def split(self, text: str) -> list[str]:
        """Words and line feeds. No word spans white space, so a stretch between always splits alike."""
        text = self.normalize(text)
        if self.tokenizer != "words":
            return PLAIN_PATTERNS[self.tokenizer].findall(text)
        if text.isascii() and not self._keeps_marks:
            return ASCII_WORDS.findall(text)
        return word_pattern(self.punctuation, self.symbols).findall(text)

    def byte_table(self) -> bytes:
        """A translation of ASCII that changes no word, and leaves far fewer distinct stretches to split."""
        every = self.tokenizer == "whitespace" or self._keeps_marks
        joiners = b"_" if self.tokenizer == "scikit-learn" else b"_-.'@&,:/+#"
        return ascii_table(None if every else joiners, self.lowercase or self.casefold)


@cache
def ascii_table(joiners: bytes | None, lower: bool) -> bytes:
    """Letters, digits and `joiners` stay, and the rest of ASCII but line breaks turns to spaces."""
    table = bytes(
        byte if joiners is None or byte > 127 or chr(byte).isalnum() or byte in joiners + b"\r\n" else 32
        for byte in range(256)
    ).translate(bytes.maketrans(b"\t\v\f", b"   "))
    return table.lower() if lower else table
