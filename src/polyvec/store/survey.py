"""What a run is about to do: its files by type, those that cannot be read, and how long it should take."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from polyvec.core.errors import UnreadableFile
from polyvec.core.places import located
from polyvec.core.progress import count, notice
from polyvec.read.apart import once_apart
from polyvec.read.blame import reading
from polyvec.read.contents import Contents
from polyvec.read.files import unsupported
from polyvec.read.formats import TABLES, format_of
from polyvec.read.item import Item
from polyvec.read.member import in_memory
from polyvec.store.record import Record
from polyvec.vision.ocr import INSTALL, Tesseract

# Quickest first, so that search works early.
ORDER = (None, "document", "table", "mail file", "archive", "picture", "scanned PDF", "recording", "video")
TYPES = dict.fromkeys(TABLES, "table") | {
    "eml": "mail file",
    "mbox": "mail file",
    "zip": "archive",
    "tar": "archive",
    "image": "picture",
    "audio": "recording",
    "video": "video",
}
# Seconds on one core with the default models: for a character, a picture, a second of sound and a scan.
CHARACTER, PICTURE, SOUND, PAGE = 8e-6, 0.11, 0.07, 1.5
LONG = 20  # seconds
SAMPLED, SAMPLED_BYTES = 8, 2**20  # files of each type, and how much of each
SAMPLED_SECONDS = 30  # of estimated work, after which a sample has shown enough
FEW_FILES, FEW_BYTES = 10, 10**6  # which are not worth looking over
MOST_NAMED = 8


def type_of(record: Record) -> str | None:
    if (form := format_of(record.path)) == "pdf" and scanned_pages(located(record.path)):
        return "scanned PDF"
    return form and TYPES.get(form, "document")


def scanned_pages(path: Path) -> int:
    from polyvec.read import pdf

    with suppress(UnreadableFile):
        return once_apart(path, pdf.scanned_pages)
    return 0


def in_order(records: Sequence[Record], threads: int, tesseract: Tesseract) -> list[Record]:
    """Before a long run, also tell the user of it."""
    by_type: dict[str | None, list[Record]] = defaultdict(list)
    for record in records:
        by_type[type_of(record)].append(record)
    if len(records) > FEW_FILES or sum(own.size or 0 for own in records) > FEW_BYTES:
        has_ocr = bool(tesseract.installed)
        seconds = sum(seconds_for(own, kind, has_ocr) for kind, own in by_type.items() if kind) / threads
        if seconds > LONG:
            tell(by_type, seconds, has_ocr)
    return [record for kind in ORDER for record in by_type.get(kind, ())]


def seconds_for(records: Sequence[Record], kind: str, has_ocr: bool) -> float:
    """From a few of them, spread over their sizes."""
    if kind == "picture":
        return sum(PICTURE + PAGE * has_ocr * own.path.lower().endswith((".tif", ".tiff")) for own in records)
    ordered, seconds = sorted(records, key=lambda own: own.size or 0), 0.0
    step = -(-len(ordered) // SAMPLED)
    for group in (ordered[first : first + step] for first in range(0, len(ordered), step)):
        path = located(group[len(group) // 2].path)
        with suppress(UnreadableFile), reading(path):
            seconds += seconds_a_byte(path, kind, has_ocr) * sum(own.size or 0 for own in group)
    return seconds


def seconds_a_byte(path: Path, kind: str, has_ocr: bool) -> float:
    size = max(1, path.stat().st_size)
    if kind == "scanned PDF":
        return scanned_pages(path) * (PICTURE + PAGE * has_ocr) / size
    if kind in ("recording", "video"):
        from polyvec.read.media import length_and_sound

        length, has_sound = once_apart(path, length_and_sound)
        return length * (SOUND * has_sound + PICTURE * (kind == "video")) / size
    if size > SAMPLED_BYTES and format_of(path) in ("plain", "html", "delimited", "jsonl", "mbox", "tar"):
        with path.open("rb") as file:
            path, size = in_memory(str(path), file.read(SAMPLED_BYTES)), SAMPLED_BYTES
    if size > 8 * SAMPLED_BYTES:  # too large to try, and probably more pictures than words
        return CHARACTER / 10
    seconds = 0.0
    for item in Contents(path, view=lambda: {"side": 1}):
        if (seconds := seconds + seconds_of(item, has_ocr)) > SAMPLED_SECONDS:
            break
    return seconds / size


def seconds_of(item: Item, has_ocr: bool) -> float:
    if item.modality == "picture":
        return PICTURE + PAGE * item.is_scan * has_ocr
    return CHARACTER * len(item.content) if item.modality == "text" else SOUND * item.seconds


def tell(by_type: dict[str | None, list[Record]], seconds: float, has_ocr: bool) -> None:
    found = (
        f"{count(len(by_type[kind]), kind)} ({sum(own.size or 0 for own in by_type[kind]) / 1e6:,.1f} MB)"
        for kind in ORDER
        if kind and kind in by_type
    )
    notice(f"To index: {', '.join(found)}.")
    causes = Counter(unsupported(Path(own.path)) for own in by_type.get(None, ()))
    for cause, times in causes.most_common(MOST_NAMED):
        notice(f"Cannot read {count(times, 'file')}: {cause}.")
    if others := sum(times for _, times in causes.most_common()[MOST_NAMED:]):
        notice(f"Cannot read {count(others, 'file')} of other types.")
    if "scanned PDF" in by_type and not has_ocr:
        notice(f"Cannot read the words of scans: {INSTALL}.")
    span = f"{seconds / 3600:.1f} hours" if seconds > 5400 else count(max(1, round(seconds / 60)), "minute")
    notice(f"That takes roughly {span} on a CPU like this. Text goes first, and you can search meanwhile.")
