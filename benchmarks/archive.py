"""An archive of 10,000 mails with attachments, and of scans, built from BBC News and Multi30k."""

import gzip
import io
import mailbox
import random
import shutil
import sys
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import numpy as np
from common import DATA, WORK, coco, line, news, race, rows, run_program, unpacked

import polyvec
from polyvec.read.contents import Contents
from polyvec.read.scenes import picture_of
from polyvec.vision.pages import looks_printed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from archive_samples import as_bytes, mail, page, photographed, zipped

MAILS, PAGES = 10_000, 60
ENGLISH = [own.split() for own in news()[0]]
GERMAN = [row["de"] for row in rows(DATA / "translation/multi30k-en-de.tsv.gz")]
ENCODINGS = {
    "utf-8": "ß😀",
    "iso-8859-1": "Grüße",
    "cp1252": "5€",
    "koi8-r": "Привет",
    "iso-2022-jp": "大阪城",
    "gb2312": "北京",
    "utf-16": "é",
}


def words(choose, count):
    article = choose.choice(
        [own for own in choose.choices(ENGLISH, k=30) if len(own) > count] or [max(ENGLISH, key=len)]
    )
    start = choose.randrange(len(article) - count)
    return [own.encode("ascii", "ignore").decode() or "a" for own in article[start : start + count]]


def planted(choose, count, phrase):
    """In wrapped lines, anywhere."""
    own, place = words(choose, count), choose.randrange(count)
    own[place:place] = phrase.split()
    return "\n".join(" ".join(own[at : at + 11]) for at in range(0, len(own), 11))


def attachment(number, text):
    import docx

    if (form := number // 5 % 5) == 0:
        (document := docx.Document()).add_paragraph(text)
        document.save(content := io.BytesIO())
        return {"report.docx": content.getvalue()}
    forms = {
        "notes.txt": text.encode("utf-16"),
        "a.zip": zipped({"in/a.md": text}),
        "a.html": f"<p>{text}".encode(),
        "log.txt.gz": gzip.compress(text.encode()),
    }
    return dict([[*forms.items()][form - 1]])


def build_mail(folder):
    """A third each as .eml files, an mbox and a Maildir. Returns the phrases' counts and the mails' facts."""
    choose, phrases, facts, earlier = random.Random(0), {}, [], ""
    (folder / "eml").mkdir(parents=True)
    boxes = mailbox.mbox(folder / "inbox.mbox"), mailbox.Maildir(folder / "maildir")
    for number in range(MAILS):
        charset, odd = [*ENCODINGS.items()][number % 7]
        phrase, subject = f"planted {odd} code {number}x", f"Matter {number}"
        body, attached, phrases[phrase] = planted(choose, choose.randint(40, 260), phrase), {}, 1
        if number % 4 == 3:
            phrases[f"code {number - 1}x"] = 2
            body, subject = (
                f"{body}\n\nOn 1 May, Ann wrote:\n> "
                + earlier.encode("ascii", "ignore").decode().replace("\n", "\n> "),
                f"Re: {subject}",
            )
            phrases.pop(
                next(own for own in phrases if own.startswith("planted") and own.endswith(f" {number - 1}x"))
            )
        if number % 5 == 0:
            attached, phrases[f"attached Straße {number}y"] = (
                attachment(number, planted(choose, 350, f"attached Straße {number}y")),
                1,
            )
        sent, sender = (
            datetime(2015, 1, 1, tzinfo=UTC) + timedelta(hours=choose.randrange(70_000)),
            f"p{choose.randrange(200)}@example.com",
        )
        transfer = "base64" if charset == "utf-16" else choose.choice(["8bit", "base64", "quoted-printable"])
        message, earlier = (
            mail(subject, body, attached, charset, transfer, From=sender, Date=format_datetime(sent)),
            body,
        )
        if charset == "utf-16":  # which the email package cuts at line feeds before encoding
            part = next(own for own in message.walk() if own.get_content_type() == "text/plain")
            part.set_content(body.encode("utf-16"), "text", "plain", params={"charset": charset})
        facts.append((subject, sender, sent.date().isoformat()))
        boxes[number % 3].add(bytes(message)) if number % 3 < 2 else (
            folder / f"eml/{number}.eml"
        ).write_bytes(bytes(message))
    boxes[0].close()
    return phrases, facts


def mails():
    shutil.rmtree(folder := WORK / "archive", ignore_errors=True)
    (phrases, facts), store, choose = (
        build_mail(folder / "mail"),
        polyvec.Store(folder / "store"),
        random.Random(1),
    )
    start, done = time.perf_counter(), store.index(folder / "mail")
    whole = time.perf_counter() - start
    line(
        "index",
        f"{whole:.0f} s",
        f"{store.status().items:,} passages",
        f"{len(done.skipped | done.partly_read)} problems",
    )

    encoder, files = store.encoder_for("text"), [own for own in (folder / "mail").rglob("*") if own.is_file()]
    texts = [item.content for own in files for item in Contents(own)]
    tenth = texts[::10]
    seconds, _ = race(
        {
            "reading": lambda: [list(Contents(own)) for own in files],
            "splitting": lambda: encoder.splitter.split(texts),
            "a tenth": lambda: encoder.encode_passages(tenth),
        },
        1,
    )
    encoding = seconds["a tenth"] * sum(map(len, texts)) / sum(map(len, tenth)) - seconds["splitting"]
    line(
        *(f"{name} {seconds[name]:.1f} s" for name in ("reading", "splitting")),
        f"encoding {encoding:.0f} s",
        (seconds["reading"] + seconds["splitting"]) / encoding,
    )

    sample, start = choose.sample(sorted(phrases), 300), time.perf_counter()
    line(
        "exact counts right",
        np.mean([len(store.find(own)) == phrases[own] for own in sample]),
        f"{(time.perf_counter() - start) / len(sample):.2f} s each",
    )
    right = 0
    for _ in range(30):
        sender, (after, before) = choose.choice(facts)[1], sorted(own[2] for own in choose.sample(facts, 2))
        hits = store.search("news", k=1000, where={"from": sender}, after=after, before=before)
        right += {own.fields["subject"] for own in hits} == {
            own[0] for own in facts if own[1] == sender and after <= own[2] < before
        }
    line("filters right", right, 30)
    line(
        "the command, --exact",
        race(
            {"": lambda: run_program("-m", "polyvec", "search", "--exact", sample[0], "--store", store.path)}
        )[0][""],
    )
    next((folder / "mail/eml").iterdir()).unlink()
    line("removing one file", race({"": store.index}, 1)[0][""])


def scans():
    """English and German pages, as PDFs, fax-like TIFFs and photos. Each has five phrases of three words."""
    shutil.rmtree(folder := WORK / "scans", ignore_errors=True)
    (folder / "pages").mkdir(parents=True)
    choose, noise, wanted = random.Random(2), np.random.default_rng(2), []
    for number in range(PAGES):
        text = " ".join(choose.sample(GERMAN, 16)).split() if number % 2 else words(choose, 200)
        sheet, form = (
            page(" ".join(text), (1654, 2339), choose.randint(26, 34)),
            ("pdf", "tif", "jpg")[number % 3],
        )
        sheet = (
            photographed(sheet, choose.uniform(-8, 8), noise)
            if form == "jpg"
            else sheet.rotate(choose.uniform(-1.5, 1.5), 3, fillcolor=255)
        )
        sheet = sheet.point(lambda level: 255 * (level > 140), "1") if form == "tif" else sheet
        (path := folder / f"pages/{number}.{form}").write_bytes(
            as_bytes(sheet, {"pdf": "PDF", "tif": "TIFF", "jpg": "JPEG"}[form], resolution=200)
        )
        wanted += [(path, " ".join(text[at : at + 3])) for at in choose.sample(range(len(text) - 3), 5)]
    start, store = time.perf_counter(), polyvec.Store(folder / "store")
    done = store.index(folder / "pages")
    seconds, found = (
        time.perf_counter() - start,
        [any(own.path == path for own in store.find(phrase)) for path, phrase in wanted],
    )
    line(
        "scanned phrases found",
        np.mean(found),
        len(found),
        f"{seconds / PAGES:.1f} s a page",
        f"{len(done.partly_read)} problems",
    )
    line(
        "missed",
        *(f"{path.name}: {phrase}" for (path, phrase), own in zip(wanted, found, strict=True) if not own),
    )


def photos():
    pictures = [
        picture_of(own)
        for folder in (coco()[0], unpacked("images/imagenet-sample.tar") / "images")
        for own in sorted(folder.iterdir())
    ]
    seconds, found = race({"": lambda: list(map(looks_printed, pictures))}, 1)
    line(
        "photos taken for print",
        sum(found[""]),
        len(pictures),
        f"{1000 * seconds[''] / len(pictures):.0f} ms each",
    )


if __name__ == "__main__":
    for part in (mails, scans, photos):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
