"""Times the way from a trace of ten million spans to a data frame, and to the table's two files.

python3 bench/data_frames.py BUILD [--python PYTHON_THAT_HAS_PANDAS_AND_POLARS] [--json FILE]

The floor decodes the trace for a report, and then fills as much new memory as the Arrow table has.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SPANS = 10_000_000
RUNS = 5

# Each run is a new process, so that all its memory is new. Imports are not timed.
TIMED = """
import os, resource, sys, time, warnings, gputap, numpy, pandas, polars, pyarrow
warnings.simplefilter("error", gputap.TraceWarning)
trace = sys.argv[1]
start, before = time.perf_counter(), sum(os.times()[:4])
result = {statement}
seconds, cpu_seconds = time.perf_counter() - start, sum(os.times()[:4]) - before
assert not hasattr(result, "columns") or len(result) == {spans}
peak_kib = resource.getrusage(resource.RUSAGE_{whose}).ru_maxrss
print(seconds, cpu_seconds, peak_kib / 1024, getattr(result, "get_total_buffer_size", int)())
"""


def measure(python: str, trace: Path, name: str, statement: str, runs: int = RUNS) -> list[float]:
    """Returns the medians of the seconds, the CPU's seconds, the peak MiB and the table's bytes."""
    whose = "CHILDREN" if "export" in statement else "SELF"
    command = [
        python,
        "-Bc",
        TIMED.format(statement=statement, spans=SPANS, whose=whose),
        str(trace),
    ]
    rows = [map(float, subprocess.check_output(command).split()) for _ in range(runs)]
    figures = [statistics.median(column) for column in zip(*rows, strict=True)]
    print("  {:10}{:8.2f} s{:8.2f} s of CPU{:8.0f} MiB".format(name, *figures[:3]))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(options.build.resolve() / "python")

    print(f"From a trace of {SPANS:,} spans")
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "job.gtap"
        subprocess.run([options.build / "bin/bench_many_spans", trace, str(SPANS)], check=True)
        frames = {
            name: measure(options.python, trace, name, f"gputap.events(trace).to_{name.lower()}()")
            for name in ("Arrow", "pandas", "Polars")
        }
        fill = f"gputap.report(trace), numpy.ones({frames['Arrow'][3]:.0f}, 'u1')"
        floor = measure(options.python, trace, "the floor", fill)

        for format in ("parquet", "sqlite"):
            measure(
                options.python,
                trace,
                format,
                f"gputap.export(trace, output=trace + '.{format}')",
                1,
            )
            print(f"  {'':10}{Path(f'{trace}.{format}').stat().st_size / 1e6:8.0f} MB")

    figures = [
        {
            "path": f"Ten million spans to {name}",
            "figure": measured[0],
            "unit": "s",
            "reference": "a report, and filling the memory",
            "reference_figure": floor[0],
            "target": "5 or less",
        }
        for name, measured in frames.items()
    ]
    if options.json:
        options.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
