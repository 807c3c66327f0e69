"""What a store records beside its table: its format, its folders and its vector spaces."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, cast

from polyvec.core.errors import PolyvecError
from polyvec.core.places import is_remote
from polyvec.core.saving import STORE_MARK, write_text
from polyvec.read.item import Modality

FORMAT = 1


@dataclass
class Space:
    """The vectors of one model. They have a column of their own, so they never meet another model's."""

    modality: Modality
    model: str
    revision: str | None
    fingerprint: str
    dim: int
    # The usual cosine of a query's words with an unrelated item and a related one; None if it takes no words.
    anchors: list[float] | None

    @property
    def column(self) -> str:
        return column_for(self.modality, self.fingerprint)


def column_for(modality: Modality, fingerprint: str) -> str:
    return f"{modality}_{fingerprint}"


@dataclass
class Manifest:
    format: int = FORMAT
    roots: list[str] = field(default_factory=list)  # paths given to `index`, and drives mounted under them
    chosen: dict[str, str] = field(default_factory=dict)  # modality to model, where it is not the default
    current: dict[str, str] = field(default_factory=dict)  # modality to the column that new vectors go in
    exclude: list[str] = field(default_factory=list)
    language: str | None = None  # of speech and scans, where the user has fixed it
    spaces: list[Space] = field(default_factory=list)

    def space(self, column: str) -> Space:
        return next(space for space in self.spaces if space.column == column)

    @classmethod
    def read(cls, store: Path) -> "Manifest":
        path = store / STORE_MARK
        if not path.is_file():
            raise PolyvecError(f"There is no store at {store}. Make one with `polyvec index FOLDER`.")
        try:
            saved = json.loads(path.read_bytes())
            if saved["format"] > FORMAT:
                raise PolyvecError(
                    f"The store {store} has format {saved['format']}, and this polyvec reads up to {FORMAT}. "
                    "Upgrade polyvec."
                )
            return cls(**saved | {"spaces": [Space(**space) for space in saved["spaces"]]})
        except (ValueError, KeyError, TypeError) as error:
            raise PolyvecError(f"{path} is damaged. Restore it, or index into a new store.") from error

    def write(self, store: Path) -> None:
        path, text = store / STORE_MARK, json.dumps(asdict(self), indent=2)
        if path.exists() and path.read_bytes() == text.encode():
            return
        if is_remote(path):
            cast(Any, path).put(text.encode())
        else:
            write_text(path, text)
