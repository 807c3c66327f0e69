"""Small files that unpack to a great deal are refused, and large ordinary ones are read."""

import gzip
import io
import json
import os
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import odf.opendocument
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archive_samples import as_bytes, mail
from PIL import Image
from samples import cosines, photo, write_files

from polyvec import UnreadableFile
from polyvec.read.files import read_file
from polyvec.read.text import stream_text

MB = 2**20
SWOLLEN, COSTLY = "over 200 times its size", "far more than its size warrants"
SHEET = "<worksheet><sheetData>{}</sheetData></worksheet>"
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from pathlib import Path
from polyvec.read.contents import Contents
for name in sys.argv[1:]:
    contents = Contents(Path(name))
    sum(1 for _ in contents)
    print(json.dumps([error.cause for error in contents.problems.values()]), flush=True)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")


def zip_of(parts, base=None, method=zipfile.ZIP_DEFLATED):
    if base:
        with zipfile.ZipFile(io.BytesIO(base)) as source:
            parts = {name: source.read(name) for name in source.namelist()} | parts
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(**cells):
    book = openpyxl.Workbook()
    for place, value in ({"A1": "text", "A2": "a first remark"} | cells).items():
        book.active[place] = value
    book.save(file := io.BytesIO())
    return file.getvalue()


def xlsx_of_one_string(rows):
    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'a' * MB}</t></si></sst>",
        "xl/worksheets/sheet1.xml": SHEET.format('<row><c t="s"><v>0</v></c></row>' * rows),
    }
    return zip_of(parts, xlsx())


def ods(rows, columns, words="a"):
    odf.opendocument.OpenDocumentSpreadsheet().write(file := io.BytesIO())
    content = (
        f'<table:table table:name="s"><table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
        f"<text:p>{words}</text:p></table:table-cell></table:table-row></table:table>"
    )
    return zip_of({"content.xml": content}, file.getvalue())


def docx(body, method=zipfile.ZIP_DEFLATED):
    return zip_of({"word/document.xml": body}, method=method)


def epub(name, chapter, times=1):
    package = f'<p><item id="a" href="{name}"/>' + '<itemref idref="a"/>' * times + "</p>"
    container = '<c><rootfile full-path="a.opf"/></c>'
    return zip_of({"META-INF/container.xml": container, "a.opf": package, name: chapter})


def parquet(column, **options):
    pq.write_table(pa.table({"text": column}), file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


def repeated(text, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])


def entities():
    chain = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return f'<!DOCTYPE t [<!ENTITY e0 "ha">{chain}]><t>&e10;</t>'


def png_claiming(width, height):
    data = bytearray(as_bytes(Image.new("RGB", (1, 1)), "PNG"))
    struct.pack_into(">II", data, 16, width, height)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return data


def jpeg_claiming(width, height):
    data = bytearray(as_bytes(Image.new("RGB", (1, 1)), "JPEG"))
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    return data


def zip_claiming(size, content, method=zipfile.ZIP_DEFLATED):
    data = bytearray(zip_of({"a.txt": content}, method=method))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, size)
    return data


def archives_in_mail(depth):
    name, content = "a.txt", b"words"
    for _ in range(depth // 2):
        name, content = "a.zip", zip_of({"a.eml": bytes(mail("Again", "See inside.", {name: content}))})
    return content


def mail_in_mail(depth):
    return b"Subject: a\n" + b"Content-Type: message/rfc822\n\n" * depth + b"\nwords"


BOMBS = {
    "wide.png": (lambda: png_claiming(30_000, 20_000), "500 megapixels"),
    "vast.jpg": (lambda: jpeg_claiming(65_000, 65_000), "500 megapixels"),
    "picture.zip": (lambda: zip_of({"a.png": png_claiming(10**6, 10**6)}), "500 megapixels"),
    "large.zip": (lambda: zip_claiming(2**31, "words"), SWOLLEN),
    "lying.zip": (lambda: zip_claiming(5, b"a" * MB, zipfile.ZIP_BZIP2), "Bad CRC"),
    "nested.zip": (lambda: archives_in_mail(14), "12 files deep"),
    "nested.eml": (lambda: mail_in_mail(5000), "nested too deeply"),
    "tags.docx": (lambda: docx(b"<p/>" * (10**7 + 1)), "10,000,000 tags"),
    "deep.html": (lambda: b"<div>" * 400_000, COSTLY),
    "text.txt.gz": (lambda: gzip.compress(b"a " * MB) * 2000, "200 times|1,024 MB"),
    "rows.csv.gz": (lambda: gzip.compress(b"a,b\n" * MB) * 10, SWOLLEN),
    "rows.jsonl.gz": (lambda: gzip.compress(b"{}\n" * MB) * 10, SWOLLEN),
    "ragged.csv": (lambda: b"text,b\n" + b"a,b\n" * 20_000 + b"," * 50_000 + b"x", "50,001 cells"),
    "keys.jsonl": (lambda: "".join(f'{{"k{n}": "a"}}\n' for n in range(20_000)).encode(), "20,000 cells"),
    "deep.jsonl": (lambda: b'{"text": "fine"}\n' + b"[" * MB, "line 2 is not JSON"),
    "corner.xlsx": (lambda: xlsx(XFD1048576="x"), "100 million cells"),
    "shared.xlsx": (lambda: xlsx_of_one_string(200), SWOLLEN),
    "shared-more.xlsx": (lambda: xlsx_of_one_string(20_000), COSTLY),
    "repeats.ods": (lambda: ods(10**6, 90), COSTLY),
    "long.docx": (lambda: docx(b"<t>" + b"a" * 100 * MB + b"</t>"), SWOLLEN),
    "deep.docx": (lambda: docx("<p>" * 10_000 + "</p>" * 10_000), "nested too deeply"),
    "entities.docx": (lambda: docx(entities()), "amplification"),
    "bzip2.docx": (lambda: docx("<t>a</t>", zipfile.ZIP_BZIP2), "does not allow"),
    "again.epub": (lambda: epub("a.html", f"<!--{'a' * MB}-->", 5000), SWOLLEN),
    "nulls.parquet": (lambda: parquet(pa.nulls(10 * MB)), SWOLLEN),
    "repeats.parquet": (lambda: parquet(repeated("a" * MB, 10**5), store_schema=False), SWOLLEN),
    "categories.parquet": (lambda: parquet(repeated("a" * MB, 10**5)), SWOLLEN),
    "digits.srt": (lambda: b"1" * MB, "no text"),
}


SLOW = ["deep.html", "repeats.ods", "shared-more.xlsx", "text.txt.gz", "long.docx"]  # they reach a cap


@on_linux
@pytest.mark.parametrize(
    "names",
    [
        pytest.param([name for name in BOMBS if name not in SLOW], id="quick"),
        *(pytest.param([name], id=name, marks=pytest.mark.large) for name in SLOW),
    ],
)
def test_bombs_are_refused_under_a_cap_on_memory_and_time(names):
    write_files(Path(), {name: BOMBS[name][0]() for name in names})
    few_threads = os.environ | {"OMP_NUM_THREADS": "1"}  # each takes address space
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *names], capture_output=True, text=True, env=few_threads
    )
    assert done.returncode == 0, done
    causes = dict(zip(names, map(json.loads, done.stdout.splitlines()), strict=True))
    assert {name: own for name, own in causes.items() if not re.search(BOMBS[name][1], str(own))} == {}


def texts(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [item.content for item in read_file(Path(name))]


def test_a_streamed_corpus_is_bounded_too():
    Path("a.txt.gz").write_bytes(gzip.compress(b"a " * MB) * 100)
    with pytest.raises(UnreadableFile, match=SWOLLEN):
        sum(map(len, stream_text(Path("a.txt.gz"))))


@pytest.mark.parametrize("name", ["deep.json", "deep.xml"])
def test_nesting_means_nothing_in_plain_text(name):
    assert "".join(texts(name, "[<a>" * 50_000)) == "[<a>" * 50_000


ORDINARY = {
    "heartbeat.log.gz": (lambda: gzip.compress(b"still alive\n" * MB), "still alive"),
    "stray.xlsx": (lambda: xlsx(E200000="a slip"), "a first remark"),
    "padded.ods": (lambda: ods(100, 1, "A filled row, many times."), "A filled row, many times."),
    "report.html": (lambda: "<table>" + "<tr><td><font>a row" * 10_000, "a row"),
    "unclosed.html": (lambda: "<div>a post" * 6000, "a post"),
    "bzip2.zip": (lambda: zip_of({"a.txt": "words " * 1000}, method=zipfile.ZIP_BZIP2), "words"),
    "forwarded.zip": (lambda: archives_in_mail(12), "Again"),
    "wide.csv": (lambda: "text" + ",gene" * 30_000 + "\nliver" + ",0" * 30_000, "liver"),
    "prompts.parquet": (lambda: parquet(repeated("Be brief. " * 200, 2000)), "Be brief."),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_what_people_bring_is_within_the_limits(name):
    make, start = ORDINARY[name]
    assert texts(name, make())[0].startswith(start)


@pytest.mark.large
def test_a_panorama_of_200_megapixels_is_indexed_and_embedded(command, tiny_siglip):
    Path("in").mkdir()
    (small := photo("coffee.png").resize((2000, 400))).save("in/small.png")
    wide = small.resize((32_000, 6400), Image.Resampling.NEAREST)
    wide.save("in/wide.jpg")
    wide.save("in/wide.png", compress_level=1)
    assert "Indexed 3 files: 3 encoded." in command("index", "in", "--image-model", tiny_siglip)
    for model in (tiny_siglip, "hog"):
        command("embed", "in", "--model", model, "-o", "out.npy")
        assert cosines(np.load("out.npy")[0], np.load("out.npy")[1:]).min() > 0.95
