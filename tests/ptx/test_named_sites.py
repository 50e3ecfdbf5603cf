"""Sites that are named in a CUDA kernel, on the default tap."""

import re
import sys
from pathlib import Path

from ptx.case import OnTheStandIn
from support import CUDA, CUDA_12, CUDA_STAND_IN, GPUTAP, ROOT, named, needs_cuda, needs_cuda_12

SOURCE = ROOT / "tests/ptx/named.cu"
LANES = 4 * 2  # launches and blocks


def line_with(text, source):
    return next(at for at, line in enumerate(source.split("\n"), 1) if text in line)


class Traced(OnTheStandIn):
    def trace(self, *command):
        done = self.run_there(
            GPUTAP, "run", "-o", "job.gtap", "--", *command, PYTHONPATH=ROOT / "tests"
        )
        report = self.report("job.gtap")
        self.assert_lossless(report)
        self.assertEqual(report["loss"]["unpaired"], 0)
        return done, report

    def library(self, nvcc, name):
        found = sorted(Path(nvcc).resolve().parents[1].glob(f"lib*/lib{name}.so.*"))
        return found[0] if found else self.skipTest(f"there is no {name}")

    def check_launches(self, *libraries):
        program = ROOT / "tests/ptx/default_tap_launches.py"
        _, report = self.trace(sys.executable, "-B", program, *libraries)
        self.check_report(report)

    def check_report(self, report):
        for name, count, *rest in (
            ("template", LANES, "work", 32 * LANES, None),
            ("lambda", 2 * LANES, "work", LANES, 6 * LANES),
            ("wait", LANES, "wait", None, None),
            ("elsewhere", LANES, "work", None, None),
        ):
            row = named(report["spans"], name)
            self.assertEqual(
                [row.get(key) for key in ("file", "line", "count", "class", "bytes", "flops")],
                ["kernel.cu", line_with(f'"{name}"', SOURCE.read_text()), count, *rest],
            )
        self.assertEqual(named(report["spans"], "site 7")["count"], LANES)
        self.assertEqual({row["role"] for row in report["spans_by_lane"]}, {"worker"})


@needs_cuda
class Cuda(Traced):
    def test_every_way_to_launch_gives_exact_names_lines_and_counts(self):
        self.check_launches(self.library(CUDA[0], "nvrtc"))
        report = self.report("job.gtap")
        kernel_ns = sum(row["duration_ns"] for row in report["launches"])
        rate = named(report["spans"], "template")["device_bytes_per_second"]
        self.assertEqual(len(report["launches"]), 4)
        self.assertAlmostEqual(rate * kernel_ns / 1e9, 32 * LANES)

        self.gputap("export", "--format", "chrome", "-o", "job.json", "job.gtap")
        self.check_report(self.report("job.json"))

    def test_a_lane_may_pass_to_another_translation_unit(self):
        self.check_launches(self.library(CUDA[0], "nvrtc"), self.library(CUDA[0], "nvJitLink"))
        self.assertNotIn("gt_is_taken", (self.folder / "named.ptx").read_text())

    def test_the_readmes_kernel_takes_five_lines_and_links_nothing(self):
        (source,) = re.findall(
            r"^```cuda\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S
        )
        example = (ROOT / "examples/stages.cu").read_text()
        self.assertEqual(source, example.split("*/\n", 1)[1])
        untraced = [line for line in source.split("\n") if not re.search("gputap|GT_|gt_", line)]
        self.assertLessEqual(len(source.split("\n")), len(untraced) + 5)

        outputs = set()
        for text in "\n".join(untraced), source:
            (self.folder / "stages.cu").write_text(text)
            self.run_program(
                CUDA[0], "-gencode=arch=compute_90,code=compute_90", "--no-compress",
                f"-I{ROOT}/include", "-c", "stages.cu",
            )  # fmt: skip
            self.run_program("c++", "stages.o", *CUDA_STAND_IN.glob("libcuda*"))
            alone = self.run_there("./a.out")
            outputs.add(alone.stdout + alone.stderr)

        done, report = self.trace("./a.out")
        self.assertEqual(outputs, {done.stdout})
        for name, kind in ("step", "work"), ("barrier", "wait"):
            row, line = named(report["spans"], name), line_with(f'"{name}"', source)
            self.assertEqual((row["count"], row["class"], row["line"]), (4 * 2 * 100, kind, line))
            self.assertRegex(done.stderr, rf"smooth +{name} +800 .* stages.cu:{line}\b")

    def test_a_name_that_cannot_be_kept_whole_is_refused(self):
        (self.folder / "long.cu").write_text(
            SOURCE.read_text().replace('elsewhere"', 64 * "x" + '"')
        )
        done = self.run_program(CUDA[0], f"-I{ROOT}/include", "-ptx", "long.cu", status=1)
        self.assertIn("must have from 1 to 63 bytes", done.stderr)


@needs_cuda_12
class Cuda12(Traced):
    def test_every_way_to_launch_gives_exact_names_lines_and_counts(self):
        self.check_launches(self.library(CUDA_12 / "bin/nvcc", "nvrtc"))
