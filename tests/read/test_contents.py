import datetime
import io
import tarfile
from pathlib import Path

import docx
import pptx
import pytest
from archive_samples import as_bytes, mail, mbox, zipped
from odf import opendocument, text
from PIL import Image
from samples import DATA, needs, write_files

from polyvec.read import contents
from polyvec.read.collection import text_of
from polyvec.read.columns import DatedColumns
from polyvec.read.contents import Contents
from polyvec.read.formats import format_of
from polyvec.read.walk import walk


def read(name, content=None):
    if content is not None:
        write_files(Path(), {name: content})
    items = list(found := Contents(Path(name)))
    return items, {member: error.cause for member, error in found.problems.items()}


@pytest.mark.parametrize("cte", ["8bit", "quoted-printable", "base64"])
@pytest.mark.parametrize(
    ("charset", "words"),
    [
        ("utf-8", "Grüße 😀"),
        ("iso-8859-1", "Grüße"),
        ("koi8-r", "Привет"),
        ("iso-2022-jp", "大阪城"),
        ("gb2312", "北京"),
    ],
)
def test_mail_in_any_encoding(charset, words, cte):
    [item], problems = read(
        "a.EML", bytes(mail(f"Re {words}", words, charset=charset, cte=cte, Cc='"Jö, B" <j@x.de>'))
    )
    assert (item.content.split(), problems) == (f"Re {words} {words}".split(), {})
    assert item.fields == {
        "from": "Ann Lee <ann@example.com>",
        "to": ["bo@example.org"],
        "cc": ["Jö, B <j@x.de>"],
        "subject": f"Re {words}",
    }
    assert item.date == "2020-03-03T23:30:00-08:00"


@pytest.mark.parametrize(
    ("named", "real"),
    [("iso-8859-1", "cp1252"), ("us-ascii", "utf-8"), ("iso-8859-1", "utf-8"), ("x-none", "cp1252")],
)
def test_mail_that_names_the_wrong_encoding(named, real):
    words = "Die Grüße kosten „fünf“ Euro, schöne Bücher für die Tür."
    [item], _ = read(
        "a.eml",
        f"From: a@b.c\r\nDate: never\r\nSubject: {words}\r\n"
        f"Content-Type: text/plain; charset={named}\r\n\r\n{words}".encode(real),
    )
    assert (item.content, item.date) == (f"{words}\n\n{words}", None)


@pytest.mark.parametrize(
    ("subject", "body", "quoted"),
    [
        (
            "Re: a",
            "Yes.\n\nOn 3 May 2020, Bo wrote:\n> Is it so?\n>\n> Say.\n\nIt is.",
            "On 3 May 2020, Bo wrote: > Is it so? > > Say.",
        ),
        ("RE: a", "Yes.\n\nFrom: Bo\nSent: Monday\n\nIs it so?", "From: Bo Sent: Monday Is it so?"),
        ("FW: a", "See.\n\n-----Original Message-----\nIs it so?", ""),
        ("a", "Here is the list:\n\nFrom here on, 3 > 2.", ""),
    ],
)
def test_a_reply_is_told_from_what_it_quotes(subject, body, quoted):
    items, _ = read("a.eml", bytes(mail(subject, body)))
    assert " ".join(word for own in items if own.is_quoted for word in own.content.split()) == quoted
    assert "".join(own.content for own in items) == f"{subject}\n\n{body}\n"


def test_the_html_form_is_read_when_the_plain_one_is_a_stub():
    message = mail("a", "See online.")
    message.add_alternative(
        '<p>The whole <b>story</b> is here.</p><blockquote type="cite"><p>Tell me.</p></blockquote>',
        subtype="html",
    )
    items, _ = read("a.eml", bytes(message))
    assert [(own.content.strip(), own.is_quoted) for own in items] == [
        ("a\n\nThe whole story is here.", False),
        ("> Tell me.", True),
    ]


def test_members_nest_and_what_is_unread_is_named():
    inner = mail(
        "Outer",
        "See this.",
        {"Straße.zip": zipped({"d/notes.txt": "Deep words.", "__MACOSX/._a": "x", "old.doc": "x"})},
    )
    inner.add_attachment(mail("Inner", "Forwarded words.", From="cy@example.net"))
    items, problems = read("Inbox", mbox(mail("First", "One.\nFrom now on, two."), inner))
    assert [(own.member, own.content.split()[-1]) for own in items] == [
        ("message 1", "two."),
        ("message 2", "this."),
        ("message 2 > Straße.zip > d/notes.txt", "words."),
        ("message 2 > message.eml", "words."),
    ]
    assert "\nFrom now" in items[0].content
    assert (items[2].inherited["subject"], items[2].date[:10], items[3].fields["from"]) == (
        "Outer",
        "2020-03-03",
        "cy@example.net",
    )
    assert "LibreOffice" in problems.pop("message 2 > Straße.zip > old.doc")
    assert not problems


def test_a_maildir_is_read_with_its_dotted_folders():
    names = [
        "m/cur/1700000000.M1P2.host.c:2,S",
        "m/.Sent/cur/1700000001.M1.a.py",
        "m/new/17.host",
        "m/enron/1.",
    ]
    write_files(
        Path(),
        dict.fromkeys(names, bytes(mail("a", "Words."))) | {"m/LICENSE": "From here: on\n", "m/.git/x": "y"},
    )
    assert {name: format_of(name) for name in walk("m").files} == dict.fromkeys(names, "eml") | {
        "m/LICENSE": "plain"
    }
    assert text_of(Path(names[0])).split() == ["a", "Words."]


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.bz2", "TAR.XZ"])
def test_tar_archives_and_one_cut_short(ending):
    with tarfile.open(name := f"a.{ending}", "w:" + ending[4:].lower()) as archive:
        for number in range(2):
            (entry := tarfile.TarInfo(f"../{number}.txt")).size = len(
                data := " ".join(map(str, range(number * 10**5 + 1))).encode()
            )
            archive.addfile(entry, io.BytesIO(data))
    items, problems = read(name)
    assert ({own.member for own in items}, problems) == ({"../0.txt", "../1.txt"}, {})
    assert read(name, Path(name).read_bytes()[: Path(name).stat().st_size // 2])[1]


def test_a_tar_with_a_bad_header_is_partly_read():
    with tarfile.open("a.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in ("a.txt", "b.txt"):
            (entry := tarfile.TarInfo(name)).size = 5
            archive.addfile(entry, io.BytesIO(b"words"))
    whole = Path("a.tar").read_bytes()
    for content in (whole[:1024], whole.replace(b"b.txt", b"c.txt")):
        items, problems = read("a.tar", content)
        assert (len(items), problems) == (1, {"": "it is damaged or cut short"})


def test_hidden_files_stay_out_of_an_archive():
    files = dict.fromkeys([".docker/config.txt", "a/.secret.txt", "./a.txt"], "Words.")
    items, _ = read("a.zip", zipped(files | {"m/.Sent/cur/1.host": bytes(mail("a", "Words."))}))
    assert [own.member for own in items] == ["./a.txt", "m/.Sent/cur/1.host"]


@pytest.mark.parametrize("start", ["ann at example.com  Mon Jan  6 10:00:00 2020", " Tue, 7 Jan 2020 9:00"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_mbox_is_cut_at_its_separators_alone(start, ending):
    one = f"From {start}\nSubject: a\n\nFrom Monday the 3rd of May 2020\n\n".replace("\n", ending)
    assert [own.content.split()[-1] for own in read("a.mbox", 2 * one)[0]] == ["2020"] * 2


def test_parts_as_mail_programs_really_send_them():
    message = mail("a", "Please view this message in a capable program.")
    message.add_alternative("<p>昨日は家族と大阪城を見に行きました。</p>" * 6, subtype="html")
    message.add_attachment(bytes(mail("Inner", "Forwarded words.")), "message", "rfc822", cte="base64")
    picture = as_bytes(Image.new("1", (99, 99)), "TIFF")
    message.add_attachment(picture, "image", "tiff", filename="fax.tif", cid="<fax>")
    (body, inner, fax), _ = read("a.eml", bytes(message))
    assert ("大阪城" in body.content, inner.fields["subject"], fax.member) == (True, "Inner", "fax.tif")


def test_a_mistyped_date_column_is_named():
    write_files(Path(), {"a.csv": "text,created\nsome words,2020-02-03\n"})
    [item] = found = Contents(Path("a.csv"), DatedColumns(date_column="shiped"))
    assert (item.date, "no column 'shiped'" in found.problems[""].cause) == (None, True)


def test_archives_end_at_their_limits(monkeypatch):
    content = b"words"
    for level in range(14):
        content = zipped({"a.zip" if level else "a.txt": content})
    assert "12 files deep" in "".join(read("deep.zip", content)[1].values())
    monkeypatch.setattr(contents, "SPARE", 0)
    items, problems = read("bomb.zip", zipped({"a.txt": "words", "b.txt": b"0" * 10**7}))
    assert ([own.content for own in items], "times its size" in problems[""]) == (["words"], True)


def test_slides_come_in_the_order_shown_with_their_notes():
    deck = pptx.Presentation()
    for title in ("Second", "First"):
        (slide := deck.slides.add_slide(deck.slide_layouts[5])).shapes.title.text = title
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    slide.shapes.add_table(1, 1, 0, 0, 99, 99).table.cell(0, 0).text = "A cell"
    deck.slides._sldIdLst.insert(0, deck.slides._sldIdLst[1])
    deck.core_properties.created = datetime.datetime(2019, 5, 6, 7, 8)
    deck.save("a.pptx")
    assert [(own.page, " ".join(own.content.split()), own.date) for own in read("a.pptx")[0]] == [
        (1, "First A cell Speak slowly.", "2019-05-06T07:08:00"),
        (2, "Second", "2019-05-06T07:08:00"),
    ]


def test_opendocument_and_epub():
    document, paragraph = opendocument.OpenDocumentText(), text.P(text="One")
    for part in (text.S(), text.Span(text="bo"), text.Span(text="ld")):
        paragraph.addElement(part)
    paragraph.addText(" word.")
    for part in (text.H(outlinelevel=1, text="Title"), paragraph):
        document.text.addElement(part)
    document.save("a.odt")
    assert read("a.odt")[0][0].content == "Title\n\nOne bold word."
    items = '<item id="b" href="b%201.xhtml"/><item id="a" href="a.xhtml"/>'
    package = f'<package><date>1851</date>{items}<itemref idref="a"/><itemref idref="b"/></package>'
    book = {"META-INF/container.xml": '<c><rootfile full-path="o/c.opf"/></c>', "o/c.opf": package}
    [item], _ = read(
        "a.epub", zipped(book | {"o/b 1.xhtml": "<p>Ishmael.</p>", "o/a.xhtml": "<p>Call me</p>"})
    )
    assert (item.content, item.date) == ("Call me\n\nIshmael.", "1851")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.srt",
            "1\r\n00:01:01,500 --> 00:01:03,000\r\n<i>Où</i>\r\nva\r\n\r\n"
            "2\r\n00:01:03,000 --> 00:01:04,000\r\n-t-il ?\r\n".encode("utf-16"),
        ),
        ("a.vtt", "WEBVTT\n\nNOTE x\n\n01:01.500 --> 01:04.000 align:start\n<v Ann>Où va -t-il&nbsp;?\n"),
        ("a.ass", "[Events]\nDialogue: 0,0:01:01.50,0:01:04.00,Main,,0,0,0,,{\\an8}Où\\Nva -t-il ?\n"),
    ],
)
def test_subtitles(name, content):
    [item], _ = read(name, content)
    assert (item.content, item.start_seconds, item.end_seconds) == ("Où va -t-il ?", 61.5, 64)


def test_dates_of_photos_documents_and_rows():
    (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = "2018:07:09 10:11:12"
    exif[0x0132] = "2024:01:01 00:00:00"
    picture, document = Image.new("RGB", (9, 9)), docx.Document()
    document.add_paragraph("Words.")
    document.core_properties.created = datetime.datetime(2017, 1, 2)
    document.save("a.docx")
    dates = {
        "a.jpg": (as_bytes(picture, "JPEG", exif=exif), ["2018-07-09T10:11:12"]),
        "a.png": (as_bytes(picture, "PNG"), [None]),
        "a.pdf": (as_bytes(picture, "PDF", creationDate="D:20160203040506+01'00'"), ["2016-02-03T04:05:06"]),
        "a.docx": (None, ["2017-01-02T00:00:00"]),
        "a.csv": (
            "text;Order Date\nsome words;03/02/2020\nmore words;13/02/2020\nlast words;\n",
            ["2020-02-03", "2020-02-13", None],
        ),
    }
    assert {name: [own.date for own in read(name, content)[0]] for name, (content, _) in dates.items()} == {
        name: own for name, (_, own) in dates.items()
    }
    items, problems = read("b.csv", "text,date\nsome words,03/02/2020\n")
    assert (items[0].date, "--date-order" in problems[""]) == (None, True)
    assert read(needs(DATA / "formats/phone.heic"))[0][0].date.startswith("20")
