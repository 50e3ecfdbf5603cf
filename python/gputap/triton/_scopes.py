"""The scopes that a kernel's author writes, and the markers that they leave in Triton's IR."""

import functools
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, unquote

import triton.language as tl
import triton.runtime.jit

from .._sites import Site
from ._support import IS_KNOWN

if TYPE_CHECKING:  # an unknown Triton may have moved them
    from triton._C.libtriton import ir
    from triton.language.semantic import TritonSemantic

# Markers outlive this gputap in Triton's cache, so a change to their form needs a new number.
MARKER = "gputap.scope2."
PROTON = "triton.profiler.language"

_marks_proton = ContextVar("marks_proton", default=False)


def read_marker(text: str) -> tuple[bool, Site] | None:
    """If `text` holds a marker, returns whether it begins its scope, and the scope's site."""
    found = re.search(f'symbol = "{re.escape(MARKER)}([^"]*)"', text)
    if not found:
        return None
    begins, *fields = json.loads(unquote(found[1]))
    return begins, Site(*fields)


def _mark(builder: "ir.builder", begins: bool, site: Site) -> None:
    """Adds a pure call whose result nothing uses, so that it never reaches an untraced kernel."""
    symbol = MARKER + quote(json.dumps([begins, *site]))
    argument = builder.get_int32(0)
    builder.create_extern_elementwise("", "", symbol, [argument], builder.get_int32_ty(), True)


def _located(builder: "ir.builder", site: Site) -> Site:
    found = re.search(r'"([^"]*)":(\d+):\d+', str(builder.get_loc()))
    if not found:  # TRITON_DISABLE_LINE_INFO
        return site

    # MLIR escapes a backslash with another, and other bytes with one and two hex digits.
    path = re.sub(
        rb"\\(?:\\|(..))",
        lambda escape: bytes.fromhex(escape[1].decode()) if escape[1] else b"\\",
        found[1].encode(),
    )
    return site._replace(file=os.fsdecode(path), line=int(found[2]))


def _unwrapped(value: object) -> object:
    return value.value if isinstance(value, tl.constexpr) else value


def _amount(what: str, value: object) -> int:
    number = _unwrapped(value)
    if not isinstance(number, int) or not 0 <= number < 2**64:
        raise ValueError(f"a scope's {what} must be a constexpr integer, and not negative")
    return number


@contextmanager
def _marked(builder: "ir.builder | None", site: Site) -> Iterator[None]:
    if builder is None:
        yield
        return

    site = _located(builder, site)
    _mark(builder, True, site)
    yield
    _mark(builder, False, site)


# A kernel's cache key takes in the key of each JITCallable that it names. So a kernel with these
# scopes is not mistaken for one with the same text, but with Proton's imported under their name.
class _Scopes(getattr(triton.runtime.jit, "JITCallable", object)):  # type: ignore[misc]
    cache_key = MARKER if IS_KNOWN else "gputap"

    def __init__(self, name: str, site_class: Literal["work", "wait"]) -> None:
        self.__name__ = name
        self.site_class = site_class
        self.used_global_vals: dict[object, object] = {}

    def __call__(
        self,
        name: str,
        *,
        bytes: int = 0,
        flops: int = 0,
        _semantic: "TritonSemantic | None" = None,
    ) -> AbstractContextManager[None]:
        """Times a `with` block. `bytes` and `flops` are the work of one pass through it."""
        text = _unwrapped(name)
        if not isinstance(text, str) or not text or "\0" in text:
            raise ValueError('a scope needs a constant name, as in `with gt.scope("load"):`')

        amounts = _amount("bytes", bytes), _amount("flops", flops)
        site = Site(text, self.site_class, None, 0, *amounts)

        # Triton passes `_semantic` in a `with` statement, unless it runs the kernel as Python.
        if IS_KNOWN and not _semantic and not triton.knobs.runtime.interpret:
            raise ValueError(f'write `with gt.{self.__name__}("{text}"):` inside a kernel')
        return _marked(_semantic.builder if _semantic and IS_KNOWN else None, site)


scope = _Scopes("scope", "work")
wait = _Scopes("wait", "wait")


@functools.cache
def _intercept_proton() -> None:
    proton: Any = sys.modules[PROTON]
    protons_own = proton.record

    def record(is_start: bool, scope_name: str, semantic: "TritonSemantic") -> None:
        if _marks_proton.get():
            site = _located(semantic.builder, Site(str(_unwrapped(scope_name))))
            _mark(semantic.builder, bool(is_start), site)
        else:
            protons_own(is_start, scope_name, semantic)

    proton.record = record


@contextmanager
def marking_proton(wanted: bool) -> Iterator[None]:
    """Makes Proton's scopes leave our markers, in this thread alone."""
    if wanted:
        _intercept_proton()
    token = _marks_proton.set(wanted)
    try:
        yield
    finally:
        _marks_proton.reset(token)
