"""The settings of counts. The names that scikit-learn also has mean the same as there."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from polyvec.core.errors import UsageError
from polyvec.core.settings import changed_default, setting
from polyvec.text.tokens import Tokens

LONGEST_NGRAM = 10


@dataclass(eq=False)
class Limits(Tokens):
    lowercase: bool = changed_default(Tokens, "lowercase", True)
    min_df: float | None = setting(
        1, "Leave out terms in fewer documents: a count such as 5, or a share such as 0.01."
    )
    max_df: float = setting(1.0, "Leave out terms in more documents: a count, or a share such as 0.5.")
    max_features: int | None = setting(None, "Keep only this many of the commonest terms.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, limit in (("min_df", self.min_df), ("max_df", self.max_df)):
            is_share = isinstance(limit, Real) and 0 <= float(limit) <= 1
            if not (is_share or (isinstance(limit, Integral) and int(limit) > 0) or limit is None):
                raise UsageError(f"{name} is {limit!r}; give a whole number, or a share from 0.0 to 1.0.")


@dataclass(eq=False)
class BagOfWordsSettings(Limits):
    ngram_range: tuple[int, int] = setting((1, 1), "The fewest and most words in a term, such as 1 2.")
    binary: bool = setting(False, "Count a term once in each document.")

    def __post_init__(self) -> None:
        super().__post_init__()
        lengths = list(self.ngram_range) if isinstance(self.ngram_range, tuple | list) else []
        if len(lengths) != 2 or not set(lengths) <= {*range(1, LONGEST_NGRAM + 1)} or lengths[0] > lengths[1]:
            raise UsageError(
                f"ngram_range is {self.ngram_range!r}; give two rising numbers from 1 to {LONGEST_NGRAM}."
            )


@dataclass(eq=False)
class TfIdfSettings(BagOfWordsSettings):
    sublinear_tf: bool = setting(False, "Take 1 + log(count) in the place of a term's count.")
    use_idf: bool = setting(True, "Weigh terms by how rare they are.")
    smooth_idf: bool = setting(True, "Count as if one more document held every term.")
    norm: Literal["l2", "l1", "none"] | None = setting("l2", "Scale each row to length one, or to sum one.")
