"""Decoding in other processes, so that a decoder that crashes, hangs or swells costs only its file.

They are plain subprocesses: `multiprocessing` would import the user's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.places import is_remote
from polyvec.core.progress import gathered_notices, notice
from polyvec.read.blame import reading
from polyvec.read.caps import GAVE_UP, Watchdog, leave_no_core_dump, memory_capped, time_capped

Result = TypeVar("Result")

PATIENCE = 120  # seconds for one page, frame or picture
MOST_MEMORY = 2**34  # bytes, which hold the copies that the largest picture goes through
MARKUP_MEMORY, MEMORY_PER_BYTE = 2**30, 50
MARKUP_SECONDS, BYTES_PER_SECOND = 5, 2**19
GATHERING = 0.02  # seconds for which results wait for others, to share a message
PIPE = 2**20  # bytes, so that a picture passes without the two ends taking turns
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # its idle threads would spin and take memory
    "MALLOC_TOP_PAD_": str(2**25),  # or glibc gives each picture's memory back, and faults it in again
}
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import {}; polyvec.read.apart.serve()"


class Message(NamedTuple):
    results: list[Any]
    notices: list[str]
    is_last: bool = False
    error: Exception | None = None
    epitaph: str | None = None  # the cause, should the process end before its next message


def apart(path: Path, read: Callable[..., Iterable[Result]], *arguments: Any) -> Iterator[Result]:
    """Stream `read(path, *arguments)` from a decoding process. Whatever goes wrong is blamed on the file."""
    if _server:  # this is one already
        with reading(path):
            yield from read(path, *arguments)
        return
    decoder, message = free_decoder(), Message([], [])
    try:
        decoder.ask(path, read, arguments)
        while not message.is_last:
            message = decoder.answer(path, message.epitaph)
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
    if _server and time.monotonic() - _server.armed_at > _server.patience / 10:
        _server.arm()


@contextmanager
def in_proportion(size: int) -> Iterator[None]:
    """In a decoding process, narrow the caps to what parsing `size` bytes of markup should take."""
    if not _server:
        yield
        return
    memory = min(MOST_MEMORY, MARKUP_MEMORY + MEMORY_PER_BYTE * size)
    seconds = MARKUP_SECONDS + size // BYTES_PER_SECOND
    cause = (
        f"it takes over {memory >> 20:,} MB or {seconds:,} s to parse, far more than its size warrants; "
        "save it as plain text or CSV"
    )
    _server.tell(Message([], [], epitaph=cause))  # a compiled parser ends its process when memory runs out
    try:
        with memory_capped(memory), time_capped(seconds):
            yield
    except MemoryError:
        raise UsageError(cause) from None
    finally:
        _server.tell(Message([], []))


class Decoder:
    """The parent's end of a decoding process, which lives until its input is closed. It imports `modules`."""

    def __init__(self, *modules: str) -> None:
        self.process: Any
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-c",
                PROGRAM.format(", ".join((__name__, *modules))),
                *map(os.path.abspath, sys.path),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT,
            start_new_session=True,  # Ctrl-C is for the parent, which would take it here for a crash
        )
        widen(self.process.stdout)
        self._is_ready = False

    def ask(self, path: Path, read: Any, arguments: tuple[Any, ...]) -> None:
        self._is_ready = self._is_ready or bool(self.process.stdout.readline())
        if not self._is_ready:
            raise PolyvecError(f"Cannot start {sys.executable} to decode files. Install polyvec again.")
        with suppress(BrokenPipeError):  # `answer` says why
            send((working_folder(), keys_for(path), PATIENCE, path, read, arguments), self.process.stdin)

    def answer(self, path: Path, epitaph: str | None) -> Message:
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise UnreadableFile(path, epitaph or cause_of(self.process.wait()), not epitaph) from None

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:
            pass


def widen(pipe: Any) -> None:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # the user's allowance is spent
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE)


def start_decoders(number: int, *modules: str) -> None:
    """Have so many get ready while the caller does something else, such as loading a model."""
    _idle.extend([Decoder(*modules) for _ in range(number - len(_idle))])


def free_decoder() -> Decoder:
    with suppress(IndexError):
        while (decoder := _idle.pop()).process.poll() is not None:
            decoder.close()
        return decoder
    return Decoder()


def working_folder() -> str:
    with suppress(FileNotFoundError):  # it may have been removed under a server
        return os.getcwd()
    return os.curdir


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


class Server(Watchdog):
    """A decoding process's own end."""

    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a decoder's chatter must not get among the answers
        self._answers.write(b"ready\n")
        self._answers.flush()

    def answer_one(self) -> None:
        folder, keys, self.patience, path, read, arguments = pickle.load(sys.stdin.buffer)
        os.chdir(folder)
        os.environ.update(keys)
        self.arm()
        for message in messages_of(apart(path, read, *arguments)):
            self.tell(message)

    def tell(self, message: Message) -> None:
        self.rest()  # the parent may be busy for long
        send(message, self._answers)
        if not message.is_last:
            self.arm()


def serve() -> None:
    """The main function of a decoding process."""
    global _server
    try:
        _server = Server()
        leave_no_core_dump()
        with memory_capped(MOST_MEMORY):
            while True:
                _server.answer_one()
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
_server: Server | None = None
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
