"""Who is blamed for a slow job, and for one that has stopped."""

import functools
import time

from nccl.replay import Job, ReplayCase, command
from support.scripted import eventually

RANKS, CHANNELS, SEEDS = 8, 8, range(20)
NOISY = {
    "rounds": 60,
    "queue_first": 1,
    "compute_ns": 400_000,
    "transfer_ns": 400_000,
    "noise_percent": 3,
    "slow_percent": 15,
}
SHIFTS_NS = [seconds * 1_000_000_000 for seconds in (4, 0, 9, 2, 30, 7, 13, 21)]
HANG_NS = 5_000_000_000


def blame(report):
    """Each finding that has a culprit among the ranks or the channels."""
    return [
        (finding["id"], finding.get("channel" if finding["id"] == "slow_channel" else "rank"))
        for finding in report["findings"]
        if finding["id"] in ("straggler", "slow_channel", "hang", "collective_mismatch")
    ]


class Slow(ReplayCase):
    def run_job(self, name, shifts_ns=None, **options):
        job = Job(self, name, [command(**{**NOISY, **options})] * RANKS, shifts_ns).begin()
        job.finish()
        return self.report(job.traces)

    def check_seeds(self, case_of):
        for shifts_ns in (None, SHIFTS_NS):
            for seed in SEEDS:
                options, expected = case_of(seed)
                with self.subTest(seed=seed, shifted=bool(shifts_ns)):
                    report = self.run_job(
                        f"{seed}-{bool(shifts_ns)}", shifts_ns, seed=seed, **options
                    )
                    self.assertEqual(blame(report), expected)

    def test_a_late_rank_is_named_and_nobody_else(self):
        self.check_seeds(lambda seed: ({"slow_rank": seed % RANKS}, [("straggler", seed % RANKS)]))

    def test_a_slow_channel_is_named_and_nobody_else(self):
        self.check_seeds(
            lambda seed: ({"slow_channel": seed % CHANNELS}, [("slow_channel", seed % CHANNELS)])
        )

    def test_noise_alone_blames_nobody(self):
        self.check_seeds(lambda seed: ({}, []))

    def test_a_late_rank_costs_what_it_was_delayed_by(self):
        (finding,) = self.run_job("job", slow_rank=3)["findings"]
        delay_ns = NOISY["rounds"] * NOISY["compute_ns"] * NOISY["slow_percent"] / 100
        self.assertAlmostEqual(finding["cost_ns"], delay_ns, delta=delay_ns / 5)

    def test_a_late_rank_in_a_sub_communicator_has_its_global_rank(self):
        report = self.run_job(
            "job", slow_rank=5, communicators={20: [6, 4, 2, 0], 21: [7, 5, 3, 1]}
        )
        self.assertEqual(blame(report), [("straggler", 5)])

    def test_clock_offsets_are_found_from_the_collectives(self):
        report = self.run_job("job", SHIFTS_NS, rounds=300)
        self.assertEqual(len(report["ranks"]), RANKS)
        for row in report["ranks"][1:]:
            clock = row["clock"]
            missed_ns = abs(clock["offset_ns"] - (SHIFTS_NS[0] - SHIFTS_NS[row["rank"]]))
            self.assertEqual(clock["source"], "collectives")
            self.assertLessEqual(missed_ns, clock["error_ns"], clock)
            self.assertLess(clock["error_ns"], 500_000_000, "it must tell these clocks apart")


class Stopped(ReplayCase):
    """Four ranks work for a while. Then each makes a last call that never ends, or makes none."""

    WORLD = {30: [0, 1, 2, 3]}
    # No rank has the same number in both.
    WITH_PART = WORLD | {31: [3, 0, 1]}

    def start(self, name, communicators, usual, odd_rank, odd):
        calls = [odd if rank == odd_rank else usual for rank in range(4)]
        shared = {"communicators": communicators, "functions": "AllReduce,SendRecv", "linger": 1}
        commands = [command(**shared, **call) for call in calls]
        return Job(self, name, commands, GPUTAP_HANG_TIMEOUT_MS=str(HANG_NS // 10**6))

    def test_the_rank_that_keeps_the_others_waiting_is_named(self):
        reduce = {"last_function": "Reduce"}
        faults = {
            "never enters": (reduce, {}, "hang"),
            "another function": (reduce, {"last_function": "Broadcast"}, "collective_mismatch"),
            "another count": (reduce, reduce | {"last_count": 1023}, "collective_mismatch"),
            "another type": (
                reduce,
                reduce | {"last_datatype": "ncclInt32"},
                "collective_mismatch",
            ),
            "another root": (reduce, reduce | {"last_root": 1}, "collective_mismatch"),
        }

        cases = {}
        for place, communicators in (("world", self.WORLD), ("part", self.WITH_PART)):
            ranks = list(communicators.values())[-1]
            for index, (fault, (usual, odd, finding)) in enumerate(faults.items()):
                name, culprit = f"{fault} in {place}", ranks[index % len(ranks)]
                cases[name] = (
                    self.start(name, communicators, usual, culprit, odd),
                    [(finding, culprit)],
                )

            name, receive = f"no Send in {place}", {"last_function": "Recv", "last_root": 2}
            cases[name] = (
                self.start(name, communicators, {}, ranks[0], receive),
                [("hang", ranks[2])],
            )
        cases["all enter"] = self.start("all", self.WORLD, reduce, None, {}), [("hang", None)]
        cases["idle"] = self.start("idle", self.WITH_PART, {}, None, {}), []

        began_ns = time.monotonic_ns()
        for job, _ in cases.values():
            job.begin()
        for job, _ in cases.values():
            job.await_line("lingering")
        stopped_ns = time.monotonic_ns()

        time.sleep(1)
        early = self.report(cases["never enters in world"][0].traces)
        if time.monotonic_ns() - began_ns < HANG_NS:
            self.assertEqual(blame(early), [])

        # A trace is up to a quarter second behind.
        time.sleep(max(0, stopped_ns + HANG_NS - time.monotonic_ns()) / 1e9 + 0.3)
        for name, (job, expected) in cases.items():
            with self.subTest(name):
                look = functools.partial(self.report, job.traces)
                report = eventually(self, look, blame) if expected else look()
                self.assertEqual(blame(report), expected, report["findings"])

                for finding in report["findings"]:
                    if finding["id"] == "hang":
                        waited_ns = range(HANG_NS, time.monotonic_ns() - began_ns)
                        self.assertIn(finding["cost_ns"], waited_ns)

    def test_a_mismatch_is_found_even_if_the_operation_ends(self):
        call = {"last_function": "AllReduce", "last_ends": 1}
        commands = [command(**call, last_count=512 if rank == 2 else 1024) for rank in range(4)]
        job = Job(self, "job", commands).begin()
        job.finish()
        self.assertEqual(blame(self.report(job.traces)), [("collective_mismatch", 2)])
