"""The default tap, and numbers for sites and roles, for code that generates kernels."""

import operator
import os
from ctypes import c_uint32
from typing import Any, Literal, NamedTuple

from ._library import (
    BACKENDS,
    SITE_CLASSES,
    AnyPath,
    Device,
    SiteOptions,
    c_enum,
    c_index,
    c_path,
    c_text,
    check,
    gt,
)


def default_tap(
    backend: Literal["cpu", "cuda", "hip"] | None = None, device: int | None = None
) -> Device:
    """The `gt_device` of the process's own tap on a device, which the first call opens.

    If nothing is tracing, its `layout` is 0 and it gives inert lanes.
    """
    index = c_index("device", device)
    if index >= 2**31:
        raise ValueError("device is out of range")
    handle = Device()
    check(gt.gt_tap_default(c_enum("backend", backend, BACKENDS), index, handle))
    return handle


def register_site(
    name: str,
    site_class: Literal["work", "wait", "idle"] = "work",
    *,
    file: AnyPath | None = None,
    line: int = 0,
    bytes: int = 0,
    flops: int = 0,
) -> int:
    """The site's number on every tap of this process. `bytes` and `flops` are those of a span."""
    options = SiteOptions(
        name=c_text(name),
        file=c_path(file),
        line=operator.index(line),
        site_class=c_enum("site_class", site_class, SITE_CLASSES),
        bytes=operator.index(bytes),
        flops=operator.index(flops),
    )
    number = c_uint32()
    check(gt.gt_register_site(options, number))
    return number.value


def register_role(name: str) -> int:
    """The role's number on every tap of this process."""
    number = c_uint32()
    check(gt.gt_register_role(c_text(name), number))
    return number.value


class Site(NamedTuple):
    """A site or a role, as a DSL describes it while it compiles a kernel."""

    name: str
    site_class: Literal["work", "wait"] = "work"
    file: str | None = None
    line: int = 0
    bytes: int = 0
    flops: int = 0
    is_role: bool = False

    def register(self) -> int:
        """Its number in this process."""
        if self.is_role:
            return register_role(self.name)
        place: dict[str, Any] = {"file": self.file, "line": self.line}
        return register_site(
            self.name, self.site_class, **place, bytes=self.bytes, flops=self.flops
        )

    def __str__(self) -> str:
        place = f" ({os.path.basename(self.file)}:{self.line})" if self.file else ""
        return f'"{self.name}"{place}'
