"""However a job ends under `gputap run`, it ends as it would have, and its report is truthful."""

import json
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
import time
import unittest
from collections import Counter
from signal import SIGABRT, SIGINT, SIGKILL, SIGSEGV, SIGTERM

from support import BUILD, GPUTAP, LIBRARY, ROOT
from support.inject import TRACES, InjectCase, counts

JOB = BUILD / "tests/faults/dying_job"
SEED = int(os.environ.get("TEST_SEED", "1"))
NOTHING_LOST = "Nothing was lost or left out."

HARMLESS = {"SIGCHLD", "SIGCONT", "SIGURG", "SIGWINCH", "SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU"}
CATCHABLE = sorted(number for number in signal.Signals if number.name not in {*HARMLESS, "SIGKILL"})

# For each way to end: the status of an untraced job, and what its handlers print.
WAYS = {
    "exit": (9, ""),
    "_exit": (9, ""),
    "quick_exit": (9, ""),
    "exec": (9, ""),
    "abort": (-SIGABRT, ""),
    "fault": (-SIGSEGV, ""),
    "double free": (-SIGABRT, ""),
    "overflow": (-SIGSEGV, ""),
    "overflow on a thread": (-SIGSEGV, ""),
    "fault with signals blocked": (-SIGSEGV, ""),
    "handler raises": (-SIGTERM, "handled\n"),
    "handler exits": (9, "handled\n"),
    "handler for one fault": (-SIGSEGV, "handled at NULL\n"),
    "handler of abort": (-SIGABRT, "handled\n"),
    "survives": (9, "handled\n"),
    **{str(int(number)): (-number, "") for number in CATCHABLE},
}

# After these the C library has the last word, and other threads run on until it does.
OTHERS_RUN_ON = {"exit", "survives", "handler of abort"}


@unittest.skipUnless(JOB.exists(), "this build has a sanitizer")
class Deaths(InjectCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(SEED)

        # A runner may have ignored some, and the job would inherit that.
        for number in CATCHABLE:
            if signal.getsignal(number) == signal.SIG_IGN and number not in (
                signal.SIGPIPE,
                signal.SIGXFSZ,
            ):
                self.addCleanup(signal.signal, number, signal.signal(number, signal.SIG_DFL))

    def command(self, way):
        shutil.rmtree(self.folder / TRACES, ignore_errors=True)
        return JOB, way, str(self.random.randrange(2**32))

    def compare(self):
        """Returns what the trace lacks of what the job counted, and the report."""
        figures = struct.unpack("4Q", (self.folder / "counts").read_bytes())
        lacking = Counter(dict(zip(("step", "tile", "background", "log"), figures, strict=True)))
        report = self.report(TRACES)
        for name, count in counts(report).items():
            lacking[name.split()[0]] -= count
        lacking["log"] -= sum(entry["source"] == "job" for entry in report.get("log", []))
        lacking["earlier"] += 1
        return lacking, report

    def text(self):
        return " ".join(self.gputap("report", TRACES).stdout.split())

    def check_whole(self, status, writing=("background",), others_run_on=False):
        """A thread that is writing at the end may be anywhere in one call."""
        lacking, report = self.compare()
        for name, count in lacking.items():
            most = sys.maxsize if others_run_on and name == "background" else 1
            self.assertIn(count, range(-1, most + 1) if name in writing else [0], name)

        self.assertEqual({row["name"] for row in report["open_spans"]} - {*writing}, {"dying"})
        (rank,) = report["ranks"]
        self.assertEqual((rank["complete"], rank.get("signal", 0)), (True, max(-status, 0)))
        self.assertTrue(self.text().endswith(NOTHING_LOST))

    def check_admits_to_loss(self):
        lacking, report = self.compare()
        self.assertGreaterEqual(min(lacking.values()), -1)
        self.assertFalse(report["ranks"][0]["complete"])
        text = self.text()
        self.assertNotIn(NOTHING_LOST, text)
        self.assertRegex(text, "lacks up to 250 ms.* Its open spans are from before then")

        self.gputap("export", "--format", "chrome", "-o", "export.json", TRACES)
        self.assertNotIn(NOTHING_LOST, self.gputap("report", "export.json").stdout)

    def test_each_exit_signal_and_crash_leaves_all_that_was_written(self):
        for way, (status, output) in WAYS.items():
            with self.subTest(way):
                command = self.command(way)
                untraced = self.run_program(*command, status=status, GPUTAP_ENABLE="0")
                traced = self.run_traced(*command, status=status)
                self.assertEqual((untraced.stdout, traced.stdout), (output, output))
                self.assertEqual(traced.stderr, untraced.stderr)
                self.check_whole(status, others_run_on=way in OTHERS_RUN_ON)

    def test_a_signal_from_outside_may_come_at_any_moment(self):
        for _ in range(8):
            number = self.random.choice(CATCHABLE)
            command = [GPUTAP, "run", "-qo", TRACES, *self.command("waits")]
            with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) as job:
                job.stdout.readline()
                time.sleep(self.random.uniform(0, 0.02))
                job.send_signal(number)
                self.assertEqual(job.wait(), -number)
            self.check_whole(-number, writing=("background", "step"))

    def test_a_crash_in_a_callback_on_one_of_our_threads(self):
        self.run_traced(
            *self.command("fault in a callback"),
            status=-SIGSEGV,
            GPUTAP_DIAGNOSTIC_INTERVAL_MS="100",
        )
        self.check_whole(-SIGSEGV)

    def test_where_the_trace_cannot_be_completed_the_report_says_so(self):
        for way, status in (
            (str(int(SIGKILL)), -SIGKILL),
            ("fault on the polling thread", -SIGSEGV),
            ("full disk", 9),
        ):
            with self.subTest(way):
                self.run_traced(*self.command(way), status=status)
                self.check_admits_to_loss()

    def test_a_flood_of_errors_keeps_its_last_words_and_counts_what_it_lost(self):
        self.run_traced(*self.command("floods the log"), status=-SIGABRT)
        report = self.report(TRACES)
        last = [entry["message"] for entry in report["log"][-4:]]
        self.assertEqual(last, ["error 4997", "error 4998", "error 4999", "last words"])

        # The report has the latest 1,000 entries. The first 1,000 of the flood are never lost.
        ids = [entry["id"] for entry in report["log"]]
        lost = report["loss"]["over_limit"]
        missing = ids[-1] - ids[0] + 1 - len(ids)
        self.assertIn(lost, range(missing, missing + max(ids[0] - 1000, 0) + 1))
        self.assertIn(f"{lost:,} log entries came too fast", self.text())

    def test_without_gputap_run_no_signal_is_caught(self):
        self.run_program(*self.command("abort"), status=-SIGABRT, GPUTAP_TRACE=f"{TRACES}job.gtap")
        self.check_admits_to_loss()


PROLOGUE = f"""
import ctypes, os, resource, signal, time
ctypes.CDLL({str(LIBRARY)!r})
import gputap
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
"""

POOL = """
import multiprocessing
def work(_):
    gputap.init()
    for _ in range(100):
        with gputap.span("item"):
            pass
with multiprocessing.get_context("fork").Pool(4) as pool:
    pool.map(work, range(40))
"""


class Python(InjectCase):
    def run_script(self, script, *options, status=0):
        shutil.rmtree(self.folder / TRACES, ignore_errors=True)
        script = PROLOGUE + script
        variables = {"PYTHONPATH": ROOT / "python"}
        done = self.run_traced(
            sys.executable, "-B", *options, "-c", script, status=status, **variables
        )
        self.assertIn(NOTHING_LOST, self.gputap("report", TRACES).stdout)
        return done

    def test_the_workers_of_a_pool_keep_their_spans(self):
        self.run_script(POOL)
        self.assertEqual(counts(self.report(TRACES)), {"item": 4000})

    def test_pythons_own_handlers_still_run(self):
        begin = "gputap.init()\nwith gputap.span('done'): pass\n"
        begin += "assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL\n"
        for last, number, said in (
            ("ctypes.string_at(0)", SIGSEGV, "Fatal Python error: Segmentation fault"),
            ("os.abort()", SIGABRT, "Fatal Python error: Aborted"),
            ("os.kill(os.getpid(), signal.SIGINT); time.sleep(9)", SIGINT, "KeyboardInterrupt"),
        ):
            done = self.run_script(begin + last, "-X", "faulthandler", status=-number)
            self.assertIn(said, done.stderr)
            self.assertEqual(counts(self.report(TRACES)), {"done": 1})
            doctor = json.loads(self.gputap("doctor", "--json", TRACES).stdout)
            self.assertEqual(doctor["groups"][0]["state"], "killed")
