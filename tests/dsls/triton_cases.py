"""Tests of gputap.triton that launch kernels. They run on a GPU, or with triton_stand_in/."""

import contextlib
import os
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import gputap
import gputap.triton as gt
from gputap.triton import scope

BLOCKS, WIDTH = 3, 128
STEP_RECORDS = 4
MOST_LAUNCHES = 500
ODD_NAME = tl.constexpr('say "é" <b>\\n %s')
DRIVER = triton.runtime.driver.active
IS_AMD = DRIVER.get_current_target().backend == "hip"


@triton.jit
def helper(values, step):
    with gt.wait(ODD_NAME):  # helper
        values += step
    return values


@triton.jit(do_not_specialize=["steps"])
def worker(out, steps, WIDTH: tl.constexpr):
    if tl.program_id(0) == 3:
        return
    at = out + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    for step in range(steps):
        with scope("step", bytes=8 * WIDTH, flops=2**40):  # step
            tl.store(at, helper(tl.load(at), step))


@triton.jit
def flattened(out, tiles, steps, WIDTH: tl.constexpr):
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True):
        with gt.scope("tile"):
            at = out + tile * WIDTH + tl.arange(0, WIDTH)
            total = tl.zeros([WIDTH], tl.float32)
            with gt.scope("inner"):
                for _ in range(steps):
                    total += tl.load(at) + 1
            with gt.scope("store"):
                tl.store(at, total)


@triton.jit
def polling(out):
    with gt.wait("poll"):
        while tl.load(out, volatile=True) < 0:
            pass


@gluon.jit
def producer(out, steps):
    for _ in range(steps):
        with gt.scope("produce"):  # produce
            gl.store(out, gl.load(out) + 1)


@gluon.jit
def consumer(out, steps):
    for _ in range(2 * steps):
        with gt.wait("consume"):  # consume
            gl.store(out + 1, gl.load(out + 1) + 1)


@gluon.jit
def specialised(out, steps):
    out += 2 * gl.program_id(0)
    gl.warp_specialize([(producer, (out, steps)), (consumer, (out, steps))], [1], [40])
    with gt.scope("after"):
        gl.store(out, gl.load(out) * 2)


def line_of(comment):
    lines = Path(__file__).read_text().splitlines()
    return next(at for at, line in enumerate(lines, 1) if line.endswith(f"  # {comment}"))


def device_spans(report):
    return {row["name"]: row for row in report["spans"] if row["kind"] == "device"}


def counts(report):
    return {name: row["count"] for name, row in device_spans(report).items()}


def take_report():
    torch.cuda.synchronize()
    gputap.flush()
    return gputap.statistics(findings=True)


@contextlib.contextmanager
def messages():
    """Gives a list, which at the end has the lines that were written to stderr."""
    lines, stderr = [], os.dup(2)
    sys.stderr.flush()
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        file.seek(0)
        lines += file.read().splitlines()


class Launches(unittest.TestCase):
    maxDiff = None

    def launch(self, steps, kernel=worker, **options):
        """The fourth block returns at once."""
        out = torch.zeros([BLOCKS * WIDTH], device="cuda")
        kernel[(BLOCKS + 1,)](out, steps, WIDTH, num_warps=1, **options)
        self.assertEqual(out.tolist(), [sum(range(steps))] * BLOCKS * WIDTH)

    def assert_lossless(self, report, records):
        kinds = "delivered", "dropped", "invalid", "unclaimed", "unpaired"
        self.assertEqual([report["loss"][kind] for kind in kinds], [records, 0, 0, 0, 0])
        self.assertEqual(report["open_spans"], [])

    def test_counts_names_and_lines_are_exact(self):
        with gputap.tracing(), messages() as said:
            self.launch(steps=10)
            self.launch(steps=10)
            report = take_report()

        self.assertEqual(said, [])
        self.assert_lossless(report, 2 * BLOCKS * 10 * STEP_RECORDS)
        fields = "kernel", "count", "class", "file", "line"
        self.assertEqual(
            {name: [row[field] for field in fields] for name, row in device_spans(report).items()},
            {
                "step": ["worker", 2 * BLOCKS * 10, "work", __file__, line_of("step")],
                ODD_NAME.value: ["worker", 2 * BLOCKS * 10, "wait", __file__, line_of("helper")],
            },
        )

    def test_it_runs_with_no_trace_and_each_trace_gets_its_own_launches(self):
        for steps in 3, 4:
            self.launch(steps=9)
            with gputap.tracing():
                self.launch(steps)
                self.assertEqual(counts(take_report())["step"], BLOCKS * steps)

    def test_the_tap_is_that_of_the_kernels_device(self):
        if torch.cuda.device_count() < 2:
            self.skipTest("there is one GPU")
        self.addCleanup(torch.cuda.set_device, 0)
        with gputap.tracing():
            self.launch(steps=1)
            torch.cuda.set_device(1)
            self.launch(steps=2)
            rows = take_report()["spans_by_lane"]
        self.assertEqual({(row["device"], row["count"]) for row in rows}, {(0, 1), (1, 2)})

    def test_a_scope_around_a_flattened_loop_has_a_span_for_each_tile(self):
        out = torch.zeros([7 * WIDTH], device="cuda")
        with gputap.tracing(), messages() as said:
            kernel = flattened[(BLOCKS,)](out, 7, 5, WIDTH, num_warps=1)
            report = take_report()

        self.assertEqual((said, out.tolist()), ([], [5] * 7 * WIDTH))
        self.assertEqual(counts(report), {"tile": 7, "inner": 7, "store": 7})
        if not IS_AMD:
            self.assertIn("scf.if", kernel.asm["ttgir"], "Triton did not flatten the loop")

        # A span's start is not one that an earlier tile has used.
        spans = device_spans(report)
        total = {name: row["total_ns"] for name, row in spans.items()}
        self.assertLessEqual(total["inner"] + total["store"], total["tile"])
        lanes = [row for row in report["spans_by_lane"] if row["name"] == "tile"]
        self.assertEqual(sorted(row["count"] for row in lanes), [2, 2, 3])

    @unittest.skipIf(IS_AMD, "CDNA has no warp specialisation")
    def test_each_of_gluons_partitions_has_a_lane_and_a_role(self):
        out = torch.zeros([2 * BLOCKS], device="cuda")
        with gputap.tracing():
            specialised[(BLOCKS,)](out, 5)
            report = take_report()

        self.assertEqual(out.tolist(), [10, 10] * BLOCKS)
        self.assert_lossless(report, BLOCKS * (2 + 2 * 16))
        self.assertCountEqual(
            [
                (row["name"], row["block"], row["thread"] > 0, row["role"], row["count"])
                for row in report["spans_by_lane"]
            ],
            [
                (name, block, *rest)
                for block in range(BLOCKS)
                for name, *rest in (
                    ("produce", False, "producer", 5),
                    ("consume", True, "consumer", 10),
                    ("after", False, "producer", 1),
                )
            ],
        )
        self.assertEqual(device_spans(report)["consume"]["line"], line_of("consume"))

    def test_the_autotuner_measures_untraced_kernels(self):
        def measure(call, quantiles):
            call()
            torch.cuda.synchronize()
            return [1, 1, 1]

        configs = [triton.Config({}, num_warps=1), triton.Config({}, num_warps=2)]
        tuned = triton.autotune(configs, key=[], do_bench=measure)(worker)
        with gputap.tracing():
            tuned[(BLOCKS,)](torch.zeros([BLOCKS * WIDTH], device="cuda"), 5, WIDTH)
            self.assertEqual(counts(take_report())["step"], BLOCKS * 5)

    def test_a_kernel_that_cannot_be_traced_runs_and_is_named_once(self):
        fresh = triton.jit(worker.fn, do_not_specialize=["steps"])
        with gputap.tracing(), messages() as said, triton.knobs.compilation.scope():
            triton.knobs.compilation.override = True
            for _ in range(2):
                self.launch(steps=2, kernel=fresh)
            self.assertEqual(counts(take_report()), {})
        self.assertEqual(said, ["gputap: worker runs untraced: its IR may have been overridden."])

    @unittest.skipIf(IS_AMD, "maxnreg is NVIDIA's")
    def test_a_copy_that_spills_is_exact_and_the_user_is_told(self):
        out = torch.zeros([BLOCKS * 512], device="cuda")
        with gputap.tracing(), messages() as said:
            triton.jit(worker.fn)[(BLOCKS,)](out, 5, 512, num_warps=1, maxnreg=24)
            self.assertEqual(counts(take_report())["step"], BLOCKS * 5)
        self.assertEqual(out.tolist(), [10] * BLOCKS * 512)
        self.assertRegex("".join(said), r"^gputap: tracing slows worker, .* spills \d+ registers")

    def test_a_crash_of_the_compiler_is_not_the_programs(self):
        fresh = triton.jit(worker.fn, do_not_specialize=["steps"])
        self.launch(steps=2, kernel=fresh)
        with (
            gputap.tracing(),
            messages() as said,
            triton.knobs.compilation.scope(),
            mock.patch("gputap.triton._compile._BUILDER", "import os; os.kill(os.getpid(), 9)"),
        ):
            triton.knobs.compilation.always_compile = True
            self.launch(steps=2, kernel=fresh)
        self.assertEqual(
            said,
            ["gputap: worker runs untraced: the compiler crashed on its traced copy: status -9."],
        )

    def test_nothing_is_loaded_after_a_traces_first_launch(self):
        """It could wait for that kernel, and that kernel for the next."""
        earlier, later = (triton.jit(worker.fn, do_not_specialize=["steps"]) for _ in range(2))
        self.launch(steps=1, kernel=earlier)
        with gputap.tracing():
            out = torch.zeros([1], device="cuda")
            later.warmup(out, 1, WIDTH, num_warps=1, grid=(1,))._init_handles()
            with mock.patch.object(DRIVER.utils, "load_binary", side_effect=AssertionError):
                self.launch(steps=2, kernel=earlier)
                self.launch(steps=3, kernel=later)
            self.assertEqual(counts(take_report())["step"], BLOCKS * 5)

    def test_blocks_that_may_wait_for_each_other_are_traced_only_if_they_still_fit(self):
        sms = DRIVER.utils.get_device_properties(0)["multiprocessor_count"]
        out = torch.zeros([1], device="cuda")
        with (
            gputap.tracing(),
            messages() as said,
            mock.patch("gputap.triton._launch.blocks_that_fit", side_effect=[1, 2]),
            mock.patch("gputap.triton._launch._in_use", set()),
        ):
            for blocks in sms, sms + 1, 2 * sms:
                polling[(blocks,)](out, num_warps=1)
            self.assertEqual(counts(take_report()), {"poll": sms})
        (message,) = said
        self.assertIn(f"polling runs untraced when it has {sms + 1} to {2 * sms} blocks", message)

    @contextlib.contextmanager
    def small_pool(self, when_full):
        settings = {"LANES": "4", "LANE_RECORDS": "64", "WAIT_TIMEOUT_MS": "60000"}
        variables = {f"GPUTAP_{name}": value for name, value in settings.items()}
        with mock.patch.dict(os.environ, variables, GPUTAP_WHEN_FULL=when_full), gputap.tracing():
            yield

    def launch_until(self, kind):
        """Launches until the pool has been full. Returns the report, and the steps so far."""
        for launches in range(1, MOST_LAUNCHES):
            self.launch(steps=300)
            if (report := take_report())["loss"][kind]:
                return report, 300 * BLOCKS * launches
        self.fail("the pool was never full")

    def test_records_that_find_no_room_are_counted_exactly(self):
        with self.small_pool("drop"):
            report, steps = self.launch_until("dropped")
        loss = report["loss"]
        self.assertEqual(loss["delivered"] + loss["dropped"], steps * STEP_RECORDS)
        self.assertEqual((loss["invalid"], loss["unclaimed"], report["open_spans"]), (0, 0, []))
        self.assertLess(counts(report)["step"], steps)
        self.assertEqual(device_spans(report)["step"]["line"], line_of("step"))

    def test_waiting_for_room_loses_nothing(self):
        with self.small_pool("wait"):
            report, steps = self.launch_until("waited_ns")
        self.assert_lossless(report, steps * STEP_RECORDS)
        self.assertEqual(counts(report)["step"], steps)


if __name__ == "__main__":
    unittest.main()
