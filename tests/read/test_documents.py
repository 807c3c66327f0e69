import gzip
import random
from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from samples import write_files, write_pdf

from polyvec import UnreadableFile
from polyvec.read import text
from polyvec.read.collection import Documents
from polyvec.read.columns import InputColumns
from polyvec.read.files import read_file
from polyvec.read.formats import format_of
from polyvec.read.inputs import read_inputs

LETTER = "Dear Zoë,\n\nThe café’s crème brûlée costs €7 – it’s “très bon”, says José."


def texts(path):
    return [item.content for item in read_file(Path(path))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_text_reads_the_same_in_any_encoding(encoding):
    Path("letter.TXT").write_bytes(LETTER.encode(encoding))
    assert texts("letter.TXT") == [LETTER]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_file_is_decoded(encoding):
    whole = "Plain words on a line of their own.\n" * 20_000 + LETTER
    Path("long.txt").write_bytes(whole.encode(encoding))
    assert "".join(texts("long.txt")) == whole


@pytest.mark.parametrize(
    ("encoding", "rest"),
    [
        pytest.param("utf-8", "✓ done", id="utf-8"),
        pytest.param("utf-16", "done", id="utf-16"),
        pytest.param("ascii", "A line without colours.\n" * 50, id="a few colours"),
        pytest.param("ascii", "done", id="ascii"),
    ],
)
def test_a_log_with_colour_codes_is_text(encoding, rest):
    log = f"\x1b[32mINFO\x1b[0m the server has started\n\x1b[1;31mERROR\x1b[0m the disk is full\n{rest}"
    Path("server.log").write_bytes(log.encode(encoding))
    assert texts("server.log") == [log]


def test_a_file_with_no_extension_is_read_only_if_its_name_is_well_known():
    for name in ("README", "Makefile", "id_rsa", "credentials", "shadow"):
        Path(name).write_text(LETTER)
    for name in ("changelog.gz", "letter.pdf.gz"):
        Path(name).write_bytes(gzip.compress(LETTER.encode()))
    assert texts("README") == texts("Makefile") == texts("changelog.gz") == [LETTER]
    for name in ("id_rsa", "credentials", "shadow"):
        with pytest.raises(UnreadableFile, match=r"no extension; if it is text, add \.txt"):
            texts(name)
    with pytest.raises(UnreadableFile, match="while it is gzipped; unpack it"):
        texts("letter.pdf.gz")


@pytest.mark.parametrize("name", ["news", "news.pl", "news.cs", "news.de"])
def test_a_corpus_is_read_by_lines_whatever_it_is_called(name):
    Path(name).write_text("one\ntwo\n")
    assert read_inputs(Path(name), InputColumns(), prefer_files=False).values == ["one", "two"]


@pytest.mark.parametrize(
    ("name", "start", "form"),
    [
        ("todo", b"From a@b.example Mon Jan  5 10:00:00 2026\n", "mbox"),
        ("a.ogg", b"OggS" + bytes(24) + b"\x80theora", "video"),
        ("a.ogg", b"OggS" + bytes(24) + b"\x01vorbis", "audio"),
    ],
)
def test_a_name_that_fits_two_formats_is_settled_by_the_first_bytes(name, start, form):
    Path(name).write_bytes(start)
    assert format_of(Path(name)) == form


def test_gzipped_text_is_read_within_the_limit(monkeypatch):
    Path("letter.txt.gz").write_bytes(gzip.compress(LETTER.encode() * 100))
    assert texts("letter.txt.gz") == [LETTER * 100]
    monkeypatch.setattr(text, "MOST_BYTES", 1000)
    with pytest.raises(UnreadableFile, match="split it"):
        texts("letter.txt.gz")


@pytest.mark.parametrize("gap", ["\n\n", " ", ""])
def test_sections_tile_a_long_text(gap):
    whole = gap.join(random.Random(0).choices(["one", "two", "three"], k=60_000))
    parts = list(text.sections(whole))
    assert len(parts) > 2
    assert "".join(part for _, part in parts) == whole
    assert all(whole[start:].startswith(part) and len(part) <= text.SECTION for start, part in parts)


def test_html_gives_what_a_browser_shows():
    Path("page.html").write_text(
        "<title>Menu</title><script src='xhtml.js'/><style>p {color: red}</style>"
        "<script>alert(1)</script><!-- hidden -->"
        "<h1>Fish &amp; chips</h1><p>Un<b>beat</b>able\n  value</p><table><tr><td>cod<td>haddock</table>"
    )
    assert texts("page.html") == ["Menu\n\nFish & chips\n\nUnbeatable value\n\ncod\n\nhaddock"]


def test_docx_gives_tables_tracked_insertions_and_headers():
    document = docx.Document()
    paragraph = document.add_paragraph("The fee is ")
    paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>ten</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>twelve</w:t></w:r></w:ins>"))
    document.add_table(1, 1).cell(0, 0).text = "In a cell"
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.save("offer.docx")
    assert texts("offer.docx") == ["The fee is twelve\n\nIn a cell\n\nConfidential"]


def test_pdf_pages_are_numbered_and_a_scanned_one_is_reported():
    items = read_file(write_pdf(Path("report.pdf"), ["First page", None, "Third page"]))
    assert [(item.page, item.content) for item in (next(items), next(items))] == [
        (1, "First page"),
        (3, "Third page"),
    ]
    with pytest.raises(UnreadableFile, match="only pictures, on page 2"):
        next(items)


def test_a_scanned_pdf_has_a_cause():
    with pytest.raises(UnreadableFile, match=r"no text.*scan"):
        texts(write_pdf(Path("scan.pdf"), [None]))


@pytest.mark.parametrize(
    "name",
    ["a.pdf", "a.docx", "a.xlsx", "a.parquet", "a.jpg", "a.heic", "a.mp4", "a.wav", "a.txt", "a.csv.gz"],
)
def test_rubbish_is_refused_under_any_name(name):
    Path(name).write_bytes(random.Random(0).randbytes(5000))
    with pytest.raises(UnreadableFile, match=r"damaged|binary") as caught:
        texts(name)
    assert not caught.value.passing


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("pdf", "words", "no extension"),
        ("a.txt", "", "empty"),
        ("a.md", " \n\n", "no text"),
        ("a.exe", "MZ", r"\.exe files are not supported"),
    ],
)
def test_a_file_with_nothing_to_read_has_a_cause(name, content, cause):
    Path(name).write_text(content)
    with pytest.raises(UnreadableFile, match=cause):
        texts(name)


def test_many_small_documents_keep_their_order_around_one_that_cannot_be_read():
    folder = write_files(Path("in"), {f"{n:02}.html": f"<p>page {n}" for n in range(40)} | {"20.pdf": "torn"})
    documents = Documents(folder)
    assert list(documents) == [f"page {n}" for n in range(40)]
    assert documents.ids == [f"{n:02}.html" for n in range(40)]
