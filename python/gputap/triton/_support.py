"""Which Tritons gputap knows, and how it tells the user what it has had to give up."""

import contextlib
import os

import triton

from .._library import Error

KNOWN_VERSIONS = ("3.6", "3.7", "3.8", "3.9")
IS_KNOWN = ".".join(triton.__version__.split(".")[:2]) in KNOWN_VERSIONS

_said: set[str] = set()


class Untraceable(Exception):
    """A kernel must run as it is. The text says why."""


def reason_of(error: Exception) -> str:
    text = str(error) if isinstance(error, Untraceable | Error) else repr(error)[:300]
    return text.rstrip(".")


def say(message: str) -> None:
    """Prints one line on stderr, once. A warning would not do: it can be turned into an error."""
    if message not in _said:
        _said.add(message)
        line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
        with contextlib.suppress(OSError):
            os.write(2, f"gputap: {line}\n".encode())
