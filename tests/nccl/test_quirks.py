"""What NCCL and RCCL get wrong or leave out never becomes a wrong figure, or a silent loss."""

import os
import subprocess
import time
import unittest

from nccl.replay import PLUGIN, TRACES, ReplayCase
from support import BUILD, CUDA_STAND_IN, named
from support.scripted import eventually

QUIRKS = BUILD / "tests/nccl/nccl_quirks"
HIP = BUILD / "tests/stand_in/hip/libamdhip64.so"
CUDA = CUDA_STAND_IN / "libcuda.so.1"

# As in quirks.c.
KERNEL_NS, ROUNDS = 100_000, 10
WITH_GRAPHS = {"NCCL_PROFILE_EVENT_MASK": "70"}

needs_hip = unittest.skipUnless(HIP.exists(), "there are no HIP headers")


class QuirkCase(ReplayCase):
    def start(self, quirk, number=0, version=5, **variables):
        process = subprocess.Popen(
            [QUIRKS, PLUGIN, str(version), quirk, str(number)],
            cwd=self.folder,
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        self.output = process.communicate(timeout=500)[0]
        self.assertEqual(process.returncode, 0, self.output)
        report = self.report(TRACES)
        self.assertEqual(report["open_spans"], [])
        return report

    def play(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def play_job(self, *arguments, **options):
        ranks = [self.start(*arguments, RANK=rank, WORLD_SIZE=3, **options) for rank in range(3)]
        for process in ranks[1:]:
            process.communicate(timeout=500)
        return self.finish(ranks[0])

    def assert_totals(self, report, count, timed, total_ns=None, name="AllReduce", **losses):
        row = named(report["collectives"], name)
        total_ns = timed * KERNEL_NS if total_ns is None else total_ns
        self.assertEqual(
            (row["count"], row["timed"], row.get("total_ns", 0)), (count, timed, total_ns)
        )
        lost = {key: n for key, n in report["loss"].items() if n and key != "delivered"}
        self.assertEqual(lost, losses)

    def assert_says(self, words):
        text = " ".join(self.gputap("report", TRACES).stdout.split())
        self.assertIn(words, text)
        self.assertNotIn("Nothing was lost", text)


class Batches(QuirkCase):
    def test_a_batch_divides_its_time_by_bytes(self):
        for version in (4, 5, 8):
            with self.subTest(version=version):
                report = self.play("batch", version=version)
                total_ns = 2 * ROUNDS * 8 * KERNEL_NS
                self.assert_totals(report, 8 * ROUNDS, 8 * ROUNDS, total_ns)
                self.assertCountEqual(
                    [row["total_ns"] for row in report["collectives_by_size"]],
                    [total_ns * 5 // 8, total_ns * 3 // 8],
                )
                self.assertEqual([row["total_ns"] for row in report["channels"]], [total_ns] * 2)
                spans = [row for row in report["spans"] if row.get("category") == "COLL"]
                self.assertEqual([row["total_ns"] for row in spans], [total_ns])

        self.gputap("export", "-o", "export.json", TRACES)
        self.assertEqual(self.report("export.json")["collectives"], report["collectives"])

    def test_a_late_rank_costs_each_batch_once(self):
        (finding,) = self.play_job("batch", 400)["findings"]
        self.assertEqual((finding["id"], finding["rank"]), ("straggler", 0))
        self.assertAlmostEqual(finding["cost_ns"], (2 * ROUNDS - 1) * 400_000, delta=100)

    def test_sends_to_several_peers_divide_their_time(self):
        report = self.play("exchange")
        for name in ("Send", "Recv"):
            self.assert_totals(report, 3, 3, 3 * KERNEL_NS, name)

    def test_a_batch_that_ends_in_parts_counts_no_time_twice(self):
        self.assert_totals(self.play("exchange", 500), 3, 3, 3 * KERNEL_NS + 500_000_000, "Recv")


class Stamps(QuirkCase):
    def test_a_lagging_proxy_gives_no_other_operations_times(self):
        # Kernel i takes i + 1 us, and the GPU has overwritten the first 36 of 100.
        report = self.play("lag", 100)
        timed = named(report["collectives"], "AllReduce")["timed"]
        self.assertIn(timed, range(56, 65))
        total_ns = 1000 * sum(range(101 - timed, 101))
        self.assert_totals(report, 100, timed, total_ns, invalid=100 - timed)
        self.assert_says(f"{100 - timed} collectives have no time")

    def test_a_deep_queue_or_a_lag_within_the_ring_costs_nothing(self):
        self.assert_totals(self.play("deep_queue"), 100, 100)
        self.assert_totals(self.play("lag", 60), 60, 60, 1000 * sum(range(61)))

    def test_stamps_from_before_the_call_are_not_believed(self):
        for version in (5, 8):
            with self.subTest(version=version):
                report = self.play("old_stamps", version=version)
                self.assert_totals(report, 2 * ROUNDS, ROUNDS, invalid=ROUNDS)

    def test_a_miscount_spoils_all_later_stamps_even_those_after_their_calls(self):
        for version in (4, 6):
            with self.subTest(version=version):
                report = self.play("shifted_stamps", version=version)
                self.assert_totals(report, 2 * ROUNDS, ROUNDS, invalid=ROUNDS)

    def test_a_channel_that_nccl_skips_is_no_hang(self):
        self.assert_totals(self.play("skipped_channel"), 2 * ROUNDS + 2, 2 * ROUNDS, invalid=2)


class Graphs(QuirkCase):
    def test_by_default_a_captured_call_gets_no_host_node(self):
        report = self.play("graph", version=8)
        self.assertIn("host nodes: 0", self.output)
        self.assert_totals(report, ROUNDS, ROUNDS, ignored_events=1)
        self.assert_says("1 calls were captured in graphs")

    def test_a_host_node_for_another_plugin_changes_nothing(self):
        self.assert_totals(self.play("graph", 1, version=8), ROUNDS, ROUNDS, ignored_events=1)

    def test_a_given_mask_times_every_replay(self):
        for version in (5, 8):
            with self.subTest(version=version):
                report = self.play("graph", version=version, **WITH_GRAPHS)
                self.assert_totals(report, 2 * ROUNDS, 2 * ROUNDS)

    def test_symmetric_replays_are_counted_at_once_and_are_no_hang(self):
        for version in (7, 8):
            with self.subTest(version=version):
                process = self.start("symmetric_graph", version=version, **WITH_GRAPHS)
                self.assertIn("played\n", process.stdout)
                eventually(
                    self,
                    lambda: self.report(TRACES)["collectives"],
                    lambda rows: rows and rows[0]["count"] == 2 * ROUNDS,
                )
                self.assert_totals(self.finish(process), 2 * ROUNDS, ROUNDS)

    def test_channels_are_not_switched_under_a_graph_that_would_then_hang(self):
        process = self.start("graph", version=6, **WITH_GRAPHS)
        self.assertIn("played\n", process.stdout)
        self.gputap("control", "--timeout", "60", TRACES, "nccl-mask", "6")
        self.finish(process)
        self.assertIn("kernel channels stay on", self.output)
        self.assertIn("mask: 70", self.output)


class Masks(QuirkCase):
    def test_channels_that_are_switched_off_from_outside_are_not_waited_for(self):
        report = self.play("mask_from_outside", 6, version=6)
        self.assert_totals(report, 3 * ROUNDS, 2 * ROUNDS)

    def test_from_version_7_nccl_miscounts_after_that(self):
        for mask, count in ((6, 3 * ROUNDS), (0, 2 * ROUNDS)):
            with self.subTest(mask=mask):
                report = self.play("mask_from_outside", mask, version=8)
                self.assert_totals(report, count, ROUNDS, invalid=ROUNDS)

    def test_gputap_run_keeps_the_other_plugins_of_a_list(self):
        show = ("run", "-q", "--", "sh", "-c", "echo $NCCL_PROFILER_PLUGIN")
        for given in ("other,gputap", "gputap,/lib/other.so"):
            with self.subTest(given=given):
                names = self.gputap(*show, NCCL_PROFILER_PLUGIN=given).stdout.strip().split(",")
                self.assertEqual(
                    [os.path.realpath(name) if "gputap" in name else name for name in names],
                    [str(PLUGIN.resolve()) if n == "gputap" else n for n in given.split(",")],
                )


class Unreported(QuirkCase):
    def test_calls_that_get_no_collective_are_counted(self):
        self.assert_totals(self.play("call_only"), ROUNDS, ROUNDS, ignored_events=3)
        self.assert_says("3 calls for which NCCL reported no collective")

    @needs_hip
    def test_the_report_says_when_rccl_may_use_dda(self):
        rccl = {"LD_PRELOAD": HIP, "NCCL_PROFILE_EVENT_MASK": 6}
        report = self.play("plain", WORLD_SIZE=8, **rccl)
        self.assert_totals(report, ROUNDS, 0, ignored_events=1)
        self.assertIn("RCCL_DDA_ENABLE=0", self.output)
        self.assert_says("RCCL_DDA_ENABLE=0")

        for options in ({"RCCL_DDA_ENABLE": 0}, {"WORLD_SIZE": 4}, {"version": 4}):
            with self.subTest(options=options):
                report = self.play("plain", **{"WORLD_SIZE": 8, **rccl, **options})
                self.assert_totals(report, ROUNDS, 0)


class CopyEngines(QuirkCase):
    def check_timed(self, library):
        began_ns = time.monotonic_ns()
        report = self.play("copy_engines", version=6, LD_PRELOAD=library)
        (row,) = report["collectives"]
        self.assertEqual((row["count"], row["timed"]), (2 * ROUNDS, 2 * ROUNDS))
        self.assertIn(
            row["total_ns"], range(2 * ROUNDS * KERNEL_NS - 99, time.monotonic_ns() - began_ns)
        )
        self.assertEqual(report["loss"]["ignored_events"], 1, "the captured one")

    @unittest.skipUnless(CUDA.exists(), "there is no CUDA toolkit")
    def test_cuda_events_time_them(self):
        self.check_timed(CUDA)

    @needs_hip
    def test_hip_events_time_them(self):
        self.check_timed(HIP)

    @needs_hip
    def test_ranks_are_matched_by_them(self):
        ranks = [
            self.start("copy_engines", 20_000, version=8, RANK=rank, WORLD_SIZE=3, LD_PRELOAD=HIP)
            for rank in range(3)
        ]
        for process in ranks:
            self.assertIn("played\n", process.stdout)
        report = eventually(
            self,
            lambda: self.report(TRACES),
            lambda seen: sum(row["timed"] for row in seen["collectives"]) == 3 * 2 * ROUNDS,
        )
        late = [each["rank"] for each in report["findings"] if each["id"] == "straggler"]
        self.assertEqual(late, [0])
