"""The settings of LDA."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

from polyvec.core.compute import Compute
from polyvec.core.errors import UsageError
from polyvec.core.settings import changed_default, setting
from polyvec.encoders.counts.settings import Limits
from polyvec.text.tokens import Keep, Tokens

MOST_TOPICS = 10_000


@dataclass(eq=False)
class LDASettings(Limits):
    join_hyphens: bool = changed_default(Tokens, "join_hyphens", True)
    digits: Keep = changed_default(Tokens, "digits", "drop")
    stop_words: Any = changed_default(Tokens, "stop_words", "auto")
    min_df: float | None = setting(
        None, "Leave out words in fewer documents; by default 1, and one more for each 200 documents up to 5."
    )
    topics: int | Literal["auto"] = setting(
        10, "How many topics; auto takes the most coherent of several counts."
    )
    iterations: int = setting(500, "Sweeps of the sampler over the corpus.", least=1)
    starts: int | None = setting(
        None, "Chains to try for a fifth of the sweeps; by default 3 up to 16 topics, else 1.", least=1
    )
    alpha: float = setting(0.1, "The first prior for a topic in a document.", least=1e-4)
    beta: float = setting(0.01, "The first prior for a word in a topic.", least=1e-4)
    learn_priors: Literal["both", "alpha", "none"] = setting("both", "Which priors to fit to the corpus.")
    held_out: float = setting(
        0.05, "The share of 100 or more documents, up to 1,000, that only measures perplexity.", least=0
    )
    excerpts: int = setting(
        5, "How many of each topic's best documents leave their opening in the model.", least=0
    )
    seed: int = setting(0, "The same seed and threads give the same model.", least=0)
    threads: int | None = changed_default(Compute, "threads", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.topics != "auto" and not (
            isinstance(self.topics, Integral) and 1 <= self.topics <= MOST_TOPICS
        ):
            raise UsageError(
                f"topics is {self.topics!r}; give auto, or a whole number from 1 to {MOST_TOPICS:,}."
            )
        if self.held_out > 0.5 or max(self.alpha, self.beta) > 1000:
            raise UsageError("held_out can be at most 0.5, and alpha and beta at most 1000.")
