"""`gputap demo`."""

import json
import re
import subprocess

from support import GPUTAP, Case
from support.scripted import eventually


class Demo(Case):
    def test_statistics_change_live_and_the_slowest_stage_is_named(self):
        done = self.gputap("demo", "--backend", "cpu", "--seconds", "2", "-o", "demo.gtap")
        self.assertIn("on CPU threads, not on a GPU", done.stderr)
        self.assertIn("the result checked", done.stderr)

        counts = re.findall(r"dependency +([\d,]+)", done.stderr)
        self.assertGreater(len(set(counts)), 1)

        work = [row for row in self.report("demo.gtap")["spans"] if row.get("class") == "work"]
        self.assertEqual(len(work), 8)
        slowest = max(work, key=lambda row: row["self_ns"])["name"]
        self.assertIn(f"The slowest stage of decode is {slowest}:", done.stdout)
        self.assertNotIn("to be believed", done.stdout)

    def test_the_other_kernels_stop_when_asked_with_right_results(self):
        for name in ("allreduce", "actors"):
            done = self.gputap("demo", "--seconds", "0.2", name)
            self.assertIn("the result checked", done.stderr)
            self.assertIn(f"The slowest stage of {name} is", done.stdout)
            self.assertNotIn("to be believed", done.stdout)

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
