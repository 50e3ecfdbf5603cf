"""Live statistics and reports, as the library's JSON parsed into dictionaries and lists."""

import json
from ctypes import c_size_t, c_void_p, string_at
from typing import Any

from ._library import (
    SNAPSHOT_ALL,
    AnyPath,
    TraceOptions,
    c_index,
    c_path,
    c_strings,
    c_text,
    check,
    gt,
    libc,
)


def statistics(*, findings: bool = False) -> dict[str, Any]:
    """What has arrived so far. `findings` adds those, and the tables by value, lane and SM."""
    snapshot = c_void_p()
    check(gt.gt_snapshot_take(SNAPSHOT_ALL if findings else 0, snapshot))
    return parse_and_free(snapshot)


def report(
    *paths: AnyPath,
    from_ns: int = 0,
    to_ns: int = 0,
    first_step: int | None = None,
    last_step: int | None = None,
    step_name: str | None = None,
    thresholds: str | None = None,
    what_if: str | None = None,
    communication: str | None = None,
) -> dict[str, Any]:
    """What `gputap report --json` prints. With no paths, of this process's trace so far."""
    options = TraceOptions(
        paths=c_strings([c_path(path) for path in paths]),
        path_count=len(paths),
        from_ns=from_ns,
        to_ns=to_ns,
        first_step=c_index("first_step", first_step),
        last_step=c_index("last_step", last_step),
        step_name=c_text(step_name),
        thresholds=c_text(thresholds),
        what_if=c_text(what_if),
        communication=c_text(communication),
    )
    snapshot = c_void_p()
    check(gt.gt_snapshot_read(options, snapshot))
    return parse_and_free(snapshot)


def parse_and_free(snapshot: c_void_p) -> dict[str, Any]:
    text, size = c_void_p(), c_size_t()
    try:
        stream = libc.open_memstream(text, size)
        if not stream:
            raise MemoryError
        status = gt.gt_snapshot_write_json(snapshot, stream)
        if libc.fclose(stream):
            raise MemoryError
        check(status)

        parsed: dict[str, Any] = json.loads(string_at(text, size.value))
        return parsed
    finally:
        libc.free(text)
        gt.gt_snapshot_free(snapshot)
