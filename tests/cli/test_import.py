"""Reading Chrome and PyTorch traces: our own small ones, and real jobs where they are at hand."""

import gzip
import json

from support import REAL_TRACES, Case, named, needs_real_traces
from support.kineto import span

EVENTS = [
    span("kernel", "gemm", 100, 60),
    span("Kernel", "gémm😀", 110, 10),
    span("kernel", "ncclKernel_AllReduce_RING_LL", 150, 30),
    span("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 190, 10, bytes=4000, grid=[1, {"a": "]"}]),
    span("cuda_sync", "Stream Sync", 0, 900),
    span("cuda_runtime", "cudaLaunchKernel", 90, 5),
    span("kernel", "untimed", 0, 0),
    span("kernel", "backwards", 50, -1),
]
TRACE = {"traceEvents": EVENTS, "distributedInfo": {"rank": 3}}
GPU = {
    "kernels": 3,
    "span_ns": 100000,
    "busy_ns": 90000,
    "idle_ns": 10000,
    "compute_ns": 60000,
    "communication_ns": 30000,
    "memory_ns": 10000,
    "exposed_communication_ns": 20000,
}


class Import(Case):
    def read(self, content):
        (self.folder / "trace.json").write_bytes(content)
        return self.report("trace.json")

    def test_breakdown_types_and_findings(self):
        report = self.read(json.dumps(TRACE).encode())

        self.assertEqual((report["ranks"][0]["rank"], report["ranks"][0]["gpu"]), (3, GPU))
        self.assertEqual(report["loss"]["ignored_events"], 2)
        self.assertEqual(
            report["collectives"],
            [{"name": "AllReduce", "count": 1, "timed": 1, "total_ns": 30000}],
        )
        self.assertEqual(named(report["spans"], "cudaLaunchKernel")["type"], "kernel_launch")

        copy = named(report["spans"], "Memcpy HtoD (Pinned -> Device)")
        self.assertEqual((copy["direction"], copy["bytes_per_second"]), ("host_to_device", 4e8))
        self.assertEqual(report["bottleneck"], "exposed_communication")
        (finding,) = self.report("--threshold=exposed_communication=1", "trace.json")["findings"]
        self.assertEqual(
            (finding["id"], finding["site"], finding["rank"]), ("computation", "gemm", 3)
        )

    def test_each_runtimes_calls_have_their_types(self):
        calls = [
            span("hip_runtime", "hipLaunchKernel", 0, 5),
            span("cuda_runtime", "cudaLaunchKernel", 9, 5),
        ]
        (self.folder / "calls.json").write_text(json.dumps(calls))
        self.assertEqual(
            [row["type"] for row in self.report("calls.json")["spans"]], ["kernel_launch"] * 2
        )

    def test_a_mostly_idle_gpu_is_not_blamed_on_computation(self):
        events = [span("kernel", "gemm", 10, 10), span("kernel", "gemm", 100, 10)]
        (finding,) = self.read(json.dumps(events).encode())["findings"]
        self.assertEqual((finding["id"], finding["cost_ns"]), ("gpu_underutilized", 80_000))

    def test_however_it_was_saved(self):
        plain = json.dumps(TRACE, ensure_ascii=False)
        pretty = json.dumps(TRACE, indent="\t", sort_keys=True)
        forms = {
            "escapes": json.dumps(TRACE).encode(),
            "byte-order mark": plain.encode("utf-8-sig"),
            "gzip in two members": b"".join(
                gzip.compress(part.encode()) for part in (plain[:99], plain[99:])
            ),
            "CRLF": pretty.replace("\n", "\r\n").encode(),
            "gzip under a plain name": gzip.compress(plain.encode()),
            "a bare array": json.dumps(EVENTS).encode(),
            "no closing bracket": json.dumps(EVENTS)[:-1].encode() + b",\n",
            "trailing commas": plain.replace("}]", "},]").encode(),
            "times as strings": plain.replace('"ts": 100', '"ts": "1e2"').encode(),
        }
        for form, content in forms.items():
            with self.subTest(form):
                report = self.read(content)
                self.assertEqual(report["ranks"][0]["gpu"], GPU)
                self.assertEqual(named(report["spans"], "gémm😀")["count"], 1)

    def test_utf16_is_refused_with_the_command_that_converts_it(self):
        plain = json.dumps(TRACE, ensure_ascii=False)
        for encoding, content in (
            ("UTF-16", plain.encode("utf-16")),
            ("UTF-16", b"\xfe\xff" + plain.encode("utf-16-be")),
            ("UTF-16", gzip.compress(plain.encode("utf-16"))),
            ("UTF-16LE", plain.encode("utf-16-le")),
            ("UTF-16BE", plain.encode("utf-16-be")),
        ):
            (self.folder / "trace.json").write_bytes(content)
            self.assertRegex(
                self.gputap("report", "trace.json", status=2).stderr,
                f"trace.json: the file is in UTF-16.* `iconv -f {encoding} -t UTF-8`",
            )

    def test_names_with_bare_quotes_and_backslashes(self):
        for name in ('f("a", "b")', 'd["k"]', 'say "hi"', '{"a"}x', "C:\\work\\x.py", "C:\\"):
            with self.subTest(name):
                text = json.dumps([span("cpu_op", "NAME", 1, 2), *EVENTS]).replace("NAME", name)
                report = self.read(text.encode())
                self.assertEqual(named(report["spans"], name)["total_ns"], 2000)
                self.assertEqual(report["ranks"][0]["gpu"], GPU)

    def test_a_file_cut_off_gives_only_whole_events_and_says_so(self):
        text = json.dumps({"traceEvents": EVENTS[:2]})
        second = text.index("}, {") + 3
        for end in range(second, len(text) - 2, 3):
            report = self.read(text[:end].encode())
            self.assertEqual([row["name"] for row in report["spans"]], ["gemm"])
            self.assertFalse(report["ranks"][0]["complete"])

    def test_values_that_straddle_the_read_buffer(self):
        events = [span("kernel", "k" * (i % 50) + '\\"é', 1000 * i, 1.5) for i in range(1, 20001)]
        escaped = json.dumps(events).encode()
        for content in (
            escaped,
            gzip.compress(escaped.replace(b"\\", b"_").replace(b'_"', b""), 1),
        ):
            report = self.read(content)
            self.assertEqual(report["ranks"][0]["gpu"]["busy_ns"], 20000 * 1500)
            self.assertEqual([row["count"] for row in report["spans"]], [400] * 50)

        cut = self.read(content[: len(content) * 3 // 4])["ranks"][0]
        self.assertFalse(cut["complete"])
        self.assertAlmostEqual(cut["gpu"]["kernels"], 15000, delta=1000)

    def test_begins_and_ends(self):
        events = [
            {"ph": "B", "name": "outer", "pid": 1, "tid": 1, "ts": 1},
            {"ph": "B", "name": "inner", "pid": 1, "tid": 1, "ts": 2},
            {"ph": "E", "pid": 1, "tid": 2, "ts": 3},
            {"ph": "E", "pid": 1, "tid": 1, "ts": 5},
        ]
        report = self.read(json.dumps(events).encode())
        self.assertEqual(named(report["spans"], "inner")["total_ns"], 3000)
        self.assertEqual(named(report["open_spans"], "outer")["age_ns"], 4000)
        self.assertEqual(report["loss"]["ignored_events"], 1)

    def test_asynchronous_spans_pair_by_category_id_and_name(self):
        def entry(phase, name, start, **more):
            return {"ph": phase, "cat": "net", "name": name, "ts": start, "pid": 1, "id": 1, **more}

        events = [
            entry("b", "get", 0),
            entry("b", "get", 1, id="0x2"),
            entry("b", "get", 2, pid=2),
            entry("b", "dns", 3),
            entry("n", "redirect", 4),
            entry("e", "get", 10, tid=5),
            entry("e", "get", 21, id="0x2"),
            entry("e", "get", 42, pid=2),
            entry("e", "", 7),
            entry("S", "old", 5, cat="io"),
            entry("F", "old", 11, cat="io", pid=3),
            entry("b", "unfinished", 40),
        ]
        report = self.read(json.dumps(events).encode())
        self.assertEqual(
            [(row["name"], row["min_ns"], row["total_ns"]) for row in report["spans"]],
            [("get", 10000, 70000), ("old", 6000, 6000), ("dns", 4000, 4000)],
        )
        self.assertEqual(named(report["counters"], "redirect")["kind"], "mark")
        self.assertEqual(named(report["open_spans"], "unfinished")["age_ns"], 2000)

    def test_each_argument_of_a_counter_is_a_series(self):
        events = [
            {"ph": "C", "name": "heap", "ts": 2, "args": {"used": -5, "free": 1.75}},
            {"ph": "C", "name": "heap", "ts": 1, "args": {"used": 9}},
            {"ph": "C", "name": "depth", "ts": 1, "args": {"value": 3}},
        ]
        report = self.read(json.dumps(events).encode())
        self.assertEqual(
            {row["name"]: (row["max"], row["last"]) for row in report["counters"]},
            {"heap used": (9, -5), "heap free": (2, 2), "depth": (3, 3)},
        )
        self.assertEqual(report["ranks"][0]["import"]["repaired"], {"fraction": 1})

    def test_metadata_names_tracks_even_after_their_events(self):
        def label(kind, pid, name):
            return {"ph": "M", "name": kind, "pid": pid, "tid": 7, "args": {"name": name}}

        events = [
            {**span("cpu_op", "load", 1, 3), "pid": 10},
            {**span("cpu_op", "load", 1, 2), "pid": 11},
            span("kernel", "gemm", 1, 1),
            label("process_name", 10, "trainer"),
            label("thread_name", 10, "main"),
            label("process_name", 11, "loader"),
            label("thread_name", 0, "stream 7 "),
        ]
        self.assertEqual(
            [row["track"] for row in self.read(json.dumps(events).encode())["slowest"]],
            ["trainer: main", "loader: process 11 thread 7", "GPU 0 stream 7"],
        )

    def test_what_is_skipped_or_repaired_is_counted_by_cause_and_said(self):
        good = b'{"ph": "X", "cat": "kernel", "ts": 1, "dur": 1, %s}'
        entries = [
            good % b'"name": "caf\xe9"',
            good % b'"name": "%s"' % (b"n" * 20000),
            good % b'"name": "a", "args": {"inputs": ["say "hi" twice", 2]}',
            good % b'"name": "a", "args": {"group": , "speed": -nan(ind)}',
            good % b'"name": "a", "args": {"speeds": [1.#INF]}',
            b'7, {"name": "no phase"}, {"ph": "O", "ts": 1}, {"ph": "X", "ts": "soon", "dur": 1}',
            b'{"ph": "E", "ts": 1}, {"ph": "C", "ts": 1, "args": {"state": "busy"}}',
            b'{"ph": "X", "cat": "Memset", "ts": 0, "dur": 0}, {"ph": "X", "ts": 1, "dur": 12',
        ]
        report = self.read(b"[" + b",".join(entries))
        self.assertEqual(report["ranks"][0]["gpu"]["kernels"], 5)
        self.assertEqual(report["loss"]["ignored_events"], 8)

        once = "unknown_phase bad_time never_timed unpaired_end empty_counter cut_off".split()
        self.assertEqual(
            report["ranks"][0]["import"],
            {
                "rank_from": "none",
                "skipped": {"not_an_event": 2, **dict.fromkeys(once, 1)},
                "repaired": {"bare_quote": 1, "odd_value": 2, "not_utf8": 1, "long_name": 1},
            },
        )
        done = self.gputap("report", "trace.json")
        for text in (done.stdout, done.stderr):
            self.assertIn("trace.json: entries with no phase, skipped: 2", text)

    def test_a_missing_rank_comes_from_the_name_or_else_the_order(self):
        stated = {"traceEvents": EVENTS[:1], "distributedInfo": {"rank": 0}}
        files = {
            "a.json": (EVENTS[:1], 2, "order"),
            "frank7_local_rank3.json": (EVENTS[:1], 3, "order"),
            "rank-9.json": (stated, 0, "file"),
            "trace_Rank01.json": (EVENTS[:1], 1, "name"),
        }
        for name, (trace, _, _) in files.items():
            (self.folder / name).write_text(json.dumps(trace))

        done = self.gputap("report", "--json", ".")
        ranks = json.loads(done.stdout)["ranks"]
        self.assertEqual(
            {row["file"]: (row["rank"], row["import"]["rank_from"]) for row in ranks},
            {f"./{name}": expected[1:] for name, expected in files.items()},
        )
        self.assertIn("numbered in the order given: 2", done.stderr)
        self.assertIn("both rank 0", self.gputap("report", "rank-9.json", "rank-9.json").stderr)

    def test_limits_and_mistakes_are_refused_with_their_line(self):
        start = json.dumps(EVENTS[:2], indent=1)[:-2].encode() + b",\n"
        line = start.count(b"\n") + 1
        endless = gzip.compress(b"x" * (1 << 20)) * 65
        cases = {
            "nesting no deeper than 256": start + b'{"args": {"a": ' + b"[" * 300,
            "a string no longer than 64 MiB": gzip.compress(start + b'{"name": "') + endless,
            "a colon": start + b'{"ph" "X"}]',
        }
        for expected, content in cases.items():
            (self.folder / "bad.json").write_bytes(content)
            message = self.gputap("report", "bad.json", status=2).stderr
            self.assertIn(f"bad.json: line {line}: not JSON: expected {expected}", message)

    def test_an_export_keeps_the_small_arguments(self):
        arguments = {"registers": 96, "occupancy": 0.5, "kind": "Dispatch", "correlation": 4}
        self.read(json.dumps([span("kernel", "k", 1, 1, grid=[8, 1], **arguments)]).encode())
        done = self.gputap("export", "--format", "chrome", "-o", "-", "trace.json")
        kept = named(json.loads(done.stdout)["traceEvents"], "k")["args"]
        self.assertLessEqual({**arguments, "grid": "[8, 1]"}.items(), kept.items())


@needs_real_traces
class RealTraces(Case):
    def expected(self, folder):
        cases = json.loads((folder / "expected.json").read_text())
        self.assertTrue(cases)
        return cases.items()

    def test_each_job_gives_its_known_breakdown(self):
        for job, expected in self.expected(REAL_TRACES):
            with self.subTest(job):
                ranks = self.report(REAL_TRACES / job)["ranks"]
                self.assertEqual(
                    [{"rank": rank["rank"], **rank["gpu"]} for rank in ranks], expected
                )

    def test_each_odd_file_gives_its_known_figures(self):
        for name, expected in self.expected(REAL_TRACES / "odd"):
            with self.subTest(name):
                gpu = self.report(REAL_TRACES / "odd" / name)["ranks"][0]["gpu"]
                self.assertEqual(gpu["kernels"], expected["kernels"])
                self.assertEqual(gpu["busy_ns"], expected["busy_ns"])
