"""Tests of gputap.cute that launch kernels. They run on a GPU, or through cute_on_stand_in.py."""

import contextlib
import ctypes
import os
import unittest
from pathlib import Path
from unittest import mock

import cutlass
from cuda.bindings import driver
from cutlass import Float32, Int32, Int64, cute

import gputap
import gputap.cute as gt

BLOCKS, THREADS = 3, 128
STEP_RECORDS = 6
MOST_LAUNCHES = 500
ODD_NAME = 'say "é" <b>\\n %s'


@cute.jit
def helper(total: Int32) -> Int32:
    with gt.wait(ODD_NAME):  # helper
        total += 1
    return total


class Worker:
    @cute.kernel
    def kernel(self, out: cute.Pointer, steps: Int32):
        gt.lanes(64)
        thread, total = cute.arch.thread_idx()[0], Int32(0)
        if thread < 64:
            gt.role("first")
        else:
            gt.role("second")

        for step in range(steps):
            with gt.scope("step", value=step % 2, bytes=64, flops=2**40):  # step
                total = helper(total)
                gt.mark("tick")
            gt.counter("wide", Int64(-5) - step)
        out[cute.arch.block_idx()[0] * THREADS + thread] = total


@cute.kernel
def untraced(out: cute.Pointer):
    out[BLOCKS * THREADS] = 7


@cute.jit
def launch(out: cute.Pointer, steps: Int32, launches: Int32):
    untraced(out).launch(grid=(1, 1, 1), block=(1, 1, 1))
    for _ in range(launches):
        Worker().kernel(out, steps).launch(grid=(BLOCKS, 1, 1), block=(THREADS, 1, 1))


def checked(result):
    assert not result[0], result
    return result[-1]


def line_of(comment):
    lines = Path(__file__).read_text().splitlines()
    return next(at for at, line in enumerate(lines, 1) if line.endswith(f"  # {comment}"))


def device_spans(report):
    return {row["name"]: row for row in report["spans"] if row["kind"] == "device"}


def enter_device(ordinal):
    """Makes a device current, and returns room on it for the kernels' results."""
    checked(driver.cuInit(0))
    checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(ordinal))))
    return int(checked(driver.cuMemAlloc(4 * (BLOCKS * THREADS + 1))))


def pointer(address, kind=Int32):
    return cute.runtime.make_ptr(kind, address, cutlass.AddressSpace.gmem)


def read_results(address):
    results = (ctypes.c_int * (BLOCKS * THREADS + 1))()
    checked(driver.cuMemcpyDtoH(results, address, ctypes.sizeof(results)))
    return list(results)


class Launches(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        """One compilation, before any trace has begun, serves every test."""
        cls.compiled = cute.compile(launch, pointer(enter_device(0)), Int32(0), Int32(0))
        if folder := os.environ.get("TEST_EXPORT"):
            cls.compiled.export_to_c(folder, "launch", "launch")
            Path(folder, "launch.ptx").write_text(cls.compiled.__ptx__)
            Path(folder, "launch.cubin").write_bytes(cls.compiled.__cubin__)

    def setUp(self):
        self.out = enter_device(0)

    def launch(self, steps, launches=1):
        self.compiled(pointer(self.out), steps, launches)
        self.assertEqual(read_results(self.out), [steps] * BLOCKS * THREADS + [7])

    def report(self):
        gputap.flush()
        return gputap.statistics(findings=True)

    def assert_lossless(self, report, records):
        kinds = "delivered", "dropped", "invalid", "unclaimed", "unpaired"
        self.assertEqual([report["loss"][kind] for kind in kinds], [records, 0, 0, 0, 0])
        self.assertEqual(report["open_spans"], [])

    def test_counts_names_and_lines_are_exact(self):
        with gputap.tracing():
            self.launch(steps=10, launches=2)
            report = self.report()

        lanes = 2 * BLOCKS
        self.assert_lossless(report, 2 * lanes * (1 + 10 * STEP_RECORDS))
        spans = device_spans(report)
        fields = "kernel", "count", "class", "file", "line"
        for name, kind, comment in ("step", "work", "step"), (ODD_NAME, "wait", "helper"):
            self.assertEqual(
                [spans[name][field] for field in fields],
                ["Worker.kernel", 2 * lanes * 10, kind, __file__, line_of(comment)],
            )

        by_value = {row["value"]: row["count"] for row in report["spans_by_value"]}
        self.assertEqual(by_value, {0: lanes * 10, 1: lanes * 10})
        self.assertEqual(
            {(row["block"], row["thread"], row["role"]) for row in report["spans_by_lane"]},
            {(block, *who) for block in range(BLOCKS) for who in ((0, "first"), (64, "second"))},
        )
        (wide,) = (row for row in report["counters"] if row["name"] == "wide")
        self.assertEqual((wide["min"], wide["max"]), (-14, -5))

    def test_it_runs_with_no_trace_and_each_trace_gets_its_own_launches(self):
        for steps in 3, 4:
            self.launch(steps=9)
            with gputap.tracing():
                self.launch(steps)
                self.assertEqual(device_spans(self.report())["step"]["count"], 2 * BLOCKS * steps)

    def test_the_tap_is_that_of_the_current_device(self):
        if checked(driver.cuDeviceGetCount()) < 2:
            self.skipTest("there is one GPU")
        with gputap.tracing():
            self.launch(steps=1)
            self.out = enter_device(1)
            self.launch(steps=2)
            rows = self.report()["spans_by_lane"]
        self.assertEqual({(row["device"], row["count"]) for row in rows}, {(0, 1), (1, 2)})

    @contextlib.contextmanager
    def small_pool(self, when_full):
        settings = {"LANES": "6", "LANE_RECORDS": "64", "WAIT_TIMEOUT_MS": "60000"}
        variables = {f"GPUTAP_{name}": value for name, value in settings.items()}
        with mock.patch.dict(os.environ, variables, GPUTAP_WHEN_FULL=when_full), gputap.tracing():
            yield

    def launch_until(self, kind):
        """Launches until the pool has been full. Returns the report, the steps and the records."""
        for launches in range(1, MOST_LAUNCHES):
            self.launch(steps=200)
            if (report := self.report())["loss"][kind]:
                lanes = 2 * BLOCKS * launches
                return report, 200 * lanes, lanes * (1 + 200 * STEP_RECORDS)
        self.fail("the pool was never full")

    def test_records_that_find_no_room_are_counted_exactly(self):
        with self.small_pool("drop"):
            report, steps, records = self.launch_until("dropped")
        loss = report["loss"]
        self.assertEqual(loss["delivered"] + loss["dropped"], records)
        self.assertEqual((loss["invalid"], loss["unclaimed"], report["open_spans"]), (0, 0, []))
        step = device_spans(report)["step"]
        self.assertEqual(step["line"], line_of("step"))
        self.assertLess(step["count"], steps)

    def test_waiting_for_room_loses_nothing(self):
        with self.small_pool("wait"):
            report, steps, records = self.launch_until("waited_ns")
        self.assert_lossless(report, records)
        self.assertEqual(device_spans(report)["step"]["count"], steps)


class Mistakes(unittest.TestCase):
    def assert_refused(self, body, message):
        @cute.kernel
        def kernel(number: Int32):
            body(number)

        @cute.jit
        def host(number: Int32):
            kernel(number).launch(grid=(1, 1, 1), block=(32, 1, 1))

        with self.assertRaisesRegex(Exception, message):
            cute.compile(host, Int32(0))

    def test_each_is_named_when_the_kernel_is_compiled(self):
        for body, message in (
            (lambda number: gt.scope(number), "a name must be a constant string"),
            (lambda _: gt.role(""), "a name must be a constant string"),
            (lambda number: gt.scope("load", bytes=number), "must be constant integers"),
            (lambda _: gt.lanes(48), "a constant multiple of 32"),
            (lambda _: (gt.lanes(32), gt.lanes(64)), "two different sizes"),
            (lambda number: gt.counter("mean", Float32(number)), "must be an integer"),
        ):
            with self.subTest(message):
                self.assert_refused(body, message)

    def test_the_host_is_sent_to_its_own_spans(self):
        @cute.jit
        def host():
            gt.mark("start")

        for use in (lambda: cute.compile(host)), (lambda: gt.mark("start")):
            with self.assertRaisesRegex(Exception, "On the host, use gputap.span"):
                use()


if __name__ == "__main__":
    unittest.main()
