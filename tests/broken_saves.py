"""Break the end of a training many times, each in a fork of this small process, and print what was left.

    python broken_saves.py toy|word2vec kill|interrupt|full new|old TRIALS

A moment is a line of the saving code, or of a write, so the same seed breaks the same places on any machine.
"""

import json
import os
import random
import resource
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from polyvec.cli import app
from polyvec.core import model_folder, saving
from polyvec.core.model_folder import is_model, open_model, save_model
from polyvec.core.saved import Saved
from polyvec.encoders.train import train_and_save

WORK = Path("work")
MODEL, CHECKPOINT = WORK / "model", WORK / "model.checkpoint"
WATCHED = {model_folder.__file__, saving.__file__}


class Toy(Saved):
    """Saves as a network does: checkpoints, then the model, then a picture of it."""

    kind, _FACTS, _ARRAYS = "toy", ("name_",), ("first_", "second_")

    def train(self, name):
        folder = self._checkpoint_folder(CHECKPOINT, MODEL)
        new = Toy()
        new.name_, new.first_, new.second_ = name, np.full(2000, ord(name[0])), np.arange(3000.0)
        save_model(folder, {"kind": "checkpoint"}, {"first": new.first_})
        self._conclude(new, None, folder, MODEL)

    def save(self, folder):
        super().save(folder)
        saving.write_text(folder / "curves.png", self.name_ * 20_000)


def train_toy(name):
    Toy().train(name)


def train_words(name):
    """As `polyvec train` does, but with a checkpoint at every chance. The next run carries on from it."""
    from samples import topic_texts

    from polyvec.encoders.words import training

    training.CHECKPOINT_SECONDS = 0
    if not (corpus := Path("corpus.txt")).exists():
        corpus.write_text("\n".join(topic_texts(50)), "utf-8")
    settings = {"dim": 8, "epochs": 3, "threads": 1, "sample": 0, "seed": ord(name[0])}
    train_and_save("word2vec", corpus, MODEL, settings, None, lambda *_: None, {})


@contextmanager
def little_room(size):
    """A write beyond this size fails part of the way through, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def state():
    """What is in the working folder, whichever number the arrays' file has."""
    files = {str(path): path.is_file() and path.read_bytes() for path in WORK.rglob("*")}
    if is_model(MODEL):
        description, _ = open_model(MODEL)
        files["arrays"] = files.pop(str(MODEL / description.pop("arrays")))
        files[str(MODEL / model_folder.MARK)] = description
    return files


def reset(train, start):
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir()
    if start:
        train(start)
    return state()


def at_each_line(action):
    def trace(frame, event, _):
        if frame.f_code.co_filename in WATCHED:
            if event == "line":
                action()
            return trace

    sys.settrace(trace)


def changing_lines(train, start):
    """Of the lines that run, those at which the disk has just changed or is about to."""
    reset(train, start)
    seen = []
    at_each_line(lambda: seen.append({str(path): path.stat().st_size for path in WORK.rglob("*")}))
    train("new")
    sys.settrace(None)
    changes = [at for at in range(len(seen) - 1) if seen[at] != seen[at + 1]]
    return [at + side for at in changes for side in (0, 1)], len(seen)


def broken_run(train, fault, moment):
    """Through the command line's own handling of errors. Gives its status and what it said."""
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        with open(reader) as said:
            text = said.read()
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), text
    status, lines = 99, iter(range(10**9))
    try:
        os.dup2(writer, 2)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if fault == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (moment, moment))
        else:
            number = signal.SIGKILL if fault == "kill" else signal.SIGINT
            at_each_line(lambda: next(lines) == moment and signal.raise_signal(number))
        app.app = lambda *_, **__: train("new")
        status = app.run([])
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stderr.flush()
        os._exit(status)


def main(train, fault, start, trials):
    os.fsync = lambda descriptor: None  # it guards against a power cut, and a killed process needs none
    start, choose = "old" if start == "old" else None, random.Random(0)
    whole = {"none": reset(train, None), "old": reset(train, "old"), "new": reset(train, "new")}
    if fault == "full":
        moments = [0, *(choose.randrange(own, own + 5000) for own in range(0, 60_000, 7000))][:trials]
    else:
        changing, total = changing_lines(train, start)
        moments = choose.sample(changing, min(len(changing), trials * 4 // 5))
        moments += choose.sample(range(total), trials - len(moments))
    for moment in moments:
        reset(train, start)
        status, said = broken_run(train, fault, moment)
        now = state()
        name = next(name for name, own in whole.items() if own.get("arrays") == now.get("arrays"))
        is_whole = all(now.get(part, own) == own for part, own in whole[name].items())
        if is_model(CHECKPOINT):
            open_model(CHECKPOINT)
        litter = [
            own for own in now.keys() - whole[name].keys() if "partial" in own or "checkpoint" not in own
        ]
        train("new")
        yield {
            "moment": moment,
            "status": status,
            "said": said,
            "left": name if is_whole else "mixed",
            "litter": litter,
            "is_mended": state() == whole["new"],
        }


if __name__ == "__main__":
    trainer = {"toy": train_toy, "word2vec": train_words}[sys.argv[1]]
    print(json.dumps(list(main(trainer, sys.argv[2], sys.argv[3], int(sys.argv[4])))))
