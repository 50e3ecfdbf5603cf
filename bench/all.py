"""Runs the benchmarks, and gathers their figures into one table and one JSON file.

python3 bench/all.py BUILD [--json FILE] [--job FOLDER] [--peer PYTHON_THAT_HAS_HTA]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAMS = ("host_span", "drain", "trace_file", "delay", "nccl", "operations", "replay_cost")


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(figures: list[dict[str, Any]]) -> None:
    rows = [("Path", "Figure", "Beside", "Ratio", "Target")]
    for row in figures:
        reference = row.get("reference_figure")
        rows.append(
            (
                row["path"],
                f"{number(row['figure'])} {row['unit']}",
                "" if reference is None else f"{row['reference']}: {number(reference)}",
                f"{row['figure'] / reference:.2f}" if reference else "",
                str(row.get("target") or ""),
            )
        )

    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for cells in rows:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--json", type=Path, default=Path("bench.json"))
    parser.add_argument("--job")
    parser.add_argument("--peer")
    parser.add_argument("--frames", default=sys.executable, help="a Python with pandas and Polars")
    options = parser.parse_args()

    python = [sys.executable, "-B"]
    report = [*python, str(HERE / "report_speed.py"), str(options.build / "bin/gputap")]
    for name in ("job", "peer"):
        report += [f"--{name}", getattr(options, name)] if getattr(options, name) else []
    commands = [
        [*python, str(HERE / "count_instructions.py")],
        *([str(options.build / f"bin/bench_{name}")] for name in PROGRAMS),
        report,
        [*python, str(HERE / "data_frames.py"), str(options.build), "--python", options.frames],
        [*python, str(HERE / "follow_advice.py"), str(options.build / "bin/gputap")],
    ]

    figures, failed = [], []
    with tempfile.TemporaryDirectory() as folder:
        for index, command in enumerate(commands):
            out = Path(folder) / f"{index}.json"
            if subprocess.run([*command, "--json", out], stdout=sys.stderr).returncode == 0:
                figures += json.loads(out.read_text())
            else:
                failed.append(" ".join(command))

    options.json.write_text(json.dumps(figures, indent=1) + "\n")
    print_table(figures)
    print(f"The figures are also in {options.json}.")
    if failed:
        raise SystemExit("These gave no figures:\n  " + "\n  ".join(failed))


if __name__ == "__main__":
    main()
