"""`gputap export --format chrome`."""

import gzip
import json
from decimal import Decimal

from support import Case, named


class Export(Case):
    def export(self, *inputs):
        self.gputap("export", "--format", "chrome", "-o", "out.json", *inputs)
        text = (self.folder / "out.json").read_text(encoding="utf-8")
        return json.loads(text, parse_float=Decimal, parse_constant=self.fail)["traceEvents"]

    def slices(self, events, name):
        return [event for event in events if event["ph"] == "X" and event["name"] == name]

    def test_spans_keep_their_nanoseconds_tags_and_tracks(self):
        trace = self.record()
        events = self.export(trace)
        ticks = self.slices(events, "tick")
        (launch,) = self.slices(events, "mega")

        self.assertEqual(len(ticks), 1000)
        total_ns = named(self.report(trace)["spans"], "tick")["total_ns"]
        self.assertEqual(sum(tick["dur"] for tick in ticks) * 1000, total_ns)
        self.assertTrue(launch["ts"] <= ticks[0]["ts"] <= launch["ts"] + launch["dur"])
        self.assertEqual(
            ticks[1]["args"],
            {"value": 1, "channel": 3, "correlation": launch["args"]["correlation"]},
        )

        names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        self.assertEqual(names[ticks[0]["tid"]], "main lane 0")
        self.assertEqual(named(events, "depth")["args"], {"value": -5})

    def test_host_spans_keep_their_arguments_events_and_stages(self):
        events = self.export(self.record())
        (typed,) = self.slices(events, "typed")
        awkward = '</b>"\\\n\x1b[31m\ufffd\x9b café'
        expected = {
            "int": -(2**63),
            "uint": 2**64 - 1,
            "double": Decimal("0.1"),
            "infinite": "inf",
            "bool": True,
            awkward: awkward,
            "failed": True,
            "error": "disk full",
        }
        self.assertEqual({key: typed["args"][key] for key in expected}, expected)
        self.assertEqual(typed["cat"], "io")

        logs = [e["args"] for e in events if e["ph"] == "i" and "level" in e["args"]]
        self.assertEqual(
            [(log["level"], log["message"]) for log in logs],
            [("info", "submitted"), ("info", "running"), ("warning", "retrying")],
        )

        launch = self.slices(events, "mega")[0]["args"]
        self.assertEqual((launch["grid_x"], launch["block_x"]), (4, 128))
        self.assertLessEqual(launch["submitted_after_ns"], launch["running_after_ns"])

    def test_an_export_reads_back_with_the_same_figures(self):
        trace = self.record()
        self.gputap("export", "--format", "chrome", "-o", "out.json.gz", trace)
        json.loads(gzip.decompress((self.folder / "out.json.gz").read_bytes()))

        keys = ("name", "kind", "count", "total_ns", "max_ns", "p99_ns")
        before, after = (self.report(path) for path in (trace, "out.json.gz"))
        self.assertEqual(
            [[row[key] for key in keys] for row in after["spans"]],
            [[row[key] for key in keys] for row in before["spans"]],
        )
        self.assertNotIn("gpu", after["ranks"][0])

    def test_a_failed_export_leaves_the_old_file_and_nothing_else(self):
        trace = self.record()
        (self.folder / "out.json").write_text("old")
        self.gputap("export", "--format", "chrome", "-o", "out.json", trace, "absent", status=2)

        self.assertEqual((self.folder / "out.json").read_text(), "old")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), [trace, "out.json"])

    def test_an_input_is_never_replaced(self):
        trace = self.record()
        before = (self.folder / trace).read_bytes()
        (self.folder / "link").symlink_to(trace)

        for output in (trace, "link"):
            for source in (trace, "."):
                self.gputap("export", "--format", "chrome", "-o", output, source, status=2)
                self.assertEqual((self.folder / trace).read_bytes(), before)
