"""What the Python tests share. CTest says where the build and the GPU compilers are."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build/check"))
GPUTAP = BUILD / "bin/gputap"
JOB = BUILD / "tests/traced_job"
LIBRARY = next(BUILD.glob("lib*/libgputap.so"), None)
SHIMS = list(BUILD.glob("lib*/gputap/shim-*.bc"))
CUDA_STAND_IN = BUILD / "tests/stand_in/cuda"
SHIFTED_CLOCK = BUILD / "tests/libshifted_clock.so"  # preload it, and set TEST_CLOCK_SHIFT_NS

CUDA = shlex.split(os.environ.get("TEST_CUDA_COMMAND", ""))
HIP = shlex.split(os.environ.get("TEST_HIP_COMMAND", ""))
NVDISASM = os.environ.get("TEST_NVDISASM", "")

# `./dev toolchains` puts these here.
CUDA_12 = ROOT / "build/tools/cuda-12.9"
VENV = ROOT / "build/tools/venv"
NEWER_HIP_HEADERS = ROOT / "build/tools/hip-headers/usr/include"
OLDEST_TRITON = ROOT / "build/tools/triton-3.6.0"
NEWEST_TRITON = ROOT / "build/tools/triton-3.9.0"
ROCM_7_HEADERS = NEWEST_TRITON / "triton/backends/amd/include"
CUPTI_12_0 = ROOT / "build/tools/cupti-12.0/nvidia/cuda_cupti"

REAL_TRACES = ROOT.parent / "shared/traces"

needs_real_traces = unittest.skipUnless(
    REAL_TRACES.is_dir(), "there are no real traces in ../shared/traces"
)
needs_cuda = unittest.skipUnless(CUDA, "there is no CUDA toolkit")
needs_hip = unittest.skipUnless(HIP, "there is no HIP compiler")
needs_triton = unittest.skipUnless(
    CUDA and NEWEST_TRITON.exists() and SHIMS,
    "there is no CUDA toolkit, Triton or clang: see ./dev toolchains",
)
needs_cuda_12 = unittest.skipUnless(
    CUDA and CUDA_12.exists(), "there is no CUDA 12.9: see ./dev toolchains"
)


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gputap test ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *command, status=0, timeout=500, **variables):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**os.environ, **variables},
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def gputap(self, *arguments, **options):
        return self.run_program(GPUTAP, *arguments, **options)

    def report(self, *inputs):
        return json.loads(self.gputap("report", "--json", *inputs).stdout)

    def record(self, mode="once", trace="job.gtap", **variables):
        self.run_program(JOB, mode, GPUTAP_TRACE=trace, **variables)
        return trace


def install(case_class):
    """Installs the build until the class's tests end, moves it, and returns where it is now."""
    folder = tempfile.TemporaryDirectory()
    case_class.addClassCleanup(folder.cleanup)
    first = Path(folder.name) / "first"
    subprocess.check_output(["cmake", "--install", BUILD, "--prefix", first])
    return first.rename(first.with_name("prefix"))


def named(rows, name):
    (row,) = (row for row in rows if row["name"] == name)
    return row
