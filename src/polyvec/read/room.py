"""How much a file may unpack to, so that a small one cannot take all the memory or the day."""

from pathlib import Path

from polyvec.core.errors import UnreadableFile

SWELLING, SPARE = 200, 2**26  # so many times the file's size, and so many bytes more
ROW, CELL = 64, 8  # bytes that a table's rows and cells count as, even empty ones


class Room:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.left = SWELLING * path.stat().st_size + SPARE

    def take(self, size: int, advice: str = "unpack it, or save it as plain text or CSV") -> None:
        self.left -= size
        if self.left < 0:
            raise UnreadableFile(self._path, f"it unpacks to over {SWELLING} times its size; {advice}")

    def take_cells(self, rows: int, columns: int) -> None:
        self.take(CELL * rows * columns, f"it has {rows:,} rows of {columns:,} cells, so delete stray ones")
