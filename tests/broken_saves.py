"""Break the end of a training many times, each in a fork of this small process, and print what was left.

    python broken_saves.py kill|interrupt|full new|old TRIALS

A moment is a line of the saving code, or of a write, so the same seed breaks the same places on any machine.
"""

import json
import os
import random
import resource
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

from polyvec.cli import app
from polyvec.core import model_folder, saving
from polyvec.core.model_folder import is_model, open_model, save_model
from polyvec.core.saved import Saved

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


def state():
    """What is in the working folder, whichever number the arrays' file has."""
    files = {str(path): path.is_file() and path.read_bytes() for path in WORK.rglob("*")}
    if is_model(MODEL):
        description, _ = open_model(MODEL)
        files["arrays"] = files.pop(str(MODEL / description.pop("arrays")))
        files[str(MODEL / model_folder.MARK)] = description
    return files


def reset(start):
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir()
    if start:
        Toy().train(start)
    return state()


def at_each_line(action):
    def trace(frame, event, _):
        if frame.f_code.co_filename in WATCHED:
            if event == "line":
                action()
            return trace

    sys.settrace(trace)


def changing_lines(start):
    """Of the lines that run, those at which the disk has just changed or is about to."""
    reset(start)
    seen = []
    at_each_line(lambda: seen.append({str(path): path.stat().st_size for path in WORK.rglob("*")}))
    Toy().train("new")
    sys.settrace(None)
    return [at + side for at in range(len(seen) - 1) if seen[at] != seen[at + 1] for side in (0, 1)], len(
        seen
    )


def broken_run(fault, moment):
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
        app.app = lambda *_, **__: Toy().train("new")
        status = app.run([])
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stderr.flush()
        os._exit(status)


def main(fault, start, trials):
    os.fsync = lambda descriptor: None  # it guards against a power cut, and a killed process needs none
    start, choose = "old" if start == "old" else None, random.Random(0)
    whole = {"none": reset(None), "old": reset("old"), "new": reset("new")}
    if fault == "full":
        moments = [0, *(choose.randrange(own, own + 5000) for own in range(0, 60_000, 7000))][:trials]
    else:
        changing, total = changing_lines(start)
        moments = choose.sample(changing, min(len(changing), trials * 4 // 5))
        moments += choose.sample(range(total), trials - len(moments))
    for moment in moments:
        reset(start)
        status, said = broken_run(fault, moment)
        now = state()
        name = open_model(MODEL)[0]["name"] if is_model(MODEL) else "none"
        is_whole = all(now.get(part, own) == own for part, own in whole[name].items())
        if is_model(CHECKPOINT):
            open_model(CHECKPOINT)
        litter = [
            own for own in now.keys() - whole[name].keys() if "partial" in own or "checkpoint" not in own
        ]
        Toy().train("new")
        yield {
            "moment": moment,
            "status": status,
            "said": said,
            "left": name if is_whole else "mixed",
            "litter": litter,
            "is_mended": state() == whole["new"],
        }


if __name__ == "__main__":
    print(json.dumps(list(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))))
