"""Makes the change that the report advises for each demo kernel, and compares the gain with the
predicted one.

python3 bench/follow_advice.py GPUTAP [--runs N] [--backend NAME] [--only NAME] [--every-change]

Each stage starts by doing its work twice, so that doing it once makes the stage twice as fast.
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

Report = dict[str, Any]
FACTOR = 2
TARGET_PERCENT = 10


class Change(NamedTuple):
    kind: str  # as `change` in the report's `what_if`
    site: str = ""  # none for a depth, since --depth sets all of a kernel's queues

    def __str__(self) -> str:
        return f"{self.site} {self.kind}".strip()


@dataclass
class Demo:
    name: str  # with its options
    rounds: int
    stages: str
    depth: int | None = None

    def changes(self) -> list[Change]:
        speeds = [Change("speed", stage) for stage in self.stages.split()]
        return speeds + [Change("depth")] * bool(self.depth)

    def arguments(self, change: Change | None) -> list[str]:
        slow = [stage for stage in self.stages.split() if change != Change("speed", stage)]
        words = [*self.name.split(), f"--rounds={self.rounds}"]
        if slow:
            words.append("--repeat=" + ",".join(f"{stage}={FACTOR}" for stage in slow))
        if self.depth:
            words.append(f"--depth={self.depth * (FACTOR if change == Change('depth') else 1)}")
        return words


DEMOS = (
    Demo("pipeline --limit=load", 400, "load filter mma", depth=4),
    Demo("pipeline --limit=mma", 300, "load filter mma", depth=4),
    Demo("pipeline --limit=queue", 300, "load filter mma", depth=1),
    Demo("decode", 96, "embed norm qkv attention projection mlp_up mlp_down logits"),
    Demo("actors", 3000, "count_primes", depth=8),
    Demo("allreduce", 3000, "fill send reduce copy verify", depth=2),
)


def run(options: argparse.Namespace, demo: Demo, change: Change | None = None) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "demo.gtap"
        command = [options.gputap, "demo", "--backend", options.backend, "-o", trace]
        done = subprocess.run([*command, *demo.arguments(change)], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{demo.name} failed:\n{done.stderr}")
        text = subprocess.check_output([options.gputap, "report", "--json", trace])
    report: Report = json.loads(text)
    return report


def change_of(estimate: dict[str, Any]) -> Change:
    return Change(estimate["change"], "" if estimate["change"] == "depth" else estimate["site"])


def advice_of(report: Report) -> Change | None:
    return next((change_of(row) for row in report.get("what_if", []) if row["advised"]), None)


def wall_ns(report: Report) -> int:
    return int(report["kernels"][0]["wall_ns"])


def predicted_percent(reports: list[Report], change: Change) -> float | None:
    gains = [
        100 * row["gain_ns"] / wall_ns(report)
        for report in reports
        for row in report.get("what_if", [])
        if change_of(row) == change and row["factor"] == FACTOR
    ]
    return median(gains) if gains else None


def stage_ns(reports: list[Report], site: str) -> float:
    stages = (stage for report in reports for stage in report["kernels"][0]["stages"])
    return float(median(stage["self_ns"] for stage in stages if stage["name"] == site))


def compare(demo: Demo, change: Change, before: list[Report], after: list[Report]) -> Report:
    """Prints one row, and returns it as a figure for bench/all.py."""
    gains = [100 - 100 * wall_ns(b) / wall_ns(a) for a, b in zip(before, after, strict=True)]
    predicted = predicted_percent(before, change)
    advised = sum(advice_of(report) == change for report in before)

    # A second pass finds its data in the cache, so a stage may gain less than the whole factor.
    site = change.site
    speedup = f"{stage_ns(before, site) / stage_ns(after, site):.2f}" if site else ""
    print(
        f"  {demo.name:24}{change!s:20}{advised:3} of {len(before)}{speedup:>9}"
        + (f"{'none':>11}" if predicted is None else f"{predicted:10.1f}%")
        + f"{median(gains):9.1f}%   {min(gains):.1f} to {max(gains):.1f}",
        flush=True,
    )
    return {
        "path": f"Gain in {demo.name} from twice the {change}",
        "figure": median(gains),
        "unit": "% of the run",
        "reference": "predicted",
        "reference_figure": predicted,
        "target": f"within {TARGET_PERCENT}% of the run",
    }


def follow(options: argparse.Namespace, demo: Demo) -> list[Report]:
    """The runs with and without a change take turns, so that a drift in speed affects both."""
    changes = demo.changes()
    if not options.every_change:
        advice = advice_of(run(options, demo))
        if advice not in changes:
            print(f"  {demo.name:24}no advice that the demo can follow: {advice}")
            return []
        changes = [change for change in changes if change == advice]

    before: list[Report] = []
    after: dict[Change, list[Report]] = {change: [] for change in changes}
    for _ in range(options.runs):
        before.append(run(options, demo))
        for change in changes:
            after[change].append(run(options, demo, change))
    return [compare(demo, change, before, after[change]) for change in changes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gputap")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--only", choices=sorted({demo.name.split()[0] for demo in DEMOS}))
    parser.add_argument("--every-change", action="store_true", help="not only the advised one")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()

    print(f"Following the report's advice, on the {options.backend} back end")
    print(f"  {'Demo':24}{'Change':20} Advised  Speedup  Predicted  Measured   Range")
    demos = [demo for demo in DEMOS if demo.name.startswith(options.only or "")]
    results = [follow(options, demo) for demo in demos]
    if not all(results):
        raise SystemExit("Some advice could not be followed.")
    if options.json:
        options.json.write_text(json.dumps([figure for figures in results for figure in figures]))


if __name__ == "__main__":
    main()
