"""`./dev gpu-check`, rehearsed from the unpacked bundle."""

import json
import os
import shutil
import unittest

from support import CUDA, ROOT, SHIMS, Case, named, needs_cuda

CUTLASS = ROOT / "build/tools/cutlass/cutlass_library/source/include"


@needs_cuda
@unittest.skipUnless(
    shutil.which("dpkg") and shutil.which("git") and (ROOT / ".git").exists(),
    "the bundle is packed from a git checkout on Debian",
)
class Bundle(Case):
    def test_the_check_passes_with_the_bundled_libraries(self):
        self.run_program(ROOT / "tests/gpu/bundle.sh", "bundle.tar.gz")
        self.run_program("tar", "-xf", "bundle.tar.gz")
        path = f"{os.path.dirname(CUDA[0])}:{os.environ['PATH']}"
        check = "gputap/dev gpu-check --stand-in -o result.txt || { cat result.txt; false; }"
        self.run_program("sh", "-c", check, PATH=path)

        result = (self.folder / "result.txt").read_text()
        self.assertRegex(result, "^gputap GPU check, .*: 0 failed.*\nA rehearsal")
        for test in (ROOT / "tests/gpu").glob("*.c"):
            self.assertIn(f"\npassed   test_{test.stem} (", result)
        self.assertIn("\npassed   default_tap (", result)
        self.assertNotIn(str(self.folder), result)
        self.assert_benchmarks_were_rehearsed(result)

        cache = (self.folder / "gputap/build/gpu-check/CMakeCache.txt").read_text()
        for library in ("cjson", "cmocka", "z", "zstd"):
            for part in ("INCLUDE", "LIBRARY"):
                self.assertRegex(cache, f"GPUTAP_{library}_{part}:.*/build/bundle/")

        # The bundle has no Triton to rehearse with, but it has the shim for the node's.
        if SHIMS:
            self.assertIn("GPUTAP_SHIM:BOOL=OFF", cache)
            shims = (self.folder / "gputap/build/gpu-check/lib/gputap").glob("shim-*.bc")
            self.assertCountEqual([file.name for file in shims], [file.name for file in SHIMS])
            self.assertIn("\nskipped  triton: there is no Triton", result)

        if CUTLASS.exists():
            self.assertRegex(cache, "GPUTAP_CUTLASS_INCLUDE:.*/build/bundle/")
            self.run_program("diff", "-rq", CUTLASS, "gputap/build/bundle/cutlass/include")

        # Without the stand-in, the tests find no GPU, and that is a failure here.
        if not os.path.exists("/dev/nvidiactl"):
            script = self.folder / "gputap/tests/gpu/check.sh"
            script.write_text(script.read_text().replace("LD_LIBRARY_PATH=", "UNUSED="))
            self.run_program(script, "--stand-in", "-o", "result.txt", PATH=path, status=1)
            result = (self.folder / "result.txt").read_text()
            self.assertRegex(result, "(?s)\nFAILED   test_counts.*\nFAILED   launch.*test_times")
            self.assertEqual(list(self.folder.glob("*.gtap")), [])

    def assert_benchmarks_were_rehearsed(self, result):
        steps = ("launch", "megakernel", "streaming", "transport", "benchmarks")
        self.assertRegex(result, "(?s)" + ".*".join(f"\npassed   {step} " for step in steps))
        self.assertRegex(result, "(?s)\nskipped  gemm: .*\nskipped  copier: ")
        self.assertIn("\nThere is no verdict: nothing was measured", result)

        documents = json.loads(result.split("== benchmarks as JSON")[1])
        self.assertEqual([bool(each["figures"]) for each in documents], [True] * len(steps))
        for step, site in (("launch", "increment"), ("megakernel", "task")):
            self.assertGreater(named(self.report(f"result-{step}.gtap")["spans"], site)["count"], 0)
