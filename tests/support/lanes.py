"""Made-up recordings of lanes, which cli/lane_trace.c writes."""

import subprocess

from support import BUILD

LANE_RECORDS, LANE_CLAIMS, REFILLS, WAITS, DRAIN_NS, SHARED_DRAIN_NS = range(14, 20)
CPU_RUNNING_NS, CPU_WAITING_NS = range(20, 22)


def write_lanes(path, lines, rate=1, limit=2**40, timer_step=32):
    """Each line is a tuple of that program's words."""
    text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
    command = [BUILD / "tests/lane_trace", path, str(rate), str(limit), str(timer_step)]
    subprocess.run(command, input=text, encoding="utf-8", check=True)
    return path


def tiles(sums, lane=0):
    """For each total and count of turns, a tile around that sum, with 1 us of its own."""
    start = 0
    for total, turns in sums:
        yield "sum", "k_step", lane, start + 500, total, turns
        yield "span", "tile", lane, start, total + 1000, total
        start += total + 1000


def repeated(verb, name, count, duration, period, start=0, lane=0):
    return [(verb, name, lane, start + index * period, duration, 0) for index in range(count)]
