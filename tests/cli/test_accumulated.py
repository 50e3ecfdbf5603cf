"""Accumulated spans, from a recording through each command."""

import json
import random

from support import Case, gtap, named
from support.lanes import tiles, write_lanes

# 400 turns in 240 us: 300 at a mean of 400 ns, and 100 at 1,200 ns.
SUMS = [(40_000, 100), (120_000, 100), (80_000, 200)]


class Accumulated(Case):
    def trace(self, sums=SUMS, name="sums.gtap", **options):
        return write_lanes(self.folder / name, tiles(sums), **options)

    def steps(self, *arguments):
        return named(self.report(*arguments)["spans"], "k_step")

    def test_a_row_counts_turns_and_weighs_each_records_mean(self):
        report = self.report(self.trace())
        for table in ("spans", "spans_by_lane", "spans_by_sm"):
            row = named(report[table], "k_step")
            exact = {"count": 400, "recorded": 400, "records": 3, "total_ns": 240_000}
            exact |= {"mean_ns": 600, "min_ns": 400, "max_ns": 1200, "accumulated": True}
            self.assertEqual({key: row[key] for key in exact}, exact)
            self.assertAlmostEqual(row["p50_ns"], 400, delta=4)
            self.assertAlmostEqual(row["p90_ns"], 1200, delta=12)
            self.assertAlmostEqual(row["stddev_ns"], 120_000**0.5)
            self.assertFalse({"bytes", "bytes_per_second", "cycles"} & row.keys())
            self.assertNotIn("accumulated", named(report[table], "tile"))

    def test_it_is_a_stage_in_self_time_and_in_the_verdict(self):
        report = self.report(self.trace())
        stages = {stage["name"]: stage["self_ns"] for stage in report["kernels"][0]["stages"]}
        self.assertEqual(stages, {"k_step": 240_000, "tile": 3000})
        self.assertEqual(report["findings"][0]["site"], "k_step")

    def test_the_text_says_what_the_row_means(self):
        text = self.gputap("report", self.trace()).stdout
        self.assertRegex(text, r"k_step +400 +240 us .* accumulated\n")
        self.assertIn("are of each record's mean turn", text)

    def test_it_is_never_among_the_slowest(self):
        self.assertEqual({row["name"] for row in self.report(self.trace())["slowest"]}, {"tile"})

    def test_the_spread_of_means_is_no_high_variance(self):
        sums = [(1000 * (200 if index % 10 == 0 else 1), 1) for index in range(300)]
        plain = [("span", *line[1:5], 0) if line[0] == "sum" else line for line in tiles(sums)]

        def found(trace):
            return [finding["id"] for finding in self.report(trace)["findings"]]

        self.assertIn("high_variance", found(write_lanes(self.folder / "plain.gtap", plain)))
        self.assertNotIn("high_variance", found(self.trace(sums)))

    def test_digests_give_the_same_figures_and_the_loss_adds_up(self):
        sums = [(1000 + 37 * index, 1 + index % 7) for index in range(400)]
        whole = self.steps(self.trace(sums))
        report = self.report(self.trace(sums, "sampled.gtap", rate=0.25))
        row = named(report["spans"], "k_step")

        self.assertLess(0, row["recorded"])
        self.assertLess(row["recorded"], row["count"])
        self.assertEqual(row | {"recorded": 0}, whole | {"recorded": 0})
        absent = sum(row["count"] - row["recorded"] for row in report["spans"])
        self.assertEqual(report["loss"]["sampled_out"], absent)

    def test_overwritten_turns_stay_in_the_statistics(self):
        chance = random.Random(1)
        sums = [(chance.randrange(10**5, 10**6), chance.randrange(1, 99)) for _ in range(30_000)]
        lines = []
        for index, line in enumerate(tiles(sums)):
            lines += [line, ("checkpoint",)] if index % 500 == 0 else [line]
        report = self.report(write_lanes(self.folder / "long.gtap", lines, limit=100_000))

        row, loss = named(report["spans"], "k_step"), report["loss"]
        self.assertEqual((row["count"], row["records"]), (sum(n for _, n in sums), len(sums)))
        self.assertGreater(loss["overwritten"], 0)
        absent = sum(row["count"] - row["recorded"] for row in report["spans"])
        self.assertEqual(loss["overwritten"] + loss["sampled_out"], absent)

    def test_windows_cut_between_turns_and_add_up(self):
        trace = self.trace([(100_000, 100)])
        for edge in ("501ns", "30001ns", "100499ns"):
            parts = [
                row
                for option in ("--to", "--from")
                for row in self.report(option, edge, trace)["spans"]
                if row["name"] == "k_step"
            ]
            self.assertEqual(sum(row["count"] for row in parts), 100)
            self.assertEqual({row["mean_ns"] for row in parts}, {1000})
        self.assertEqual(self.steps("--to", "30001ns", trace)["count"], 30)

    def test_an_export_says_so_and_reads_back(self):
        trace = self.trace()
        self.gputap("export", "-o", "out.json", trace)
        entries = json.loads((self.folder / "out.json").read_text())["traceEvents"]
        arguments = [entry["args"] for entry in entries if entry["name"] == "k_step"]
        self.assertEqual([each["turns"] for each in arguments], [100, 100, 200])
        self.assertIn("position is not real", arguments[0]["accumulated"])
        self.assertNotIn("bytes", arguments[0])
        self.assertEqual(self.steps("out.json"), self.steps(trace))

        self.gputap("export", "--format=perfetto", "-o", "out.pftrace", trace)
        self.assertIn(b"position is not real", (self.folder / "out.pftrace").read_bytes())

    def test_metrics_count_turns_and_give_no_quantiles(self):
        text = self.gputap("export", "--format=prometheus", "-o-", self.trace()).stdout
        samples = [
            line.split("{")[0] + line.split("}")[1]
            for line in text.splitlines()
            if "k_step" in line
        ]
        self.assertIn("gputap_span_seconds_count 400", samples)
        self.assertEqual([line for line in samples if "seconds " in line or "bytes" in line], [])

    def test_top_counts_turns_and_marks_the_row(self):
        text = self.gputap("top", "--view=spans", self.trace()).stdout
        self.assertRegex(text, r"\(sum\) k_step .* 600 ns .* 240 us +400 ")

    def diff(self, before, after, status=0):
        paths = [
            write_lanes(self.folder / f"{index}.gtap", lines)
            for index, lines in enumerate((before, after))
        ]
        done = self.gputap("diff", "--json", *paths, status=status)
        return named(json.loads(done.stdout)["rows"], "k_step")

    def test_diff_compares_turns_and_not_records(self):
        before = list(tiles([(50_000, 100)] * 200))
        longer = [line for line in tiles([(100_000, 200)] * 200) if line[0] == "sum"]
        row = self.diff(before, longer)
        self.assertEqual((row["verdict"], row["after"]["count"]), ("same", 40_000))
        self.assertNotIn("typical_ns", row["after"])
        self.assertEqual(self.diff(before, tiles([(60_000, 100)] * 200), 1)["verdict"], "slower")

    def test_diff_is_not_sure_of_one_record_however_many_its_turns(self):
        row = self.diff(tiles([(500_000, 1000)]), tiles([(600_000, 1000)]))
        self.assertEqual(row["verdict"], "uncertain")

    def test_any_number_of_turns_in_a_file_is_safe(self):
        trace = self.trace([(1000, 0), (0, 5), (2**59, 2**64 - 1), (7, 2**63)])
        self.assertEqual(self.steps(trace)["count"], 1 + 5 + 2 * 2**48)
        self.gputap("report", "--html=out.html", "--from=600ns", "--to=9s", trace)
        self.gputap("diff", trace, trace)
        self.gputap("top", trace)

    def test_a_digest_never_has_more_records_than_spans(self):
        def records(turns, accumulations):
            sums = gtap.fields(5, 50, 0, bytes(4))
            summary = gtap.fields(sums, bytes(8), 5, 0, 0)
            digest = gtap.item(
                gtap.DIGEST, 0, 0, 0, 0, 1, 1, 1, summary, 0, 0, turns, accumulations
            )
            (self.folder / "made.gtap").write_bytes(gtap.trace(gtap.site(0, "k_step"), digest))
            return self.steps("made.gtap")["records"]

        self.assertEqual(records(4, 2), 3)
        self.assertEqual(records(2**64 - 1, 2**64 - 1), 5)
        self.assertEqual(records(1, 2**63), 5)
