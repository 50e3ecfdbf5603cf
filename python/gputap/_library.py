"""Loads libgputap, and declares the part of its interface that this package calls."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

PREFIX = Path(__file__).parent.resolve() / "prefix"
SONAME = "libgputap.so.0"

AnyPath = str | os.PathLike[str]

BACKENDS = {None: 0, "cpu": 1, "cuda": 2, "hip": 3}
WHEN_FULL = {None: 0, "drop": 1, "wait": 2}
SITE_CLASSES = {"work": 0, "wait": 1, "idle": 2}
LEVELS = {"trace": 1, "debug": 2, "info": 3, "warning": 4, "error": 5, "critical": 6}
SAMPLE_NONE = -1.0
SNAPSHOT_ALL = 3


class Error(Exception):
    """A call failed. The text is the library's, and `status` is its gt_status."""

    status = 0


class Device(Structure):
    """A kernel's `gt_device` argument. It is a buffer of 32 bytes, to be passed by value."""

    _fields_ = [
        ("layout", c_uint32),
        ("backend", c_uint32),
        ("reserved", c_uint64 * 3),
    ]


class SpanHandle(Structure):
    _fields_ = [("private", c_uint64 * 4)]


class Options(Structure):
    """Starts with its own size, so it may end before the library's struct does."""

    def __init__(self, **fields: object) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)

        # ctypes would cut a number to fit, without a word.
        for name, value in fields.items():
            if isinstance(value, int) and getattr(self, name) != value:
                raise ValueError(f"{name} is out of range")


class Config(Options):
    _fields_ = [
        ("size", c_size_t),
        ("config", c_char_p),
        ("trace", c_char_p),
        ("categories", c_char_p),
        ("sample_rate", c_double),
    ]


class TapOptions(Options):
    _fields_ = [
        ("size", c_size_t),
        ("backend", c_int),
        ("lanes", c_uint32),
        ("site_names", POINTER(c_char_p)),
        ("site_count", c_uint32),
        ("when_full", c_int),
        ("site_classes", POINTER(c_int)),
        ("role_names", POINTER(c_char_p)),
        ("role_count", c_uint32),
        ("device", c_uint32),
        ("lane_records", c_uint32),
        ("wait_timeout_ms", c_uint32),
    ]


class SiteOptions(Options):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        ("file", c_char_p),
        ("line", c_uint32),
        ("site_class", c_int),
        ("bytes", c_uint64),
        ("flops", c_uint64),
    ]


class TraceOptions(Options):
    _fields_ = [
        ("size", c_size_t),
        ("paths", POINTER(c_char_p)),
        ("path_count", c_size_t),
        ("from_ns", c_uint64),
        ("to_ns", c_uint64),
        ("first_step", c_uint64),
        ("last_step", c_uint64),
        ("step_name", c_char_p),
        ("thresholds", c_char_p),
        ("what_if", c_char_p),
    ]


# Each function's result, then its parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "gt_last_error": (c_char_p,),
    "gt_init": (c_int, POINTER(Config)),
    "gt_shutdown": (c_int,),
    "gt_disable": (c_int,),
    "gt_enable": (c_int,),
    "gt_flush": (c_int,),
    "gt_tap_open": (c_int, POINTER(TapOptions), POINTER(c_void_p)),
    "gt_tap_device": (Device, c_void_p),
    "gt_tap_close": (c_int, c_void_p),
    "gt_tap_free": (c_int, c_void_p),
    "gt_tap_default": (c_int, c_int, c_uint32, POINTER(Device)),
    "gt_register_site": (c_int, POINTER(SiteOptions), POINTER(c_uint32)),
    "gt_register_role": (c_int, c_char_p, POINTER(c_uint32)),
    "gt_snapshot_take": (c_int, c_uint32, POINTER(c_void_p)),
    "gt_snapshot_read": (c_int, POINTER(TraceOptions), POINTER(c_void_p)),
    "gt_snapshot_write_json": (c_int, c_void_p, c_void_p),
    "gt_snapshot_free": (None, c_void_p),
}

# These keep the interpreter's lock. Winning it back from another thread can take milliseconds,
# which would count as the span's.
SPAN_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "gt_span_begin_at": (SpanHandle, c_char_p, c_char_p, c_int, c_int),
    "gt_span_end": (None, SpanHandle),
    "gt_span_id": (c_uint64, SpanHandle),
    "gt_span_fail": (None, SpanHandle, c_char_p),
    "gt_span_set_value": (None, SpanHandle, c_uint64),
    "gt_span_set_bytes": (None, SpanHandle, c_uint64),
    "gt_span_set_bool": (None, SpanHandle, c_char_p, c_bool),
    "gt_span_set_int": (None, SpanHandle, c_char_p, c_int64),
    "gt_span_set_double": (None, SpanHandle, c_char_p, c_double),
    "gt_span_set_string": (None, SpanHandle, c_char_p, c_char_p),
}

STREAM_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "open_memstream": (c_void_p, POINTER(c_void_p), POINTER(c_size_t)),
    "fclose": (c_int, c_void_p),
    "free": (None, c_void_p),
}


def include_path() -> str:
    """The folder to give a compiler, for <gputap/device.h> and <gputap/gputap.h>."""
    return str(PREFIX / "include")


def library_path() -> str:
    """libgputap, for an extension that calls it."""
    return str(PREFIX / "lib" / SONAME)


def load() -> ctypes.CDLL:
    """A copy that is loaded already comes first, so that the process has one trace."""
    try:
        return ctypes.CDLL(SONAME, os.RTLD_NOLOAD)
    except OSError:
        return ctypes.CDLL(library_path())


def declare(library: ctypes.CDLL, functions: Mapping[str, tuple[Any, ...]]) -> ctypes.CDLL:
    for name, (result, *parameters) in functions.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


gt = declare(load(), FUNCTIONS)
spans = declare(ctypes.PyDLL(SONAME, os.RTLD_NOLOAD), SPAN_FUNCTIONS)
libc = declare(ctypes.CDLL(None), STREAM_FUNCTIONS)


def check(status: int) -> None:
    if status:
        error = Error(gt.gt_last_error().decode(errors="replace"))
        error.status = status
        raise error


def c_text(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="backslashreplace")


def c_path(path: AnyPath | None) -> bytes | None:
    encoded = None if path is None else os.fsencode(path)
    if encoded and b"\0" in encoded:
        raise ValueError(f"the path {path!r} has a null byte")
    return encoded


def c_strings(strings: Sequence[bytes | None]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * len(strings))(*strings)


def c_index(name: str, number: int | None) -> int:
    """GT_INDEX, or 0 for the default."""
    if number is not None and number < 0:
        raise ValueError(f"{name} is negative")
    return 0 if number is None else number + 1


def c_enum(name: str, word: str | None, values: Mapping[Any, int]) -> int:
    if word not in values:
        raise ValueError(f"{name} is {word!r}: expected one of {', '.join(filter(None, values))}")
    return values[word]
