"""Which values of masks stand for which classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import notice
from polyvec.read.masks import COLOUR

IGNORED = 255  # also PASCAL VOC's number for a pixel without a class
VOID_COLOUR = COLOUR + 0xE0E0C0  # and its colour
SMALL = 32  # classes that begin below this are numbers, and not shades of grey up to white


class Legend(NamedTuple):
    values: list[int]
    classes: list[str]

    @classmethod
    def of(cls, masks: Sequence[np.ndarray], known: Sequence[str], names: list[str]) -> "Legend":
        """`known` are the data's own names for 0, 1 and so on, and `names` the user's."""
        present = [np.unique(own) for own in masks]
        if any(own[-1] >= COLOUR for own in present):
            present = list(map(as_colours, present))
        values = sorted({value for own in present for value in own.tolist()})
        if known:
            if lacking := [
                own for number, own in enumerate(known) if number and number not in values and names
            ]:
                raise UsageError(f"No object has the category {lacking[0]!r}.")
            return cls(list(range(len(known))), list(known))._checked()
        void = VOID_COLOUR if VOID_COLOUR in values else IGNORED
        if void in values and 2 < len(values) != len(names) and (void == VOID_COLOUR or values[1] < SMALL):
            values.remove(void)
            # If no mask has both, some mark the one class with 1 and others with 255.
            if len(values) > 2 or any(void in own and values[1] in own for own in present):
                notice("Taking the masks' 255, or PASCAL VOC's colour for it, as pixels without a class.")
        if names:
            return cls(values, ["background"] * (len(names) == len(values) - 1) + names)._checked()
        return cls(
            values, ["background", "foreground"] if len(values) == 2 else list(map(spelled, values))
        )._checked()

    def _checked(self) -> "Legend":
        if not 2 <= len(self.values) < IGNORED:
            raise PolyvecError(
                f"The masks have {len(self.values):,} different values, and there must be from 2 to 254 "
                "classes. Save masks as PNG, without smoothing."
            )
        if len(set(self.classes)) != len(self.values) or len(self.classes) != len(self.values):
            raise UsageError(f"The masks have {len(self.values)} classes; give as many different names.")
        return self

    def numbered(self, mask: np.ndarray, is_named: bool) -> np.ndarray:
        """Each pixel's place among the classes. A mask that was drawn from their names has that already."""
        known, mask = np.array(self.values), mask.astype(np.int32)
        if is_named:
            return mask.astype(np.uint8)
        if self.values in ([0, 1], [0, 255]) and known[1] not in mask and len(np.unique(mask)) <= 2:
            return (mask != 0).view(np.uint8)
        mask = as_colours(mask) if known[-1] >= COLOUR else mask
        places = np.searchsorted(known, mask).clip(max=len(known) - 1)
        if len(odd := mask[(known[places] != mask) & (mask != IGNORED) & (mask != VOID_COLOUR)]):
            raise PolyvecError(f"A mask has the value {spelled(int(odd[0]))}, which no training mask had.")
        return np.where(known[places] == mask, places, IGNORED).astype(np.uint8)


def as_colours(values: np.ndarray) -> np.ndarray:
    """Among coloured masks, a grey one was read as numbers."""
    values = values.astype(np.int32)
    return np.where(values < COLOUR, COLOUR + values * 0x010101, values)


def spelled(value: int) -> str:
    return f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)
