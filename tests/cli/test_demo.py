"""`gputap demo`."""

import re

from support import Case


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

    def test_the_other_kernels_stop_when_asked_with_right_results(self):
        for name in ("allreduce", "actors"):
            done = self.gputap("demo", "--seconds", "0.2", name)
            self.assertIn("the result checked", done.stderr)
            self.assertIn(f"The slowest stage of {name} is", done.stdout)
