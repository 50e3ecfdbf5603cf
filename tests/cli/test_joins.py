"""Tagged spans under their collectives and copies, live and from the trace."""

import json

from support import BUILD, Case, named

ROUNDS = 5


def comparable(findings):
    """Only the live process has the spans with which to measure a stage's critical path."""
    return [row if row["id"] != "computation" else row["kernel"] for row in findings]


class Joins(Case):
    def reports(self, mode):
        """Live, and recorded with no span left on the timeline."""
        variables = {"GPUTAP_TRACE": "job.gtap", "GPUTAP_SAMPLE_RATE": "0"}
        live = json.loads(self.run_program(BUILD / "tests/joined_job", mode, **variables).stdout)
        recorded = self.report("job.gtap")
        for key in ("collectives", "channels", "stalls", "communicators"):
            self.assertEqual(recorded[key], live[key], key)
        self.assertEqual(comparable(recorded["findings"]), comparable(live["findings"]))
        return recorded

    def test_spans_that_come_after_their_collective_are_counted(self):
        report = self.reports("late")
        self.assertEqual(report["loss"]["over_limit"], 2 * ROUNDS)
        self.assertEqual(named(report["spans"], "compute")["count"], 2 * ROUNDS)
        self.assertIn("10 tagged spans came too late", self.gputap("report", "job.gtap").stdout)

    def test_a_slow_copy_is_named_with_its_stall_and_an_unrelated_one_is_not(self):
        report = self.reports("copies")
        (stall,) = report["stalls"]
        (finding,) = (each for each in report["findings"] if each["id"] == "memory_transfer")

        self.assertEqual(
            [stall[key] for key in ("transfer", "kernel", "site", "count", "bytes")],
            ["weights", "needs_weights", "await", ROUNDS, ROUNDS << 20],
        )
        self.assertEqual(stall["transfer_ns"], named(report["spans"], "weights")["total_ns"])
        # Two lanes waited side by side, which is one stall.
        waited = named(report["spans"], "await")["total_ns"]
        self.assertTrue(waited / 4 < stall["stall_ns"] <= min(waited, stall["transfer_ns"]))

        self.assertEqual((finding["cost_ns"], finding["site"]), (stall["stall_ns"], "await"))
        self.assertIn("weights", finding["evidence"])
        self.assertNotIn("checkpoint", json.dumps(report["findings"]))
        self.assertIn("Stalls for copies", self.gputap("report", "job.gtap").stdout)

    def test_tagged_spans_add_up_under_their_own_operation_and_channel(self):
        report = self.reports("collectives")
        rows = [row for row in report["channels"] if "site" in row]
        self.assertEqual(
            {(row["operation"], row["channel"], row["site"]): row["count"] for row in rows},
            {("AllReduce", channel, "compute"): ROUNDS * (channel + 1) for channel in range(3)}
            | {("AllGather", channel, "await"): ROUNDS for channel in range(3)},
        )

        gather = named(report["collectives"], "AllGather")
        self.assertEqual((gather["count"], gather["bytes"]), (ROUNDS, ROUNDS * 4000))
        self.assertEqual(gather["wait_peer_ns"], named(report["spans"], "await")["total_ns"])
        self.assertNotIn("wait_peer_ns", named(report["collectives"], "AllReduce"))
        self.assertEqual(named(report["communicators"], "<ours>")["id"], "2a")

        tables = [word for key in ("size", "rank", "channel") for word in ("--by", key)]
        text = self.gputap("report", *tables, "job.gtap").stdout
        self.assertRegex(text, "(?s)Collectives.*By size.*up to.*By rank.*in 2a.*By channel")
