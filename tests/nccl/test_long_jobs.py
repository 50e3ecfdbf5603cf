"""A collective every 10 us: nothing is lost, memory stays flat, and callers never allocate."""

from nccl.replay import FUNCTIONS, TRACES, VERSIONS, Job, ReplayCase, Truth, command
from support import named

EVERY_10_US = {
    "channels": 8,
    "compute_ns": 5000,
    "transfer_ns": 5000,
    "noise_percent": 0,
}
MAX_LOST_NS = 250_000_000


class LongJobs(ReplayCase):
    def test_100000_collectives_are_all_there(self):
        for finalize in (1, 0):
            with self.subTest(finalize=finalize):
                truth = self.replay(rounds=100_000, finalize=finalize, **EVERY_10_US)
                report = self.report(TRACES)
                self.assertEqual(named(report["collectives"], "AllReduce")["count"], 100_000)
                self.assert_exact(report, truth.ledgers)

    def test_a_trace_at_its_size_limit_keeps_the_newest_and_counts_them_all(self):
        limit = {"GPUTAP_TRACE_LIMIT_BYTES": "2M", "GPUTAP_HOST_RING_BYTES": "64M"}
        truth = self.replay(limit, rounds=100_000, **{**EVERY_10_US, "compute_ns": 25_000})
        report = self.report(TRACES)
        self.assertGreater(report["loss"]["overwritten"], 0)
        self.assertLess(report["ranks"][0]["timeline_ns"], report["ranks"][0]["wall_ns"] / 2)
        (trace,) = (self.folder / TRACES).glob("*.gtap")
        self.assertLessEqual(trace.stat().st_size, 2 << 20)
        self.assert_exact(report, truth.ledgers, but=["overwritten", "sampled_out"])

        # Several files are read apart and merged.
        merged = self.report(TRACES, self.record())
        self.assertEqual(merged["collectives"], report["collectives"])

    def test_collectives_after_a_failed_exec_are_all_there(self):
        done = self.gputap("run", "-q", "-o", "job.gtap", "--", *command(fails_exec=1))
        self.assert_exact(self.report("job.gtap"), Truth.parse(done.stdout).ledgers)

    def test_memory_is_flat(self):
        # The short run goes once round every ring. The long one is so long that a few bytes kept
        # for each collective outweigh the backlog of a reader that was held up.
        short, long = 25_000, 400_000
        peaks = [self.replay(rounds=n, **EVERY_10_US).peak_memory_bytes for n in (short, long)]
        self.assertGreater(
            named(self.report(TRACES)["collectives"], "AllReduce")["timed"], long / 2
        )
        self.assertLess((peaks[1] - peaks[0]) / (long - short), 16, peaks)

    def test_kill_9_loses_at_most_a_quarter_second(self):
        job = Job(self, "job", [command(rounds=10**9, progress=100, **EVERY_10_US)]).begin()
        (process,) = job.ranks
        lines = [process.stdout.readline() for _ in range(1000)]
        process.kill()
        progress = [tuple(map(int, line.split())) for line in [*lines, *process.stdout]]
        process.wait()

        last_count, last_ns = progress[-1]
        due = max(count for count, time_ns in progress if time_ns < last_ns - MAX_LOST_NS)
        report = self.report(job.traces)
        self.assertIn(
            named(report["collectives"], "AllReduce")["timed"], range(due, last_count + 101)
        )
        self.assertEqual(report["loss"]["dropped"], 0)
        self.assertFalse(report["ranks"][0]["complete"])

    def test_nothing_is_allocated_on_the_hosts_threads_after_init(self):
        everything = {"NCCL_PROFILE_EVENT_MASK": "4095", "NCCL_PROFILE_DUMP_FILE": "dump"}
        for version in VERSIONS:
            for variables in ({}, everything):
                with self.subTest(version=version, variables=variables):
                    truth = self.replay(
                        variables, version=version, functions=",".join(FUNCTIONS), steps=2
                    )
                    counts = truth.ledgers[0]["allocations"]
                    self.assertGreater(counts["init"], 0, "the counter must see the plugin")
                    self.assertEqual((counts["caller"], counts["proxy"]), (0, 0))
