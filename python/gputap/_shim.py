"""Finds the bitcode through which a DSL's kernel writes records, and packs its arguments."""

import struct

from ._library import PREFIX, Device, Error

# gfx950 has the same timer and hardware registers as gfx942.
BUILDS = {"cuda": "cuda", "gfx90a": "gfx90a", "gfx942": "gfx942", "gfx950": "gfx942"}
NAME_BYTES = 60


def path(target: str) -> str:
    """The shim for "cuda", or for an AMD architecture such as "gfx942"."""
    if target not in BUILDS:
        raise Error(f"gputap has no shim for {target}: it has them for {', '.join(BUILDS)}")

    file = PREFIX / f"lib/gputap/shim-{BUILDS[target]}.bc"
    if not file.is_file():
        raise Error(
            f"{file} is missing, so this kernel cannot be traced: gputap was built without clang. "
            "Install clang and LLVM 19 or later, and build gputap again."
        )
    return str(file)


def name_words(name: str) -> tuple[int, ...]:
    """A kernel's name as the eight integers that the shim takes. A long one is cut."""
    kept = name.encode(errors="backslashreplace")[:NAME_BYTES].decode(errors="ignore")
    return struct.unpack("<8q", kept.encode().ljust(64, b"\0"))


def tap_words(device: Device) -> tuple[int, ...]:
    """A `gt_device` as the four integers that the shim takes."""
    return struct.unpack("<4q", bytes(device))
