"""The words of scanned and photographed pages, through the Tesseract program."""

import io
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from polyvec.core.errors import PolyvecError
from polyvec.text.language import language_name, languages_in

INSTALL = "install Tesseract (apt install tesseract-ocr, or brew install tesseract) and index again"
# Tesseract's names for languages, which Debian's packages have too.
NAMES = dict(
    re.findall(
        r"(\w+):(\w+)",
        "ar:ara bg:bul ca:cat cs:ces da:dan de:deu el:ell en:eng es:spa et:est fi:fin fr:fra he:heb hi:hin "
        "hr:hrv hu:hun id:ind it:ita ja:jpn ko:kor lt:lit lv:lav nl:nld no:nor pl:pol pt:por ro:ron ru:rus "
        "sk:slk sl:slv sr:srp sv:swe th:tha tr:tur uk:ukr vi:vie zh:chi_sim",
    )
)
AT_ONCE = 3  # languages; each adds to the time
SURE, LEGIBLE = 70, 45  # Tesseract's mean confidence, out of 100
MOST_SECONDS = 300  # for a page


class Words(NamedTuple):
    text: str
    confidence: float
    problem: str | None = None


@dataclass
class Tesseract:
    language: str | None = None  # that the user named

    @cached_property
    def installed(self) -> list[str]:
        """Its languages; none if it is not on the path."""
        if not shutil.which("tesseract"):
            return []
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout
        return sorted({*listing.splitlines()[1:]} - {"osd", "equ"}, key=lambda own: (own != "eng", own))

    def read(self, picture: Image.Image) -> Words:
        """In the languages that it has; of many, in English first and then in the language that shows."""
        from polyvec.vision.pages import flattened, looks_printed

        page = upright = flattened(picture)
        named = [own for own in [NAMES.get(self.language or "")] if own and own in self.installed]
        languages = list(
            dict.fromkeys(named + self.installed[: 1 if len(self.installed) > AT_ONCE else None])
        )
        words = recognise(page, languages)
        has_writing = bool(words.text) or looks_printed(picture)
        for turns in (2, 1, 3) if has_writing else ():
            if words.confidence >= SURE:
                break
            if (other := recognise(turned := np.rot90(upright, turns), languages)).confidence > max(
                LEGIBLE, words.confidence + 10
            ):
                page, words = turned, other
        if has_writing and words.confidence < LEGIBLE:
            return words._replace(
                problem="Tesseract can hardly read it; it may be handwriting, or another script"
            )
        code = next(iter(languages_in(words.text)), "") if len(words.text) > 200 else ""
        if (wanted := NAMES.get(code)) and wanted not in languages:
            if wanted in self.installed:
                return recognise(page, [wanted, *languages])
            package = f"tesseract-ocr-{wanted.replace('_', '-')}"
            return words._replace(
                problem=f"its {language_name(code)} is misspelled; install {package} and index again"
            )
        return words


def recognise(page: np.ndarray, languages: list[str]) -> Words:
    """A line for each of the page's, and an empty one after a paragraph."""
    Image.fromarray(page).save(content := io.BytesIO(), "PPM")
    command = ["tesseract", "-", "-", "-l", "+".join(languages), "-c", "tessedit_create_tsv=1"]
    alone = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its own threads gain little, and we run one on each core
    try:
        done = subprocess.run(
            command,
            input=content.getvalue(),
            capture_output=True,
            timeout=MOST_SECONDS,
            check=True,
            env=alone,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise PolyvecError(f"Tesseract failed ({getattr(error, 'stderr', None) or error!r:.100})") from error
    rows = [
        own
        for line in done.stdout.decode(errors="replace").split("\n")[1:]
        if len(own := line.split("\t")) == 12 and own[11].strip()
    ]
    paragraphs = (
        "\n".join(" ".join(own[11] for own in line) for _, line in groupby(paragraph, lambda own: own[4]))
        for _, paragraph in groupby(rows, lambda own: own[2:4])
    )
    confidence = (
        np.average([float(own[10]) for own in rows], weights=[len(own[11]) for own in rows]) if rows else 0
    )
    return Words("\n\n".join(paragraphs), float(confidence))
