"""Fails unless a wheel has all its parts, needs only glibc, and hides its bundled libraries.

python3 packaging/wheel/check.py WHEEL
"""

import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

# CMake leaves some of these out, with only a notice, if a tool or a library is missing.
PARTS = (
    "gputap/prefix/bin/gputap",
    "gputap/prefix/include/gputap/device.h",
    "gputap/prefix/lib/libgputap.so.0",
    *(f"gputap/prefix/lib/lib{library}-profiler-gputap.so" for library in ("nccl", "rccl")),
    *(
        f"gputap/prefix/lib/gputap/libgputap-{module}.so"
        for module in ("inject", "preload", "python", "rocprofiler")
    ),
    *(f"gputap/prefix/lib/gputap/shim-{gpu}.bc" for gpu in ("cuda", "gfx90a", "gfx942")),
    *(
        f"*.dist-info/licenses/bundled/{library}-*.txt"
        for library in ("cjson", "libzstd", "ncurses", "sqlite3", "zlib")
    ),
)
ALLOWED_LIBRARIES = re.compile(r"lib(c|dl|m|pthread|rt|gputap)\.so\.\d|ld-linux.*")
BUNDLED_NAMES = re.compile(r"cJSON|ZSTD|sqlite3|_nc_|(in|de)flate|gz(open|read)|crc32")


def faults_of(file: Path) -> Iterator[str]:
    listing = subprocess.check_output(
        ["readelf", "--wide", "--dynamic", "--dyn-syms", file], text=True
    )
    for library in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
        if not ALLOWED_LIBRARIES.fullmatch(library):
            yield f"needs {library}"
    for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", listing):
        if not all(folder.startswith("$ORIGIN") for folder in folders.split(":")):
            yield f"searches {folders}"
    for name in re.findall(r"^ *\d+: .* (?:UND|\d+) (\S+)", listing, re.MULTILINE):
        if BUNDLED_NAMES.match(name):
            yield f"exports or imports {name}"


def faults_in(root: Path) -> Iterator[str]:
    yield from (f"{part} is missing" for part in PARTS if not any(root.glob(part)))
    for file in root.rglob("*"):
        if file.is_file() and file.read_bytes().startswith(b"\x7fELF"):
            yield from (f"{file.relative_to(root)} {fault}" for fault in faults_of(file))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(sys.argv[1]) as wheel:
        wheel.extractall(folder)
        sys.exit("\n".join(faults_in(Path(folder))) or None)
