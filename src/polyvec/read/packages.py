"""Documents that are zipped XML or HTML: PowerPoint, OpenDocument and EPUB."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from polyvec.core.errors import UnreadableFile
from polyvec.read.documents import html_text, local_name, office_words, text_items
from polyvec.read.item import Item
from polyvec.read.member import in_memory
from polyvec.read.text import read_text
from polyvec.read.zipped import Package, unzipped

MARKS = {"s": " ", "tab": "\t", "line-break": "\n", "p": "\n\n", "h": "\n\n"}
UNSEEN = {"tracked-changes", "note-citation", "binary-data"}
PARTS_OF_SLIDES = ("notesSlide", "chart", "diagramData", "comments")


def linked(archive: Package, part: str) -> dict[str, tuple[str, str]]:
    """The type and name of each part that an Office part refers to, by the reference's id."""
    folder, name = posixpath.split(part)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.NameToInfo:
        return {}
    return {
        own.attrib["Id"]: (
            own.attrib["Type"].rpartition("/")[2],
            posixpath.normpath(posixpath.join(folder, own.attrib["Target"])).lstrip("/"),
        )
        for own in archive.xml(links)
    }


def read_pptx(path: Path) -> Iterator[Item]:
    """A page for each slide, in the order shown, with its notes, charts, diagrams and comments."""
    with unzipped(path) as archive:
        links = linked(archive, main := "ppt/presentation.xml")
        listed = (own for own in archive.xml(main).iter() if local_name(own) == "sldId")
        slides = [links[id][1] for own in listed for name, id in own.attrib.items() if name.endswith("}id")]
        for number, slide in enumerate(slides, 1):
            parts = [
                slide,
                *(name for kind, name in linked(archive, slide).values() if kind in PARTS_OF_SLIDES),
            ]
            text = "".join(word for own in parts for word in office_words(archive.xml(own)))
            yield from text_items(text.strip(), number)


def read_odt(path: Path) -> Iterator[Item]:
    """The body with its notes and comments, and then headers and footers."""

    def words(element: Element) -> Iterator[str]:
        if (name := local_name(element)) not in UNSEEN:
            yield ("\n" if name in ("note", "annotation") else "") + (element.text or "")
            for child in element:
                yield from words(child)
                yield child.tail or ""
            yield MARKS.get(name, "")

    with unzipped(path) as archive:
        roots = [archive.xml(own) for own in ("content.xml", "styles.xml") if own in archive.NameToInfo]
        parts = (own for root in roots for own in root if local_name(own) in ("body", "master-styles"))
        return text_items("".join(word for own in parts for word in words(own)).strip())


def package_of(archive: Package) -> tuple[str, Element]:
    """An EPUB's list of contents, and the folder that it lies in."""
    container = archive.xml("META-INF/container.xml")
    name = next(own.attrib["full-path"] for own in container.iter() if local_name(own) == "rootfile")
    return posixpath.dirname(name), archive.xml(name)


def read_epub(path: Path) -> Iterator[Item]:
    """The chapters in reading order, as one text."""
    with unzipped(path) as archive:
        folder, package = package_of(archive)
        if "META-INF/rights.xml" in archive.NameToInfo:
            raise UnreadableFile(path, "it is protected by DRM")
        files = {own.get("id"): own.get("href", "") for own in package.iter() if local_name(own) == "item"}
        order = [unquote(files[own.get("idref")]) for own in package.iter() if local_name(own) == "itemref"]
        chapters = (
            in_memory(own, archive.read(posixpath.normpath(posixpath.join(folder, own)))) for own in order
        )
        return text_items("\n\n".join(html_text(read_text(own)) for own in chapters))
