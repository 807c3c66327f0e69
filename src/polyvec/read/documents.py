"""The text of plain files, web pages and Word documents."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from xml.etree import ElementTree

from polyvec.read.apart import in_proportion
from polyvec.read.item import Item
from polyvec.read.text import read_text, sections
from polyvec.read.zipped import unzipped

FEW_TAGS = 5000  # more, nested, can cost the parser the square of their number
UNSEEN_TAGS = ["script", "style", "template", "svg"]
BLOCK_TAGS = (
    "address,article,aside,blockquote,br,button,caption,dd,details,div,dt,figcaption,footer,h1,h2,h3,h4,h5,h6,"
    "header,hr,legend,li,main,nav,option,p,pre,section,summary,td,th,title,tr"
)
# In XHTML these close themselves. An HTML parser would take the rest of the page for their content.
SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe)\b[^<>]*/>", re.IGNORECASE)
BLOCK_END = "\u2029"  # the paragraph separator
QUOTE_TAGS = "blockquote[type=cite],.gmail_quote,.yahoo_quoted"
QUOTE_START, QUOTE_END = "\ufdd0", "\ufdd1"  # which no text holds

WORD_PARTS = re.compile(r"word/(document|footnotes|endnotes|comments|header|footer)\d*\.xml")
WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n\n", "v": "\n", "text": "\n"}
WORD_UNSEEN = {"Fallback", "moveFrom", "pPr"}  # a second copy of a text box, moved text, tab stops


def text_items(text: str, page: int | None = None) -> Iterator[Item]:
    for start, section in sections(text):
        if section and not section.isspace():
            yield Item("text", section, page=page, start_char=start)


def read_plain(path: Path) -> Iterator[Item]:
    return text_items(read_text(path))


def read_html(path: Path) -> Iterator[Item]:
    return text_items(html_text(read_text(path)))


def html_text(source: str, marks_quotes: bool = False) -> str:
    """With `marks_quotes`, a reply's quoted blocks get a ">", as in plain mail."""
    with in_proportion(len(source)) if source.count("<") > FEW_TAGS else nullcontext():
        return parsed_html(source, marks_quotes)


def parsed_html(source: str, marks_quotes: bool) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(SELF_CLOSED.sub("", source))
    page.strip_tags(UNSEEN_TAGS)
    for block in page.css(QUOTE_TAGS) if marks_quotes else ():
        block.insert_before(BLOCK_END + QUOTE_START)
        block.insert_after(QUOTE_END)
    for block in page.css(BLOCK_TAGS):
        block.insert_before(BLOCK_END)
        block.insert_after(BLOCK_END)
    lines, depth = [], 0
    for text in page.root.text().split(BLOCK_END) if page.root else ():
        depth += text.count(QUOTE_START) - text.count(QUOTE_END)
        if words := " ".join(text.replace(QUOTE_START, "").replace(QUOTE_END, "").split()):
            lines.append("> " * (depth > 0) + words)
    return "\n\n".join(lines)


def local_name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def office_words(element: ElementTree.Element) -> Iterator[str]:
    """Of a part of a Word or PowerPoint file."""
    if (tag := local_name(element)) not in WORD_UNSEEN:
        for child in element:
            yield from office_words(child)
        yield (element.text or "") * (tag in ("t", "v", "text")) + WORD_MARKS.get(tag, "")


def read_docx(path: Path) -> Iterator[Item]:
    """The body with its tables, text boxes and tracked insertions; then notes, comments and margins."""
    with unzipped(path) as archive:
        parts = sorted(
            filter(WORD_PARTS.fullmatch, archive.namelist()), key=lambda own: ("document" not in own, own)
        )
        text = "".join(word for part in parts for word in office_words(archive.xml(part)))
    return text_items(text.strip())
