"""gputap.cute with the real CuTe DSL, whose kernels and host code run on the stand-in."""

import re
import unittest

from support import BUILD, NVDISASM, ROOT, dsls, named
from support.dsls import HERE, DslCase, needs_dsls

PYTHON = [*dsls.PYTHON, HERE / "cute_on_stand_in.py"]


@needs_dsls
@unittest.skipUnless(any(BUILD.glob("lib*/gputap/shim-cuda.bc")), "the shim was not built")
class Cute(DslCase):
    def test_the_example_is_traced_with_no_host_code(self):
        example = ROOT / "examples/cute_pipeline.py"
        done, report = self.trace(*PYTHON, example, STAND_IN_ONE_WORKER="1")
        self.assertNotIn("Linking two modules", done.stderr)

        lines = example.read_text().splitlines()
        for name in "wait for room", "load", "wait for data", "store":
            row = named(report["spans"], name)
            self.assertEqual((row["kernel"], row["count"]), ("double", 400))
            self.assertEqual(row["file"], str(example))
            self.assertIn(
                f'with gt.{row["class"].replace("work", "scope")}("{name}"', lines[row["line"] - 1]
            )
        roles = {row["role"]: row["lanes"] for row in report["roles"]}
        self.assertEqual(roles, {"producer": 4, "consumer": 4})

    def test_the_cases_pass_and_an_exported_kernel_never_gets_wrong_names(self):
        done = self.run_there(*PYTHON, HERE / "cute_cases.py", TEST_EXPORT=".")
        self.assertRegex(done.stderr, r"Ran 7 tests.*\n\nOK\n")

        exported = [*PYTHON, HERE / "cute_exported.py", "."]
        done = self.run_there(*exported, TEST_PTX="launch.ptx")
        self.assertEqual((done.stdout, done.stderr), ("60\n", ""))

        done = self.run_there(*exported, "another site", TEST_PTX="launch.ptx")
        self.assertEqual(done.stdout, "None\n")
        self.assertRegex(done.stderr, r"\Agputap: the kernel Worker.kernel runs untraced.*\n\Z")

    @unittest.skipUnless(NVDISASM, "there is no nvdisasm")
    def test_a_gemm_stays_asynchronous_and_gains_few_registers(self):
        self.run_there(*PYTHON, HERE / "cute_gemm.py", ".")
        untraced, traced, unfenced = (
            self.run_program(NVDISASM, f"{name}.cubin").stdout
            for name in ("untraced", "traced", "unfenced")
        )

        def order(code):
            return re.findall(r"HGMMA|WARPGROUP\.(?:ARRIVE|DEPBAR[^;]*)", code)

        def registers(code):
            return max(map(int, re.findall(r"\bR(\d+)", code)))

        self.assertEqual(order(untraced).count("HGMMA"), 8)
        self.assertEqual(order(traced), order(untraced))
        self.assertNotEqual(order(unfenced), order(untraced))
        self.assertIn("GLOBALTIMER", traced)
        self.assertNotRegex(traced, r"\b(STL|LDL|CALL)\b")
        self.assertLessEqual(registers(traced), registers(untraced) + 10)
