"""The dependency parser."""

from collections.abc import Callable
from typing import Any

from polyvec.core.errors import PolyvecError
from polyvec.core.progress import count, notice
from polyvec.read.annotated.sentence import Sentence
from polyvec.tasks.annotate.annotator import Annotator
from polyvec.tasks.annotate.document import documents_as_conllu
from polyvec.tasks.drawing import as_svg


class Parser(Annotator):
    """Gives each sentence one tree, and each word its lemma and tags. It learns from CoNLL-U.

    >>> [document] = Parser().fit(Path("train.conllu")).predict(["Dogs bark."])
    >>> [(word.text, word.head, word.deprel) for word in document.words]
    [('Dogs', 2, 'nsubj'), ('bark', 0, 'root'), ('.', 2, 'punct')]
    """

    kind, result_name = "parser", "words"

    def _usable(self, sentences: list[Sentence]) -> tuple[list[Sentence], tuple[str, ...]]:
        if not (parsed := [own for own in sentences if "head" in own.tags]):
            raise PolyvecError(
                "A parser learns from CoNLL-U with heads and relations, and these sentences have none."
            )
        if len(parsed) < len(sentences):
            notice(f"Passing over {count(len(sentences) - len(parsed), 'sentence')} with no heads.")
        return parsed, ("upos", "xpos", "feats", "deprel")

    @property
    def writers(self) -> dict[str, Callable[[Any], str]]:
        return {
            ".conllu": documents_as_conllu,
            ".svg": lambda documents: as_svg(one for own in documents for one in own.drawings()),
        }
