"""Made-up recordings of kernels with roles and blocks, which cli/kernel_trace.c writes."""

import subprocess
from typing import NamedTuple

from support import BUILD

WAKE_NS = 20


class Event(NamedTuple):
    verb: str
    name: str
    kernel: str = "gemm"
    role: str = "-"
    lane: int = 0
    block: int = 0
    start: int = 0
    duration: int = 0
    nested: int = 0
    value: int | str = "-"
    bytes: int = 0

    @property
    def end(self):
        return self.start + self.duration


def write_kernels(path, events, rank=0):
    """A lane's events must be in the order of their ends."""
    text = "".join(" ".join(map(str, event)) + "\n" for event in events)
    command = [BUILD / "tests/kernel_trace", path, str(rank)]
    subprocess.run(command, input=text, encoding="utf-8", check=True)
    return path


def pipeline(tiles, block=0, load_ns=1000, slow_tile=None, **fields):
    """One block, in which a loader keeps a consumer waiting for every tile. The loader is never
    held up. Its loads vary by up to 99 ns, and the slow tile's takes 2 us more."""
    loader = {"role": "loader", "lane": 2 * block, "block": block, **fields}
    consumer = {"role": "consumer", "lane": 2 * block + 1, "block": block, **fields}
    loaded = used = fields.get("start", 0)
    events = [Event("claim", "claim", value=7, **lane) for lane in (loader, consumer)]

    for tile in range(tiles):
        duration = load_ns + tile * 37 % 100 + (2000 if tile == slow_tile else 0)
        ready = loaded + 10 + duration + WAKE_NS
        events += [
            Event("wait", "wait_slot", **loader)._replace(start=loaded, duration=10),
            Event("work", "load", value=tile, bytes=4096, **loader)._replace(
                start=loaded + 10, duration=duration
            ),
            Event("wait", "wait_tile", **consumer)._replace(start=used, duration=ready - used),
            Event("work", "mma", **consumer)._replace(start=ready, duration=400),
        ]
        loaded += 10 + duration
        used = ready + 400
    return events


def spans(events, name, block=0):
    return [event for event in events if event.name == name and event.block == block]
