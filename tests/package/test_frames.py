"""`gputap.events` in real data frame libraries, Parquet, and `export` and `diff` from Python."""

import contextlib
import copy
import gc
import json
import os
import re
import sqlite3
import sys
import warnings
from pathlib import Path
from unittest import mock

from support import GPUTAP, ROOT, Case
from support.kernels import Event, write_kernels
from support.lanes import repeated, write_lanes
from support.package import PYTHONPATH, gputap, needs
from support.timelines import launches, span, write_trace

STORED = ROOT / "tests/package/version-1.gtap"


class Frames(Case):
    def setUp(self):
        super().setUp()
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        stack.enter_context(
            mock.patch.dict(os.environ, PYTHONPATH=PYTHONPATH, PYTHONDONTWRITEBYTECODE="1")
        )
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("error", gputap.TraceWarning)

    def lossy(self, function, *arguments, **options):
        with self.assertWarnsRegex(
            gputap.TraceWarning, "incomplete: 101 records dropped"
        ) as caught:
            result = function(*arguments, **options)
        self.assertEqual(caught.filename, __file__)
        return result

    def stored_rows(self):
        """As SQLite has them, which cli/test_sqlite.py checks."""
        self.lossy(gputap.export, STORED, output=self.folder / "out.sqlite")
        with contextlib.closing(sqlite3.connect(self.folder / "out.sqlite")) as database:
            return database.execute("SELECT * FROM events").fetchall()


class Events(Frames):
    def test_a_whole_trace_says_so_and_a_lossy_one_warns(self):
        spans = repeated("span", "load", 5000, 100, 200)
        whole = gputap.events(write_lanes(self.folder / "whole.gtap", spans))
        self.assertEqual((len(whole), whole.left_out), (5000, {}))
        self.assertEqual(repr(whole), "<gputap.Events: 5,000 rows, complete>")

        with self.assertWarnsRegex(gputap.TraceWarning, "sampled.gtap.* not on the timeline"):
            sampled = gputap.events(write_lanes(self.folder / "sampled.gtap", spans, rate=0.1))
        self.assertEqual(sampled.left_out, {"sampled_out": 5000 - len(sampled)})
        self.assertIn("sampled_out", repr(sampled))

    def test_a_window_and_this_processs_own_trace(self):
        trace = write_lanes(self.folder / "job.gtap", repeated("span", "load", 50, 100, 200))
        self.assertEqual(len(gputap.events(trace, from_ns=2000, to_ns=4000)), 10)
        with gputap.tracing(self.folder / "own.gtap"):
            gputap.span("step")(lambda: None)()
            self.assertEqual(len(gputap.events()), 1)

    def test_mistakes_are_refused_by_name(self):
        self.assertRaisesRegex(gputap.Error, "absent.gtap", gputap.events, "absent.gtap")
        self.assertRaisesRegex(TypeError, "to_arrow", copy.copy, self.lossy(gputap.events, STORED))

    def test_a_capsule_that_nobody_reads_frees_the_table_even_during_an_exception(self):
        def mapped():
            gc.collect()
            return len(re.findall(r"/gputap-\w{6} \(deleted", Path("/proc/self/maps").read_text()))

        before = mapped()
        capsules = [gputap.events(self.folder / self.record()).__arrow_c_stream__()]
        self.assertEqual(mapped(), before + 1)
        self.assertRaises(ZeroDivisionError, lambda: [capsules.pop(), 1 / 0])
        self.assertEqual(mapped(), before)

    @needs("pyarrow")
    def test_pyarrow_finds_it_valid_and_can_join_two_traces(self):
        import pyarrow

        table = self.lossy(gputap.events, STORED).to_arrow()
        gc.collect()
        table.validate(full=True)
        self.assertEqual([tuple(row.values()) for row in table.to_pylist()], self.stored_rows())
        self.assertIn(b"104 spans are in the statistics", table.schema.metadata[b"gputap.left_out"])

        other = gputap.events(launches(self.folder / "ranks")).to_arrow()
        self.assertEqual(other.schema.metadata, {b"gputap.left_out": b""})
        self.assertEqual(len(pyarrow.concat_tables([table, other])), len(table) + 12)

    @needs("pyarrow")
    def test_a_registered_sites_line_and_work_are_on_its_rows(self):
        source = self.folder / "worker.c"
        source.write_text(
            "#include <gputap/device.h>\n"
            "void worker(gt_device tap, gt_u32 site) {\n"
            "    gt_lane lane = gt_lane_open(tap, true);\n"
            "    GT_SPAN(lane, site, GT_NOW());\n"
            "    GT_CLOSE(lane);\n"
            "}\n"
        )
        self.run_program("cc", "-shared", "-fPIC", f"-I{gputap.include_path()}", source)
        site = gputap.register_site("mma", file="gemm.py", line=12, bytes=64, flops=2**40)
        with gputap.tracing(self.folder / "job.gtap"), gputap.Tap(backend="cpu") as tap:
            gputap._library.ctypes.CDLL(self.folder / "a.out").worker(tap.argument, site)

        (row,) = gputap.events(self.folder / "job.gtap").to_arrow().to_pylist()
        expected = {"file": "gemm.py", "line": 12, "bytes": 64, "flops": 2**40, "gpu": None}
        self.assertEqual({key: row[key] for key in expected}, expected)

    @needs("pyarrow", "pandas")
    def test_pandas_keeps_large_numbers_beside_nulls(self):
        spans = [Event("work", "a", value=2**64 - 1), Event("work", "b", start=5, duration=2)]
        frame = gputap.events(write_kernels(self.folder / "job.gtap", spans)).to_pandas()
        self.assertEqual((frame["value"][0], frame["value"].count()), (2**64 - 1, 1))
        self.assertEqual(list(frame["name"].cat.categories), ["a", "b"])
        frame = self.lossy(gputap.events, STORED).to_pandas()
        self.assertEqual(frame.attrs["left_out"]["dropped"], 101)

    @needs("polars")
    def test_polars(self):
        self.assertEqual(self.lossy(gputap.events, STORED).to_polars().rows(), self.stored_rows())

    @needs("duckdb")
    def test_duckdb_can_query_it_again_and_again(self):
        import duckdb

        events = self.lossy(gputap.events, STORED)
        self.assertEqual(duckdb.sql("FROM events").fetchall(), self.stored_rows())
        self.assertEqual(duckdb.sql("SELECT count(*) FROM events").fetchall(), [(len(events),)])

    @needs("pyarrow", "pandas", "polars", "duckdb")
    def test_a_table_with_no_rows(self):
        import duckdb

        events = gputap.events(write_trace(self.folder / "empty.json", []))
        self.assertEqual((len(events.to_pandas()), len(events.to_polars())), (0, 0))
        self.assertEqual(duckdb.sql("FROM events").fetchall(), [])

    @needs("pyarrow", "pandas", "polars", "duckdb")
    def test_the_manuals_examples_run(self):
        page = (ROOT / "docs/data-frames.md").read_text()
        example = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
        expected = re.findall(r"print\(.*\)  # (.*)", example)
        for name in ("job", "before", "after"):
            self.gputap("demo", "pipeline", "--backend=cpu", "--rounds=100", "-o", f"{name}.gtap")
        done = self.run_program(sys.executable, "-c", example)
        self.assertTrue(expected)
        self.assertEqual(done.stdout.splitlines(), expected)


class Parquet(Frames):
    def command(self, *arguments, **options):
        return self.run_program(sys.executable, "-m", "gputap", "export", *arguments, **options)

    @needs("pyarrow")
    def test_the_file_has_the_table_and_replaces_only_an_export(self):
        import pyarrow.parquet

        (self.folder / "pyarrow.py").write_text("raise SystemExit('the folder was searched')")
        trace = self.folder / "job.gtap"
        write_lanes(trace, repeated("span", "load", 50, 100, 200))
        window = ("--from=2us", "--to=4us")
        self.gputap("export", "-o", "out.parquet", *window, trace, GPUTAP_PYTHON=sys.executable)
        self.assertEqual(len(pyarrow.parquet.read_table(self.folder / "out.parquet")), 10)

        self.lossy(gputap.export, STORED, output=self.folder / "out.parquet")
        table = pyarrow.parquet.read_table(self.folder / "out.parquet")
        self.assertEqual([tuple(row.values()) for row in table.to_pylist()], self.stored_rows())
        self.assertIn(b"101 records dropped", table.schema.metadata[b"gputap.left_out"])

        pyarrow.parquet.write_table(table.slice(3), self.folder / "mine.parquet")
        done = self.gputap("export", "-o", "mine.parquet", trace, status=2)
        self.assertIn("is not a Parquet export of gputap's", done.stderr)

    @needs("pyarrow")
    def test_a_failure_names_its_cause_and_leaves_no_file(self):
        trace = self.record()
        done = self.command("-o", "out.parquet", "absent.gtap", status=2)
        self.assertRegex(
            done.stderr, "^gputap: absent.gtap: .*\ngputap: out.parquet is not written\n$"
        )
        done = self.command("--format=parquet", "-o", "/dev/full", trace, status=2)
        self.assertIn("No space left", done.stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], [trace])

    def test_a_missing_python_or_package_is_named(self):
        trace = self.record()
        (self.folder / "bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "$@"\n')
        (self.folder / "bare").chmod(0o755)
        for python, cause in (("./absent", "./absent: No such"), ("./bare", "No module named")):
            done = self.run_program(
                GPUTAP, "export", "-o", "a.parquet", trace, status=2, GPUTAP_PYTHON=python
            )
            self.assertRegex(
                done.stderr, f"{cause}.*\n.*needs the Python packages gputap and pyarrow"
            )
        self.assertEqual(list(self.folder.glob("a.parquet*")), [])


class Commands(Frames):
    def steps(self, name, length_us):
        steps = [span(f"ProfilerStep#{i}", 500 * i, length_us + i % 3) for i in range(40)]
        return write_trace(self.folder / name, steps)

    def test_export_writes_what_the_command_does(self):
        trace = self.steps("job.json", 100)
        for name, format, words in (
            ("out.json", None, ("export", "-o-")),
            ("out.txt", "prometheus", ("export", "--format=prometheus", "-o-")),
            ("out.html", None, ("report", "--html=-")),
        ):
            gputap.export(
                trace, output=self.folder / name, format=format, first_step=0, last_step=4
            )
            expected = self.gputap(*words, "--steps=0:4", trace).stdout
            self.assertEqual((self.folder / name).read_text(), expected)
        self.assertEqual(gputap.html(trace, first_step=0, last_step=4).text, expected)

        with self.assertRaisesRegex(gputap.Error, "^.*job.json is an input"):
            gputap.export(trace, output=trace)
        with self.assertRaisesRegex(gputap.Error, '^--format is "csv": expected .*sqlite$'):
            gputap.export(trace, output=self.folder / "out.csv", format="csv")

    def test_diff_returns_a_regression_and_takes_several_runs(self):
        before = [self.steps(f"before{i}.json", 100) for i in range(2)]
        after = self.steps("after.json", 150)
        result = gputap.diff(before, after)
        self.assertEqual(result["outcome"], "regression")
        printed = self.gputap("diff", "--json", *before, "--vs", after, status=1).stdout
        self.assertEqual(result, json.loads(printed))
        self.assertNotEqual(
            gputap.diff(before, after, threshold_percent=80)["outcome"], "regression"
        )
        self.assertRaisesRegex(gputap.Error, "-absent", gputap.diff, "-absent", after)
