"""Running a compiled parser in a process of its own, with a cap on memory and processor time.

Such a parser cannot be interrupted, and ends its process when memory runs out.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from polyvec.core.errors import UsageError

MEMORY, MEMORY_PER_BYTE = 2**30, 50
SECONDS, BYTES_PER_SECOND = 5, 2**19
START = "import sys; sys.path[:] = sys.argv[1:]; from polyvec.read.confined import serve; serve()"


def confined(work: Callable[..., Iterable[Any]], *arguments: Any, size: int) -> Iterator[Any]:
    """What `work` yields or raises. The caps grow with `size`, the bytes of markup that it should parse."""
    memory, seconds = MEMORY + MEMORY_PER_BYTE * size, SECONDS + size // BYTES_PER_SECOND
    command = [sys.executable, "-c", START, *map(str, sys.path)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin
        assert process.stdout
        try:
            with process.stdin:
                pickle.dump((work, arguments, memory, seconds), process.stdin)
            while not isinstance(part := pickle.load(process.stdout), Exception):
                yield part
        except (EOFError, pickle.UnpicklingError):
            part = MemoryError()
        finally:
            process.kill()
    if isinstance(part, MemoryError):
        raise UsageError(
            f"it takes over {memory >> 20:,} MB or {seconds:,} s to parse, far more than its size warrants; "
            "save it as plain text or CSV"
        )
    if not isinstance(part, StopIteration):
        raise part


def serve() -> None:
    work, arguments, memory, seconds = pickle.load(sys.stdin.buffer)
    for name, most in (("CORE", 0), ("CPU", seconds), ("AS", memory)):
        with suppress(ImportError, ValueError):  # Windows has no caps, and a lower one may be in force
            import resource

            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))
    end: Exception = StopIteration()
    try:
        for part in work(*arguments):
            sys.stdout.buffer.write(pickle.dumps(part))
    except (MemoryError, UsageError) as error:
        end = error
    except BaseException as error:  # the parsers' own kinds, such as Rust's panics, cannot be pickled
        end = ValueError(str(error))
    sys.stdout.buffer.write(pickle.dumps(end))
    sys.stdout.buffer.flush()
