"""The tagger of parts of speech and lemmas, or of named entities."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any, Self

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import Progress, notice, silent
from polyvec.read.annotated.bio import TAG, entity_spans
from polyvec.read.annotated.files import BIO
from polyvec.read.annotated.sentence import Sentence
from polyvec.tasks.annotate.annotator import Annotator
from polyvec.tasks.annotate.document import Document, documents_as_conllu
from polyvec.tasks.annotate.readers import PRETRAINED, pretrained_recipe
from polyvec.text.segmenter import Segmenter

HEAD = ("classifier.weight", "classifier.bias")
LONGEST = 200  # words in a stretch to learn from
UNIVERSAL_TAGS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X _"


class Tagger(Annotator):
    """Learns parts of speech and lemmas from CoNLL-U, or entities from a BIO file.

    >>> [document] = polyvec.load("dslim/bert-base-NER").predict(["Ada Lovelace lived in London."])
    >>> [(own.text, own.label, own.start_char) for own in document.entities]
    [('Ada Lovelace', 'PER', 0), ('London', 'LOC', 22)]
    """

    kind = "tagger"

    def _usable(self, sentences: list[Sentence]) -> tuple[list[Sentence], tuple[str, ...]]:
        if len(forms := {"bio" in own.tags for own in sentences}) > 1:
            raise PolyvecError("Some of the files are CoNLL-U and some BIO. Train a tagger on each kind.")
        if forms == {True} and not any(tag != "O" for own in sentences for tag in own.tags["bio"]):
            raise PolyvecError("The sentences have no entities: every tag is O.")
        stretches = [stretch for own in sentences for stretch in stretches_of(own)]
        return stretches, ("bio",) if forms == {True} else ("upos", "xpos", "feats")

    def predict(self, X: Any, *, names: Any = None, progress: Progress = silent) -> list[Document]:
        """A document for each text, list of words, or sentence of a CoNLL-U or BIO file.

        `X` is a list of them, or a `Path` to a file, folder or table. `names` is a `Linker` or its table.
        """
        if names is None:
            return super().predict(X, progress=progress)
        from polyvec.tasks.annotate.linking import Linker

        if "bio" not in self.tagsets_:
            raise UsageError("Names are linked by a tagger of entities, and this one tags parts of speech.")
        linker = names if isinstance(names, Linker) else Linker(names, **self.hardware)
        documents = super().predict(X, progress=progress)
        linker.link_documents(documents)
        return documents

    def evaluate(self, X: Any, y: Any = None) -> dict[str, Any]:
        scores = super().evaluate(X, y)
        known = sorted({tag[2:] or "entity" for tag in self.tagsets_.get("bio", ()) if tag != "O"})
        if unknown := sorted(scores.get("types", {}).keys() - known):
            notice(f"The tagger knows {', '.join(known)}, so it misses every {', '.join(unknown)}.")
        return scores

    @property
    def result_name(self) -> str:
        return "entities" if "bio" in self.tagsets_ else "words"

    @property
    def writers(self) -> dict[str, Callable[[Any], str]]:
        if "bio" in self.tagsets_:
            return dict.fromkeys(BIO, lambda documents: "".join(own.to_bio() for own in documents))
        return {".conllu": documents_as_conllu}

    @classmethod
    def from_encoder(cls, encoder: Any) -> Self:
        """A model that transformers saved for token classification, given as the encoder under its head."""
        files, new = encoder.files, cls(encoder=encoder.files.name, **encoder.hardware)
        arrays = files.arrays()
        base = next(name for name in arrays if "embed" in name).partition(".")[0] + "."
        if odd := [name for name in arrays if not name.startswith(base) and name not in HEAD]:
            raise PolyvecError(
                f"{files.name} has the layer {odd[0]}, and polyvec runs taggers with one above their encoder."
            )
        tags = [files.config["id2label"][str(place)] for place in range(len(arrays[HEAD[1]]))]
        kind = (
            "bio"
            if all(map(TAG.fullmatch, tags))
            else "upos"
            if set(tags) <= set(UNIVERSAL_TAGS.split())
            else "xpos"
        )
        new.weights_ = {
            name.replace(base, PRETRAINED, 1)
            if name not in HEAD
            else f"tags.{kind}.{name.partition('.')[2]}": own
            for name, own in arrays.items()
        }
        new.tagsets_, new.reader_ = {kind: tags}, pretrained_recipe(encoder, files.config)
        new.segmenter_, new.lemmas_, new.scores_, new.curves_ = asdict(Segmenter()), {}, {}, []
        return new


def stretches_of(sentence: Sentence) -> Iterator[Sentence]:
    """A file without empty lines is one long sentence. It is cut after full stops, and never in an entity."""
    if len(words := sentence.words) <= LONGEST:
        yield sentence
        return
    inside = {
        at for first, end, _ in entity_spans(sentence.tags.get("bio", ())) for at in range(first + 1, end)
    }
    start = 0
    for end in range(1, len(words) + 1):
        is_due = (words[end - 1] in ".!?。" or end - start >= LONGEST) and end not in inside
        if is_due or end == len(words):
            yield Sentence(words[start:end], {kind: tags[start:end] for kind, tags in sentence.tags.items()})
            start = end
