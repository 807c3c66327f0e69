"""The manual's pages, and the examples and links in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Example(NamedTuple):
    language: str
    text: str  # a whole block of Python, or one command


def blocks_of(page):
    return BLOCK.findall(PAGES[page].read_text("utf-8"))


def examples_of(page):
    found = []
    for language, block in blocks_of(page):
        if language == "python":
            found.append(Example(language, block))
        elif language == "console":
            lines = re.findall(r"^ *\$ (.+)", block.replace("\\\n", ""), re.MULTILINE)
            found += [Example(language, line) for line in lines]
    return found


def prose_of(path):
    return BLOCK.sub("", path.read_text("utf-8"))


def code_in(text):
    return [" ".join(own.split()) for own in re.findall(r"`([^`]+)`", text)]


def links_of(page):
    """Those that stay within the repository."""
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(PAGES[page]))


def anchors_of(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", own.lower()).replace(" ", "-") for own in headings}
