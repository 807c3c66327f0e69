"""The settings of a grammar that is learned from trees."""

from dataclasses import dataclass

from polyvec.core.settings import Settings, setting


@dataclass(eq=False)
class GrammarSettings(Settings):
    siblings: int = setting(1, "How many neighbours a part of a long rule depends on.", least=0)
    ancestors: int | None = setting(
        None, "How many phrases above it a rule depends on; by default 1, or 0 for under 500 trees.", least=0
    )
    seed: int = setting(0, "For the trees that are held out.", least=0)
