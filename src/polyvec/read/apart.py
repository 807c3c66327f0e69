"""Decoding in other processes, so that a decoder that crashes or hangs costs only its file.

They are plain subprocesses: `multiprocessing` would import the user's script again.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from polyvec.core.errors import PolyvecError, UnreadableFile
from polyvec.core.places import is_remote
from polyvec.core.progress import gathered_notices, notice
from polyvec.read.blame import reading

Result = TypeVar("Result")

PATIENCE = 120  # seconds for one page, frame or picture
GATHERING = 0.02  # seconds for which results wait for others, to share a message
GAVE_UP = 1  # faulthandler's exit status
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from polyvec.read.apart import serve; serve()"


class Message(NamedTuple):
    results: list[Any]
    notices: list[str]
    is_last: bool = False
    error: Exception | None = None


def apart(path: Path, read: Callable[..., Iterable[Result]], *arguments: Any) -> Iterator[Result]:
    """Stream `read(path, *arguments)` from a decoding process. Whatever goes wrong is blamed on the file."""
    if _watchdog:  # this is one already
        with reading(path):
            yield from read(path, *arguments)
        return
    try:
        decoder = _idle.pop()
    except IndexError:
        decoder = Decoder()
    if decoder.process.poll() is not None:
        decoder.close()
        decoder = Decoder()
    message = Message([], [])
    try:
        decoder.ask(path, read, arguments)
        while not message.is_last:
            message = decoder.answer(path)
            for text in message.notices:
                notice(text)
            if message.is_last:
                _idle.append(decoder)
            yield from message.results
    finally:
        if not message.is_last:
            decoder.close()
    if message.error:
        raise message.error


def once_apart(path: Path, read: Callable[..., Result], *arguments: Any) -> Result:
    """Like `apart`, for a function with one result."""
    [result] = apart(path, partial(alone, read), *arguments)
    return result


def alone(read: Callable[..., Result], *arguments: Any) -> list[Result]:
    return [read(*arguments)]


def still_working() -> None:
    """For a reader that can go through many frames without a result."""
    if _watchdog and time.monotonic() - _watchdog.armed_at > _watchdog.patience / 10:
        _watchdog.arm()


class Decoder:
    """The parent's end of a decoding process, which lives until its input is closed."""

    def __init__(self) -> None:
        self.process: Any
        self.process = subprocess.Popen(
            [sys.executable, "-c", PROGRAM, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent, which would take it here for a crash
        )
        if not self.process.stdout.readline():
            self.close()
            raise PolyvecError(f"Cannot start {sys.executable} to decode files. Install polyvec again.")

    def ask(self, path: Path, read: Any, arguments: tuple[Any, ...]) -> None:
        with suppress(BrokenPipeError):  # `answer` says why
            send((os.getcwd(), keys_for(path), PATIENCE, path, read, arguments), self.process.stdin)

    def answer(self, path: Path) -> Message:
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise UnreadableFile(path, cause_of(self.process.wait()), passing=True) from None

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:
            pass


def keys_for(path: Path) -> dict[str, str]:
    """A program may set its bucket's keys after the process has started."""
    return {name: own for name, own in os.environ.items() if name[:4] == "AWS_"} if is_remote(path) else {}


def cause_of(status: int) -> str:
    if status == GAVE_UP:
        return f"its decoder made no progress for {PATIENCE:g} s"
    if status == -9:
        return "its decoder was killed, probably for want of memory"
    return f"its decoder crashed ({signal.strsignal(-status) if status < 0 else status})".lower()


def send(message: Any, pipe: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


class Watchdog:
    """Ends the process. faulthandler's timer works even while a decoder holds the GIL."""

    patience = armed_at = 0.0

    def arm(self) -> None:
        faulthandler.dump_traceback_later(self.patience, exit=True)
        self.armed_at = time.monotonic()


def serve() -> None:
    """The main function of a decoding process."""
    global _watchdog
    _watchdog, answers = Watchdog(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a decoder's chatter must not get among the answers
    answers.write(b"ready\n")
    answers.flush()
    try:
        while True:
            folder, keys, _watchdog.patience, path, read, arguments = pickle.load(sys.stdin.buffer)
            os.chdir(folder)
            os.environ.update(keys)
            _watchdog.arm()
            for message in messages_of(apart(path, read, *arguments)):
                faulthandler.cancel_dump_traceback_later()  # the parent may be busy for long
                send(message, answers)
                if not message.is_last:
                    _watchdog.arm()
            del path, arguments, message
    except BaseException:  # the parent has gone, or a decoder in Rust has panicked
        os._exit(GAVE_UP + 1)


def messages_of(results: Iterator[Any]) -> Iterator[Message]:
    held, since, failure = list[Any](), time.monotonic(), None
    with gathered_notices() as notices:
        try:
            for result in results:
                if held and time.monotonic() - since > GATHERING:
                    yield Message(held, [])
                    held, since = [], time.monotonic()
                held.append(result)
        except (PolyvecError, ImportError) as error:
            failure = error
    yield Message(held, notices, True, failure)


_idle: list[Decoder] = []
_watchdog: Watchdog | None = None
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
