"""Which languages a text is in."""

import pycld2
import regex

SAMPLE = 20_000  # characters
SHORTEST = 20  # in fewer, a place name passes for its language
NOT_LATIN = regex.compile(r"(?![\p{Latin}\p{Common}])\p{L}")
NOT_TEXT = regex.compile(r"[\p{Cc}\p{Cs}\p{Cn}]")  # CLD2 refuses these


def language_shares(text: str) -> tuple[float, float]:
    """The shares of English and of other languages. Numbers, code and doubtful text count for neither."""
    if len(text) < SHORTEST:
        return 0.0, other_scripts(text)
    if len(text) > SAMPLE:
        text = " ".join(text[at : at + SAMPLE // 20] for at in range(0, len(text), len(text) // 20))
    reliable, _, languages = pycld2.detect(NOT_TEXT.sub(" ", text), isPlainText=True)
    shares = {code: percent / 100 for _, code, percent, _ in languages if reliable and code != "un"}
    english = shares.pop("en", 0.0) + shares.pop("sco", 0.0)  # odd English is often taken for Scots
    return english, sum(shares.values()) or other_scripts(text)


def other_scripts(text: str) -> float:
    return len(NOT_LATIN.findall(text)) / max(1, len(text.replace(" ", "")))


def languages_in(text: str) -> list[str]:
    """The codes of the languages that make up a twentieth of a text or more, the commonest first."""
    _, _, found = pycld2.detect(NOT_TEXT.sub(" ", text[: 3 * SAMPLE]), isPlainText=True, bestEffort=True)
    return [
        iso_code(code) for _, code, percent, _ in found if percent >= 5 and code != "un" and code[:3] != "xx-"
    ]


def iso_code(code: str) -> str:
    return {"sco": "en", "iw": "he", "nn": "no"}.get(code) or code.partition("-")[0]


def language_code(name: str) -> str | None:
    """ "German", "de" and "de-AT" all give "de"."""
    wanted = name.strip().lower().replace("_", "-").partition("-")[0]
    known = (iso_code(code) for full, code in pycld2.LANGUAGES if wanted in (full.lower(), iso_code(code)))
    return next((code for code in known if code != "xx"), None)


def language_name(code: str) -> str:
    return next((name.title() for name, own in pycld2.LANGUAGES if own == code.replace("he", "iw")), code)
