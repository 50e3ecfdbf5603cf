"""The trace of a job that is still running, and of one that was killed."""

import os
import subprocess

from support import JOB, Case, named

MAX_LOST_NS = 250_000_000


class Killed(Case):
    def start(self, ticks, **variables):
        job = subprocess.Popen(
            [JOB, "for-ever"],
            cwd=self.folder,
            env={**os.environ, "GPUTAP_TRACE": "job.gtap", **variables},
            stdout=subprocess.PIPE,
        )
        self.addCleanup(job.communicate)
        self.addCleanup(job.kill)
        return job, [int(job.stdout.readline()) for _ in range(ticks)]

    def test_kill_9_loses_at_most_a_quarter_second_and_keeps_open_spans(self):
        for ticks, rate in ((400, "1"), (550, "0.1"), (730, "0")):
            with self.subTest(rate=rate):
                job, times_ns = self.start(ticks, GPUTAP_SAMPLE_RATE=rate)
                job.kill()
                times_ns += map(int, job.stdout)
                job.wait()

                report = self.report("job.gtap")
                due = sum(time_ns < times_ns[-1] - MAX_LOST_NS for time_ns in times_ns)
                self.assertGreater(due, 0)
                self.assertIn(
                    named(report["spans"], "tick")["count"], range(due, len(times_ns) + 2)
                )
                self.assertFalse(report["ranks"][0]["complete"])

                stuck = named(report["open_spans"], "stuck")
                self.assertEqual((stuck["rank"], stuck["lane"]), (0, 0))
                self.assertGreater(stuck["start_ns"] + stuck["age_ns"], times_ns[-1] - MAX_LOST_NS)
                self.assertEqual(named(report["open_spans"], "serving")["kind"], "host")

    def test_a_growing_trace_can_be_read_and_is_not_overwritten(self):
        job, _ = self.start(400)
        first = named(self.report("job.gtap")["spans"], "tick")["count"]

        self.record()
        for _ in range(400):
            job.stdout.readline()

        report = self.report("job.gtap")
        self.assertEqual(report["ranks"][0]["pid"], job.pid)
        self.assertGreater(named(report["spans"], "tick")["count"], first)
        self.assertEqual(len(self.report(".")["ranks"]), 2)
