"""Made-up Chrome traces, for the tests of the exports and of the HTML report."""

import json
import random

from support import kineto


def span(name, start_us, length_us, tid=1, category="cpu_op", **arguments):
    return kineto.span(category, name, start_us, length_us, tid, **arguments)


def write_trace(path, events, rank=0, **members):
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        json.dumps({"distributedInfo": {"rank": rank}, **members, "traceEvents": events})
    )
    return path


def tangle():
    """Shuffled spans of one thread that cross, touch, coincide, are empty, and nest very deep."""
    lots = random.Random(1)
    events = [span(f"s{i}", lots.randrange(300), lots.randrange(40)) for i in range(600)]
    events += [span(f"stair{i}", 1000 + i, 100) for i in range(300)]
    events += [span(f"deep{i}", 2000 + i, 2000 - 2 * i) for i in range(600)]
    lots.shuffle(events)
    return events


def launches(folder, last="reduce"):
    """Two ranks, with the same ids, whose files are in the wrong order. Rank 1's clock starts 50 us
    later. One kernel comes before its call, one call has two kernels, and `last` has no call."""
    for file, rank in (("a.json", 1), ("b.json", 0)):
        events = [
            span(f"early{rank}", 30, 5, 10, "kernel", correlation=1),
            span("cudaLaunchKernel", 10, 2, 1, "cuda_runtime", correlation=1),
            span("cudaGraphLaunch", 14, 2, 1, "cuda_runtime", correlation=2),
            span(f"node{rank}", 40, 5 + rank, 10, "kernel", correlation=2),
            span("Memcpy HtoD", 42, 9, 7, "gpu_memcpy", correlation=2, bytes=4096),
            span(last, 60, 20 - rank, 7, "kernel", correlation=3),
        ]
        base_ns = 1_700_000_000_000_000_000 + rank * 50_000
        write_trace(folder / file, events, rank, baseTimeNanoseconds=base_ns)
    return folder


LAUNCH_ARROWS = sorted(
    (rank, call, work.format(rank))
    for rank in (0, 1)
    for call, work in (
        ("cudaLaunchKernel", "early{}"),
        ("cudaGraphLaunch", "node{}"),
        ("cudaGraphLaunch", "Memcpy HtoD"),
    )
)
