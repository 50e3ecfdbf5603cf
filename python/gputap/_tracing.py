"""Starting the tracer, opening taps, and spans on the host."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import addressof, c_int, c_void_p
from numbers import Integral, Real
from types import TracebackType
from typing import Any, Literal, TypeVar

from ._library import (
    BACKENDS,
    LEVELS,
    SAMPLE_NONE,
    SITE_CLASSES,
    WHEN_FULL,
    AnyPath,
    Config,
    Device,
    SpanHandle,
    TapOptions,
    c_enum,
    c_index,
    c_path,
    c_strings,
    c_text,
    check,
    gt,
    spans,
)

Level = Literal["trace", "debug", "info", "warning", "error", "critical"]
Function = TypeVar("Function", bound=Callable[..., Any])


def init(
    trace: AnyPath | None = None,
    *,
    sample_rate: float | None = None,
    config: AnyPath | None = None,
) -> None:
    """Starts tracing. The JSON file `config` overrides the rest, and GPUTAP_* variables both."""
    rate = SAMPLE_NONE if sample_rate == 0 else float(sample_rate or 0)
    check(gt.gt_init(Config(trace=c_path(trace), sample_rate=rate, config=c_path(config))))


def shutdown() -> None:
    """Undoes one `init`. The last closes the taps and ends the trace."""
    check(gt.gt_shutdown())


@contextmanager
def tracing(
    trace: AnyPath | None = None,
    *,
    sample_rate: float | None = None,
    config: AnyPath | None = None,
) -> Iterator[None]:
    """`init` and `shutdown`, around a block."""
    init(trace, sample_rate=sample_rate, config=config)
    process = os.getpid()
    try:
        yield
    finally:
        if os.getpid() == process:  # a forked child leaves the block too
            shutdown()


def pause() -> None:
    """Leaves out what is written until `resume`, and counts it."""
    check(gt.gt_disable())


def resume() -> None:
    check(gt.gt_enable())


def flush() -> None:
    """Returns once all that has arrived is in the trace file."""
    check(gt.gt_flush())


class Tap:
    """Lanes for a kernel to write to. Open it before the launch: that may wait for the device.

    `sites` and `roles` name the kernel's numbers, from 0. A site is work unless `classes` says
    otherwise. The rest are as in gt_tap_options. Leaving a `with` block closes it.
    """

    def __init__(
        self,
        sites: Sequence[str] = (),
        *,
        classes: Mapping[str, Literal["work", "wait", "idle"]] | None = None,
        roles: Sequence[str] = (),
        backend: Literal["cpu", "cuda", "hip"] | None = None,
        device: int | None = None,
        lanes: int = 0,
        lane_records: int = 0,
        when_full: Literal["drop", "wait"] | None = None,
        wait_timeout_ms: int = 0,
    ) -> None:
        if isinstance(sites, str) or isinstance(roles, str):
            raise TypeError("sites and roles are lists of names")
        classes = classes or {}
        if unknown := classes.keys() - set(sites):
            raise ValueError(f"classes names {min(unknown)!r}, which is not among the sites")
        numbers = [c_enum(site, classes.get(site, "work"), SITE_CLASSES) for site in sites]

        options = TapOptions(
            site_names=c_strings([c_text(site) for site in sites]),
            site_classes=(c_int * len(sites))(*numbers),
            site_count=len(sites),
            role_names=c_strings([c_text(role) for role in roles]),
            role_count=len(roles),
            backend=c_enum("backend", backend, BACKENDS),
            device=c_index("device", device),
            lanes=lanes,
            lane_records=lane_records,
            when_full=c_enum("when_full", when_full, WHEN_FULL),
            wait_timeout_ms=wait_timeout_ms,
        )
        self._handle = c_void_p()
        check(gt.gt_tap_open(options, self._handle))
        self._argument: Device = gt.gt_tap_device(self._handle)

    @property
    def argument(self) -> Device:
        """The kernel's `gt_device`."""
        return self._argument

    @property
    def address(self) -> int:
        """Where `argument` is in host memory, for as long as this object lives."""
        return addressof(self._argument)

    def close(self) -> None:
        """Drains what has arrived, and stops listening. A kernel that still runs is unharmed."""
        check(gt.gt_tap_close(self._handle))

    def free(self) -> None:
        """Closes it and frees its memory, once no kernel or graph can use them any more."""
        handle, self._handle = self._handle, c_void_p()
        Device.__init__(self._argument, 0, 0)  # inert, for a launch that comes after all
        check(gt.gt_tap_free(handle))

    def __enter__(self) -> "Tap":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Span:
    """An open span on the host. Once it has ended, its methods do nothing."""

    __slots__ = ("_handle",)

    def __init__(self, handle: SpanHandle) -> None:
        self._handle = handle

    @property
    def id(self) -> int:
        """For a kernel's GT_TAG. It is 0 if the span was filtered out, or has ended."""
        return int(spans.gt_span_id(self._handle))

    def set(self, **arguments: object) -> None:
        """Adds arguments to the timeline. What is no truth value or number is kept as text."""
        for name, value in arguments.items() if self.id else ():
            key = c_text(name)
            if isinstance(value, bool):
                spans.gt_span_set_bool(self._handle, key, value)
            elif isinstance(value, Integral) and -(2**63) <= int(value) < 2**63:
                spans.gt_span_set_int(self._handle, key, int(value))
            elif isinstance(value, Real) and not isinstance(value, Integral):
                spans.gt_span_set_double(self._handle, key, float(value))
            else:
                spans.gt_span_set_string(self._handle, key, c_text(str(value)))

    def set_value(self, value: int) -> None:
        """The step, layer or task, by which the statistics are broken down."""
        spans.gt_span_set_value(self._handle, _unsigned(value))

    def set_bytes(self, count: int) -> None:
        spans.gt_span_set_bytes(self._handle, _unsigned(count))


def _unsigned(number: int) -> int:
    if not 0 <= number < 2**64:
        raise ValueError(f"{number} is out of range: expected 0 to 2**64 - 1")
    return int(number)


@contextmanager
def _timed(name: str, category: str | None, level: Level) -> Iterator[Span]:
    handle = spans.gt_span_begin_at(
        c_text(name), c_text(category), c_enum("level", level, LEVELS), 0
    )
    opened = Span(handle)
    try:
        yield opened
    except Exception as error:
        spans.gt_span_fail(handle, c_text(repr(error)))
        raise
    finally:
        spans.gt_span_end(handle)
        opened._handle = SpanHandle()


class _Timing:
    def __init__(self, name: str, category: str | None, level: Level) -> None:
        self._block = _timed(name, category, level)

    def __enter__(self) -> Span:
        return self._block.__enter__()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        stack: TracebackType | None,
    ) -> bool | None:
        return self._block.__exit__(kind, error, stack)

    def __call__(self, function: Function) -> Function:
        kinds = (
            inspect.iscoroutinefunction,
            inspect.isgeneratorfunction,
            inspect.isasyncgenfunction,
        )
        if any(is_kind(function) for is_kind in kinds):
            raise TypeError(
                "a call of this function returns at once: use `with gputap.span(...)` in it"
            )
        return self._block(function)


def span(name: str, *, category: str | None = None, level: Level = "info") -> _Timing:
    """Times a block or, as a decorator, each call. An exception marks the span as failed."""
    if not isinstance(name, str):
        raise TypeError('a span needs a name, as in @gputap.span("step")')
    return _Timing(name, category, level)
