"""`gputap doctor` on a real process that stalls, or is killed."""

import os
import signal
import subprocess
import time

from doctor.case import DoctorCase, blamed
from support import BUILD, GPUTAP

JOB = BUILD / "tests/doctor/doctor_stalling_job"


class OneRank(DoctorCase):
    def start(self, how, timeout_ms=300):
        """Its trace is named after `how`."""
        job = subprocess.Popen(
            [GPUTAP, "run", "-qo", how, JOB, how],
            cwd=self.folder,
            env={**os.environ, "GPUTAP_HANG_TIMEOUT_MS": str(timeout_ms)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(job.communicate)
        self.addCleanup(job.kill)
        job.stdout.readline()
        return job

    def await_report(self, how, is_ripe):
        deadline = time.monotonic() + 20
        while not is_ripe(report := self.report(how)):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)
        return report

    def hang(self, how):
        job = self.start(how)
        self.await_report(how, lambda report: "hang" in (row["id"] for row in report["findings"]))
        job.terminate()
        job.wait()
        return self.doctor(how)

    def test_a_killed_job_says_where_each_lane_and_thread_was(self):
        for number, said in ((signal.SIGTERM, "by SIGTERM"), (signal.SIGKILL, "up to 250 ms")):
            job = self.start("mixed lanes", timeout_ms=1000000)
            os.kill(self.report("mixed lanes")["ranks"][0]["pid"], number)
            job.wait()

            (killed,) = self.assert_healthy("mixed lanes")["killed"]
            self.assertCountEqual(
                [(span["name"], span.get("lane")) for span in killed["open_spans"]],
                [("serving", None), ("mma", 0)],
            )
            self.assertCountEqual(
                [(lane["last"], lane["lane"]) for lane in killed["lanes_in_no_span"]],
                [("load", 1), ("load", 2)],
            )
            self.assertRegex(
                " ".join(self.gputap("doctor", "mixed lanes").stdout.split()),
                f"1 killed.*{said}.*serving, on thread.*mma, on decode lane 0"
                ".*since load ended: decode lane 1 and 1 more",
            )

    def test_a_stalled_operation_is_a_hang(self):
        diagnosis = self.hang("stalls")
        self.assertEqual(blamed(diagnosis), [(0, "stalled_operation")])
        self.assertEqual([finding["site"] for finding in diagnosis["findings"]], ["step"])

    def test_an_outer_operation_is_no_hang_while_those_inside_it_are_healthy(self):
        for how in ("steps", "long step"):
            self.start(how)
        for how in ("steps", "long step"):
            self.await_report(how, lambda report: self.has_long_stalled(report, "epoch"))
            self.assert_healthy(how)

    @staticmethod
    def has_long_stalled(report, name):
        ages_ns = [span["age_ns"] for span in report["open_spans"] if span["name"] == name]
        return report.get("dumps") and ages_ns[0] > 1.2e9

    def test_a_lane_that_stops_before_its_span_is_written_is_a_hang(self):
        diagnosis = self.hang("lanes")
        self.assertEqual(blamed(diagnosis), [(0, "stuck_lane")])
        self.assertRegex(
            diagnosis["findings"][0]["evidence"],
            "decode lane 0 has made no progress in what follows load for .* 2 more lanes",
        )
