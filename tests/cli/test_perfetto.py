"""`gputap export --format perfetto`, decoded by Perfetto's schema and read by its rules."""

import json
import unittest
from collections import defaultdict

from support import ROOT, VENV, Case, named
from support.timelines import LAUNCH_ARROWS, launches, span, tangle, write_trace


class Trace:
    """As Perfetto reads it: names are resolved in the file's order, packets are then sorted stably
    by time, and an end closes the innermost slice of its track."""

    def __init__(self, packets):
        self.tracks = {}
        self.names = defaultdict(dict)
        self.slices = []
        self.counters = []
        self.arrows = []

        events = []
        for packet in packets:
            for table, entries in packet.get("interned_data", {}).items():
                self.names[table] |= {entry["iid"]: entry for entry in entries}
            if track := packet.get("track_descriptor"):
                self.tracks[track["uuid"]] = track
            else:
                events.append(self.resolve(packet["track_event"], int(packet["timestamp"])))

        stacks, flows = defaultdict(list), {}
        for event in sorted(events, key=lambda event: event["ts"]):
            self.take(event, stacks[event["track_uuid"]], flows)

    def path(self, uuid):
        track = self.tracks[uuid]
        return [*(self.path(track["parent_uuid"]) if "parent_uuid" in track else []), track["name"]]

    def outline(self, parent=None):
        children = [track for track in self.tracks.values() if track.get("parent_uuid") == parent]
        children.sort(key=lambda track: track.get("sibling_order_rank"))
        return [
            name for track in children for name in (track["name"], *self.outline(track["uuid"]))
        ]

    def resolve(self, event, ts):
        arguments = {}
        for fields in event.get("debug_annotations", []):
            key = fields.pop("name", None)
            key = key or self.names["debug_annotation_names"][fields.pop("name_iid")]["name"]
            (arguments[key],) = fields.items()
        name = "name_iid" in event and self.names["event_names"][event["name_iid"]]["name"]
        return event | {
            "ts": ts,
            "name": name,
            "args": arguments,
            "path": self.path(event["track_uuid"]),
        }

    def take(self, event, stack, flows):
        if event["type"] == "TYPE_COUNTER":
            self.counters.append(event)
        elif event["type"] == "TYPE_SLICE_END":
            begun = stack.pop()
            begun["dur"] = event["ts"] - begun["ts"]
        else:
            self.slices.append(event)
            event["depth"] = len(stack)
            stack += [event] * (event["type"] == "TYPE_SLICE_BEGIN")

        for flow in event.get("terminating_flow_ids", []):
            self.arrows.append((flows.pop(flow), event))
        for flow in event.get("flow_ids", []):
            if flow in flows:
                self.arrows.append((flows[flow], event))
            flows[flow] = event


@unittest.skipUnless(
    list(VENV.glob("lib/*/site-packages/perfetto")),
    "there is no perfetto package: see ./dev toolchains",
)
class Perfetto(Case):
    def export(self, *inputs):
        self.gputap("export", "--format", "perfetto", "-o", "out.pftrace", *inputs)
        decoder = ROOT / "tests/support/decode_perfetto.py"
        packets = json.loads(self.run_program(VENV / "bin/python", decoder, "out.pftrace").stdout)

        flags = [packet["sequence_flags"] for packet in packets["packet"]]
        self.assertEqual((flags[0], set(flags[1:])), (1, {2}))
        return Trace(packets["packet"])

    def test_a_recording_keeps_its_times_arguments_counters_and_arrows(self):
        recording = self.record()
        trace = self.export(recording)

        ticks = [event for event in trace.slices if event["name"] == "tick"]
        row = named(self.report(recording)["spans"], "tick")
        self.assertEqual((len(ticks), sum(tick["dur"] for tick in ticks)), (1000, row["total_ns"]))
        self.assertEqual(ticks[0]["path"][2:], ["main", "main lane 0"])

        awkward = '</b>"\\\n\x1b[31m\ufffd\x9b café'
        expected = {
            "int": ("int_value", str(-(2**63))),
            "uint": ("uint_value", str(2**64 - 1)),
            "double": ("double_value", 0.1),
            "bool": ("bool_value", True),
            awkward: ("string_value", awkward),
        }
        arguments = named([event for event in trace.slices if "dur" in event], "typed")["args"]
        self.assertEqual({key: arguments[key] for key in expected}, expected)

        (counter,) = trace.counters
        self.assertEqual(
            (counter["counter_value"], counter["path"][-1]), ("-5", "main lane 0: depth")
        )
        self.assertIn("counter", trace.tracks[counter["track_uuid"]])

        arrows = [(start["name"], end["name"]) for start, end in trace.arrows]
        self.assertEqual(arrows, [("mega", "tick"), ("note", "note")])
        self.assertIs(trace.arrows[0][1], ticks[0])

    def test_no_slice_is_cut_or_too_deep(self):
        events = tangle()
        trace = self.export(write_trace(self.folder / "tangle.json", events))
        self.assertEqual(
            sorted((event["name"], event["ts"], event["dur"]) for event in trace.slices),
            sorted((event["name"], event["ts"] * 1000, event["dur"] * 1000) for event in events),
        )
        self.assertLess(max(event["depth"] for event in trace.slices), 255)
        self.assertEqual(len({tuple(event["path"]) for event in trace.slices}), 1)

    def test_ranks_are_in_order_with_their_own_arrows(self):
        trace = self.export(launches(self.folder / "job"))
        tracks = [
            "Host threads",
            "process 0 thread 1",
            "GPU streams",
            "GPU 0 stream 7",
            "GPU 0 stream 10",
        ]
        self.assertEqual(trace.outline(), ["Ranks", "rank 0", *tracks, "rank 1", *tracks])

        arrows = [
            (int(start["path"][1][-1]), start["name"], end["name"]) for start, end in trace.arrows
        ]
        self.assertEqual(sorted(arrows), LAUNCH_ARROWS)

    def test_an_open_span_has_no_end_and_no_time_is_negative(self):
        begin = {"ph": "B", "name": "open", "pid": 0, "tid": 1, "ts": -3}
        events = [span("crossed", -5, 4), begin, span("inner", 1, 2)]
        trace = self.export(write_trace(self.folder / "open.json", events))
        self.assertEqual(
            [(event["name"], event["ts"], event.get("dur")) for event in trace.slices],
            [("crossed", 0, 4000), ("open", 2000, None), ("inner", 6000, 2000)],
        )
