"""Runs the replayer, and holds a report against what the replayer says that it did."""

import json
import os
import subprocess
import time
from dataclasses import dataclass

from support import BUILD, SHIFTED_CLOCK, Case, named

REPLAY = BUILD / "tests/nccl/nccl_replay"
PLUGIN = BUILD / "lib/libnccl-profiler-gputap.so"
RCCL_PLUGIN = BUILD / "lib/librccl-profiler-gputap.so"

VERSIONS = range(1, 9)
FUNCTIONS = ["Reduce", "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "SendRecv"]

# Where the plugin records if it is told nothing.
TRACES = "gputap-nccl"


def command(plugin=PLUGIN, communicators=(), **options):
    """`communicators` maps each hash to its global ranks, in the communicator's order."""
    words = [str(REPLAY), str(plugin), *(f"{name}={value}" for name, value in options.items())]
    for hash_, ranks in dict(communicators).items():
        words.append(f"communicator={hash_}:{','.join(map(str, ranks))}")
    return words


@dataclass
class Truth:
    """What one process printed: a ledger for each of its communicators, and a line on itself."""

    ledgers: list
    mask: int
    peak_memory_bytes: int

    @classmethod
    def parse(cls, output):
        *ledgers, process = (json.loads(line) for line in output.splitlines() if line[:1] == "{")
        return cls(ledgers, **process)


class Job:
    """Ranks started as torchrun would. They wait after init, so that `begin` starts them as one."""

    def __init__(self, case, folder, commands, shifts_ns=None, **variables):
        self.case = case
        self.folder = case.folder / folder
        self.folder.mkdir()
        self.traces = self.folder / TRACES
        self.shifts_ns = shifts_ns or [0] * len(commands)
        if shifts_ns:
            variables["LD_PRELOAD"] = str(SHIFTED_CLOCK)

        self.ranks = []
        for rank, words in enumerate(commands):
            launcher = {"RANK": str(rank), "WORLD_SIZE": str(len(commands))}
            shift = {"TEST_CLOCK_SHIFT_NS": str(self.shifts_ns[rank])}
            process = subprocess.Popen(
                [*words, "await_start=1"],
                cwd=self.folder,
                env={**os.environ, **launcher, **shift, **variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
            )
            case.addCleanup(process.__exit__, None, None, None)
            case.addCleanup(process.kill)
            self.ranks.append(process)

    def await_line(self, wanted):
        for process in self.ranks:
            self.case.assertIn(wanted + "\n", process.stdout)

    def begin(self):
        self.await_line("ready")
        return self.release()

    def release(self):
        origin_ns = time.monotonic_ns() + 2_000_000
        for process, shift_ns in zip(self.ranks, self.shifts_ns, strict=True):
            print(origin_ns + shift_ns, file=process.stdin, flush=True)
        return self

    def finish(self):
        outputs = [process.communicate(timeout=500)[0] for process in self.ranks]
        self.case.assertEqual({process.returncode for process in self.ranks}, {0})
        return [Truth.parse(output) for output in outputs]


class ReplayCase(Case):
    def replay(self, variables=None, **options):
        """Runs one rank alone."""
        done = self.run_program(*command(**options), **(variables or {}))
        self.stderr = done.stderr
        return Truth.parse(done.stdout)

    def assert_no_loss(self, report, but=()):
        losses = {key: n for key, n in report["loss"].items() if key not in ("delivered", *but)}
        self.assertEqual(losses, dict.fromkeys(losses, 0))

    def assert_exact(self, report, ledgers, but=()):
        """Every operation is in the report, with its time on the GPU to the nanosecond."""
        self.assert_no_loss(report, but)
        expected = {}
        for ledger in ledgers:
            for name, account in ledger["functions"].items():
                row = expected.setdefault(name, {"count": 0, "timed": 0, "total_ns": 0})
                row["count"] += account["count"]
                row["timed"] += account["count"]
                row["total_ns"] += account["gpu_ns"]

        self.assertTrue(expected)
        self.assertEqual({row["name"] for row in report["collectives"]}, set(expected))
        for name, row in expected.items():
            actual = named(report["collectives"], name)
            self.assertEqual({key: actual.get(key) for key in row}, row, name)
