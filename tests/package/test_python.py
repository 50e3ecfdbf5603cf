"""The Python package, laid out as its wheel is, over the build's library."""

import ctypes
import importlib.util
import json
import re
import shutil
import signal
import sys
import unittest
from pathlib import Path

from package import abi
from support import BUILD, CUDA, ROOT, VENV, Case, install, named, needs_cuda

HAS_NUMPY = importlib.util.find_spec("numpy")
TOOLS_HAVE_NUMPY = any(VENV.glob("lib/*/site-packages/numpy"))
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


class Package(Case):
    @classmethod
    def setUpClass(cls):
        global gputap
        prefix = install(cls)
        cls.site = prefix.parent
        package = shutil.copytree(ROOT / "python/gputap", cls.site / "gputap")
        prefix = prefix.rename(package / "prefix")
        if not (prefix / "lib").exists():
            (prefix / "lib").symlink_to("lib64")

        sys.path.insert(0, str(cls.site))
        gputap = importlib.import_module("gputap")

    def python(self, *arguments, **options):
        return self.run_program(sys.executable, "-B", *arguments, PYTHONPATH=self.site, **options)

    def assert_prints_its_comments(self, example, done):
        expected = re.findall(r"print\(.*\)  # (.*)", example)
        self.assertTrue(expected)
        self.assertEqual((done.stdout.splitlines(), done.stderr), (expected, ""))

    def test_the_first_example_runs(self):
        self.assert_prints_its_comments(EXAMPLES[0], self.python("-c", EXAMPLES[0]))

    @needs_cuda
    @unittest.skipUnless(HAS_NUMPY or TOOLS_HAVE_NUMPY, "there is no NumPy: see ./dev toolchains")
    def test_the_gpu_examples_run_on_the_stand_ins(self):
        nvrtc = min(Path(CUDA[0]).resolve().parents[1].glob("lib*/libnvrtc.so.*"), default=None)
        if not nvrtc:
            self.skipTest("there is no NVRTC")

        example = "".join(EXAMPLES[1:])
        done = self.run_program(
            *(sys.executable if HAS_NUMPY else VENV / "bin/python", "-Bc", example),
            PYTHONPATH=f"{self.site}:{ROOT}/tests:{ROOT}/tests/package/stand_ins",
            LD_LIBRARY_PATH=BUILD / "tests/stand_in/cuda",
            TEST_NVRTC=nvrtc,
        )
        self.assert_prints_its_comments(example, done)

    def test_a_kernel_on_cpu_threads_gives_exact_counts(self):
        done = self.python(ROOT / "examples/threads.py")
        self.assertRegex(done.stdout, "The (limiting|slowest) stage of worker is")
        spans = self.report("threads.gtap")["spans"]
        self.assertEqual([named(spans, name)["count"] for name in ("load", "mma")], [4000, 4000])

    def test_its_declarations_are_the_headers(self):
        library = gputap._library
        facts = {fact.split()[1]: fact.split(maxsplit=2)[2] for fact in abi.listed()}

        for struct, name in (
            (library.Config, "gt_config"),
            (library.TapOptions, "gt_tap_options"),
            (library.TraceOptions, "gt_trace_options"),
            (library.Device, "gt_device"),
            (library.Omission, "gt_omission"),
        ):
            for field in (field for field, _ in struct._fields_ if field != "reserved"):
                offset = int(facts[f"{name}.{field}"].split()[0])
                self.assertEqual(getattr(struct, field).offset, offset, field)

        for struct, name in ((library.Device, "gt_device"), (library.SpanHandle, "gt_span")):
            self.assertEqual(ctypes.sizeof(struct), int(facts[name]))

        for prefix, values in (
            ("BACKEND", library.BACKENDS),
            ("WHEN_FULL", library.WHEN_FULL),
            ("SITE", library.SITE_CLASSES),
            ("LEVEL", library.LEVELS),
            ("SAMPLE", {"none": library.SAMPLE_NONE}),
            ("FORMAT", {"html": library.FORMAT_HTML}),
            ("SNAPSHOT", {"all": library.SNAPSHOT_ALL}),
        ):
            for word, value in values.items():
                self.assertEqual(value, int(facts[f"GT_{prefix}_{(word or 'default').upper()}"]))

        for name, types in (library.FUNCTIONS | library.SPAN_FUNCTIONS).items():
            self.assertEqual(len(types) - 1, len(re.findall(r"[(,][^)]", facts[name])), name)

    def test_a_span_keeps_its_figures_arguments_and_failure(self):
        trace = self.folder / "job.gtap"
        with gputap.tracing(trace), self.assertRaises(KeyError), gputap.span("step") as span:
            self.assertNotEqual(span.id, 0)
            span.set(truth=True, whole=-3, real=0.5, text="größe", huge=2**70)
            span.set_value(7)
            span.set_bytes(2**40)
            raise KeyError("layer")
        self.assertEqual(span.id, 0)

        row = named(gputap.report(trace)["spans_by_value"], "step")
        self.assertEqual((row["value"], row["bytes"], row["failures"]), (7, 2**40, 1))

        exported = json.loads(self.gputap("export", "--format=chrome", "-o-", trace).stdout)
        arguments = named(exported["traceEvents"], "step")["args"]
        expected = {"truth": True, "whole": -3, "real": 0.5, "text": "größe", "huge": str(2**70)}
        self.assertEqual({key: arguments[key] for key in expected}, expected)
        self.assertIn("KeyError('layer')", arguments.values())

    def test_statistics_are_live_and_respect_pauses_and_levels(self):
        work = gputap.span("work", category="io")(lambda: None)
        work()
        with gputap.tracing(), gputap.span("outer"), gputap.span("fine", level="debug"):
            work()
            gputap.pause()
            work()
            gputap.resume()
            work()
            live = gputap.statistics()

        (row,) = live["spans"]
        self.assertEqual((row["name"], row["category"], row["count"]), ("work", "io", 2))
        self.assertEqual([row["name"] for row in live["open_spans"]], ["outer"])

    def test_what_a_span_cannot_time_or_hold_is_refused(self):
        async def later():
            pass

        def rows():
            yield 1

        self.assertRaisesRegex(TypeError, "needs a name", gputap.span, rows)
        for function in (later, rows):
            self.assertRaisesRegex(TypeError, "returns at once", gputap.span("step"), function)
        with gputap.tracing(), gputap.span("step") as span:
            self.assertRaisesRegex(ValueError, "out of range", span.set_bytes, -1)
            self.assertRaisesRegex(ValueError, "out of range", span.set_value, 2**64)

    def test_an_untraced_span_does_not_turn_its_arguments_into_text(self):
        class Tensor:
            def __str__(self):
                raise AssertionError("this would wait for the GPU")

        with gputap.span("step") as span:
            span.set(loss=Tensor())
            self.assertEqual(span.id, 0)

    def test_a_forked_child_may_leave_the_tracing_block(self):
        script = (
            "import gputap, os, sys\nwith gputap.tracing():\n"
            "    if not os.fork(): sys.exit(7)\n"
            "    print(os.waitstatus_to_exitcode(os.wait()[1]))"
        )
        self.assertEqual(self.python("-c", script).stdout, "7\n")

    def test_a_rate_of_zero_keeps_only_statistics(self):
        with gputap.tracing(self.folder / "job.gtap", sample_rate=0):
            gputap.span("step")(lambda: None)()
            (row,) = gputap.report()["spans"]
        self.assertEqual((row["count"], row["recorded"]), (1, 0))

    def test_a_report_is_the_commands(self):
        trace = ROOT / "tests/package/version-1.gtap"
        self.assertEqual(gputap.report(trace), self.report(trace))

        window = gputap.report(trace, from_ns=30_000, to_ns=60_000)
        self.assertEqual(window, self.report("--from=30us", "--to=60us", trace))
        self.assertNotEqual(window, self.report(trace))

    def test_a_taps_options_reach_the_library(self):
        source = self.folder / "worker.c"
        source.write_text(
            "#include <gputap/device.h>\n"
            "void worker(gt_device tap) {\n"
            "    gt_lane lane = gt_lane_open(tap, true), other = gt_lane_open(tap, true);\n"
            "    GT_ROLE(lane, 1);\n"
            "    for (int i = 0; i < 1000; i++) GT_SPAN(lane, 1, GT_NOW());\n"
            "    GT_CLOSE(lane); GT_CLOSE(other);\n"
            "}\n"
        )
        self.run_program("cc", "-shared", "-fPIC", f"-I{gputap.include_path()}", source)
        worker = ctypes.CDLL(self.folder / "a.out").worker

        with gputap.tracing():
            tap = gputap.Tap(
                ["load", "barrier"],
                classes={"barrier": "wait"},
                roles=["loader", "consumer"],
                backend="cpu",
                lanes=1,
                lane_records=64,
                when_full="wait",
                wait_timeout_ms=60_000,
            )
            worker(tap.argument)
            tap.free()
            worker(tap.argument)
            tap.free()
            live = gputap.statistics(findings=True)

        row = named(live["spans_by_lane"], "barrier")
        self.assertEqual((row["count"], row["class"], row["role"]), (1000, "wait", "consumer"))
        self.assertEqual((live["loss"]["dropped"], live["loss"]["unclaimed"]), (0, 1))

    def test_mistakes_are_refused_by_name(self):
        with self.assertRaisesRegex(gputap.Error, "gt_init") as caught:
            gputap.Tap()
        self.assertEqual(caught.exception.status, 3)
        with self.assertRaisesRegex(gputap.Error, "absent.gtap"):
            gputap.report(self.folder / "absent.gtap")
        with self.assertRaisesRegex(ValueError, "null byte"):
            gputap.report("a\0b")

        for error, words, options in (
            (gputap.Error, "lane_records", {"lane_records": 100, "backend": "cpu"}),
            (ValueError, "lanes is out of range", {"lanes": 2**32 + 1}),
            (ValueError, "device is negative", {"device": -1}),
            (ValueError, "cpu, cuda, hip", {"backend": "metal"}),
            (ValueError, "'mma'", {"sites": ["load"], "classes": {"mma": "wait"}}),
            (TypeError, "lists of names", {"sites": "load"}),
        ):
            with gputap.tracing(), self.assertRaisesRegex(error, words):
                gputap.Tap(**options)

    def test_it_joins_a_library_that_is_loaded_already(self):
        other = next(BUILD.glob("lib*/libgputap.so"))
        self.python(
            "-c",
            f"import ctypes; ctypes.CDLL({str(other)!r}).gt_init(None)\n"
            "import gputap; gputap.statistics()",
        )

    def test_the_command_traces_a_job_and_leaves_its_signals_alone(self):
        command = ("-m", "gputap", "run", "-q", "-o", "run.gtap", "--")
        job = "import gputap\nwith gputap.tracing(), gputap.span('step'): pass"
        self.python(*command, sys.executable, "-Bc", job)
        self.assertEqual(named(self.report("run.gtap")["spans"], "step")["count"], 1)
        self.python(*command, "sh", "-c", "kill -PIPE $$", status=-signal.SIGPIPE)
