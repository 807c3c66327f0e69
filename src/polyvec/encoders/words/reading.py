"""Reading the vector files of word2vec, GloVe and fastText."""

import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UnreadableFile
from polyvec.core.parallel import batches
from polyvec.core.progress import count, notice
from polyvec.encoders.words.fasttext import FastText
from polyvec.encoders.words.word2vec import Word2Vec
from polyvec.read.blame import reading
from polyvec.read.text import open_bytes

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")  # as each protocol begins
LONGEST_LINE = 2**20  # bytes


def read_vectors(path: Path) -> Word2Vec:
    """The format is told by the content, since .bin and .txt each name two."""
    with reading(path), open_bytes(path) as file:
        if file.peek(4)[:4] == FASTTEXT_MAGIC:
            return read_fasttext(path, file)
        if file.peek(2)[:2] in PICKLES:
            raise UnreadableFile(
                path, "it is a pickle, which can run code; in gensim, write it with wv.save_word2vec_format"
            )
        first = file.readline(LONGEST_LINE).removeprefix(b"\xef\xbb\xbf")
        fields = first.split()
        if len(fields) == 2 and all(map(bytes.isdigit, fields)):
            promised, dim = map(int, fields)
            first = file.readline(LONGEST_LINE)
            if is_text_row(first, dim):
                words, vectors = read_text_rows(path, chain([first], file), dim)
            else:
                words, vectors = read_binary_rows(first, file, dim)
            if len(words) != promised:
                raise UnreadableFile(
                    path, f"its first line promises {promised:,} words, and it has {len(words):,}"
                )
        elif len(fields) > 1 and is_text_row(first, len(fields) - 1):
            words, vectors = read_text_rows(path, chain([first], file), len(fields) - 1)
        else:
            raise UnreadableFile(
                path, "it is not a word2vec, GloVe or fastText file, in UTF-8 with line feeds"
            )
    if not words or not np.isfinite(vectors.sum()):
        raise UnreadableFile(path, "it holds numbers that are not finite" if words else "it holds no vectors")

    places: dict[str, int] = {}
    for place, word in enumerate(map(spelling, words)):
        places.setdefault(word, place)
    if escaped := [word for word, place in places.items() if "\\x" in word and word.encode() != words[place]]:
        notice(f"{path} has {count(len(escaped), 'word')} that UTF-8 cannot spell, such as {escaped[0]}.")
    if len(places) < len(words):
        notice(f"{path} repeats {count(len(words) - len(places), 'word')}; each keeps its first vector.")
        vectors = vectors[list(places.values())]
    model = Word2Vec(dim=vectors.shape[1])
    return filled(model, list(places), np.zeros(len(places), np.int64), vectors_=vectors)


def filled(model: Any, words: list[str], counts: np.ndarray, **arrays: np.ndarray) -> Any:
    # Vectors for lower-case text only, as GloVe's are, would otherwise miss every capitalised word.
    model.lowercase = all(word == word.lower() for word in words)
    vars(model).update(vocabulary_=words, counts_=counts, losses_=[], sequences_=0, tokens_=int(counts.sum()))
    vars(model).update({"output_vectors_": np.zeros((0, model.dim), np.float32)} | arrays)
    return model


def spelling(word: bytes) -> str:
    """word2vec cuts long words at a byte count, often inside a character. Such words must stay distinct."""
    return word.decode(errors="backslashreplace")


def is_text_row(line: bytes, dim: int) -> bool:
    numbers = line.rsplit(None, dim)[1:]
    try:
        return len([float(number) for number in numbers]) == dim
    except ValueError:
        return False


def read_text_rows(path: Path, lines: Iterator[bytes], dim: int) -> tuple[list[bytes], Matrix]:
    words: list[bytes] = []
    blocks = []
    for batch in batches(filter(bytes.strip, lines), len, 2**24):
        numbers = []
        for line in batch:
            word, _, rest = line.strip().partition(b" ")
            if rest.count(b" ") != dim - 1:  # a word with spaces, as GloVe has, or another separator
                word, *parts = line.rsplit(None, dim)
                if len(parts) != dim:
                    raise UnreadableFile(
                        path, f"vector {len(words) + 1:,} has {len(parts)} numbers, not {dim}"
                    )
                rest = b" ".join(parts)
            words.append(word)
            numbers.append(rest)
        blocks.append(np.loadtxt(numbers, np.float32, comments=None, ndmin=2))
    return words, np.concatenate(blocks)


def read_binary_rows(held: bytes, file: IO[bytes], dim: int) -> tuple[list[bytes], Matrix]:
    words, numbers, size = [], bytearray(), 4 * dim
    for block in chain([b""], iter(lambda: file.read(2**24), b"")):
        held, at = held + block, 0
        while 0 <= (space := held.find(b" ", at)) < len(held) - size:
            words.append(held[at:space].lstrip(b"\n"))
            at = space + 1 + size
            numbers += held[space + 1 : at]
        held = held[at:]
    return words, np.frombuffer(numbers, "<f4").reshape(len(words), dim)


def read_fasttext(path: Path, file: IO[bytes]) -> Word2Vec:
    def take(layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))

    def matrix() -> Matrix:
        if take("?")[0]:
            raise UnreadableFile(path, "it is quantised (.ftz); use the .bin that it was made from")
        values = np.empty(take("qq"), "<f4")
        if file.readinto(values.reshape(-1).view(np.uint8)) != values.nbytes:  # type: ignore[attr-defined]
            raise UnreadableFile(path, "it is cut short")
        return values

    _, _, dim, window, _, _, negatives, _, loss, kind, buckets, min_n, max_n, _, sample = take("14id")
    if kind == 3:
        raise UnreadableFile(path, "it is a supervised classifier, not word vectors")
    entries, _, _, _, pruned = take("iiiqq")
    words, counts = [], []
    for _ in range(entries):
        words.append(spelling(b"".join(iter(lambda: take("c")[0], b"\0"))))
        counts.append(take("qb")[0])
    take(f"{2 * max(0, pruned)}i")
    inputs, outputs = matrix(), matrix()
    outputs = outputs[:0] if loss == 1 else outputs  # its tree is not ours
    settings = {"dim": dim, "window": window, "negatives": max(1, negatives), "sample": sample * (sample < 1)}
    settings |= {"architecture": "cbow" if kind == 1 else "skipgram", "tokenizer": "whitespace"}
    if not max_n or not buckets:
        return filled(
            Word2Vec(**settings), words, np.array(counts), vectors_=inputs[:entries], output_vectors_=outputs
        )
    model = FastText(min_n=max(1, min_n), max_n=max_n, buckets=buckets, **settings)
    filled(
        model,
        words,
        np.array(counts),
        input_vectors_=inputs,
        buckets_=np.arange(buckets),
        output_vectors_=outputs,
    )
    model.lowercase = False  # a capital changes the n-grams, and fastText keeps it
    model.compose()
    return model
