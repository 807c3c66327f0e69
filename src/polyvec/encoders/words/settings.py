"""The settings of word, subword and paragraph vectors. The command line reads them without loading NumPy."""

from dataclasses import dataclass
from typing import Literal

from polyvec.core.compute import Compute
from polyvec.core.errors import UsageError
from polyvec.core.settings import changed_default, setting
from polyvec.text.tokens import Tokens


@dataclass(eq=False)
class Learning(Tokens):
    dim: int = setting(100, "Numbers in a vector.", least=1)
    window: int = setting(
        5, "The farthest neighbour on each side; 0 takes the whole line or basket.", least=0
    )
    loss: Literal["negative", "hierarchical", "nce", "softmax"] = setting(
        "negative", "Negative sampling, hierarchical softmax, noise-contrastive estimation or full softmax."
    )
    negatives: int = setting(5, "Noise words for each prediction.", least=1)
    ns_exponent: float = setting(0.75, "Noise words are drawn by their count to this power.")
    min_count: int = setting(5, "Leave out words that appear fewer times.", least=1)
    sample: float = setting(1e-3, "Thin out words above this share of the corpus; 0 keeps all.", least=0)
    epochs: int = setting(5, "Passes over the corpus.", least=1)
    learning_rate: float | None = setting(
        None, "The first step size, which falls to zero; by default 0.025 for skipgram and dbow, else 0.05."
    )
    seed: int = setting(0, "With one thread, the same seed gives the same bytes.", least=0)
    threads: int | None = changed_default(Compute, "threads", None)
    device: str = setting("cpu", "cpu, or cuda or cuda:N for word2vec with negative sampling.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.learning_rate is not None and not self.learning_rate > 0:
            raise UsageError(f"learning_rate is {self.learning_rate}; it must be above 0.")
        if self.sample >= 1:
            raise UsageError(f"sample is {self.sample}; it is a share of the corpus, such as 0.001.")


@dataclass(eq=False)
class Word2VecSettings(Learning):
    architecture: Literal["skipgram", "cbow"] = setting(
        "skipgram", "Predict a word from each neighbour (skipgram) or from their mean (cbow)."
    )
    sentences: bool = setting(False, "Read running prose: a window ends with its sentence, not its line.")


@dataclass(eq=False)
class FastTextSettings(Word2VecSettings):
    min_n: int = setting(3, "Characters in the shortest n-gram.", least=1)
    max_n: int = setting(6, "Characters in the longest n-gram.", least=1)
    buckets: int = setting(
        2_000_000, "N-grams are hashed into this many; only those in use take memory.", least=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_n > self.max_n:
            raise UsageError(f"min_n is {self.min_n}, which is above max_n, {self.max_n}.")


@dataclass(eq=False)
class Doc2VecSettings(Learning):
    architecture: Literal["dm", "dbow"] = setting(
        "dm", "Predict a word from its document and neighbours (dm) or from its document alone (dbow)."
    )
    epochs: int = setting(20, "Passes over the corpus, and over a new text to find its vector.", least=1)
