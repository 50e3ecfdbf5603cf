"""A live tracer for persistent GPU kernels. docs/python.md describes this layer over libgputap."""

from ._library import Device, Error, include_path, library_path
from ._reports import report, statistics
from ._sites import default_tap, register_role, register_site
from ._tracing import Span, Tap, flush, init, pause, resume, shutdown, span, tracing

__all__ = [
    "Device",
    "Error",
    "Span",
    "Tap",
    "default_tap",
    "flush",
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
