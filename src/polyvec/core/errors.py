"""Errors that a user can act on. The command line prints them without a traceback."""

from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class PolyvecError(Exception):
    """The work could not be done; the message says why and what to do next."""


class UsageError(PolyvecError, ValueError):
    """A setting or argument is wrong, whatever the data."""


class UnreadableFile(PolyvecError):
    """One file, or the rest of it, cannot be read. Other files are not affected."""

    def __init__(self, path: Path, cause: str, passing: bool = False) -> None:
        super().__init__(path, cause, passing)
        self.path = path
        self.cause = cause
        self.passing = passing  # The cause lies outside the file's content, as a permission does.

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.cause}."


class MalformedLine(UsageError):
    """Raised while a file is read, which then names the file."""

    def __init__(self, number: int, fault: str) -> None:
        super().__init__(f"line {number} {fault}")


class UnknownWord(PolyvecError, KeyError):
    __str__ = Exception.__str__  # a KeyError would show the message in quotes


class EmptyVocabulary(PolyvecError, ValueError):
    """A corpus, or the limits on its words, left nothing to learn from."""


class NotTrained(PolyvecError, AttributeError):
    """Something that `fit` sets was read before it."""


def or_raise(result: Result | UnreadableFile) -> Result:
    if isinstance(result, UnreadableFile):
        raise result
    return result


def check_k(k: int) -> None:
    if k < 1:
        raise UsageError(f"k is {k}; it must be at least 1.")


def is_interruption(error: BaseException) -> bool:
    """Lance reports a Ctrl-C that reaches it as an error of its own."""
    return isinstance(error, KeyboardInterrupt) or "error: KeyboardInterrupt" in str(error)
