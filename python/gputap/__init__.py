"""A live tracer for persistent GPU kernels. docs/python.md describes this layer over libgputap."""

from ._commands import diff, export
from ._events import Events, events
from ._library import Device, Error, TraceWarning, include_path, library_path
from ._reports import Page, html, report, statistics
from ._sites import default_tap, register_role, register_site
from ._tracing import Span, Tap, flush, init, pause, resume, shutdown, span, tracing

__all__ = [
    "Device",
    "Error",
    "Events",
    "Page",
    "Span",
    "Tap",
    "TraceWarning",
    "default_tap",
    "diff",
    "events",
    "export",
    "flush",
    "html",
    "include_path",
    "init",
    "library_path",
    "pause",
    "register_role",
    "register_site",
    "report",
    "resume",
    "shutdown",
    "span",
    "statistics",
    "tracing",
]
