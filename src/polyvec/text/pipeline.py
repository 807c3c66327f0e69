"""The one road from text to tokens, for every model that counts or embeds words."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain, compress
from typing import Any, Self

import numpy as np

from polyvec.core.errors import NotTrained, UsageError
from polyvec.core.progress import notice
from polyvec.text.corpus import Corpus
from polyvec.text.numbering import END
from polyvec.text.phrases import ROUNDS, Phrases, find_phrases, join_phrases
from polyvec.text.tokens import Token, Tokens

SAMPLE_RUNS, SAMPLE_RUN = 100, 40  # of words, from all over a corpus, to tell its languages by


@dataclass
class Lexicon:
    """What the pipeline takes from its corpus and from other libraries. It is saved with a model."""

    language: str | None = None
    stop_words: list[str] = field(default_factory=list)
    roots: dict[str, str] = field(default_factory=dict)  # so that a newer stemmer cannot change known words
    subwords: dict[str, Any] | None = None
    phrases: list[Phrases] = field(default_factory=list)  # for each round


class TextPipeline(Tokens):
    """Text to tokens, in this order: hyphens, a tagger's lemmas, case and Unicode, words, digits and stop
    words, stems or lemmas, then phrases or subwords. A list of tokens skips from the tagger to the digits.

    >>> TextPipeline(lowercase=True, stop_words="english", stem=True, language="en").tokenize("The Cats ran.")
    ['cat', 'ran']
    """

    @classmethod
    def like(cls, settings: Tokens, lexicon: Lexicon | None = None) -> Self:
        pipeline = cls(**{declared.name: getattr(settings, declared.name) for declared in fields(Tokens)})
        if lexicon:
            pipeline.lexicon_ = lexicon
        return pipeline

    @cached_property
    def lexicon_(self) -> Lexicon:
        """Before `fit`, what can be known without a corpus."""
        if self.phrases or self.subwords != "none" or (self._needs_language and self.language == "auto"):
            raise NotTrained("Phrases, subwords and the language are learned from texts. Call fit first.")
        return self._look_up(self._named_language())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from texts, token lists, or a `Path` to a file, folder or table."""
        from polyvec.read.collection import Documents

        with closing(Corpus(self)) as corpus:
            corpus.add_sequences(Documents(X))
            self.learn(corpus)
        return self

    def tokenize(self, text: str) -> list[Token]:
        return self.transform([text])[0]

    def transform(self, X: Any) -> list[list[Token]]:
        from polyvec.read.collection import Documents

        with self.read(Documents(X, split="all")) as corpus:
            spellings, lists = np.array([*corpus.tokens, None], object), []
            for ids in corpus.blocks():
                tokens, ends = spellings[ids].tolist(), np.flatnonzero(ids == END).tolist()
                lists += [tokens[start + 1 : end] for start, end in zip([-1, *ends], ends, strict=False)]
        return lists

    def fit_transform(self, X: Any, y: Any = None) -> list[list[Token]]:
        texts = list(X) if isinstance(X, Iterator) else X
        return self.fit(texts).transform(texts)

    def sentences(self, text: str) -> list[list[Token]]:
        """The tokens of each sentence."""
        return self.transform(list(self.split_sentences(text)))

    def split_sentences(self, text: str) -> Iterator[str]:
        from polyvec.text.sentences import sentences_in

        return sentences_in(self.mend(text), next(iter(self._named_language()), None))

    @contextmanager
    def read(self, texts: Iterable[Any]) -> Iterator[Corpus]:
        """Texts or token lists, all the way through the pipeline."""
        with closing(Corpus(self)) as corpus:
            corpus.add_sequences(texts)
            self.apply(corpus)
            yield corpus

    @property
    def changes_words(self) -> bool:
        lexicon = self.lexicon_
        return (
            bool(lexicon.stop_words or lexicon.subwords or lexicon.phrases or self.tagger)
            or self._edits_words
        )

    def apply(self, corpus: Corpus) -> None:
        """Take a corpus of plain words through the later stages."""
        self._choose_words(corpus, remember=False)
        if self.lexicon_.subwords:
            self._split_words(corpus)
        for phrases in self.lexicon_.phrases:
            join_phrases(corpus, phrases)

    def learn(self, corpus: Corpus) -> None:
        """Like `apply`, with each stage first learning from what reaches it."""
        self.forget()
        languages = self._named_language() or (languages_of(corpus) if self._needs_language else [])
        if len(languages) > 1:
            from polyvec.text.language import language_name

            first, *_ = names = list(map(language_name, languages))
            roots = f"; only {first} words find their roots" * self._finds_roots
            notice(f"The text is in {' and '.join(names)}{roots}.")
        is_wordless = self._needs_language and not languages and not words_of(corpus)
        self.lexicon_ = Lexicon() if is_wordless else self._look_up(languages)
        self._choose_words(corpus, remember=True)
        if self.subwords != "none":
            from polyvec.text.subwords import learn_subwords

            counts = {word: int(corpus.counts[corpus.id_of(word)]) for word in words_of(corpus)}
            self.lexicon_.subwords = learn_subwords(counts, self.subwords, self.subword_vocabulary)
            self._split_words(corpus)
        for _ in range(ROUNDS * self.phrases):
            self.lexicon_.phrases.append(find_phrases(corpus, self.phrase_threshold))
            join_phrases(corpus, self.lexicon_.phrases[-1])

    def check(self) -> None:
        """Refuse a wrong language or list of stop words before a corpus is read."""
        if not (self._needs_language and self.language == "auto"):
            self._look_up(self._named_language())
        elif not self._stops_by_language:
            self._stop_list([])

    @property
    def _stops_by_language(self) -> bool:
        return isinstance(self.stop_words, str) and self.stop_words.lower() == "auto"

    @property
    def _finds_roots(self) -> bool:
        return self.stem or (self.lemmatize and not self.tagger)

    @property
    def _needs_language(self) -> bool:
        return self._finds_roots or self._stops_by_language

    @property
    def _edits_words(self) -> bool:
        return self._finds_roots or self.digits == "drop"

    def _named_language(self) -> list[str]:
        if self.language == "auto":
            return []
        from polyvec.text.language import language_code

        if not (code := language_code(str(self.language))):
            raise UsageError(f"language is {self.language!r}; give auto, a name such as German, or its code.")
        return [code]

    def _look_up(self, languages: list[str]) -> Lexicon:
        if self._finds_roots:
            from polyvec.text.roots import root_finder

            if not languages:
                raise UsageError("The text's language cannot be told from its words. Set the language.")
            root_finder(self.stem, languages[0])
        return Lexicon(next(iter(languages), None), self._stop_list(languages))

    def _stop_list(self, languages: list[str]) -> list[str]:
        if self.stop_words is None:
            return []
        from polyvec.text.stop_words import stop_list

        exact = self.tokenizer == "scikit-learn"
        words = stop_list(self.stop_words, languages, exact)
        return sorted(words if exact else {self.normalize(word).casefold() for word in words})

    def _choose_words(self, corpus: Corpus, remember: bool) -> None:
        """Drop digits and stop words, and turn the other words to their roots."""
        if not self.lexicon_.stop_words and not self._edits_words:
            return
        words, stops = words_of(corpus), self._stops
        folded = words if self.tokenizer == "scikit-learn" else map(str.casefold, words)
        changes = dict.fromkeys(compress(words, map(stops.__contains__, folded)), "")
        if stops and self.tokenizer == "words":
            for word in [word for word in words if "'" in word and word not in changes]:  # Blair's, l'homme
                changes[word] = "'".join(part for part in word.split("'") if part.casefold() not in stops)
        if self.digits == "drop":
            changes |= {word: "" for word in words if word[0].isdigit()}
        if self._finds_roots:
            known = self.lexicon_.roots
            roots = {
                kept: known.get(kept) or self.normalize(self._root(kept)) or kept
                for word in words
                if (kept := changes.get(word, word))
            }
            known |= roots if remember else {}
            changes = {word: roots.get(changes.get(word, word), "") for word in words}
        replace_words(corpus, {word: (new,) if new else () for word, new in changes.items() if new != word})

    def _split_words(self, corpus: Corpus) -> None:
        replace_words(corpus, {word: self._pieces(word) for word in words_of(corpus)})

    @cached_property
    def _stops(self) -> frozenset[str]:
        return frozenset(self.lexicon_.stop_words)

    @cached_property
    def _root(self) -> Callable[[str], str]:
        from polyvec.text.roots import root_finder

        return root_finder(self.stem, self.lexicon_.language) if self.lexicon_.language else str

    @cached_property
    def _pieces(self) -> Callable[[str], list[str]]:
        from polyvec.text.subwords import splitter

        return splitter(self.lexicon_.subwords or {})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}


def words_of(corpus: Corpus) -> list[str]:
    """The tokens that still occur and are text."""
    return [word for word in compress(corpus.tokens, corpus.counts.tolist()) if word and type(word) is str]


def replace_words(corpus: Corpus, replacements: Mapping[str, Sequence[str]]) -> None:
    """Put any number of tokens in the place of some words."""
    changed = np.fromiter(map(corpus.id_of, replacements), int)
    known = len(corpus.counts)
    new = np.fromiter(map(corpus.id_of, chain.from_iterable(replacements.values())), np.int32)
    # Each id's run in `table`. At first that is the id itself; END is -1, so it finds the last run.
    table = np.concatenate([np.arange(known), [END], new]).astype(np.int32)
    starts, sizes = np.arange(known + 1), np.ones(known + 1, int)
    sizes[changed] = list(map(len, replacements.values()))
    starts[changed] = known + 1 + sizes[changed].cumsum() - sizes[changed]
    single = np.where(sizes, table.take(starts, mode="clip"), END - 1)

    def swap(ids: np.ndarray) -> np.ndarray:
        ids = single.take(ids)
        return ids.compress(ids >= END)

    def expand(ids: np.ndarray) -> np.ndarray:
        own = sizes[ids]
        ends = own.cumsum()
        return table[np.repeat(starts[ids] - ends + own, own) + np.arange(ends[-1])]

    if replacements:
        corpus.rewrite(swap if sizes.max() == 1 else expand)


def languages_of(corpus: Corpus) -> list[str]:
    from polyvec.text.language import languages_in

    if not corpus.size:
        return []
    tokens, ids = corpus.tokens, corpus.ids()
    starts = range(0, len(ids), max(SAMPLE_RUN, len(ids) // SAMPLE_RUNS))
    sample = (tokens[id] for start in starts for id in ids[start : start + SAMPLE_RUN].tolist() if id != END)
    return languages_in(" ".join(word[:40] for word in sample if isinstance(word, str)))
