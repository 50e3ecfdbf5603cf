"""Finds the bitcode through which a DSL's kernel writes records, and packs its arguments."""

import struct

from ._library import PREFIX, Device, Error

# gfx950 has the same timer and hardware registers as gfx942.
BUILDS = {"cuda": "cuda", "gfx90a": "gfx90a", "gfx942": "gfx942", "gfx950": "gfx942"}
NAME_BYTES = 60

# What gputap_bound holds in a binary that has no tap yet.
UNBOUND = struct.pack(
    "<4Q", 0x622D706174757067, 0x9C3F5AE1646E756F, 0x27D4EB2F165667C5, 0x85EBCA77C2B2AE63
)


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


def bind(binary: bytes, tap: bytes) -> bytes:
    """The binary of a kernel that calls gputap_open_bound, with a `gt_device` for it to use."""
    if UNBOUND not in binary:
        raise Error("the compiler has left no place for a tap in its binary")
    return binary.replace(UNBOUND, tap)
