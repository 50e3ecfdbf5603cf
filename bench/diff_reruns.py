#!/usr/bin/env python3
"""Counts how often `gputap diff` calls a rerun of a CPU demo a regression.

It records each demo several times, unless the folder has those traces already. Then it compares
each run with the next, and each five runs with the five that were recorded between them.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

DEMOS = ("decode", "allreduce", "actors")
RERUNS = 5


def record(gputap: Path, demo: str, seconds: str, trace: Path) -> None:
    command = [str(gputap), "demo", "--backend=cpu", "--seconds", seconds, "-o", str(trace), demo]
    if not trace.exists():
        subprocess.run(command, check=True, capture_output=True)


def outcome(gputap: Path, before: list[Path], after: list[Path]) -> str:
    command = [str(word) for word in (gputap, "diff", "--json", *before, "--vs", *after)]
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE)
    return str(json.loads(done.stdout)["outcome"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gputap", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=41, help="of each demo")
    parser.add_argument("--seconds", default="0.3", help="of each run")
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    traces = {
        demo: [options.folder / f"{demo}-{run + 1}.gtap" for run in range(options.runs)]
        for demo in DEMOS
    }
    for run in range(options.runs):
        for demo in DEMOS:
            record(options.gputap, demo, options.seconds, traces[demo][run])

    for demo, runs in traces.items():
        for on_a_side in (1, RERUNS):
            groups = (runs[i : i + 2 * on_a_side] for i in range(len(runs) - 2 * on_a_side + 1))
            outcomes = Counter(outcome(options.gputap, g[::2], g[1::2]) for g in groups)
            print(f"{demo}, {on_a_side} on each side: {dict(sorted(outcomes.items()))}")


if __name__ == "__main__":
    main()
