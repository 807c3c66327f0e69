"""The text of plain files, web pages, PDFs and Word documents."""

import re
import threading
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

from polyvec.core.errors import UnreadableFile
from polyvec.read.item import Item
from polyvec.read.text import check_size, read_text, sections, well_formed

UNSEEN_TAGS = ["script", "style", "template", "svg"]
BLOCK_TAGS = (
    "address,article,aside,blockquote,br,button,caption,dd,details,div,dt,figcaption,footer,h1,h2,h3,h4,h5,h6,"
    "header,hr,legend,li,main,nav,option,p,pre,section,summary,td,th,title,tr"
)
# In XHTML these close themselves. An HTML parser would take the rest of the page for their content.
SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe)\b[^<>]*/>", re.IGNORECASE)
BLOCK_END = "\u2029"  # the paragraph separator

WORD_PARTS = re.compile(r"word/(document|footnotes|endnotes|comments|header|footer)\d*\.xml")
WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n\n"}
WORD_UNSEEN = {"Fallback", "moveFrom", "pPr"}  # a second copy of a text box, moved text, tab stops

_pdfium_lock = threading.RLock()  # PDFium must never run on two threads at once


def text_items(text: str, page: int | None = None) -> Iterator[Item]:
    for start, section in sections(text):
        if section and not section.isspace():
            yield Item("text", section, page=page, start_char=start)


def read_plain(path: Path) -> Iterator[Item]:
    return text_items(read_text(path))


def read_html(path: Path) -> Iterator[Item]:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(SELF_CLOSED.sub("", read_text(path)))
    page.strip_tags(UNSEEN_TAGS)
    for block in page.css(BLOCK_TAGS):
        block.insert_before(BLOCK_END)
        block.insert_after(BLOCK_END)
    blocks = page.root.text().split(BLOCK_END) if page.root else []
    return text_items("\n\n".join(" ".join(block.split()) for block in blocks if block.strip()))


def read_docx(path: Path) -> Iterator[Item]:
    """The body with its tables, text boxes and tracked insertions; then notes, comments and margins."""

    def words(element: ElementTree.Element) -> Iterator[str]:
        tag = element.tag.rpartition("}")[2]
        if tag not in WORD_UNSEEN:
            for child in element:
                yield from words(child)
            yield (element.text or "") if tag == "t" else WORD_MARKS.get(tag, "")

    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if WORD_PARTS.fullmatch(part.filename)]
        parts.sort(key=lambda part: ("document" not in part.filename, part.filename))
        check_size(path, sum(part.file_size for part in parts))
        text = "".join(word for part in parts for word in words(ElementTree.fromstring(archive.read(part))))
    return text_items(text.strip())


def read_pdf(path: Path) -> Iterator[Item]:
    import pypdfium2 as pdfium

    pages, scanned = [], []
    with _pdfium_lock, path.open("rb") as file:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                raise UnreadableFile(path, "it needs a password") from error
            raise
        with closing(document):
            for number, page in enumerate(document, 1):
                with closing(page):
                    # U+FFFE stands where a word was hyphenated at the end of a line.
                    text = page.get_textpage().get_text_range().replace("\ufffe", "").replace("\r\n", "\n")
                    if text.strip():
                        pages.append((number, well_formed(text)))
                    elif any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                        scanned.append(number)
    for number, text in pages:
        yield from text_items(text, number)
    if scanned and not pages:
        raise UnreadableFile(path, "it has no text, only pictures (a scan)")
    if scanned:
        listed = ", ".join(map(str, scanned[:20])) + (", ..." if len(scanned) > 20 else "")
        raise UnreadableFile(path, f"no text, only pictures, on page{'s' * (len(scanned) > 1)} {listed}")
