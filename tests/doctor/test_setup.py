"""`gputap doctor` with no input, on the stand-ins and on libraries that are broken."""

import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

from support import BUILD, GPUTAP, Case
from support.mpi import MPI_LIBRARY, needs_mpi

CUDA = BUILD / "tests/stand_in/cuda"
HIP = BUILD / "tests/stand_in/hip"
ODD_NCCL = BUILD / "tests/doctor/libdoctor_odd_nccl.so"

needs_cupti = unittest.skipUnless(any(CUDA.glob("libcupti.so.*")), "there is no CUPTI")


class Setup(Case):
    def check(self, name, *options, program=GPUTAP, **variables):
        """Returns the check's status and detail. The others depend on the machine."""
        done = subprocess.run(
            [program, "doctor", "--json", *options],
            env={**os.environ, "LD_LIBRARY_PATH": str(self.folder), **variables},
            capture_output=True, text=True, timeout=200,
        )  # fmt: skip
        checks = {row["name"]: row for row in json.loads(done.stdout)["checks"]}
        self.assertEqual(done.returncode, any(row["status"] == "failed" for row in checks.values()))
        for row in checks.values():
            self.assertEqual("remedy" in row, row["status"] != "ok", row)
        return checks[name]["status"], checks[name]["detail"]

    def expect(self, name, status, part, *options, **variables):
        found, detail = self.check(name, *options, **variables)
        self.assertEqual(found, status, detail)
        self.assertIn(part, detail)

    @unittest.skipUnless((CUDA / "libcuda.so.1").exists(), "there is no CUDA toolkit")
    def test_a_cuda_driver_is_described(self):
        variables = {"LD_LIBRARY_PATH": CUDA, "STAND_IN_DRIVER_VERSION": "12080"}
        self.expect("cuda", "ok", "not a GPU), and takes 32 lanes. The driver is for CUDA 12.8",
                    **variables)  # fmt: skip

    @unittest.skipUnless((HIP / "libamdhip64.so").exists(), "there is no HIP compiler")
    def test_a_hip_runtime_is_described(self):
        self.expect("hip", "ok", "Stand-in", LD_LIBRARY_PATH=HIP)

    def test_a_driver_that_is_no_library_or_lacks_functions_fails(self):
        shutil.copy(ODD_NCCL, self.folder / "libamdhip64.so")
        self.expect("hip", "failed", "too old")
        (self.folder / "libcuda.so.1").write_text("no library")
        self.expect("cuda", "failed", "libcuda.so.1")

    @needs_cupti
    def test_cupti_must_be_free(self):
        self.expect("cupti", "ok", "is free", LD_LIBRARY_PATH=CUDA)
        self.expect("cupti", "failed", "another profiler", LD_LIBRARY_PATH=CUDA,
                    STAND_IN_CUPTI_TAKEN="1")  # fmt: skip
        self.expect("cupti", "failed", "other.so", LD_LIBRARY_PATH=CUDA,
                    CUDA_INJECTION64_PATH="other.so")  # fmt: skip

    @needs_cupti
    def test_cupti_must_be_no_newer_than_the_driver(self):
        for name in ("libcupti.so.12", "libcupti.so"):
            (self.folder / name).symlink_to(next(CUDA.glob("libcupti.so.*")))
        old = {"LD_LIBRARY_PATH": f"{self.folder}:{CUDA}", "STAND_IN_DRIVER_VERSION": "11080"}
        self.expect("cupti", "failed", "the driver only of CUDA 11", **old)

    def test_nccl_is_judged_by_its_version(self):
        shutil.copy(ODD_NCCL, self.folder / "libnccl.so.2")
        for version, status, part in (
            ("2708", "failed", "NCCL 2.7.8,"),
            ("22203", "failed", "no profiler interface"),
            ("22304", "warning", "not timed"),
            ("22809", "ok", "NCCL 2.28.9,"),
        ):
            self.expect("nccl", status, part, ODD_NCCL=version)

    def test_a_library_that_crashes_exits_or_hangs_costs_only_its_check(self):
        shutil.copy(ODD_NCCL, self.folder / "librccl.so.1")
        self.expect("rccl", "failed", "Segmentation fault", ODD_NCCL="crash")
        self.expect("plugin", "ok", "loads", ODD_NCCL="crash")
        self.expect("rccl", "failed", "status 3", ODD_NCCL="exit")
        self.expect("rccl", "failed", "in time", "--timeout", "0.3", ODD_NCCL="hang")

    def test_another_plugin_in_nccl_is_a_gap(self):
        self.expect("plugin", "warning", "inspector", NCCL_PROFILER_PLUGIN="inspector")
        self.expect("plugin", "warning", "other.so", NCCL_PROFILER_PLUGIN="/gputap/other.so")
        self.expect("plugin", "ok", "1 to 8", NCCL_PROFILER_PLUGIN="gputap,/lib/other.so")
        self.expect("plugin", "failed", "/gone/", NCCL_PROFILER_PLUGIN="/gone/gputap.so")

    def test_a_program_without_its_libraries_says_which_is_missing(self):
        self.expect("files", "ok", "libgputap.so")
        (self.folder / "bin").mkdir()
        alone = Path(shutil.copy(GPUTAP, self.folder / "bin"))
        self.expect("files", "failed", "libgputap.so.0", program=alone)
        self.expect("plugin", "failed", "libnccl-profiler-gputap.so", program=alone)

    @needs_mpi
    @unittest.skipUnless(MPI_LIBRARY, "gputap was built without MPI")
    def test_the_launcher_must_be_of_the_mpi_that_gputap_was_built_for(self):
        self.expect("mpi", "ok", "Open MPI v")
        launcher = self.folder / "mpirun"
        launcher.write_text("#!/bin/sh\necho HYDRA build details:\n")
        launcher.chmod(0o755)
        self.expect("mpi", "warning", "HYDRA", PATH=f"{self.folder}:{os.environ['PATH']}")

    def test_the_clock_is_measured(self):
        _, detail = self.check("clock")
        self.assertRegex(detail, r"resolution of [\d.]+ \S+s, and a reading takes [1-9][\d.]* \S+s")
