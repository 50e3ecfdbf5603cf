"""`gputap export --format sqlite`, and through it what the table of events holds."""

import contextlib
import json
import re
import sqlite3
from decimal import Decimal

from support import GPUTAP, REAL_TRACES, ROOT, Case, needs_real_traces
from support.kernels import Event, write_kernels
from support.lanes import repeated, tiles, write_lanes
from support.timelines import launches, span, write_trace
from support.training import Job

STORED = ROOT / "tests/package/version-1.gtap"


class Sqlite(Case):
    def export(self, *inputs):
        self.said = self.gputap("export", "-o", "out.sqlite", *inputs).stderr

    def query(self, text):
        with contextlib.closing(sqlite3.connect(self.folder / "out.sqlite")) as database, database:
            return database.execute(text).fetchall()

    def rows(self, condition):
        """The rows, without their nulls."""
        names = [column[1] for column in self.query("PRAGMA table_info(events)")]
        return [
            {name: value for name, value in zip(names, row, strict=True) if value is not None}
            for row in self.query(f"SELECT * FROM events WHERE {condition}")
        ]

    def left_out(self):
        return dict(self.query("SELECT cause, count FROM left_out"))

    def assert_agrees_with_the_report(self, *inputs):
        self.export(*inputs)
        expected = {}
        for row in self.report(*inputs)["spans"]:
            count, total = expected.get(row["name"], (0, 0))
            expected[row["name"]] = (count + row["count"], total + row["total_ns"])
        found = self.query(
            "SELECT name, sum(coalesce(turns, 1)), sum(duration_ns) FROM events "
            "WHERE kind = 'span' AND NOT open GROUP BY name"
        )
        self.assertTrue(found)
        self.assertEqual({name: (count, total) for name, count, total in found}, expected)

    def test_every_kind_of_input_and_a_window_agree_with_the_report(self):
        trace = self.record()
        self.gputap("export", "-o", "job.json.gz", trace)
        sums = write_lanes(self.folder / "sums.gtap", tiles([(5000, 7), (9000, 11)]))
        folder = launches(self.folder / "ranks")
        for inputs in ([trace], ["job.json.gz"], [sums], [folder], ["--from=25us", folder]):
            with self.subTest(inputs):
                self.assert_agrees_with_the_report(*inputs)
                self.assertEqual((self.left_out(), self.said), ({}, ""))

    @needs_real_traces
    def test_a_real_trace_agrees_with_the_report(self):
        traces = [path for path in REAL_TRACES.rglob("*.json*") if path.stat().st_size > 100_000]
        self.assert_agrees_with_the_report(min(traces, key=lambda path: path.stat().st_size))

    def test_a_lanes_span_has_its_place_and_nothing_that_was_not_measured(self):
        lane = {"role": "loader", "lane": 2, "block": 5}
        events = [
            Event("claim", "claim", **lane),
            Event("wait", "slot", **lane, start=7, duration=90, nested=20, value=0, bytes=4096),
        ]
        self.export(write_kernels(self.folder / "job.gtap", events, rank=3).name)
        self.assertEqual(
            self.rows("true"),
            [
                {"name": "slot", "start_ns": 10**9 + 7, "duration_ns": 90, "self_ns": 70}
                | {"kind": "span", "origin": "device", "kernel": "gemm", "class": "wait"}
                | {"rank": 3, "trace": "job.gtap", "gpu": 0, "track": "gemm lane 2 (loader)"}
                | {"tap": 0, "thread": 64, "sm": 105, **lane}
                | {"value": 0, "bytes": 4096, "failed": 0, "open": 0}
            ],
        )

    def test_each_kind_of_event_has_its_own_columns(self):
        self.export(STORED)
        for condition, expected in (
            ("name = 'depth'", {"kind": "counter", "counter": -5, "value": None}),
            ("name = 'tile'", {"cycles": 110, "bytes": None}),
            ("name = 'reduce'", {"id": 77, "channel": 2}),
            ("kind = 'send'", {"id": 500, "priority": 3, "bytes": 4096, "duration_ns": None}),
            ("kind = 'delivery'", {"duration_ns": 10000, "self_ns": None}),
            ("name = 'retrying'", {"level": "warning", "category": "train", "lane": None}),
            (
                "name = 'copy'",
                {"direction": "host_to_device", "gpu": 3, "host": "node", "pid": 4242},
            ),
            ("failed", {"name": "wait"}),
            ("open", {"name": "wait", "duration_ns": None, "self_ns": None}),
        ):
            row = self.rows(condition)[0]
            self.assertEqual({key: row.get(key) for key in expected}, expected, condition)
        (stuck,) = self.report(STORED)["open_spans"]
        self.assertEqual(self.query("SELECT age_ns FROM events WHERE open"), [(stuck["age_ns"],)])

    def test_arguments_are_json_and_huge_numbers_stay_exact(self):
        self.export(self.record())
        (typed,) = self.rows("name = 'typed' AND kind = 'span'")
        arguments = json.loads(typed["arguments"])
        awkward = '</b>"\\\n\x1b[31m\ufffd\x9b café'
        self.assertEqual((arguments["uint"], arguments[awkward]), (2**64 - 1, awkward))
        self.assertIn((awkward,), self.query("SELECT name FROM events"))

        self.export(write_kernels(self.folder / "big.gtap", [Event("work", "a", value=2**64 - 1)]))
        self.assertEqual(self.query("SELECT value FROM events"), [(str(2**64 - 1),)])

    def test_ranks_and_times_are_those_of_the_timeline(self):
        job = Job(ranks=2)
        for _ in job.steps(8):
            job.all_reduce(50_000)
        for entry in job.ranks[1].entries:
            entry["ts"] += 700
        folder = job.write(self.folder / "job")

        self.export(folder)
        starts = self.query("SELECT rank, start_ns FROM events WHERE origin = 'gpu' ORDER BY 1, 2")
        timeline = json.loads(self.gputap("export", "-o-", folder).stdout, parse_float=Decimal)
        kernels = [e for e in timeline["traceEvents"] if e["ph"] == "X" and "nccl" in e["name"]]
        self.assertEqual(starts, sorted((e["pid"] - 1, e["ts"] * 1000) for e in kernels))
        self.assertEqual([ns for rank, ns in starts[:8]], [ns for rank, ns in starts[8:]])

    def test_a_rank_that_comes_after_the_events_is_on_every_row(self):
        late = {"traceEvents": [span("a", 0, 1)] * 3000, "distributedInfo": {"rank": 6}}
        (self.folder / "late.json").write_text(json.dumps(late))
        self.export("late.json")
        self.assertEqual(self.query("SELECT rank, count(*) FROM events GROUP BY 1"), [(6, 3000)])

    def test_what_is_left_out_is_said_and_stored(self):
        spans = repeated("span", "load", 5000, 100, 200)
        self.export(write_lanes(self.folder / "sampled.gtap", spans, rate=0.1))
        ((rows,),) = self.query("SELECT count(*) FROM events")
        self.assertEqual(self.left_out(), {"sampled_out": 5000 - rows})
        self.assertRegex(self.said, f"incomplete: {5000 - rows:,} spans are in the statistics but")

        whole = write_lanes(self.folder / "cut.gtap", [*spans, ("checkpoint",), ("counter", 1, 4)])
        self.export(whole)
        self.assertEqual(self.left_out(), {"dropped": 4})
        whole.write_bytes(whole.read_bytes()[:-1])
        self.export(whole)
        self.assertEqual(self.left_out(), {"dropped": 4, "no_end": 1})

        self.export(write_trace(self.folder / "odd.json", [span("a", 0, 1), {"ph": "X"}]))
        self.assertEqual(self.left_out(), {"ignored_events": 1})

    def test_a_trace_with_no_event_gives_an_empty_table(self):
        self.export(write_trace(self.folder / "empty.json", []))
        self.assertEqual(self.query("SELECT count(*) FROM events"), [(0,)])

    def test_a_database_that_the_user_made_or_changed_is_not_replaced(self):
        trace = self.record()
        for is_export in (False, True):
            if is_export:
                self.export(trace)
            self.query("CREATE TABLE mine (note)")
            done = self.gputap("export", "-o", "out.sqlite", trace, status=2)
            self.assertIn("is not an unchanged SQLite export", done.stderr)
            self.assertEqual(self.query("SELECT count(*) FROM mine"), [(0,)])
            (self.folder / "out.sqlite").unlink()

    def test_a_failure_names_its_cause_and_leaves_no_file(self):
        trace = self.record()
        command = (GPUTAP, "export", "--format=sqlite", "-o")
        for words, variables, cause in (
            ((*command, "-", trace), {}, "must be a regular file"),
            ((*command, "out.gz", trace), {}, "cannot be gzipped"),
            ((*command, "out", "absent.gtap"), {}, "absent.gtap"),
            ((*command, "out", trace), {"TMPDIR": "absent"}, "temporary file in absent"),
            (("prlimit", "--fsize=30000", *command, "out", trace), {}, "out: disk I/O error"),
        ):
            self.assertIn(cause, self.run_program(*words, status=2, **variables).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], [trace])

    def test_the_manual_lists_the_columns_that_there_are(self):
        self.export(STORED)
        section = (ROOT / "docs/export.md").read_text().split("### Columns")[1].split("\n#")[0]
        listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE)))
        self.assertEqual(listed, [column[1] for column in self.query("PRAGMA table_info(events)")])
