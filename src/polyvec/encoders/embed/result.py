"""What a run of `polyvec embed` did."""

from dataclasses import dataclass, field

from polyvec.core.errors import PolyvecError


@dataclass
class Embedded:
    model: str
    inputs: int
    rows: int = 0
    dim: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)  # path to cause

    def check_any(self) -> None:
        if not self.dim:
            first = next((f" The first, {path}: {cause}." for path, cause in self.unreadable.items()), "")
            raise PolyvecError(f"No input could be read.{first}")
