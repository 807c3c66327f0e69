"""Lists of words that say little about a text's subject."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.core.progress import notice
from polyvec.read.blame import reading
from polyvec.read.text import read_text
from polyvec.text.language import language_code, language_name

# Function words only. The long lists of stopwords-iso also hold "computer", "war" and "work".
ENGLISH = """
a an the this that these those each every either neither some any no all both half few fewer several many
much more most less least other others another such own same enough one two three i me my mine myself we us
our ours ourselves you your yours yourself yourselves he him his himself she her hers herself it its itself
they them their theirs themselves who whom whose which what whoever whatever whichever someone somebody
something anyone anybody anything everyone everybody everything nobody nothing none be am is are was were
been being have has had having do does did doing done can cannot could may might must shall should will
would ought get gets got getting say says said saying s t d m ll re ve don't doesn't didn't isn't aren't
wasn't weren't hasn't haven't hadn't can't couldn't won't wouldn't shouldn't mustn't needn't shan't ain't
let's about above across after against along amid among amongst around as at before behind below beside
besides between beyond by despite down during except for from in inside into like near of off on onto out
outside over per since than through throughout till to toward towards under unless until up upon versus via
with within without and but or nor so yet if because although though while whilst whereas whether when
whenever where wherever why how however therefore thus hence moreover furthermore nevertheless otherwise
meanwhile instead indeed else not yes very too also just only even still already again ever never always
often sometimes once now then here there rather quite almost perhaps maybe really well away ago mr mrs ms
etc e.g i.e
"""
# Each character is a token here, so a list of words would cut pieces out of other words.
CHARACTERS = {
    "zh": "的了是在和与也就都而及着或这那我你他她它们吗呢吧啊个被把這們嗎個與",
    "ja": "".join(map(chr, range(0x3041, 0x3097))),
}
SHORT_LISTS = {"da", "de", "es", "fr", "it", "ko", "nl", "no", "pt", "ru", "sv", "tr"}  # NLTK's, in bm25s


def stop_list(wanted: Any, languages: Sequence[str], as_scikit_learn: bool) -> set[str]:
    """The words that a `stop_words` setting stands for, in a text of these languages."""
    if wanted is None or (isinstance(wanted, str) and wanted.lower() == "none"):
        return set()
    if isinstance(wanted, str) and wanted.lower() == "auto":
        lists = {code: words_of(code, as_scikit_learn) for code in languages}
        if not any(lists.values()):
            name = language_name(languages[0]) if languages else "this text's language"
            notice(f"There is no list of stop words for {name}; name a language or a file in stop_words.")
        return set().union(*lists.values())
    if isinstance(wanted, str) and (code := language_code(wanted)):
        if not (words := words_of(code, as_scikit_learn)):
            raise UsageError(
                f"There is no list of stop words for {language_name(code)}; give a file of them."
            )
        return words
    if isinstance(wanted, str | os.PathLike):
        return read_stop_words(Path(wanted).expanduser())
    if not isinstance(wanted, Collection) or not all(isinstance(word, str) for word in wanted):
        raise UsageError(f"stop_words is {wanted!r:.60}; give auto, a language, a file or a list of words.")
    return set(wanted)


def words_of(code: str, as_scikit_learn: bool) -> set[str]:
    if code == "en" and as_scikit_learn:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return set(ENGLISH_STOP_WORDS)
    if code == "en":
        return set(ENGLISH.split())
    if code in CHARACTERS:
        return set(CHARACTERS[code])
    if code in SHORT_LISTS:
        from bm25s import stopwords as lists

        return set(getattr(lists, f"STOPWORDS_{language_name(code).upper()}"))
    from stopwordsiso import stopwords

    return stopwords(code)


def read_stop_words(path: Path) -> set[str]:
    """Words between white space, commas or semicolons. A line that starts with # is a comment."""
    if not path.is_file():
        raise UsageError(f"stop_words is {str(path)!r}, which is not auto, none, a language or a file.")
    with reading(path):
        lines = [line for line in read_text(path).splitlines() if not line.startswith("# ")]
    words = " ".join(lines).replace(",", " ").replace(";", " ").split()
    return {word.strip('"') for word in words}
