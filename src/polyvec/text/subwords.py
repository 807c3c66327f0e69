"""Pieces of words, learned by BPE or WordPiece through the tokenizers library."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

INSIDE = "##"  # marks a piece that does not begin its word
UNKNOWN = "[UNK]"
REPEATS_AT_ONCE = 10_000


def learn_subwords(counts: Mapping[str, int], method: str, size: int) -> dict[str, Any]:
    def text() -> Iterator[str]:
        for word, number in counts.items():
            for done in range(0, number, REPEATS_AT_ONCE):
                yield f"{word} " * min(REPEATS_AT_ONCE, number - done)

    # Any letter may begin a word or go on with one. Named here, they also get the same ids in every run,
    # and the trainer breaks ties by those.
    letters = [start + letter for letter in sorted(set("".join(counts))) for start in ("", INSIDE)]
    model, trainer = (
        (models.BPE(), trainers.BpeTrainer)
        if method == "bpe"
        else (models.WordPiece(), trainers.WordPieceTrainer)
    )
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    options: Any = {"special_tokens": [UNKNOWN, *letters], "continuing_subword_prefix": INSIDE}
    tokenizer.train_from_iterator(text(), trainer(vocab_size=size, show_progress=False, **options))
    return json.loads(tokenizer.to_str())["model"] | {"unk_token": UNKNOWN}


def splitter(learned: Mapping[str, Any]) -> Callable[[str], list[str]]:
    """From a word to its pieces. A character that the corpus never had gives none."""
    model = Tokenizer.from_str(json.dumps({"model": learned})).model
    return lambda word: [piece.value for piece in model.tokenize(word) if piece.value != UNKNOWN]


def lossless_tokenizer(learned: Mapping[str, Any] | None = None) -> Tokenizer:
    """Byte pairs (Radford et al., 2019): any text has pieces, and its pieces spell it again, in NFC."""
    tokenizer = Tokenizer.from_str(json.dumps({"model": learned})) if learned else Tokenizer(models.BPE())
    tokenizer.normalizer, tokenizer.decoder = normalizers.NFC(), decoders.ByteLevel()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    return tokenizer


def learn_byte_pairs(texts: Iterable[str], size: int) -> dict[str, Any]:
    """Ids 0 to 2 are kept for padding, the start and the end. No text gives them, whatever it spells."""
    options: Any = {"special_tokens": [" padding", " start", " end"], "min_frequency": 2}
    options["initial_alphabet"] = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = lossless_tokenizer()
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=size, show_progress=False, **options))
    return json.loads(tokenizer.to_str())["model"]
