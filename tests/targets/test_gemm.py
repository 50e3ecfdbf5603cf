"""Tracing leaves CUTLASS's GEMM its registers and its pipeline.

The build has compiled the benchmark, which carries its PTX. That is assembled again here, so that
ptxas's remarks can be read and faults can be planted."""

import functools
import re
import sys
import unittest

from support import BUILD, CUDA, NVDISASM, ROOT

sys.path.insert(0, str(ROOT / "bench/gpu/gemm"))
from count_gemm import (  # noqa: E402
    MODES,
    RECORD,
    STEP_MARKS,
    assemble,
    code_of_role,
    k_step,
    ptx_of,
    registers_of_role,
)

CUTLASS = ROOT / "build/tools/cutlass"
PROGRAM = BUILD / "gpu/cuda/gemm"
TRACED = [mode for mode in MODES if mode != "UNTRACED"]

TIMER = r"\S+ \S+ SR_GLOBALTIMER"
SLOW = r"MEMBAR|CCTL|ATOM|RED|LDG"


@functools.cache
def built(mode):
    return assemble(ptx_of(PROGRAM), mode, CUDA[0], NVDISASM)


def matching(code, pattern):
    return [step.text for step in code if step.matches(pattern)]


def register_limits(kernel):
    return sorted(int(text.split()[-1], 16) for text in matching(kernel.code, "USETMAXREG"))


def pipeline_of(kernel):
    """The products, which of them end a batch, and the waits for batches, in order."""
    steps = matching(kernel.code, "HGMMA|WARPGROUP")
    return [re.sub(r" R\d.*?(, gsb0)?$", r"\1", text) for text in steps]


def faults_of(kernel, remarks):
    untraced, _ = built("UNTRACED")
    found = {
        "registers": kernel.registers != untraced.registers,
        "setmaxnreg": register_limits(kernel) != register_limits(untraced),
        "producer's registers": registers_of_role(kernel, "producer")
        > register_limits(untraced)[0],
        "spill": matching(kernel.code, "STL|LDL"),
        "serialised": "serialized" in remarks,
        "pipeline": pipeline_of(kernel) != pipeline_of(untraced),
    }
    return {name for name, present in found.items() if present}


def untraced_roles(kernel):
    """A role must have timer reads and records beyond those of the code that both end in."""
    producer, consumer = (
        {id(step): step for step in code_of_role(kernel, role)} for role in STEP_MARKS
    )
    return {
        name
        for name, own, other in (("producer", producer, consumer), ("consumer", consumer, producer))
        for pattern in (TIMER, RECORD)
        if not matching((own[key] for key in own.keys() - other.keys()), pattern)
    }


# Where CUTLASS is installed, a program that the build has left out is a failure.
@unittest.skipUnless(CUDA and NVDISASM, "there is no nvcc, or no nvdisasm")
@unittest.skipUnless(CUTLASS.exists(), "there is no CUTLASS: see ./dev toolchains")
class Gemm(unittest.TestCase):
    def test_the_untraced_kernel_is_specialised_and_pipelined(self):
        kernel, remarks = built("UNTRACED")
        self.assertEqual((kernel.registers, register_limits(kernel)), (168, [40, 232]))
        self.assertEqual(faults_of(kernel, remarks), set())
        self.assertEqual(matching(kernel.code, f"{TIMER}|{RECORD}"), [])

        # A k-step issues four products, and waits only for those of the step before.
        product = "HGMMA.64x256x16.F32.BF16"
        step = ["WARPGROUP.ARRIVE", product, product, product, f"{product}, gsb0"]
        waits = [f"WARPGROUP.DEPBAR.LE gsb0, {pending}" for pending in ("0x1", "0x0")]
        self.assertEqual(pipeline_of(kernel), step + step + waits)

    def test_each_mode_keeps_the_registers_and_the_pipeline_and_spills_nothing(self):
        for mode in TRACED:
            with self.subTest(mode):
                self.assertEqual(faults_of(*built(mode)), set())

    def test_each_mode_traces_both_roles(self):
        for mode in TRACED:
            with self.subTest(mode):
                self.assertEqual(untraced_roles(built(mode)[0]), set())
        self.assertEqual(untraced_roles(built("UNTRACED")[0]), {"producer", "consumer"})

    def test_a_k_step_has_its_timer_reads_and_record_and_nothing_slow(self):
        for mode, reads, records in (
            ("BY_TILE", 0, 0),
            ("BY_STEP", 2, 1),
            ("ACCUMULATED", 2, 0),
            ("FLOOR_BY_TILE", 0, 0),
            ("FLOOR_BY_STEP", 2, 1),
        ):
            for role in STEP_MARKS:
                with self.subTest(mode=mode, role=role):
                    turn = k_step(built(mode)[0], mode, role)
                    counts = [len(matching(turn, pattern)) for pattern in (TIMER, RECORD, SLOW)]
                    self.assertEqual(counts, [reads, records, 0])

    def planted(self, pattern, replacement):
        ptx, count = re.subn(pattern, replacement, ptx_of(PROGRAM))
        self.assertGreater(count, 0)
        return faults_of(*assemble(ptx, "BY_STEP", CUDA[0], NVDISASM))

    def test_planted_faults_are_found(self):
        self.assertIn("spill", self.planted(r"(setmaxnreg\.dec\S+) 40", r"\1 24"))
        self.assertIn("setmaxnreg", self.planted(r"setmaxnreg[^;]*;", ""))
        self.assertIn("registers", self.planted(r"\.maxntid 384", ".maxntid 256"))
        self.assertIn("pipeline", self.planted(r"(wgmma\.wait_group\S+) 1", r"\1 0"))

    def test_a_product_that_ptxas_serialises_is_found(self):
        # A store of an accumulator after each product has ptxas wait for every one.
        product = r"wgmma\.mma_async[^{]*\{(%\w+)[^;]*;"
        found = self.planted(product, r"\g<0> st.global.f32 [%rd1], \1;")
        self.assertLessEqual({"serialised", "pipeline"}, found)
