"""`gputap top` off a terminal, and how it follows files."""

import json
import queue
import re
import subprocess
import threading

from nccl.replay import Job, command
from support import GPUTAP, Case
from support.scripted import PATIENCE_S, Scripted, cells, eventually


def count_of(page, name):
    """It is the last whole number in the row."""
    return next((cell for cell in reversed(cells(page, name) or []) if cell.isdigit()), None)


class Follower:
    """One `gputap top` that goes on printing. A job of its own keeps it from ending."""

    def __init__(self, case, folder):
        self.case = case
        Scripted(case, f"{folder}/idle.gtap", RANK="9")
        self.process = subprocess.Popen(
            [GPUTAP, "top", "-n", "0", "--interval", "0.02", folder],
            cwd=case.folder,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self.pages = queue.Queue()
        reader = threading.Thread(target=self.read)
        reader.start()
        case.addCleanup(self.process.__exit__, None, None, None)
        case.addCleanup(reader.join)
        case.addCleanup(self.process.kill)

    def read(self):
        page = ""
        for line in self.process.stdout:
            if line.startswith("gputap top:"):
                self.pages.put(page)
                page = ""
            page += line

    def page(self):
        page = self.pages.get(timeout=PATIENCE_S)
        while not self.pages.empty():
            page = self.pages.get()
        return page

    def await_counts(self, **counts):
        def holds(page):
            return {name: count_of(page, name) for name in counts} == counts

        return eventually(self.case, self.page, holds)

    def read_bytes(self):
        with open(f"/proc/{self.process.pid}/io") as io:
            return int(io.readline().split()[1])


class Top(Case):
    def top(self, *arguments, **options):
        return self.gputap("top", *arguments, **options).stdout

    def test_a_dead_job_has_the_reports_figures_and_safe_names(self):
        page = self.top(self.record(GPUTAP_SAMPLE_RATE="0.1"))
        self.assertIn("gputap top: 1 ended", page)
        self.assertIn("1,000", cells(page, "tick"))
        self.assertIn(f"Loss: {self.report('job.gtap')['loss']['sampled_out']} sampled out", page)
        self.assertIn('</b>"\\\\x0a\\x1b[31m', page)
        self.assertNotRegex(page, "[\0-\t\v-\x1f\x7f-\x9f]")

    def test_sorting_filtering_and_what_is_open(self):
        job = Scripted(self).do("spans", 5, "b").do("spans", 9, "c").do("spans", 1, "a")
        job.do("enter", 2).kill()

        def names(*options):
            page = self.top("--view", "spans", *options, "job.gtap")
            return [line.split()[0] for line in page.splitlines()[5:]]

        self.assertEqual(names("--sort", "name"), ["a", "b", "c"])
        self.assertEqual(names("--sort", "count"), ["c", "b", "a"])
        self.assertEqual(names("--filter", "B"), ["b"])
        self.assertRegex(cells(self.top("job.gtap"), "barrier")[3], "lane 2$")

    def test_files_grow_appear_and_start_again(self):
        top = Follower(self, "job")
        first = Scripted(self, "job/0.gtap").do("spans", 5, "early")
        top.await_counts(early="5")
        first.do("spans", 2, "early")
        second = Scripted(self, "job/1.gtap", RANK="1").do("spans", 10, "early")
        self.assertIn("3 running", top.await_counts(early="17"))

        second.end()
        Scripted(self, "other.gtap", RANK="1").do("spans", 30, "early").end()
        (self.folder / "other.gtap").rename(self.folder / "job/1.gtap")
        top.await_counts(early="37")

        first.kill()
        Scripted(self, "job/0.gtap").do("names", 15, "longer").do("spans", 1, "early")
        top.await_counts(early="31")
        (self.folder / "job/1.gtap").unlink()
        top.await_counts(early="1")

    def test_each_byte_is_read_once_even_from_half_a_chunk(self):
        Scripted(self, "whole.gtap", GPUTAP_WHEN_FULL="wait").do("spans", 1, "first").do(
            "tiles", 200_000
        ).do("spans", 7, "last").end()
        whole = (self.folder / "whole.gtap").read_bytes()
        top = Follower(self, "job")
        eventually(self, top.page, lambda page: "1 running" in page)
        before = top.read_bytes()

        with (self.folder / "job/0.gtap").open("wb", buffering=0) as file:
            for start in range(0, len(whole), step := len(whole) // 10 + 1):
                file.write(whole[start : start + step])
                top.page()
        page = top.await_counts(first="1", last="7")
        self.assertIn("200,000", cells(page, "tile"))
        self.assertIn("Loss: none", page)
        self.assertLess(top.read_bytes() - before, 1.5 * len(whole))

    def test_ranks_are_compared(self):
        ranks = [command(last_function="AllReduce", last_ends=1, last_count=n) for n in (8, 8, 9)]
        job = Job(self, "job", ranks).begin()
        job.finish()
        page = self.top(job.traces)
        self.assertRegex(page, r"collective_mismatch: .*[Rr]ank 2")
        self.assertEqual(count_of(page[page.index("Collectives") :], "AllReduce"), "33")

    def test_a_stuck_lane_is_named_also_after_a_kill(self):
        job = Scripted(self, GPUTAP_HANG_TIMEOUT_MS="20").do("tiles", 4)
        job.do("close", 0).do("close", 1).do("close", 3).do("enter", 2)
        eventually(self, lambda: self.top("job.gtap"), lambda page: "in barrier for" in page)
        job.kill()
        page = self.top("job.gtap")
        self.assertRegex(page, "hang: .*lane 2 has made no progress in barrier")
        self.assertRegex(page, r"rank 0 .* 0 [^!]{2}![^!]\n")

    def test_totals_outlast_the_flight_recorder(self):
        top = Follower(self, "job")
        # A trim ends at a later checkpoint, so the job has to last for many.
        words = command(rounds=6000, compute_ns=300_000, transfer_ns=20_000, channels=2)
        self.run_program(*words, GPUTAP_TRACE="job/0.gtap", GPUTAP_TRACE_LIMIT_BYTES="64K")
        self.assertGreater(self.report("job/0.gtap")["loss"]["overwritten"], 0)
        page = eventually(self, top.page, lambda page: "1 ended" in page)
        self.assertIn("12,000", cells(page, "KernelCh"))
        self.assertIn(
            f"{self.report('job/0.gtap')['collectives'][0]['count']:,}",
            cells(page[page.index("Collectives") :], "AllReduce"),
        )

    def test_notes_are_shown_while_they_hold(self):
        log, alert, operations, state, diagnostic = range(5)
        slow = {"episode": 1, "name": "mma", "metric": "duration", "expected": 1e6, "actual": 2e6}
        slow |= {"kind": "device", "factor": 2}
        job = Scripted(self, GPUTAP_MONITOR="0")
        for kind, note in [
            (alert, {**slow, "state": "degraded"}),
            (diagnostic, {"name": "queue", "passed": False, "message": "It is \033[2Jfull."}),
            (log, {"level": "error", "source": "loader", "message": "no data"}),
            (log, ["not an object"]),
            (state, {"cpu": {"used_share": 0.42}}),
            (operations, {"active": [{"name": "save", "age_ns": 3e9, "done": 0.5}]}),
        ]:
            job.do("note", kind, json.dumps(note))

        page = self.top("job.gtap")
        self.assertIn(
            "degradation: On rank 0, mma took 2.00 ms, against a baseline of 1.00 ms: 2.0 times",
            page,
        )
        self.assertEqual(self.top("--view", "Alerts", "job.gtap").count("degradation"), 1)
        self.assertIn("queue, on rank 0: It is \\x1b[2Jfull.", page)
        self.assertIn("rank 0  loader: no data", page)
        self.assertIn("42%", cells(page, "0"))
        self.assertEqual(cells(page, "save"), ["save", "0", "3.00 s", "50%"])
        metrics = self.gputap("export", "--format", "prometheus", "-o", "-", "job.gtap").stdout
        self.assertIn('gputap_alerts{rank="0"} 1\n', metrics)
        self.assertIn('gputap_failing_diagnostics{rank="0"} 1\n', metrics)

        job.do("note", alert, json.dumps({**slow, "state": "recovered"}))
        self.assertNotIn("degradation", self.top("job.gtap"))

    def test_top_and_doctor_read_what_the_monitor_writes(self):
        job = Scripted(self, GPUTAP_HANG_TIMEOUT_MS="20", GPUTAP_DIAGNOSTIC_INTERVAL_MS="50")
        job.do("work", 0, "step").do("work", 2, "step").do("fail", 20, "load").do(
            "begin", 0, "save"
        )
        lines = [
            "degradation: On rank 0, step did",
            r"error_rate, on rank 0: 20 of \d+ operations failed",
            r"\n +save +0 .* stalled",
            "error +rank 0  operation: operation save has made no progress",
            r"\n +0 +running .*\d%",
        ]
        eventually(
            self,
            lambda: self.top("job.gtap"),
            lambda page: all(re.search(line, page) for line in lines),
        )
        job.kill()

        self.assertIn("save has made no progress", self.report("job.gtap")["dumps"][-1]["reason"])
        diagnosis = json.loads(self.gputap("doctor", "--json", "job.gtap").stdout)
        self.assertIn("error_rate", [row["name"] for row in diagnosis["diagnostics"]])
        self.assertIn("step", [row["name"] for row in diagnosis["alerts"]])

    def test_thresholds_hold_as_in_the_report(self):
        Scripted(self).do("fail", 100, "load").do("work", 1, "load").end()
        for rate, raised in ("1%", True), ("100%", False):
            chosen = {"GPUTAP_THRESHOLDS": f"error_rate={rate}"}
            page = self.top("--view", "alerts", "job.gtap", **chosen)
            metrics = self.gputap("export", "--format=prometheus", "-o-", "job.gtap", **chosen)
            self.assertEqual("error_rate:" in page, raised)
            self.assertEqual('id="error_rate"' in metrics.stdout, raised)

    def test_an_imported_trace(self):
        event = {"ph": "X", "name": "step", "pid": 1, "tid": 1, "ts": 5, "dur": 2}
        (self.folder / "trace.json").write_text(json.dumps([event] * 3))
        self.assertEqual(count_of(self.top("trace.json"), "step"), "3")

    def test_unusable_input(self):
        (self.folder / "empty").mkdir()
        (self.folder / "text.gtap").write_text("This is not a trace at all.")
        for words, cause in [
            (["absent"], "absent: No such file"),
            (["empty"], "no trace yet"),
            (["text.gtap"], "text.gtap: the trace has no sound chunk"),
            (["--sort", "size", "empty"], "--sort is"),
            ([], "expected one trace"),
        ]:
            self.assertIn(cause, self.gputap("top", *words, status=2).stderr)
