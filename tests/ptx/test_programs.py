"""Whole CUDA programs, run through their PTX behind the stand-in driver."""

import json
import shutil
import signal
import sys
from pathlib import Path

from ptx.case import OnTheStandIn
from support import (
    BUILD,
    CUDA,
    CUDA_12,
    GPUTAP,
    LIBRARY,
    ROOT,
    named,
    needs_cuda,
    needs_cuda_12,
)


class EachToolkit:
    def test_the_example_gives_exact_counts(self):
        self.build(self.nvcc(), "examples/kernel.cu")
        # The pool is too small to hold a run, so it ends without loss only if drained live.
        live = {"GPUTAP_LANE_RECORDS": "64", "GPUTAP_WHEN_FULL": "wait"}
        done = self.run_there("./a.out", GPUTAP_TRACE="example.gtap", **live)
        self.assertRegex(done.stdout, "The (limiting|slowest) stage of worker is iterate")

        report = self.report("example.gtap")
        self.assert_lossless(report)
        self.assertEqual(report["devices"][0]["backend"], "cuda")
        for name in ("prepare", "iterate"):
            self.assertEqual(named(report["spans"], name)["count"], 4 * 2 * 100)

    def test_a_kernel_compiled_at_run_time_gives_exact_counts(self):
        toolkit = Path(self.nvcc()).resolve().parents[1]
        libraries = sorted(toolkit.glob("lib*/libnvrtc.so.*"))
        if not libraries:
            self.skipTest("there is no NVRTC")

        command = [sys.executable, ROOT / "tests/ptx/run_time_kernel.py", libraries[0], LIBRARY]
        for flags, records in ((["-DGPUTAP_DISABLE"], 0), ([], 3 * (2 * 18 + 2))):
            trace = f"{records}.gtap"
            done = self.run_there(*command, "-arch=compute_90", *flags, GPUTAP_TRACE=trace)
            self.assertEqual(done.stdout, "53\n")
            self.assertEqual(self.report(trace)["loss"]["delivered"], records)
            self.assert_lossless(self.report(trace))


@needs_cuda
class Cuda(EachToolkit, OnTheStandIn):
    def nvcc(self):
        return CUDA[0]

    def test_the_demo_picks_the_gpu(self):
        """The installed module has the runtime linked in, so one that does not takes its place."""
        modules = self.folder / LIBRARY.parent.name / "gputap"
        modules.mkdir(parents=True)
        shutil.copy(BUILD / "gpu/cuda/demo-cuda.so", modules)
        (self.folder / "bin").mkdir()
        program = shutil.copy(GPUTAP, self.folder / "bin")

        done = self.run_there(program, "demo", "--seconds=0.7", "-o", "demo.gtap", "allreduce")
        self.assertRegex(done.stderr, "(?s)on Stand-in.*Live.*the result checked")
        self.assert_lossless(self.report("demo.gtap"))

    def test_the_benchmarks_run(self):
        done = self.run_there(BUILD / "gpu/cuda/bench", "--smoke", "--json", "figures.json")
        results = json.loads((self.folder / "figures.json").read_text())
        self.assertTrue(results["smoke"])
        self.assertIn("not a GPU", results["device"])
        self.assertIn("not a GPU", done.stdout)

        self.assertEqual(len({figure["group"] for figure in results["figures"]}), 15)
        for figure in results["figures"]:
            self.assertIn(figure["name"], done.stdout)
        tick_ns = named(results["figures"], "timer tick")["median"]
        self.assertEqual((tick_ns > 0, tick_ns % 32), (True, 0))

    def test_a_kernel_of_another_layout_is_inert_and_reported(self):
        (self.folder / "next.h").write_text(
            "#include <gputap/device/layout.h>\n"
            "#undef GT_LAYOUT_VERSION\n"
            "#define GT_LAYOUT_VERSION 77u\n"
        )
        self.build(CUDA[0], "examples/kernel.cu", "-include", "next.h")
        done = self.run_there("./a.out", GPUTAP_TRACE="other.gtap")
        self.assertEqual(done.stderr.count("compiled for lane layout 77"), 1, done.stderr)
        self.assertIn("recompile", done.stderr)
        self.assertEqual(set(self.report("other.gtap")["loss"].values()), {0})

    def assert_caught(self, fault, complaint):
        self.assertIn(complaint, self.run_there("./a.out", fault, status=-signal.SIGABRT).stderr)

    def test_the_harness_catches_what_a_gpu_would_get_wrong(self):
        self.build(CUDA[0], "tests/ptx/faults.cu")
        self.run_there("./a.out", "none")
        self.assert_caught("plain_store", "not as 8 bytes at system scope")
        self.assert_caught("host_atomic", "is not atomic over the bus")
        self.assert_caught("unmapped", "the device has not mapped")
        self.assert_caught("overrun", "the device has not mapped")
        self.assert_caught("misaligned", "is misaligned")
        self.assert_caught("waiting", "would wait for a running kernel")

    def test_an_unknown_instruction_is_a_failure(self):
        self.build(CUDA[0], "tests/ptx/faults.cu", "-DUNKNOWN_INSTRUCTION")
        self.assert_caught("none", "unknown PTX instruction: sad.s32")


@needs_cuda_12
class Cuda12(EachToolkit, OnTheStandIn):
    def nvcc(self):
        return CUDA_12 / "bin/nvcc"
