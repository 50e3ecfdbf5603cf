"""The real libnccl loads the plugin, and runs the sweep with two ranks on stand-in GPUs."""

import json
import re
import unittest
from collections import Counter

from support import BUILD, ROOT, Case, named

SWEEP = BUILD / "gpu/cuda/nccl_sweep"
LOOP = BUILD / "gpu/cuda/nccl_loop"
STAND_IN = BUILD / "tests/real_nccl/stand_in"

# NCCL keeps 64 stamps for a channel. With fewer kernels, a late proxy thread reads no wrong one.
SIZES = [8 * 4**power for power in range(10)]
KERNELS = ["AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce", "SendRecv"]
FUNCTIONS = [*KERNELS[:-1], "Send", "Recv"]
RANKS = 2

SHARED_MEMORY = {"STAND_IN_GPUS": "2"}
SOCKETS = {"STAND_IN_GPUS": "1"}
EVERYTHING = {
    "NCCL_PROFILE_EVENT_MASK": "255",
    "NCCL_PROFILE_DUMP_FILE": "dump",
    "GPUTAP_TRACE": "gputap-nccl/rank-%r.gtap",
}


@unittest.skipUnless(SWEEP.exists(), "there is no CUDA toolkit with NCCL: see ./dev toolchains")
@unittest.skipUnless(
    (STAND_IN / "libnvidia-ml.so.1").exists(),
    "the stand-in needs x86-64, and NCCL 2.28.9 for CUDA 13 with its symbol table",
)
class RealNccl(Case):
    def run_job(self, *command, plugin="gputap", **variables):
        return self.run_program(
            *map(str, command),
            LD_LIBRARY_PATH=":".join(map(str, [STAND_IN, *BUILD.glob("lib*")])),
            NCCL_PROFILER_PLUGIN=str(plugin),
            STAND_IN_KERNEL_LOG="kernels.txt",
            **variables,
        ).stdout

    def loop(self, *options, **variables):
        """Returns what the program printed, the report, and the time that each kernel stamped."""
        output = self.run_job(LOOP, "--largest-bytes", 1024, *options, **variables)
        times = [int(word) for word in (self.folder / "kernels.txt").read_text().split()[1::2]]
        report = self.report("gputap-nccl")
        self.assertEqual(report["open_spans"], [])
        return output.splitlines(), report, times

    def sweep(self, transport, **variables):
        log = self.run_job(SWEEP, "--largest-bytes", SIZES[-1], NCCL_DEBUG="INFO", **variables)
        self.assertEqual(set(re.findall(r" via (SHM|P2P|NET/\w+)", log)), {transport})
        self.assertEqual(log.count("PROFILER/Plugin: init"), RANKS)
        self.assertNotIn("NCCL WARN", log)

    def kernel_ns(self, rank, function):
        """The time that the stand-in kernels stamped, by their own account."""
        lines = [line.split() for line in (self.folder / "kernels.txt").read_text().splitlines()]
        times = [int(time) for whose, time in lines if int(whose) == rank]
        first = KERNELS.index(function if function in KERNELS else "SendRecv")
        return sum(times[first :: len(KERNELS)])

    def exact_report(self):
        report = self.report("gputap-nccl")
        self.assertEqual([key for key, count in report["loss"].items() if count], ["delivered"])
        self.assertEqual(report["open_spans"], [])
        self.assertFalse({"hang", "collective_mismatch"} & {f["id"] for f in report["findings"]})

        self.assertCountEqual([row["name"] for row in report["collectives"]], FUNCTIONS)
        for row in report["collectives"]:
            parts = RANKS if row["name"] in ("AllGather", "ReduceScatter") else 1
            self.assertEqual(row["count"], RANKS * len(SIZES), row)
            self.assertEqual(row["timed"], row["count"], row)
            self.assertEqual(row["bytes"], RANKS * parts * sum(SIZES), row)

        self.assertEqual(len(report["collectives_by_rank"]), RANKS * len(FUNCTIONS))
        for row in report["collectives_by_rank"]:
            self.assertEqual(row["total_ns"], self.kernel_ns(row["rank"], row["name"]), row)

        (communicator,) = report["communicators"]
        members = [(each["communicator_rank"], each["rank"]) for each in communicator["members"]]
        self.assertCountEqual(members, [(0, 0), (1, 1)])
        self.assertEqual(communicator["size"], RANKS)

        pairs = [(pair["from"], pair["to"], pair["matched"]) for pair in report["pairs"]]
        self.assertCountEqual(pairs, [(0, 1, len(SIZES)), (1, 0, len(SIZES))])
        return report

    def dumps(self):
        """For each rank, how often each name and category begins."""
        paths = sorted(self.folder.glob("dump*.json"))
        stem = paths[0].name.removesuffix("0.json")
        self.assertRegex(stem, r"^dump_\d+_$")
        self.assertEqual([path.name for path in paths], [f"{stem}0.json", f"{stem}1.json"])

        for path in paths:
            events = [event for event in json.loads(path.read_text()) if event]
            begun = Counter((e["cat"], e["name"]) for e in events if e["ph"] == "b")
            ended = Counter((e["cat"], e["name"]) for e in events if e["ph"] == "e")
            self.assertEqual(begun, ended)
            for function in FUNCTIONS:
                category = "COLL" if function in KERNELS else "P2P"
                self.assertEqual(begun[category, function], len(SIZES), function)

            words = Counter(word for pair in begun.elements() for word in pair)
            self.assertLessEqual({"GROUP", "GPU", "PROXY", "Append"}, set(words))
            yield words

    def test_shared_memory_is_counted_and_timed_exactly(self):
        self.sweep("SHM", **SHARED_MEMORY)
        self.assertEqual(self.exact_report()["communicators"][0]["nodes"], 1)

    def test_sockets_are_counted_and_timed_exactly(self):
        self.sweep("NET/Socket", **SOCKETS)
        self.assertEqual(self.exact_report()["communicators"][0]["nodes"], 2)

    def test_shared_memory_has_no_network_steps(self):
        self.sweep("SHM", **SHARED_MEMORY, **EVERYTHING)
        for row in self.exact_report()["collectives"]:
            self.assertNotIn("network_steps", row)
        for words in self.dumps():
            self.assertFalse({"NET", "ScheduleSend", "ScheduleRecv"} & set(words))

    def test_sockets_have_network_steps_and_waits(self):
        self.sweep("NET/Socket", **SOCKETS, **EVERYTHING)
        rows = self.exact_report()["collectives"]
        for row in rows:
            self.assertGreaterEqual(row["network_steps"], row["count"], row)
            self.assertGreater(row["wait_network_ns"], 0, row)
        self.assertGreater(named(rows, "Send")["wait_gpu_ns"], 0)
        self.assertGreater(named(rows, "Send")["wait_peer_ns"], 0)

        first, second = self.dumps()
        for sender, receiver in ((first, second), (second, first)):
            self.assertLessEqual({"NET", "ScheduleSend", "ScheduleRecv"}, set(sender))
            self.assertEqual(sender["ScheduleSend"], receiver["ScheduleRecv"])
            self.assertEqual(sender["SendWait"], receiver["RecvWait"])

        steps = sum(words["SendWait"] + words["RecvWait"] for words in (first, second))
        self.assertEqual(sum(row["network_steps"] for row in rows), steps)

    def test_the_rank_whose_kernels_start_late_is_the_straggler(self):
        self.sweep("SHM", **SHARED_MEMORY, STAND_IN_LATE_RANK="1")
        findings = self.exact_report()["findings"]
        self.assertEqual([each["rank"] for each in findings if each["id"] == "straggler"], [1])

    def test_a_batch_adds_its_kernels_time_only_once(self):
        _, report, times = self.loop("--launches", 3, "--batch", 6)
        (row,) = report["collectives"]
        self.assertEqual((row["count"], row["timed"]), (RANKS * 18, RANKS * 18))
        self.assertEqual((len(times), row["total_ns"]), (RANKS * 3, sum(times)))

    def test_a_graph_gets_no_host_node_and_the_report_says_what_it_lacks(self):
        output, report, _ = self.loop("--launches", 3, "--replays", 3)
        self.assertIn("host_nodes 0", output)
        (row,) = report["collectives"]
        self.assertEqual((row["count"], row["timed"]), (RANKS * 6, RANKS * 3))
        self.assertEqual(report["loss"]["ignored_events"], RANKS * 4)

    def test_replays_between_other_calls_get_no_old_stamps(self):
        output, report, times = self.loop(
            "--launches", 3, "--replays", 3, NCCL_PROFILE_EVENT_MASK="70"
        )
        self.assertIn("host_nodes 4", output)

        # NCCL miscounts from the second replay, the first to follow an ordinary call.
        (row,) = report["collectives"]
        self.assertEqual((row["count"], row["timed"]), (len(times), RANKS * 8))
        self.assertEqual(report["loss"]["invalid"], row["count"] - row["timed"])
        lines = [line.split() for line in (self.folder / "kernels.txt").read_text().splitlines()]
        for each in report["collectives_by_rank"]:
            own = [int(time) for rank, time in lines if int(rank) == each["rank"]]
            self.assertEqual(each["total_ns"], sum(own[:8]))

    def test_a_start_that_the_proxy_misses_costs_one_time_and_is_counted(self):
        _, report, times = self.loop("--launches", 6, STAND_IN_UNSEEN_START="3")
        (row,) = report["collectives"]
        self.assertEqual((row["count"], row["timed"]), (len(times), len(times) - RANKS))
        self.assertEqual(report["loss"]["invalid"], RANKS)

    def test_nccl_fills_in_each_older_version_as_we_read_it(self):
        for version in range(1, 5):
            with self.subTest(version=version):
                plugin = STAND_IN.parent / f"libnccl_only_v{version}.so"
                trace = f"v{version}/%r.gtap"
                ran = self.run_job(SWEEP, "--largest-bytes", 8, plugin=plugin, GPUTAP_TRACE=trace)
                report = self.report(f"v{version}")
                self.assertCountEqual([row["name"] for row in report["collectives"]], FUNCTIONS)
                for row in report["collectives"]:
                    # Before version 4, a plugin is not told the number of ranks.
                    if version >= 4 or row["name"] not in ("AllGather", "ReduceScatter"):
                        self.assertIn(f"{row['name']} {row['count']} {row['bytes']}\n", ran)
                    self.assertEqual(row["timed"], RANKS if version >= 3 else 0, row)
                self.assertEqual([pair["matched"] for pair in report["pairs"]], [1, 1])

    def test_the_gpu_check_passes_only_when_the_report_agrees_with_the_sweep(self):
        for folder in (BUILD / "bin", *BUILD.glob("lib*")):
            (self.folder / folder.name).symlink_to(folder)
        sweep = self.folder / "gpu/cuda/nccl_sweep"
        sweep.parent.mkdir(parents=True)
        sweep.write_text(f'#!/bin/sh\n"{SWEEP}" --largest-bytes 8 | sed "$EDIT"\n')
        sweep.chmod(0o755)

        script = ROOT / "tests/real_nccl/check.cmake"
        check = ("cmake", f"-DBUILD={self.folder}", "-DBACKEND=cuda", "-P", script)
        self.run_program(*check, LD_LIBRARY_PATH=str(STAND_IN), EDIT="")
        failed = self.run_program(
            *check, LD_LIBRARY_PATH=str(STAND_IN), EDIT="s/^Send 2/Send 3/", status=1
        )
        self.assertIn("are not the sweep's", failed.stderr)
