"""A CUDA program that has a profiler of its own, and the gaps in a trace of the GPU."""

import shutil
import unittest

from support import CUDA_STAND_IN, ROOT, named
from support.inject import PROGRAMS, TRACES, InjectCase, counts, needs

JOB = PROGRAMS / "profiled_job"
START = "clock buffers enable"
STOP = "sync disable flush"
PROFILED = f"cuda before {START} during pause during {STOP} pause after"
OTHER_PROFILER = "Gap: another profiler had CUPTI"
STATIC_CUPTIS = sorted(ROOT.glob("build/tools/triton-3.9.0/**/libcupti_static.a"))


def kernels(report):
    return {row["name"]: row["count"] for row in report["spans"] if row.get("category") == "kernel"}


@needs("profiled_job", "CUPTI")
class OwnProfiler(InjectCase):
    def trace(self, steps, *, sees=None, stderr="", **variables):
        """Returns the report. The profiler must see just what it sees when nothing traces it."""
        variables["LD_LIBRARY_PATH"] = CUDA_STAND_IN
        done = self.run_traced(JOB, *steps.split(), **variables)
        if sees is not None:
            self.assertEqual(self.run_program(JOB, *steps.split(), **variables).stdout, sees)
            self.assertEqual(done.stdout, sees)
        self.assertRegex(done.stderr, rf"\A{stderr}\Z")
        return self.report(TRACES)

    def assert_gap(self, report, name, trace=TRACES):
        """The only time between the kernels on record is in the gap."""
        (rank,) = report["ranks"]
        self.assertEqual(rank["gpu"]["idle_ns"], 0)
        self.assertEqual(rank["gpu"]["span_ns"], rank["gpu"]["busy_ns"])
        self.assertGreaterEqual(rank["gpu_gaps_ns"], named(report["spans"], name)["total_ns"])
        self.assertEqual(
            [row for row in report["findings"] if row["id"] == "gpu_underutilized"], []
        )
        self.assertEqual(report["open_spans"], [])

        text = " ".join(self.gputap("report", trace).stdout.split())
        self.assertRegex(text, rf"Left out .*work on the GPU during \S+ \S+ \({name}\)")
        self.assertNotIn("Nothing was lost", text)
        self.assertNotIn("Critical path", text)

    def test_without_a_gap_the_same_job_has_an_idle_gpu(self):
        report = self.trace("cuda before pause after")
        self.assertGreater(report["ranks"][0]["gpu"]["idle_ns"], 60e6)
        self.assertIn("gpu_underutilized", [row["id"] for row in report["findings"]])
        self.assertIn("Nothing was lost", self.gputap("report", TRACES).stdout)

    def test_it_gets_the_buffers_and_the_clock_and_gputap_takes_them_back(self):
        for first in ("", "lookup"):
            self.setUp()
            report = self.trace(f"{first} {PROFILED}", sees="buffer: during during\n")
            self.assertEqual(kernels(report), {"before": 1, "after": 1})
            self.assertEqual(counts(report)["cudaLaunchKernel"], 4)
            self.assertEqual(report["loss"]["ignored_events"], 2)
            self.assert_gap(report, OTHER_PROFILER)

            events = self.timeline()
            gaps = [event for event in events if event["name"] == OTHER_PROFILER]
            launches = [event["ts"] for event in events if event["name"] == "cudaLaunchKernel"]
            self.assertEqual(
                [any(gap["ts"] <= ts <= gap["ts"] + gap["dur"] for gap in gaps) for ts in launches],
                [False, True, True, False],
            )
            self.assertGreater(named(events, "after")["ts"], launches[-1])
            self.assertLess(named(events, "after")["ts"], launches[-1] + 60e6)

    def test_an_export_keeps_the_gap_and_a_window_beside_it_has_a_critical_path(self):
        self.trace(f"{PROFILED} pause after after")
        events = self.timeline()
        self.assertEqual(
            self.report("timeline.json")["ranks"][0]["gpu"], self.report(TRACES)["ranks"][0]["gpu"]
        )

        gaps = [event for event in events if event["name"] == OTHER_PROFILER]
        first_us = min(event["ts"] for event in events)
        from_us = max(gap["ts"] + gap["dur"] for gap in gaps) - first_us + 1000
        text = self.gputap("report", "--from", f"{from_us:.0f}us", TRACES).stdout
        self.assertIn("Critical path", text)
        self.assertNotIn(OTHER_PROFILER, text)

    def test_one_that_subscribes_gets_only_its_own_callbacks_and_gputap_keeps_its(self):
        steps = (
            f"cuda before subscribe {START} during {STOP} pause after mute after unsubscribe after"
        )
        launch = "callback: cudaLaunchKernel\n"
        report = self.trace(steps, sees=f"{launch}buffer: during\n{launch}")
        self.assertEqual(kernels(report), {"before": 1, "after": 3})
        self.assertEqual(counts(report)["cudaLaunchKernel"], 5)

    def test_it_may_start_before_cuda(self):
        steps = f"subscribe mute {START} cuda during {STOP} pause after"
        for variables in ({}, {"STAND_IN_CUPTI_STARTS": "1"}):
            self.setUp()
            report = self.trace(steps, sees="buffer: during\n", **variables)
            self.assertEqual(kernels(report), {"after": 1})
            self.assert_gap(report, OTHER_PROFILER)

    def test_it_may_keep_cuptis_clock_and_go_on_without_registering_again(self):
        steps = f"cuda buffers enable during {STOP} pause before flush disable before"
        steps += f" enable during {STOP}"
        report = self.trace(steps, sees="buffer: during\n" * 2)
        self.assertEqual(kernels(report), {"before": 2})

    def test_gputap_stays_away_until_it_has_its_buffer_back(self):
        steps = f"cuda {START} during sync disable pause before enable during {STOP} pause after"
        self.assertEqual(kernels(self.trace(steps, sees="buffer: during during\n")), {"after": 1})

    def test_the_gap_lasts_while_a_kernel_that_it_cut_short_may_be_running(self):
        steps = f"cuda persist {START} during disable flush pause before pause after"
        report = self.trace(steps, sees="buffer: during\n")
        self.assertEqual(kernels(report), {"before": 1, "after": 1})
        self.assert_gap(report, OTHER_PROFILER)

    def test_one_that_tears_cupti_down_has_it_for_good(self):
        steps = f"cuda before subscribe mute {START} {STOP} teardown during pause"
        report = self.trace(
            f"{steps} {START} during {STOP} pause after",
            sees="callback: cudaLaunchKernel\nbuffer: during\n",
            stderr="gputap: CUDA's calls.* needs CUPTI to itself\n",
        )
        self.assertNotIn("after", kernels(report))
        self.assertGreater(named(report["spans"], OTHER_PROFILER)["total_ns"], 60e6)

    @unittest.skipUnless((CUDA_STAND_IN / "libcupti.so.13").exists(), "CUPTI is older than 13")
    def test_so_does_one_that_uses_the_second_interface(self):
        report = self.trace(
            "cuda before lookup v2 pause after",
            sees="",
            stderr="gputap: CUDA's calls.* needs CUPTI to itself\n",
        )
        self.assertEqual(kernels(report), {"before": 1})
        self.assert_gap(report, OTHER_PROFILER)

    def test_so_does_one_that_brings_its_own_copy_of_cupti(self):
        copy = shutil.copy(next(CUDA_STAND_IN.glob("libcupti.so.*")), self.folder)
        report = self.trace(
            f"cuda before lookup {START} during {STOP} pause after",
            sees="buffer: during\n",
            stderr="gputap: CUDA's calls.* needs CUPTI to itself\n",
            TEST_COPY=copy,
        )
        self.assertEqual(kernels(report), {"before": 1})
        self.assert_gap(report, OTHER_PROFILER)

    def build_profiler(self, body, *libraries):
        source = self.folder / "profiler.c"
        source.write_text(f"#include <dlfcn.h>\n{body}\n")
        flags = ["-shared", "-fPIC", "-s", "-Wl,--exclude-libs,ALL"]
        self.run_program("cc", *flags, "-o", "profiler.so", source, *libraries)
        return self.folder / "profiler.so"

    @unittest.skipUnless(STATIC_CUPTIS, "there is no Triton, whose package has a static CUPTI")
    def test_so_does_one_that_links_the_real_cupti_statically(self):
        for archive in STATIC_CUPTIS:
            library = self.build_profiler(
                "int cuptiSubscribe(void **, void (*)(void), void *);"
                "void profile(void) { cuptiSubscribe(&(void *){0}, profile, 0); }",
                archive,
                "-lstdc++",
            )
            report = self.trace(
                "cuda before static pause after",
                stderr="gputap: CUDA's calls.* needs CUPTI to itself\n",
                TEST_STATIC=library,
            )
            self.assertEqual(kernels(report), {"before": 1})
            self.assert_gap(report, OTHER_PROFILER)

    def test_a_library_that_only_looks_up_the_drivers_functions_is_no_profiler(self):
        library = self.build_profiler(
            'const char *error = "CUPTI_ERROR_NOT_INITIALIZED";'
            'void profile(void) { dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGet"); }'
        )
        report = self.trace("cuda before static pause after", TEST_STATIC=library)
        self.assertEqual(kernels(report), {"before": 1, "after": 1})

    def test_with_the_source_left_out_its_calls_go_straight_through(self):
        variables = {"LD_LIBRARY_PATH": CUDA_STAND_IN, "GPUTAP_SOURCES": "-cuda"}
        done = self.run_traced(JOB, *PROFILED.split(), **variables)
        self.assertEqual((done.stdout, done.stderr), ("buffer: during during\n", ""))

    def test_without_the_preloaded_library_the_loss_of_the_buffers_is_noticed(self):
        done = self.run_program(
            JOB, *f"init cuda before pause {START} during pause during {STOP} pause after".split(),
            LD_LIBRARY_PATH=CUDA_STAND_IN, GPUTAP_SOURCES="cuda", GPUTAP_TRACE="own.gtap",
        )  # fmt: skip

        # gputap's kinds of record stay enabled, since the profiler may be using them too.
        # So the profiler also gets CUPTI's record of having asked for the buffer.
        self.assertEqual(done.stdout, "buffer: (another kind) during during\n")
        self.assertIn("another profiler has taken CUPTI's buffers", done.stderr)
        self.assert_gap(self.report("own.gtap"), OTHER_PROFILER, "own.gtap")

    def test_a_kernel_with_no_times_is_counted_and_is_neither_open_nor_idle_time(self):
        report = self.trace("cuda before during pause after", STAND_IN_CUPTI_UNTIMED="during")
        self.assertEqual(report["open_spans"], [])
        self.assertEqual(kernels(report), {"before": 1, "after": 1})
        self.assertEqual(report["loss"]["ignored_events"], 1)
        self.assert_gap(report, "Gap: some work was dropped or not timed")

    def test_the_same_if_it_is_the_last(self):
        report = self.trace("cuda before after", STAND_IN_CUPTI_UNTIMED="after")
        self.assertEqual((report["open_spans"], report["loss"]["ignored_events"]), ([], 1))

    def test_a_pause_in_tracing_is_not_idle_time(self):
        report = self.trace("init cuda before pause off during pause on after")
        self.assert_gap(report, "Gap: tracing was disabled")
