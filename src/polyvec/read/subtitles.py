"""Subtitles: SubRip, WebVTT and SubStation files as timed passages, and SubRip from a transcript."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from polyvec.read.dates import seconds_in
from polyvec.read.item import Item
from polyvec.read.text import read_text, with_line_feeds

TIME = r"(?<!\d)((?:\d+:)?\d+:\d+[.,]\d+)"
CUE = re.compile(rf"{TIME}\s*-->\s*{TIME}.*\n((?:[ \t]*\S.*\n?)*)")
DIALOGUE = re.compile(rf"(?m)^Dialogue:[^,]*,{TIME},{TIME},(?:[^,\n]*,){{6}}(.*)")
STYLING = re.compile(r"</?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}")
PASSAGE, PAUSE = 200, 3.0  # characters that cues are joined up to, and the seconds that part them anyway


def read_subtitles(path: Path) -> Iterator[Item]:
    """The file's text is its cues' words, with a space between."""
    source, items, at = with_line_feeds(read_text(path)), list[Item](), 0
    for start, end, lines in CUE.findall(source) or DIALOGUE.findall(source):
        if not (words := " ".join(html.unescape(re.sub(r"\\[Nnh]", " ", STYLING.sub("", lines))).split())):
            continue
        if (
            items
            and len((last := items[-1]).content) < PASSAGE
            and seconds_in(start) - (last.end_seconds or 0) < PAUSE
        ):
            last.content, last.end_seconds = f"{last.content} {words}", seconds_in(end)
        else:
            items.append(
                Item(
                    "text", words, start_char=at, start_seconds=seconds_in(start), end_seconds=seconds_in(end)
                )
            )
        at += len(words) + 1
    return iter(items)


def as_srt(cues: Iterable[tuple[float, float, str]]) -> str:
    def clock(seconds: float) -> str:
        whole, thousandths = divmod(round(1000 * seconds), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{thousandths:03}"

    return "".join(
        f"{number}\n{clock(start)} --> {clock(end)}\n{' '.join(text.split())}\n\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )
