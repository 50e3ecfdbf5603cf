"""Live statistics and reports: the library's JSON as dictionaries and lists, and its web page."""

import json
from collections.abc import Callable
from ctypes import c_size_t, c_void_p, string_at
from html import escape
from typing import Any

from ._library import FORMAT_HTML, SNAPSHOT_ALL, AnyPath, check, gt, libc, trace_options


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
    options = trace_options(
        paths, from_ns, to_ns, first_step, last_step, step_name, thresholds, what_if, communication
    )
    snapshot = c_void_p()
    check(gt.gt_snapshot_read(options, snapshot))
    return parse_and_free(snapshot)


class Page:
    """The HTML report, which a notebook shows. `text` is the whole document."""

    def __init__(self, text: str, height: int) -> None:
        self.text = text
        self.height = height

    def __repr__(self) -> str:
        return f"<gputap.Page: {len(self.text):,} characters of HTML>"

    def _repr_html_(self) -> str:
        """A frame of its own keeps the page's styles, keys and scripts from the notebook's."""
        # Without a base, a link to a section would load the notebook's address into the frame.
        text = self.text.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="gputap report" sandbox="allow-scripts" width="100%" '
            f'height="{self.height:d}" style="border: 0" srcdoc="{escape(text)}"></iframe>'
        )


def html(
    *paths: AnyPath,
    from_ns: int = 0,
    to_ns: int = 0,
    first_step: int | None = None,
    last_step: int | None = None,
    step_name: str | None = None,
    thresholds: str | None = None,
    what_if: str | None = None,
    communication: str | None = None,
    height: int = 800,
) -> Page:
    """The page of `gputap report --html`. With no paths, of this process's trace so far."""
    options = trace_options(
        paths, from_ns, to_ns, first_step, last_step, step_name, thresholds, what_if, communication
    )
    text = written_by(lambda stream: gt.gt_trace_export(options, FORMAT_HTML, stream))
    return Page(text.decode(), height)


def written_by(write: Callable[[int], int]) -> bytes:
    """What a call of the library's writes to the FILE that it is given."""
    text, size = c_void_p(), c_size_t()
    stream = libc.open_memstream(text, size)
    if not stream:
        raise MemoryError
    try:
        status = write(stream)
        if libc.fclose(stream):
            raise MemoryError
        check(status)
        return string_at(text, size.value)
    finally:
        libc.free(text)


def parse_and_free(snapshot: c_void_p) -> dict[str, Any]:
    try:
        text = written_by(lambda stream: gt.gt_snapshot_write_json(snapshot, stream))
        parsed: dict[str, Any] = json.loads(text)
        return parsed
    finally:
        gt.gt_snapshot_free(snapshot)
