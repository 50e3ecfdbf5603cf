"""Running programs that use CuTe DSL, TileLang or Numba-CUDA, on the stand-in."""

import unittest
from pathlib import Path

from support import BUILD, CUDA, GPUTAP, ROOT, VENV, Case

DSLS = ROOT / "build/tools/dsls"
HERE = ROOT / "tests/dsls"
PYTHON = [VENV / "bin/python", "-B"]
PATHS = [DSLS, DSLS / "nvidia_cutlass_dsl/dsl_packages", BUILD / "python", ROOT / "tests"]

needs_dsls = unittest.skipUnless(
    CUDA and DSLS.exists(), "there is no CUDA toolkit, or there are no DSLs: see ./dev toolchains"
)


class DslCase(Case):
    def run_there(self, *command, **variables):
        return self.run_program(
            *command,
            PYTHONPATH=":".join(map(str, PATHS)),
            LD_LIBRARY_PATH=BUILD / "tests/stand_in/dsl",
            CUDA_HOME=Path(CUDA[0]).resolve().parents[1],
            CUTE_DSL_CACHE_DIR=self.folder / "cache",
            TILELANG_CACHE_DIR=self.folder / "cache",
            **variables,
        )

    def trace(self, *command, **variables):
        """Returns what the program wrote, and the report."""
        done = self.run_there(GPUTAP, "run", "-o", "job.gtap", "--", *command, **variables)
        report = self.report("job.gtap")
        self.assertEqual([report["loss"][kind] for kind in ("dropped", "invalid")], [0, 0])
        return done, report
