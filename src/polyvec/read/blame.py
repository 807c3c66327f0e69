"""From whatever a decoder raises to a cause that the user can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polyvec.core.errors import UnreadableFile, UsageError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for whatever its decoder raises."""
    try:
        yield
    except (UnreadableFile, ImportError):
        raise
    except UsageError as error:
        raise UnreadableFile(path, str(error)) from error
    except MemoryError as error:
        raise UnreadableFile(path, "there is not enough memory to decode it", passing=True) from error
    except RecursionError as error:
        raise UnreadableFile(path, "its parts are nested too deeply") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno and type(error).__module__ == "builtins":
            raise UnreadableFile(path, os_cause(error), passing=True) from error
        detail = str(getattr(error, "strerror", None) or error).partition(" <")[0].rstrip(".")
        raise UnreadableFile(path, f"it is damaged, or not what its name says ({detail})") from error


def os_cause(error: OSError) -> str:
    cause = error.strerror or str(error)
    return cause[:1].lower() + cause[1:]
