"""`gputap diff`. analysis/diff/diff.c covers sampled runs, and the rates over many seeds."""

import json

from support import Case, named
from support.kineto import span, training_run


class Diff(Case):
    def write(self, before, after):
        for name, events in (("before.json", before), ("after.json", after)):
            (self.folder / name).write_text(json.dumps(events))

    def rows(self, *options, status=0):
        done = self.gputap("diff", "--json", *options, "before.json", "after.json", status=status)
        return json.loads(done.stdout)["rows"]

    def test_only_the_planted_slowdown_is_flagged(self):
        for seed, name in enumerate(("gemm", "softmax", "add")):
            with self.subTest(name):
                self.write(training_run(seed, steps=800), training_run(~seed, {name: 1.1}, 800))
                (row,) = (row for row in self.rows(status=1) if row["regression"])
                self.assertEqual((row["name"], row["kind"]), (name, "gpu"))
                self.assertAlmostEqual(row["change"], 0.1, delta=0.04)

    def test_two_runs_of_one_workload_are_the_same(self):
        for seed in range(10):
            self.write(training_run(seed), training_run(100 + seed))
            self.assertFalse({"slower", "faster"} & {row["verdict"] for row in self.rows()})

    def test_thresholds_and_shares_decide_what_counts(self):
        self.write(training_run(1), training_run(1, {"gemm": 1.2, "norm": 0.5, "tiny": 2}))
        verdicts = {row["name"]: row["verdict"] for row in self.rows(status=1)}
        self.assertEqual(
            verdicts,
            {"gemm": "slower", "norm": "faster", "softmax": "same", "add": "same", "tiny": "minor"},
        )
        self.assertEqual(named(self.rows("--threshold", "25%"), "gemm")["verdict"], "same")
        self.assertTrue(named(self.rows("--min-share", "0", status=1), "tiny")["regression"])

    def test_the_text_shows_added_removed_and_recounted_rows(self):
        def run(name, count):
            return [span("kernel", k, 10 * i, 4) for i in range(count) for k in ("both", name)]

        self.write(run("old", 20), run("new\x1b[31m", 30))
        text = self.gputap("diff", "before.json", "after.json").stdout
        self.assertIn("No regression. Rows: 1 added, 1 removed, 1 same.", text)
        self.assertRegex(text, r"Added\n.*\n  new\\x1b\[31m .* 30\n")
        self.assertRegex(text, r"Removed\n.*\n  old .* 20\n")
        self.assertRegex(text, r"both .* 20 to 30\n")

    def test_steps_are_one_row_and_waits_never_fail_the_gate(self):
        def run(first, factor):
            names = [("user_annotation", "ProfilerStep#{}"), ("cuda_runtime", "cuCtxSynchronize")]
            return [
                span(category, name.format(first + i), 100 * i, (50 + i % 2) * factor)
                for i in range(20)
                for category, name in names
            ]

        self.write(run(0, 1), run(500, 1.5))
        self.assertEqual(
            [(row["name"], row["verdict"], row["regression"]) for row in self.rows(status=1)],
            [("ProfilerStep", "slower", True), ("cuCtxSynchronize", "slower", False)],
        )
        self.assertEqual({row["verdict"] for row in self.rows("--host-threshold", "60")}, {"same"})

    def test_collectives_are_compared_by_size(self):
        def run(large_us):
            sizes = ((256, 20), (1 << 20, large_us))
            facts = {"Collective name": "allreduce", "dtype": "Float"}
            return [
                span("kernel", "ncclDevKernel", 1000 * i, us, **facts, **{"In msg nelems": count})
                for i, (count, us) in enumerate(sizes * 20, 1)
            ]

        self.write(run(500), run(550))
        self.assertEqual(
            [(row["name"], row["up_to_bytes"], row["verdict"]) for row in self.rows(status=1)],
            [("AllReduce", 4 << 20, "slower"), ("AllReduce", 1024, "same")],
        )

    def test_one_span_each_proves_nothing(self):
        self.write([span("kernel", "once", 1, 100)], [span("kernel", "once", 1, 200)])
        (row,) = self.rows()
        self.assertEqual(row["verdict"], "uncertain")
        self.assertNotIn("noise", row)

    def test_a_sampled_recording_counts_every_span(self):
        trace = self.record(GPUTAP_SAMPLE_RATE="0.01")
        row = named(json.loads(self.gputap("diff", "--json", trace, trace).stdout)["rows"], "tick")
        total_ns = named(self.report(trace)["spans"], "tick")["total_ns"]
        self.assertEqual((row["after"]["count"], row["after"]["total_ns"]), (1000, total_ns))

    def test_unusable_input_exits_2(self):
        self.write([span("kernel", "a", 1, 1)], [span("kernel", "b", 1, 1)])
        cases = {
            "in common": ("before.json", "after.json"),
            "absent.json: No such file": ("before.json", "absent.json"),
            "two inputs": ("before.json",),
            "no percentage": ("--threshold", "-1", "before.json", "before.json"),
        }
        for message, arguments in cases.items():
            self.assertIn(message, self.gputap("diff", *arguments, status=2).stderr)
