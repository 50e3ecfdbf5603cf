"""`gputap export --format chrome`."""

import gzip
import json
import os
import signal
import subprocess
from collections import defaultdict
from decimal import Decimal

from support import BUILD, GPUTAP, REAL_TRACES, Case, named, needs_real_traces
from support.timelines import LAUNCH_ARROWS, launches, span, tangle, write_trace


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

    def arrows(self, events):
        """The entries that the two ends of each arrow are on."""
        ends = defaultdict(dict)
        for event in events:
            if event["ph"] not in "sf":
                bound = event
                continue
            where = ("pid", "tid", "ts")
            self.assertEqual([event[key] for key in where], [bound[key] for key in where])
            self.assertNotIn(event["ph"], ends[event["id"]])
            ends[event["id"]][event["ph"]] = bound
        return [(pair["s"], pair["f"]) for pair in ends.values()]

    def headings(self, events, kind, key):
        names = {e[key]: e["args"]["name"] for e in events if e["name"] == f"{kind}_name"}
        order = {
            e[key]: e["args"]["sort_index"] for e in events if e["name"] == f"{kind}_sort_index"
        }
        return {number: names[number] for number in sorted(names, key=order.get)}

    def test_arrows_lead_from_an_operation_to_its_lane_and_from_a_send_to_its_receipt(self):
        arrows = [
            (start["name"], end["name"]) for start, end in self.arrows(self.export(self.record()))
        ]
        self.assertEqual(sorted(arrows), [("mega", "tick"), ("note", "note")])

    def test_ranks_are_in_order_on_one_clock_with_their_own_arrows(self):
        events = self.export(launches(self.folder / "job"))
        ranks = self.headings(events, "process", "pid")
        self.assertEqual(list(ranks.values()), ["rank 0", "rank 1"])
        self.assertEqual(
            list(self.headings(events, "thread", "tid").values()),
            ["process 0 thread 1", "GPU 0 stream 7", "GPU 0 stream 10"] * 2,
        )
        self.assertEqual(named(events, "early1")["ts"] - named(events, "early0")["ts"], 50)

        arrows = self.arrows(events)
        self.assertTrue(all(start["pid"] == end["pid"] for start, end in arrows))
        self.assertEqual(
            sorted(
                (int(ranks[start["pid"]][-1]), start["name"], end["name"]) for start, end in arrows
            ),
            LAUNCH_ARROWS,
        )

    def test_collectives_align_ranks_better_than_their_wall_clocks(self):
        ends = [100 * step**2 for step in range(1, 13)]
        for rank in (0, 1):
            length = 20 - rank
            kernels = [span("nccl_AllReduce", end - length, length, 7, "kernel") for end in ends]
            base_ns = 1_700_000_000_000_000_000 + rank * 50_000
            path = self.folder / f"job/{rank}.json"
            write_trace(path, kernels, rank, baseTimeNanoseconds=base_ns)

        slices = self.slices(self.export("job"), "nccl_AllReduce")
        found = [event["ts"] + event["dur"] for event in slices]
        self.assertEqual(len(found), 24)
        self.assertEqual(found[:12], found[12:])

    def test_slices_nest_on_every_track_and_none_is_lost(self):
        given = tangle()
        events = self.export(write_trace(self.folder / "tangle.json", given))
        slices = [event for event in events if event["ph"] == "X"]
        self.assertEqual(
            *(sorted((e["name"], e["ts"], e["dur"]) for e in side) for side in (slices, given))
        )

        stacks = defaultdict(list)
        for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
            stack, end = stacks[event["tid"]], event["ts"] + event["dur"]
            while stack and stack[-1] <= event["ts"]:
                stack.pop()
            self.assertTrue(not stack or end <= stack[-1], event)
            stack.append(end)

        self.assertEqual(set(stacks), set(self.headings(events, "thread", "tid")))
        self.assertLess(len(stacks), 150)  # 100 stairs overlap at once

    def test_spans_that_nest_share_a_track_in_whatever_order_they_come(self):
        given = [
            span("first", 0, 5),
            span("second", 5, 5),
            span("outer", 0, 10),
            span("after", 10, 1),
        ]
        events = self.export(write_trace(self.folder / "nested.json", given))
        self.assertEqual(len({event["tid"] for event in events if event["ph"] == "X"}), 1)

    def test_times_since_1970_are_moved_to_where_doubles_keep_nanoseconds(self):
        given = [span("a", 1_700_000_000_000_000, 1), span("b", 1_700_000_000_000_007, 1)]
        events = self.export(write_trace(self.folder / "epoch.json", given))
        self.assertEqual([named(events, name)["ts"] for name in "ab"], [0, 7])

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
        (self.folder / "hard link").hardlink_to(self.folder / trace)

        for output in (trace, "link", "hard link"):
            for source in (trace, ".", "link"):
                done = self.gputap("export", "--format", "chrome", "-o", output, source, status=2)
                self.assertIn("is an input", done.stderr)
                self.assertEqual((self.folder / output).read_bytes(), before)

    def test_nor_is_one_whose_name_is_not_utf8(self):
        trace = self.folder / os.fsdecode(b"caf\xe9.json")
        trace.write_text(before := json.dumps([span("a", 1, 1)]))
        self.gputap("export", "-o", trace, trace, status=2)
        self.assertEqual(trace.read_text(), before)

    def test_an_export_that_runs_out_of_room_leaves_nothing(self):
        (self.folder / "in.json").write_text(json.dumps([span("a" * 9000, 1, 1)]))
        for arguments in (("export", "-o", "out.json"), ("report", "--html", "out.html.gz")):
            done = self.run_program(
                "prlimit", "--fsize=4096", GPUTAP, *arguments, "in.json", status=2
            )
            self.assertIn("File too large", done.stderr)
            self.assertEqual(os.listdir(self.folder), ["in.json"])

    def test_nor_does_one_that_is_interrupted(self):
        os.mkfifo(self.folder / "pipe")
        command = [GPUTAP, "export", "-o", "out.json", "pipe"]
        with subprocess.Popen(command, cwd=self.folder) as export, open(self.folder / "pipe", "w"):
            self.assertEqual(len(os.listdir(self.folder)), 2)
            export.terminate()
            self.assertEqual(export.wait(60), -signal.SIGTERM)
        self.assertEqual(os.listdir(self.folder), ["pipe"])


class ReadingBack(Case):
    def assert_reads_back(self, source):
        """Times may move to the shared clock, and ties among the slowest fall otherwise."""
        self.gputap("export", "-o", "out.json.gz", source)
        json.loads(gzip.decompress((self.folder / "out.json.gz").read_bytes()))

        def without_start(row):
            return {key: value for key, value in row.items() if key != "start_ns"}

        texts = [self.gputap("report", "--json", path).stdout for path in (source, "out.json.gz")]
        before, after = reports = [json.loads(text, object_hook=without_start) for text in texts]
        for report in reports:
            report["slowest"] = sorted(row["duration_ns"] for row in report["slowest"])
            for rank in report["ranks"]:
                del rank["file"]
                rank.pop("import", None)
                rank.get("clock", {}).pop("offset_ns", None)
        for key in before:
            self.assertEqual(after[key], before[key], key)
        return after

    def test_a_recording_gives_the_same_report(self):
        report = self.assert_reads_back(self.record())
        self.assertEqual(named(report["spans"], "typed")["failures"], 1)
        self.assertTrue(report["messages"] and report["counters"] and report["spans_by_lane"])

    def test_so_do_collectives_stalls_and_nested_stages(self):
        for mode, table in (("collectives", "channels"), ("copies", "stalls")):
            self.run_program(BUILD / "tests/joined_job", mode, GPUTAP_TRACE=f"{mode}.gtap")
            self.assertTrue(self.assert_reads_back(f"{mode}.gtap")[table])

        self.gputap("demo", "--backend", "cpu", "--seconds", "0.02", "-o", "demo.gtap", "actors")
        self.assertTrue(self.assert_reads_back("demo.gtap")["messages_by_priority"])

    def test_several_ranks_keep_their_own_gpu_figures(self):
        ranks = self.assert_reads_back(launches(self.folder / "job", "ncclKernel_AllReduce"))[
            "ranks"
        ]
        self.assertEqual([rank["gpu"]["communication_ns"] for rank in ranks], [20_000, 19_000])

    def test_so_do_open_spans_and_spans_on_extra_tracks(self):
        begin = {"ph": "B", "name": "open", "pid": 0, "tid": 1, "ts": 20}
        report = self.assert_reads_back(write_trace(self.folder / "in.json", [*tangle(), begin]))
        self.assertEqual(named(report["open_spans"], "open")["age_ns"], 3_980_000)

    @needs_real_traces
    def test_so_does_a_real_job(self):
        self.assertEqual(len(self.assert_reads_back(REAL_TRACES / "dlrm-8rank")["ranks"]), 8)

    def test_an_export_may_be_saved_again_with_a_byte_order_mark(self):
        self.gputap("export", "-o", "out.json", self.record())
        text, report = (self.folder / "out.json").read_text("utf-8"), self.report("out.json")
        (self.folder / "out.json").write_text(text, "utf-8-sig")
        self.assertEqual(self.report("out.json"), report)

    def test_an_export_whose_keys_were_sorted_is_read_with_a_warning(self):
        self.gputap("export", "-o", "out.json", self.record())
        path = self.folder / "out.json"
        self.assertNotIn("reordered", self.gputap("report", path).stderr)
        path.write_text(json.dumps(json.loads(path.read_text("utf-8")), sort_keys=True))
        self.assertIn("its keys have been reordered", self.gputap("report", path).stderr)

    def test_an_export_that_was_cut_off_or_spoiled_gives_what_is_sound(self):
        self.gputap("export", "-o", "out.json", self.record())
        text = (self.folder / "out.json").read_text()
        (self.folder / "cut.json").write_text(text[: len(text) // 2])
        report = self.report("cut.json")
        self.assertFalse(report["ranks"][0]["complete"])
        self.assertIn(named(report["spans"], "tick")["count"], range(1, 1000))

        trace = json.loads(text)
        first, second, third = [e for e in trace["traceEvents"] if e["name"] == "tick"][:3]
        first["site"], second["tid"], third["dur"] = 9999, 9999, -1
        named(trace["gputap"]["sites"], "depth")["origin"] = 77
        trace["gputapOperations"] = [{"0": "00"}, {"0": "zz"}, 5]
        (self.folder / "spoiled.json").write_text(json.dumps(trace))
        report = self.report("spoiled.json")
        self.assertEqual(named(report["spans"], "tick")["count"], 997)
        self.assertEqual(report["loss"]["ignored_events"], 7)
