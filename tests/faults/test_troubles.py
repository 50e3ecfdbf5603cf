"""Whatever goes wrong, the job carries on, and what was recorded can be read."""

import json
import os
import subprocess
import unittest

from support import BUILD, GPUTAP, Case, named

JOB = BUILD / "tests/faults/troubled_job"
ROUNDS = 30
TILES = 100 * ROUNDS
NEVER = 10**9

# With 1, every allocation fails in its turn, which takes minutes.
STRIDE = int(os.environ.get("TEST_MEMORY_STRIDE", "23"))


@unittest.skipUnless(JOB.exists(), "this build has a sanitizer")
class Troubles(Case):
    def meet(self, *trouble, trace="job.gtap", **variables):
        (self.folder / "job.gtap").unlink(missing_ok=True)
        done = self.run_program(JOB, *map(str, trouble), GPUTAP_TRACE=trace, **variables)
        self.stderr = done.stderr
        self.result = json.loads(done.stdout)
        return self.result

    def tiles(self, report):
        return sum(row["count"] for row in report["spans"] if row["name"] == "tile")

    def test_with_no_trouble_nothing_is_lost_or_said(self):
        self.assertEqual(self.meet()["tiles"], TILES)
        self.assertEqual(self.stderr, "")
        report = self.report("job.gtap")
        self.assertEqual(self.tiles(report), TILES)
        self.assertEqual(named(report["collectives"], "AllReduce")["count"], ROUNDS)

    def test_a_disk_that_fills_ends_the_trace_and_not_the_statistics(self):
        self.meet()
        size = (self.folder / "job.gtap").stat().st_size
        for room in (size // 4, size // 2):
            result = self.meet("disk", room)
            self.assertEqual((result["tiles"], result["flushed"]), (TILES, False))
            self.assertEqual(self.stderr.count("the trace ends here"), 1)
            report = self.report("job.gtap")
            self.assertIn(self.tiles(report), range(1, TILES))
            self.assertFalse(report["ranks"][0]["complete"])

    def test_a_path_that_cannot_be_written_costs_only_the_trace(self):
        (self.folder / "file").touch()
        for path, cause in (("file/job.gtap", "Not a directory"), ("/dev/full", "No space")):
            self.assertEqual(self.meet(trace=path)["tiles"], TILES)
            self.assertEqual(self.stderr.count(cause), 1)

    def test_a_pipe_whose_reader_leaves_costs_only_the_trace(self):
        os.mkfifo(self.folder / "pipe")
        reader = os.open(self.folder / "pipe", os.O_RDWR)
        with subprocess.Popen(["head", "-c1"], stdin=reader, stdout=subprocess.DEVNULL):
            os.close(reader)
            self.assertEqual(self.meet("stop", 1, trace="pipe")["started"], True)
        self.assertIn("Broken pipe", self.stderr)

    def test_a_stopped_poller_holds_nobody_up_and_every_drop_is_counted(self):
        self.assertLess(self.meet("stop", 3, GPUTAP_HANG_TIMEOUT_MS="500")["longest_ns"], 1e9)
        report = self.report("job.gtap")
        self.assertIn(self.tiles(report), range(1000, TILES))
        self.assertGreaterEqual(self.tiles(report) + report["loss"]["dropped"], TILES)
        self.assertEqual(named(report["spans"], "feed")["count"], ROUNDS)
        self.assertEqual((report["open_spans"], report["loss"]["invalid"]), ([], 0))
        self.assertNotIn("hang", self.stderr)

    def test_a_lane_that_waits_gives_up_on_a_stopped_poller(self):
        result = self.meet("stop", 2, GPUTAP_WHEN_FULL="wait", GPUTAP_WAIT_TIMEOUT_MS="100")
        self.assertIn(result["longest_ns"], range(10**8, 2 * 10**9 - 10**8))
        self.assertGreater(self.report("job.gtap")["loss"]["dropped"], 0)

    def test_a_kernel_that_scribbles_on_its_pool_and_mailbox_costs_only_records(self):
        for seed in range(1, 11):
            self.meet("scribble", seed)
            report = self.report("job.gtap")
            self.assertIn(self.tiles(report), range(1000, TILES + 1))
            self.assertEqual(named(report["spans"], "feed")["count"], ROUNDS)

    def check_what_is_left(self):
        """A trace may be missing or empty, if that was said. It is never damaged or overstated."""
        done = subprocess.run(
            [GPUTAP, "report", "--json", "job.gtap"], cwd=self.folder, capture_output=True
        )
        self.assertIn(done.returncode, (0, 2) if self.stderr else (0,), done.stderr)
        if done.returncode == 0:
            report = json.loads(done.stdout)
            self.assertEqual(report["loss"]["damaged_chunks"], 0)
            self.assertLessEqual(self.tiles(report), TILES)
            if self.tiles(report) < TILES and self.result["started"]:
                loss = report["loss"]
                self.assertTrue(self.stderr or loss["over_limit"] or loss["dropped"])

    def test_each_thread_may_be_refused(self):
        threads = self.meet("threads", NEVER)["asked"]
        self.assertGreaterEqual(threads, 3)
        for first in range(1, threads + 1):
            for last in (first, NEVER):
                with self.subTest(first=first, last=last):
                    self.meet("threads", first, last)
                    self.assertIn("thread", self.stderr)
                    self.check_what_is_left()

    def test_memory_may_run_out_once_or_for_good_at_any_point(self):
        allocations = self.meet("memory", NEVER)["asked"]
        self.assertGreater(allocations, 300)
        for first in range(1, allocations, STRIDE):
            for last in (first, NEVER):
                with self.subTest(first=first, last=last):
                    self.meet("memory", first, last)
                    self.check_what_is_left()

    def test_no_site_loses_its_name_for_want_of_memory(self):
        for failing in range(40, 100):
            with self.subTest(failing):
                self.meet("memory", failing, failing)
                self.check_what_is_left()

    def test_jobs_that_start_together_on_one_path_keep_a_trace_each(self):
        options = {"cwd": self.folder, "env": {**os.environ, "GPUTAP_TRACE": "job.gtap"}}
        jobs = [
            subprocess.Popen(
                [JOB, "stop", "1"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
            )
            for _ in range(4)
        ]
        self.assertEqual([job.wait() for job in jobs], [0] * 4)
        report = self.report(".")
        self.assertCountEqual([rank["pid"] for rank in report["ranks"]], [job.pid for job in jobs])
        self.assertEqual(named(report["spans"], "feed")["count"], 4 * ROUNDS)
