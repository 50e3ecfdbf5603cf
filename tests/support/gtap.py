"""Made-up .gtap files, written from docs/trace-format.md."""

import ctypes
import struct
import zlib

PROCESS, DEVICE, SITE, TRACK, EVENTS, DIGEST, COUNTER, OPEN_SPANS, END, MEMBER = range(1, 11)
OPERATION, OPEN_OPERATIONS, ALIGNMENT, NOTE, TRIMMED, SUMS, PLANE, START = range(11, 19)
CHUNK_MARK = b"\x89GTC"

ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_compress.restype = ctypes.c_size_t
ZSTD.ZSTD_compress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2 + [ctypes.c_int]


def signed(value):
    return 2 * value if value >= 0 else -2 * value - 1


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def fields(*values):
    """Numbers; texts; and bytes, which go in as they are."""
    coded = {int: number, str: lambda text: b"\1" + blob(text.encode()), bytes: bytes}
    return b"".join(coded[type(value)](value) for value in values)


def blob(content):
    return number(len(content)) + content


def item(kind, *values):
    return number(kind) + blob(fields(*values))


def checked(header):
    return header + struct.pack("<I", zlib.crc32(header))


def header(version=1):
    return checked(b"\x89GTAP\r\n\x1a" + struct.pack("<I", version))


def chunk_header(packed_size, size, checksum):
    return checked(CHUNK_MARK + struct.pack("<III", packed_size, size, checksum))


def chunk(*items):
    content = b"".join(items)
    room = ctypes.create_string_buffer(min(2 * len(content), 16 << 20) + 64)
    size = ZSTD.ZSTD_compress(room, len(room), content, len(content), 1)
    packed = ctypes.string_at(room, size)
    return chunk_header(size, len(content), zlib.crc32(packed)) + packed


def trace(*items):
    return header() + chunk(*items, item(END))


def site(index, name, kernel=0):
    return item(SITE, index, name, kernel, bytes(7))


def track(index):
    return item(TRACK, index, "kernel", 0, index, 0, 0, 0)


def instance(site_index=0, track_index=0, start=0, duration=1):
    return fields(site_index, track_index, 1, 1, 1, signed(start), duration, 0, 0)


def operation(member, sequence, duration):
    return fields(0, member + 1, 0, 0, sequence, 0, 1, 4, 3, 0, duration, bytes(7))


def digest(site_index, scope, count, total):
    """Its one bucket is the first."""
    sums = fields(count, total % 2**64, total >> 64, bytes(4))
    return item(DIGEST, site_index, scope, 0, 0, 1, 1, 1, sums, bytes(8), count, 0, 0, 0, 0)


def planes(columns):
    """`columns` has the numbers of each column that is used."""
    return b"".join(
        item(PLANE, 2 * column, bytes(value & 255 for value in numbers))
        + item(PLANE, 2 * column + 1, *(value >> 8 for value in numbers))
        for column, numbers in columns.items()
    )
