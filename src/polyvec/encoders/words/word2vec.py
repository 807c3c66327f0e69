"""Word vectors (Mikolov et al., 2013)."""

from typing import Any, Self

from polyvec.core.arrays import Matrix
from polyvec.encoders.words.model import WordModel
from polyvec.encoders.words.settings import Word2VecSettings


class Word2Vec(Word2VecSettings, WordModel):
    """A vector for each word or item. A text's vector is the mean of its words'.

    >>> words = Word2Vec(dim=100).fit(Path("corpus.txt"))
    >>> words.similar("king", "woman", minus=["man"])
    """

    kind = "word2vec"

    def update(self, X: Any, **options: Any) -> Self:
        """Train further, as `fit` does. New words that reach `min_count` in `X` join the vocabulary."""
        self.check_trained()
        return self._train(X, self, **options)

    @property
    def _own_rows(self) -> Matrix:
        return self.vectors_

    def _inherit(self, parameters: Any, earlier: Self) -> None:
        places = self._places(earlier.vocabulary_)
        parameters.inputs[places] = earlier._own_rows
        # New counts give a new Huffman tree, and a file of vectors has no outputs; those start from zero.
        if self.loss != "hierarchical" and len(earlier.output_vectors_):
            parameters.outputs[places] = earlier.output_vectors_
