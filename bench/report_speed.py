"""Times `gputap report` beside HolisticTraceAnalysis, and on made-up traces of two sizes.

python3 bench/report_speed.py GPUTAP [--job FOLDER] [--peer PYTHON_THAT_HAS_HTA] [--megabytes N]
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

ENTRY = """  {{
    "ph": "X", "cat": "{}", "name": "{}", "pid": 0, "tid": {},
    "ts": {}.125, "dur": 3.5,
    "args": {{
      "External id": {id}, "correlation": {id}{}
    }}
  }},
"""
LAUNCH = ', "device": 0, "stream": 7, "registers per thread": 96, "grid": [8, 1, 1]'
KERNEL = "void at::native::vectorized_elementwise_kernel<4, Functor{}<float> >(int, char**)"

# The peer does less than the report: no critical path, idle causes or findings.
PEER = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
analysis.get_temporal_breakdown(visualize=False)
analysis.get_comm_comp_overlap(visualize=False)
"""


def make_trace(path: Path, megabytes: int) -> None:
    """An operator, its launch and its kernel, over and over. One kernel in 50 is a collective."""
    with path.open("w") as out:
        size = out.write('{"distributedInfo": {"rank": 0}, "traceEvents": [\n')
        number = 0
        while size < megabytes * 10**6:
            number += 1
            now = 1_700_000_000_000_000 + 10 * number
            kernel = KERNEL.format(number % 200) if number % 50 else "ncclKernel_AllReduce_RING"
            size += out.write(
                ENTRY.format("cpu_op", f"aten::op{number % 300}", 1, now, "", id=number)
                + ENTRY.format("cuda_runtime", "cudaLaunchKernel", 1, now, "", id=number)
                + ENTRY.format("kernel", kernel, 7, now + 5, LAUNCH, id=number)
            )
        out.write('{"ph": "i", "name": "end", "ts": 1}]}')


def measure(name: str, command: Sequence[str | Path], runs: int) -> tuple[float, float, float]:
    """Returns the median seconds, the peak MiB of its largest process, and the CPU's seconds."""
    seconds, cpu_seconds, peaks = [], [], []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            raise SystemExit(f"{name} failed: {command}")
        seconds.append(time.perf_counter() - start)
        cpu_seconds.append(used.ru_utime + used.ru_stime)
        peaks.append(used.ru_maxrss / 1024)

    wall, cpu = statistics.median(seconds), statistics.median(cpu_seconds)
    print(f"  {name:24}{wall:8.2f} s{cpu:8.2f} s of CPU{max(peaks):7.0f} MiB")
    return wall, max(peaks), cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gputap")
    parser.add_argument("--job", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    figures = []
    print("The report on a PyTorch trace")

    if options.job and options.job.exists():
        ours = measure("gputap", [options.gputap, "report", options.job], 5)
        if options.peer:
            peer = measure("HolisticTraceAnalysis", [options.peer, "-c", PEER, options.job], 5)
            speed, memory, cpu = (peer[index] / ours[index] for index in range(3))
            print(f"  {speed:.0f} times as fast, in 1/{memory:.0f} of the memory")
            print(f"  and 1/{cpu:.0f} of the CPU's time")
            for index, unit, target in ((0, "s", "1/20"), (1, "MiB", "1/10")):
                figures.append(
                    {
                        "path": "Report on a gzipped PyTorch trace",
                        "figure": ours[index],
                        "unit": unit,
                        "reference": "HolisticTraceAnalysis",
                        "reference_figure": peer[index],
                        "target": f"{target} of the reference",
                    }
                )
    else:
        print("  there is no real job, so the peer is left out")

    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        for megabytes in (options.megabytes // 10, options.megabytes):
            make_trace(trace, megabytes)
            measure(f"made up, {megabytes} MB", [options.gputap, "report", trace], 3)

    if options.json:
        options.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
