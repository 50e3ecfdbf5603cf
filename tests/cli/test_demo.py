"""`gputap demo`."""

import json
import os
import re
import subprocess

from support import GPUTAP, Case, named
from support.scripted import eventually


class Demo(Case):
    def test_statistics_change_live_and_the_slowest_stage_is_named(self):
        done = self.gputap("demo", "--backend", "cpu", "--seconds", "2", "-o", "demo.gtap")
        self.assertIn("on CPU threads, not on a GPU", done.stderr)
        self.assertIn("the result checked", done.stderr)

        counts = re.findall(r"dependency +([\d,]+)", done.stderr)
        self.assertGreater(len(set(counts)), 1)

        report = self.report("demo.gtap")
        work = [row["name"] for row in report["spans"] if row.get("class") == "work"]
        self.assertEqual(len(work), 8)
        stage = report["kernels"][0]["limiting_site"]
        self.assertIn(stage, work)
        self.assertRegex(done.stdout, f"The (slowest|limiting) stage of decode is {stage}[:,]")
        self.assertNotIn("to be believed", done.stdout)

    def test_the_other_kernels_stop_when_asked_with_right_results(self):
        for name in ("allreduce", "actors"):
            done = self.gputap("demo", "--seconds", "0.2", name)
            self.assertIn("the result checked", done.stderr)
            self.assertRegex(
                done.stdout, rf"Prediction: with [^.]*,\s{name}\s|predicted for {name}"
            )
            self.assertNotIn("to be believed", done.stdout)

    def test_the_pipeline_stops_when_asked_and_sends_no_messages(self):
        done = self.gputap("demo", "--seconds", "0.05", "-o", "demo.gtap", "pipeline")
        tiles = re.search(r"([\d,]+) tiles done, and the result checked", done.stderr)[1]
        self.assertNotIn("to be believed", done.stdout)

        report = self.report("demo.gtap")
        self.assertEqual(named(report["spans"], "load")["count"], int(tiles.replace(",", "")))
        self.assertEqual(
            {row["name"]: row["class"] for row in report["kernels"][0]["stages"]},
            {
                "load": "work",
                "filter": "work",
                "mma": "work",
                "wait_slot": "wait",
                "wait_tile": "wait",
            },
        )
        self.assertFalse(report["messages"])

    def test_with_one_slot_the_loader_and_the_consumer_take_turns(self):
        """On one core there is one block, whatever the machine."""
        cores = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {min(cores)})

        knobs = ("--limit", "queue", "--repeat", "mma=2,filter=2", "--rounds", "6")
        done = self.gputap("demo", "--backend", "cpu", "-o", "demo.gtap", *knobs, "pipeline")
        self.assertIn("running pipeline for 6 tiles", done.stderr)

        self.gputap("export", "--format", "chrome", "-o", "demo.json", "demo.gtap")
        events = json.loads((self.folder / "demo.json").read_text())["traceEvents"]
        stages = ["load", "filter", "mma"]
        spans = sorted((row["ts"], row["name"]) for row in events if row.get("name") in stages)
        self.assertEqual([name for _, name in spans], stages * 6)

    def test_a_knob_that_does_not_fit_is_refused_with_the_reason(self):
        for arguments, reason in (
            ("pipeline --limit store", "expected load, mma or queue"),
            ("decode --limit load", "only for the kernel pipeline"),
            ("pipeline --repeat wait_slot=2", "can repeat are load, filter, mma"),
            ("actors --repeat load=2", "can repeat are count_primes"),
            ("pipeline --repeat load", "expected STAGE=N"),
            ("pipeline --repeat load=0", "expected STAGE=N"),
            ("pipeline --repeat load=2,", "expected STAGE=N"),
            ("pipeline --repeat load=100,load=100", "more than 100 passes"),
            ("pipeline --repeat load=2 --repeat mma=2", "given twice"),
            ("pipeline --depth 17", "from 1 to 16"),
            ("decode --depth 2", "no slots"),
            ("--rounds 0", "above 0"),
            ("--rounds 1 --seconds 1", "not both"),
            ("hang --rounds 9", "never finishes"),
        ):
            self.assertIn(reason, self.gputap("demo", *arguments.split(), status=2).stderr)

    def test_a_hang_is_named_while_it_spins_and_again_from_the_killed_jobs_file(self):
        command = [GPUTAP, "demo", "--backend", "cpu", "--seconds", "60", "-o", "hung.gtap", "hang"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as demo:
            self.addCleanup(demo.kill)
            said = next(line for line in demo.stderr if "hang:" in line)
            eventually(self, lambda: self.report("hung.gtap")["dumps"], bool)
            self.assertIsNone(demo.poll())
            demo.kill()
        lane = int(re.search(r"decode lane (\d+) has made no progress in attention", said)[1])

        report = self.report("hung.gtap")
        self.assertEqual(report["bottleneck"], "hang")
        doctor = json.loads(self.gputap("doctor", "--json", "hung.gtap", status=1).stdout)
        for answer in (report, doctor):
            (hang,) = (row for row in answer["findings"] if row["id"] == "hang")
            self.assertEqual((hang["lane"], hang["site"]), (lane, "attention"))

        (track,) = (row for row in report["dumps"][0]["tracks"] if row.get("lane") == lane)
        self.assertEqual((track["stuck"], track["open"][0]["name"]), (True, "attention"))
        self.assertEqual(track["last"][-1]["name"], "dependency")

    def test_the_hang_ends_by_itself_with_a_report(self):
        done = self.gputap("demo", "--seconds", "1", "hang", GPUTAP_HANG_TIMEOUT_MS="100")
        self.assertRegex(
            done.stdout, r"(?s)^Primary bottleneck: hang, on lane \d+ in attention,.*no progress"
        )
