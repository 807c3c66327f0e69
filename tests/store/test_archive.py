import csv
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import lance
import numpy as np
import pytest
from archive_samples import BRIEF, LETTER, as_bytes, mail, mbox, page, photographed, zipped
from lance.file import LanceFileReader
from PIL import Image
from samples import NOTES, photo, write_files, write_pdf

import polyvec
from polyvec.store import exact, survey
from polyvec.store.filters import tags_of
from polyvec.vision.pages import looks_printed

ORIGINAL = "The boiler in the cellar has burst, and the water stands a foot deep."
REPLIES = [
    mail(
        "Re: Boiler",
        f"Noted, thanks {number}.\n\nOn 3 March 2020, Ann wrote:\n> {ORIGINAL[:28]}\n> {ORIGINAL[29:]}",
        From="bo@example.org",
        To="Ann Lee <ann@example.com>",
        Date=f"{number + 4} Mar 2020 10:00 +0000",
    )
    for number in range(12)
]
FILES = {
    "inbox.mbox": mbox(
        mail(
            "Boiler",
            ORIGINAL,
            {"docs.zip": zipped({"lease.md": NOTES["lease.md"], "secret.key.txt": "Zanzibar"})},
        ),
        *REPLIES,
    ),
    "old.eml": bytes(
        mail(
            "=Pipes",
            "A plumber mended the leaking pipe.",
            Date="31 Dec 2019 23:59 +1300",
            Cc="Cy <cy@example.net>",
        )
    ),
    "orders.csv": "id,text,City,date\nA1,Fresh bread for the canteen,St. Louis,2020\n"
    "A2,Salt and flour for the kitchen,Köln,2021-06-01\n",
    "japan.txt": "昨日は家族と大阪城を見に行きました。",
    "bread.txt": NOTES["bread.txt"],
    "box.pst": "x",
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    (store := polyvec.Store(folder / "store")).index(
        write_files(folder / "files", FILES), text_model="minilm"
    )
    return store


def names(hits):
    return [own.id or own.member or own.path.name for own in hits]


def test_an_attachment_names_its_parent_and_has_its_fields(archive):
    [hit] = archive.search("when is the rent due", k=1)
    assert (hit.member, hit.parent) == (
        "message 1 > docs.zip > lease.md",
        f"{hit.path} > message 1 > docs.zip",
    )
    assert (hit.fields["subject"], hit.date[:10]) == ("Boiler", "2020-03-03")


def test_quoted_replies_do_not_crowd_the_results_but_are_counted(archive, command):
    assert names(archive.search("flood in the basement from a burst pipe", k=2)) in (
        ["message 1", "old.eml"],
        ["old.eml", "message 1"],
    )
    assert names(archive.search("burst boiler water", k=1, after="2020-03-15")) == ["message 13"]
    said = command("search", "has burst, and the water", "--exact", "--store", archive.path, "-k", 1)
    assert "13 matches for has burst, and the water in 13 items of 1 file. Replies quote 12 of them." in said
    assert "1 file could not be read in full" in said


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"before": "2020"}, ["old.eml"]),
        ({"after": "2020", "before": "2020-03"}, ["A1"]),
        ({"after": "2020-03-14"}, ["A2", "message 12", "message 13"]),
        ({"where": {"recipient": "CY"}}, ["old.eml"]),
        ({"where": ["from=bo@example.org", "to=ann lee"], "before": "2020-03-05"}, ["message 2"]),
        ({"where": ["city=KÖLN", "city=st. louis"]}, ["A1", "A2"]),
        ({"where": {"subject": "*pipe*", "from": "*@example.com"}}, ["old.eml"]),
        ({"where": {"city": "st_ louis"}}, []),
        ({"where": {"city": "' OR 1=1 (.*)\\"}}, []),
    ],
)
def test_filters_give_exactly_the_right_items(archive, filters, wanted):
    assert sorted(names(archive.search("things", k=100, **filters))) == wanted


def test_every_address_of_an_irregular_header_is_a_value():
    tags = tags_of({"to": ["Smith, John <john@x.com>, bob@y.com"]}).split("\n")
    assert {"to=john@x.com", "recipient=bob@y.com"} < set(tags)


def test_phrases_in_quotes_must_stand_there(archive):
    assert names(archive.search('"for the" salt')) == ["A2", "A1"]
    assert names(archive.search('“the rent” "on leaving"')) == ["message 1 > docs.zip > lease.md"]
    assert archive.search('"rent the"') == []


def test_words_are_found_inside_japanese_and_in_fields(archive):
    assert names(archive.find("大阪")) == names(archive.search("大阪", k=1)) == ["japan.txt"]
    assert (names(archive.find("cy@example.net")), names(archive.find("köln"))) == (["old.eml"], ["A2"])


def test_the_command_writes_a_table_and_says_when_nothing_matches(archive, command):
    command("search", "plumber", "--store", archive.path, "--where", "cc=cy", "-o", "hits.csv")
    [row] = csv.DictReader(Path("hits.csv").read_text().splitlines())
    assert (row["subject"], row["cc"], row["date"][:10]) == ("'=Pipes", "Cy <cy@example.net>", "2019-12-31")
    assert "Nothing matches" in command("search", "quantum chromodynamics", "--store", archive.path)
    assert "has the field 'sender'" in command("search", "a", "--where", "sender=x", "--store", archive.path)
    assert "Write a date as" in command(
        "search", "a", "--after", "03/02/2020", "--store", archive.path, status=2
    )
    assert "readpst" in command("status", "--store", archive.path)


@pytest.mark.parametrize(
    ("phrase", "text", "times"),
    [
        ("cat", "Cat, cats, bobcat, CAT.", 2),
        ("cat*", "Cat, cats, bobcat", 2),
        ("the office's café", "THE\n> oﬃce’s cafe\u0301", 1),
        ("well-known agreement", "well-\nknown agree-\nment", 1),
        ("third-party", "thirdparty, third-party, third party", 2),
        ("fırsat", "fırsat", 1),
        ("a.b (c)", "a.b (c) axb c", 1),
        ("大阪城 abc", "は大阪\n城 ａｂｃを", 1),
    ],
)
def test_what_counts_as_the_same_words(phrase, text, times):
    assert len(exact.pattern_for(phrase).findall(text)) == times


def test_every_match_is_found_across_passages_and_batches(store, monkeypatch):
    monkeypatch.setattr(exact, "ROWS_AT_ONCE", 3)
    choose = random.Random(0)
    texts = {
        f"{n}.txt": "".join(
            choose.choice(["red", "blue", "green"]) + choose.choice([" ", " ", "\r\n", "\n\n  "])
            for _ in range(1500)
        )
        for n in range(2)
    }
    store.index(write_files(Path("files"), texts))
    for phrase in ("red blue", "green red blue blue"):
        wanted = [
            (name, *own.span())
            for name, text in texts.items()
            for own in re.finditer(phrase.replace(" ", r"\s+"), text)
        ]
        assert [(own.path.name, own.start_char, own.end_char) for own in store.find(phrase)] == wanted


def traces(store, word):
    """In any version's rows, deleted ones too, and in the bytes of any file."""
    table = lance.dataset(store.path / "items.lance")
    assert len(table.versions()) == 1
    assert sum(own.physical_rows for own in table.get_fragments()) == table.count_rows()
    assert len([*store.path.glob("items.lance/data/*")]) == sum(
        len(own.data_files()) for own in table.get_fragments()
    )
    return [
        path.parent.parent.name
        for path in store.path.rglob("*")
        if path.is_file() and word in path.read_bytes()
    ]


def indexed_letters(store):
    """The keyword index packs its words, so they are counted instead."""
    parts = (LanceFileReader(str(own)).read_all().to_table() for own in store.path.rglob("*_tokens.lance"))
    return sum(own["_token_total_length"][0].as_py() for own in parts)


@pytest.mark.parametrize("how", ["deleted", "edited", "excluded", "alone"])
def test_a_removed_files_words_leave_the_disk(store, notes, how):
    store.path.mkdir(0o755)
    if how == "alone":  # in a fragment of its own
        store.index(notes)
    store.index(write_files(notes, {"secret.txt": "qzxwvkjpfh"}))
    assert traces(store, b"qzxwvkjpfh")
    if how != "excluded":
        (notes / "secret.txt").write_text("nothing") if how == "edited" else (notes / "secret.txt").unlink()
    store.index(exclude=["SECRET.*"] * (how == "excluded"))
    assert not traces(store, b"qzxwvkjpfh")
    (fresh := polyvec.Store("fresh")).index(notes, exclude=store.status().exclude)
    assert indexed_letters(store) == indexed_letters(fresh)
    assert (store.path.stat().st_mode & 0o777, store.search("bread", k=1)[0].path.name) == (
        0o700,
        "bread.txt",
    )


def test_what_an_interrupted_run_left_on_the_disk_goes_too(store, notes):
    store.index(notes)
    (store.path / "items.lance/data/staged.lance").write_text("qzxwvkjpfh")
    store.index()
    assert not traces(store, b"qzxwvkjpfh")


def test_exclusions_are_remembered_and_reach_into_archives(store, notes):
    write_files(notes, {"a.zip": zipped({"keys/a.txt": "Zanzibar", "b.txt": "Timbuktu"})})
    store.index(notes)
    store.index(exclude=["keys", "sea/*.txt", notes.parent.name])
    store.index(notes)
    assert [len(store.find(own)) for own in ("Zanzibar", "moon", "Timbuktu")] == [0, 0, 1]
    store.index(exclude="!keys")
    assert [len(store.find(own)) for own in ("Zanzibar", "moon")] == [1, 0]


def test_a_long_run_is_announced(command, notes, monkeypatch):
    for name in ("LONG", "FEW_FILES"):
        monkeypatch.setattr(survey, name, 0)
    said = command("index", write_files(notes, {"a.eml": FILES["old.eml"], "a.pst": "x"}))
    assert "To index: 3 documents (0.0 MB), 1 mail file (0.0 MB)." in said
    assert "Cannot read 1 file: .pst files are not supported; convert" in said
    assert "roughly 1 minute" in said


def test_print_is_told_from_other_pictures():
    sheet, random = page(LETTER), np.random.default_rng(0)
    assert all(
        map(
            looks_printed,
            [sheet, sheet.rotate(90, expand=True), photographed(sheet, 7, random), photo("page.png")],
        )
    )
    assert not any(
        map(
            looks_printed,
            [
                *map(photo, ("astronaut.png", "brick.png", "coffee.png", "grass.png")),
                Image.new("L", (1, 900)),
            ],
        )
    )


def scans(folder):
    letter, brief = page(LETTER), page(BRIEF)
    files = {
        "a.tif": as_bytes(
            letter.convert("1"), "TIFF", save_all=True, append_images=[brief.rotate(180).convert("1")]
        ),
        "b.eml": bytes(mail("Scan", "Attached.", {"scan.pdf": as_bytes(letter, "PDF", resolution=150)})),
        "c.jpg": as_bytes(photographed(brief, -6, np.random.default_rng(0)).rotate(90, expand=True), "JPEG"),
        "d.jpg": as_bytes(photo("coffee.png"), "JPEG"),
    }
    write_pdf(write_files(folder, files) / "e.pdf", ["Plain words.", None, None])
    return folder


def test_without_tesseract_the_unread_pages_are_named(store, tiny_siglip, monkeypatch):
    monkeypatch.setenv("PATH", "")
    done = store.index(scans(Path("scans")), image_model=tiny_siglip)
    told = {
        Path(path).name: own.partition(": its words are unread; install Tesseract")[0]
        for path, own in done.partly_read.items()
    }
    assert (told["a.tif"], told["b.eml"], told["e.pdf"], len(told)) == (
        "pages 1-2",
        "scan.pdf, page 1",
        "pages 2-3",
        4,
    )
    assert store.status().partly_read == done.partly_read == store.index().partly_read
    assert {(own.path.name, own.match) for own in store.search(like="scans/a.tif")} >= {("e.pdf", "picture")}


@pytest.mark.large
def test_a_later_run_reads_the_scans_in_english_and_german(store, tiny_siglip, monkeypatch):
    if not shutil.which("tesseract"):
        pytest.skip("Tesseract is absent")
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        store.index(scans(Path("scans")), image_model=tiny_siglip, text_model="minilm")
    done = store.index()
    assert (done.encoded, done.unchanged, done.partly_read) == (4, 1, {})
    assert [(own.path.name, own.page) for own in store.find("beams on the north side")] == [
        ("a.tif", 1),
        ("b.eml", 1),
    ]
    assert [(own.path.name, own.page) for own in store.find("übergeben Sie die Schlüssel")] == [
        ("a.tif", 2),
        ("c.jpg", None),
    ]
    assert sorted(names(store.search('"die Schlüssel"', kind="image"))) == ["a.tif", "c.jpg"]
    assert {own.page for own in store.find("markers of the coins")} == {2, 3}
    monkeypatch.setenv("PATH", "")
    assert store.index().unchanged == 5


@pytest.mark.large
def test_speech_is_written_in_its_language_and_exported(store, command):
    if not shutil.which("espeak-ng"):
        pytest.skip("eSpeak is absent")
    os.mkdir("talks")
    for name, words in (("de", BRIEF[:170]), ("en", LETTER[:126])):
        subprocess.run(["espeak-ng", "-v", name, "-s", "140", "-w", f"talks/{name}.wav", words], check=True)
    store.index("talks", text_model="minilm")
    assert [own.fields["language"] for own in store.find("north side")] == ["en"]
    store.export("all.txt")
    assert "north side" in Path("all/en.wav.txt").read_text()
    # Whisper cannot place eSpeak's German by itself.
    [(path, problem)] = store.index(language="German").partly_read.items()
    assert (Path(path).name, problem) == (
        "en.wav",
        "speech that sounds English was written as German, perhaps translated",
    )
    command("export", store.path, "--under", "talks/de.wav", "-o", "de.srt")
    assert re.match(r"(?s)1\n00:00:0\d,\d{3} --> 00:00:\d\d,\d{3}\n.* (die|der) ", Path("de.srt").read_text())
