import os
from pathlib import Path

from samples import write_files

from polyvec.core.saving import STORE_MARK
from polyvec.read.walk import walk


def names(paths):
    return sorted(os.path.relpath(path, "root") for path in paths)


def test_hidden_files_and_stores_are_passed_over():
    files = [
        "a.txt",
        "sub/b.txt",
        ".secret.txt",
        ".git/c.txt",
        "~$lock.docx",
        f"old/{STORE_MARK}",
        "old/d.txt",
    ]
    files.append("words/polyvec-model.json")
    write_files(Path("root"), dict.fromkeys(files, "x"))
    assert names(walk("root").files) == ["a.txt", "sub/b.txt"]


def test_links_are_followed_once_and_pipes_never_opened():
    write_files(Path(), {"root/real/a.txt": "x", "elsewhere/b.txt": "x"})
    for link, target in {
        "alias": "real",
        "real/loop": "..",
        "out": "../elsewhere",
        "dead.txt": "nothing",
    }.items():
        Path("root", link).symlink_to(target)
    os.mkfifo("root/pipe.txt")
    listing = walk("root")
    assert names(listing.files) == ["out/b.txt", "real/a.txt"]
    assert listing.closed == {"root/dead.txt": "a link to nothing"}
