"""The scopes, marks, counters and roles that a kernel's author writes."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Literal

from cutlass import Int32, Int64
from cutlass._mlir import ir
from cutlass.cute.typing import Int as Integer

from .._sites import Site
from ._kernel import WARP_THREADS, Kernel
from ._launch import finish_module

MOST_THREADS = 1024


def scope(
    name: str, *, value: Integer | None = None, bytes: int = 0, flops: int = 0
) -> AbstractContextManager[None]:
    """Times a `with` block. `bytes` and `flops` are the work of one pass through it.

    `value` is a 32-bit integer, such as a tile's number, by which the statistics are broken down.
    """
    return _span(_site(name, "work", bytes, flops), value)


def wait(name: str, *, value: Integer | None = None) -> AbstractContextManager[None]:
    """Times a `with` block in which the warp waits for another."""
    return _span(_site(name, "wait"), value)


def mark(name: str) -> None:
    """Records an instant."""
    site, kernel = _site(name, "work"), Kernel.current(finish_module)
    kernel.call("gputap_mark", kernel.number_of(site))


def counter(name: str, value: Integer) -> None:
    """Records a signed 64-bit integer."""
    site, kernel = _site(name, "work"), Kernel.current(finish_module)
    kernel.call("gputap_counter", kernel.number_of(site), _integer(value, Int64))


def role(name: str) -> None:
    """Says what the calling warps are for, such as "producer". Only equal roles are compared."""
    kernel = Kernel.current(finish_module)
    kernel.call("gputap_role", kernel.number_of(Site(_checked(name), is_role=True)))


def lanes(threads: int) -> None:
    """Gives the whole kernel one lane for each `threads` threads of a block, not for each warp."""
    if not isinstance(threads, int) or threads % WARP_THREADS or not 0 < threads <= MOST_THREADS:
        raise ValueError(f"threads must be a constant multiple of 32, up to {MOST_THREADS}")
    Kernel.current(finish_module).set_lane_threads(threads)


@contextmanager
def _span(site: Site, value: Integer | None) -> Iterator[None]:
    kernel = Kernel.current(finish_module)
    number = kernel.number_of(site)
    if value is None:
        kernel.call("gputap_begin", number)
    else:
        kernel.call("gputap_begin_value", number, _integer(value, Int32))
    yield
    kernel.call("gputap_end", number)


def _site(name: str, site_class: Literal["work", "wait"], bytes: int = 0, flops: int = 0) -> Site:
    """A site at the line that called our caller."""
    for amount in (bytes, flops):
        if not isinstance(amount, int) or not 0 <= amount < 2**64:
            raise ValueError("a scope's bytes and flops must be constant integers, not negative")

    frame = sys._getframe(2)
    return Site(_checked(name), site_class, frame.f_code.co_filename, frame.f_lineno, bytes, flops)


def _checked(name: str) -> str:
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError('a name must be a constant string, as in `with gt.scope("load"):`')
    return name


def _integer(value: Integer, kind: type[Int32 | Int64]) -> ir.Value:
    if isinstance(value, float) or getattr(type(value), "is_float", False):
        raise TypeError("a value must be an integer")
    return kind(value).ir_value()
