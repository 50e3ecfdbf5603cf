"""Traces a worker written in C, on four CPU threads, and prints what the report found."""

import ctypes
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import gputap

SOURCE = """
#include <gputap/device.h>

void worker(gt_device tap)
{
    gt_lane lane = gt_lane_open(tap, true);
    for (int task = 0; task < 1000; task++) {
        gt_time start = GT_NOW();
        for (volatile int round = 0; round < 1000; round++) {}
        GT_SPAN(lane, "load", start);

        GT_BEGIN(lane, "mma");
        for (volatile int round = 0; round < 20000; round++) {}
        GT_END(lane, "mma");
    }
    GT_CLOSE(lane);
}
"""

with tempfile.NamedTemporaryFile(suffix=".so") as library:
    flags = ["-O2", "-shared", "-fPIC", f"-I{gputap.include_path()}"]
    subprocess.run(
        ["cc", *flags, "-xc", "-", "-o", library.name], input=SOURCE.encode(), check=True
    )
    worker = ctypes.CDLL(library.name).worker

with gputap.tracing("threads.gtap"), gputap.Tap(backend="cpu") as tap:
    with gputap.span("step"), ThreadPoolExecutor(4) as threads:
        list(threads.map(worker, [tap.argument] * 4))

    for finding in gputap.report()["findings"]:
        print(finding["evidence"])
