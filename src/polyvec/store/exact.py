"""Finding every place where some words stand, by reading all of the store's text. No index can miss one."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyvec.core.errors import UsageError
from polyvec.core.parallel import batches
from polyvec.store.hit import Hit
from polyvec.store.table import OWNER, Snapshot, all_of

QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u9fff\uf900-\ufaff"
# Korean puts its particles on the word. Ignoring case in such wide ranges would take milliseconds to compile.
LETTER = rf"(?-i:[^\W_{UNSPACED}\uac00-\ud7af])"
ALIKE = {own: f"[{group}]" for group in ("'’‘ʼ", '"“”„', "-‐‑–−") for own in group}
LIGATURES = {"ffi": "ﬃ", "ffl": "ﬄ", "ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ"}
# A line may break anywhere, and in a reply goes on behind a ">".
SPACE, BREAK = r"\s[\s>]*", r"(?:\xad\s*|[-‐]\r?\n[\s>]*|[\u200b-\u200d])?"
ROWS_AT_ONCE, CARRIED = 16_384, 8
LONGEST_PHRASE, CONTEXT = 1000, 80  # characters


class Match(NamedTuple):
    row: int  # the id of the row that it begins in
    owner: tuple[Any, ...]  # its file, member and table row
    start_char: int | None
    end_char: int | None
    context: str


def phrases_in(query: str) -> list[str]:
    return [own for own in QUOTED.findall(query) if own.strip()]


def pattern_for(phrase: str) -> re.Pattern[str]:
    """Whole words in any letter case, spacing and Unicode form. A * at either end allows more letters."""
    words = " ".join(unicodedata.normalize("NFC", phrase).split())
    if not 0 < len(text := words.strip("* ") or words) <= LONGEST_PHRASE:
        raise UsageError(f"An exact phrase has from 1 to {LONGEST_PHRASE:,} characters.")
    pieces = re.findall(r"(?ia)ffi|ffl|ff|fi|fl|.", text)
    parts = [
        part
        for piece, after in pairwise([*pieces, " "])
        for part in (spellings_of(piece), gap_between(piece, after))
    ]
    for place in range(1, len(pieces) - 1):  # a PDF loses the hyphen of a compound that ends its line
        if pieces[place] == "-" and (pieces[place - 1] + pieces[place + 1]).isalpha():
            parts[2 * place] += "?"
    if re.match(LETTER, text) and words[0] != "*":
        # After its first letter where that is one character, which lets the search skip to that letter.
        is_simple = len(pieces[0]) == 1 and pieces[0].isascii()
        parts.insert(is_simple, rf"(?<!{LETTER}{'.' * is_simple})")
    ending = rf"(?!{LETTER}|[\u0300-\u036f])" if re.match(LETTER, text[-1]) and words[-1] != "*" else ""
    return re.compile("".join(parts) + ending, re.IGNORECASE)


def spellings_of(piece: str) -> str:
    if piece == " ":
        return SPACE
    if len(piece) > 1:
        forms = [BREAK.join(piece), LIGATURES[piece.lower()]]
        forms += [f"ﬀ{piece[2]}", f"f{LIGATURES[piece[1:].lower()]}"] if len(piece) == 3 else []
    elif piece.isascii() and piece.isalnum():
        return f"[{piece}{chr(ord(piece) + 0xFEE0)}]"  # the wide form, as in Japanese text
    else:
        others = {unicodedata.normalize(form, piece) for form in ("NFD", "NFKC")} - {piece}
        forms = [ALIKE.get(piece) or re.escape(piece), *map(re.escape, others)]
    return f"(?:{'|'.join(forms)})"


def gap_between(piece: str, after: str) -> str:
    if " " in (piece, after):
        return ""
    if re.search(f"[{UNSPACED}]", piece + after):
        return r"[\s>]*"
    return BREAK if (piece + after).isalpha() else r"(?:\r?\n[\s>]*)?" * (piece == "-")


def exact_hits(snapshot: Snapshot, phrase: str, where: str | None) -> list[Hit]:
    pattern, hits = (
        pattern_for(found[1] if (found := QUOTED.fullmatch(phrase.strip())) else phrase),
        list[Hit](),
    )
    matches = sorted(matches_of(snapshot, pattern, where), key=lambda own: own.owner[0])
    for batch in batches(matches, lambda _: 1, 4096):
        rows = snapshot.shown(list({own.row for own in batch}))
        for own in batch:
            place = {"start_char": own.start_char, "end_char": own.end_char, "text": own.context}
            hits.append(Hit.of(phrase, len(hits) + 1, 1.0, rows[own.row] | place))
    return hits


def matches_of(snapshot: Snapshot, pattern: re.Pattern[str], where: str | None) -> Iterator[Match]:
    """In the store's order. One may run on over passages and pages, or stand in a field."""
    columns, carried = [*OWNER, "page", "start_char", "end_char", "text", "keywords"], None
    condition = all_of("text IS NOT NULL", where)
    for batch in snapshot.scan(columns, condition, batch_size=ROWS_AT_ONCE, with_row_id=True):
        if new := len(batch):
            rows = pa.concat_batches([carried, batch]) if carried else batch
            yield from chain(in_texts(rows, pattern, len(rows) - new), in_fields(batch, pattern))
            carried = rows[-CARRIED:]


def in_texts(rows: Any, pattern: re.Pattern[str], first_new: int) -> Iterator[Match]:
    """The matches that end in the new rows."""
    starts, ends = (rows[name].fill_null(-1).to_numpy() for name in ("start_char", "end_char"))
    goes_on, same_page = (
        np.logical_and.reduce([is_as_before(rows[name]) for name in names]) for names in (OWNER, ["page"])
    )
    touches = np.append(False, (starts[1:] == ends[:-1]) & (starts[1:] > 0)) & same_page
    parts = pc.binary_join_element_wise(
        pa.array(["\0", "\n", ""]).take(goes_on * (1 + touches)), rows["text"], ""
    )
    offsets = pc.utf8_length(parts).to_numpy().cumsum() - pc.utf8_length(rows["text"]).to_numpy()
    found = list(pattern.finditer("".join(parts.to_pylist())))
    spans = np.array([own.span() for own in found], int).reshape(-1, 2)
    first, last = np.searchsorted(offsets, spans - [0, 1], "right").T - 1
    page_turns = np.cumsum(~same_page)
    start = starts[first] + spans[:, 0] - offsets[first]
    end = np.where(
        page_turns[first] == page_turns[last], starts[last] + spans[:, 1] - offsets[last], ends[first]
    )
    chars = np.where(starts[first] >= 0, [start, end], np.array(None)).T.tolist()
    return compress(matches_at(rows, first, chars, found), last >= first_new)


def in_fields(rows: Any, pattern: re.Pattern[str]) -> Iterator[Match]:
    """Those stand in a row's keywords, after its text."""
    rows = rows.filter(pc.greater(pc.binary_length(rows["keywords"]), pc.binary_length(rows["text"])))
    lengths = pc.utf8_length(rows["text"]).to_pylist()
    fields = [
        "\0" + own[length + 1 :] for own, length in zip(rows["keywords"].to_pylist(), lengths, strict=True)
    ]
    offsets = np.cumsum([0, *map(len, fields)])
    found = list(pattern.finditer("".join(fields)))
    places = np.searchsorted(offsets, [own.start() for own in found], "right") - 1
    return matches_at(rows, places, [(None, None)] * len(found), found)


def is_as_before(column: Any) -> np.ndarray:
    codes = column.dictionary_encode("encode").indices.to_numpy()
    return np.append(False, codes[1:] == codes[:-1])


def matches_at(
    rows: Any, places: np.ndarray, chars: list[Any], found: list[re.Match[str]]
) -> Iterator[Match]:
    ids, *owner = (rows[name].take(places).to_pylist() for name in ("_rowid", *OWNER))
    for row, own, (start, end), one in zip(ids, zip(*owner, strict=True), chars, found, strict=True):
        before = one.string[max(0, one.start() - CONTEXT) : one.start()].rpartition("\0")[2]
        after = one.string[one.end() : one.end() + CONTEXT].partition("\0")[0]
        yield Match(row, own, start, end, (before + one[0] + after).strip())
