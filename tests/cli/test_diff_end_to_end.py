"""`gputap diff` judges end-to-end time first. analysis/diff/end_to_end.c has the rates."""

import json
import random
import unittest
from pathlib import Path

from support import Case, named
from support.kineto import span
from support.lanes import CPU_RUNNING_NS, CPU_WAITING_NS, write_lanes

DROPPED, SKIPPED_ITERATIONS = 1, 6


def loop(count, period, work=1000, verb="wait", start=0, lane=0):
    """In each period, a lane waits and then works."""
    for index in range(count):
        begin = start + index * period
        yield verb, "wait_tile", lane, begin, period - work, 0
        yield "span", "mma", lane, begin + period - work, work, 0


def steps(durations, name="ProfilerStep#{}", start=1000):
    for number, duration in enumerate(durations):
        yield span("user_annotation", name.format(number), start, duration)
        start += duration + 1


class Comparing(Case):
    def lanes(self, name, *parts, rate=1):
        lines = [line for part in parts for line in part]
        return write_lanes(self.folder / f"{name}.gtap", lines, rate=rate)

    def imported(self, name, events, rank=0):
        path = self.folder / f"{name}.json"
        path.parent.mkdir(exist_ok=True)
        trace = {"distributedInfo": {"rank": rank}, "traceEvents": list(events)}
        path.write_text(json.dumps(trace))
        return path

    def expect(self, outcome, *arguments):
        """Checks the exit status, the text and the JSON, and returns the last."""
        status = {"regression": 1, "inconclusive": 3, "no_regression": 0}[outcome]
        text = self.gputap("diff", "--strict", *arguments, status=status).stdout
        self.assertTrue(text.startswith(outcome.replace("_", " ").capitalize() + "."), text)
        self.assertEqual("No regression" in text, outcome == "no_regression")

        result = json.loads(self.gputap("diff", "--json", *arguments, status=status % 3).stdout)
        self.assertEqual(result["outcome"], outcome)
        self.assertEqual(result["regressions"] > 0, outcome == "regression")
        self.assertEqual("settle it" in result["summary"], outcome == "inconclusive")
        return result

    def time(self, outcome, *arguments):
        (time,) = self.expect(outcome, *arguments)["end_to_end"]
        return time


class Kernels(Comparing):
    def setUp(self):
        super().setUp()
        self.before = self.lanes("before", loop(200, 2000))

    def test_a_kernel_whose_waits_grow_is_a_regression(self):
        time = self.time("regression", self.before, self.lanes("after", loop(200, 5000)))
        self.assertEqual((time["name"], time["kind"], time["unit"]), ("gemm", "kernel", "mma"))
        self.assertAlmostEqual(time["before"]["time_ns"], 2000)
        self.assertAlmostEqual(time["after"]["time_ns"], 5000)
        self.assertEqual(
            [(c["name"], c["added_ns"]) for c in time["causes"]], [("wait_tile", 3000)]
        )

    def test_time_between_a_lanes_spans_counts(self):
        gaps = (line for line in loop(200, 3000) if line[0] == "span")
        self.assertEqual(self.time("regression", self.before, self.lanes("a", gaps))["causes"], [])

    def test_runs_of_different_lengths_are_compared_by_their_work(self):
        def run(name, count, period):
            return self.lanes(name, loop(count, period), [("host", "launch", 9, 0, count * period)])

        short = [run(f"short{i}", 200 + i, 2000) for i in range(3)]
        long = [run(f"long{i}", 600 + i, 2000) for i in range(3)]
        self.assertEqual(self.time("no_regression", *short, "--vs", *long)["verdict"], "same")
        time = self.time("regression", short[0], run("as_long", 100, 4000))
        self.assertAlmostEqual(time["change"], 1)

    def test_idle_time_and_the_time_between_launches_are_not_the_kernels(self):
        def launches(gap):
            for launch in range(20):
                start = launch * (20_000 + gap)
                yield "claim", "claim", 0, start
                yield from loop(10, 2000, start=start)

        seldom = self.lanes("seldom", launches(10**7))
        time = self.time("no_regression", self.lanes("often", launches(100)), seldom)
        self.assertAlmostEqual(time["after"]["time_ns"], 2000)

        busy, calm = (self.lanes(f"{n}", loop(200, n, verb="idle")) for n in (2000, 9000))
        self.assertAlmostEqual(self.time("no_regression", busy, calm)["after"]["time_ns"], 1000)

    def test_a_slower_row_is_no_regression_in_a_faster_kernel(self):
        result = self.expect("no_regression", self.before, self.lanes("a", loop(200, 1500, 1400)))
        self.assertEqual(named(result["rows"], "mma")["verdict"], "slower")

    def test_a_slower_row_is_a_regression_though_waiting_hides_it(self):
        result = self.expect("regression", self.before, self.lanes("a", loop(200, 2000, 1400)))
        self.assertEqual(result["end_to_end"][0]["verdict"], "same")
        self.assertTrue(named(result["rows"], "mma")["regression"])

    def test_work_that_is_done_twice_does_not_pass_for_more_work(self):
        def run(name, repeats):
            stores = [("span", "store", 1, i * 2000 * repeats, 900, 0) for i in range(200)]
            return self.lanes(name, loop(200 * repeats, 2000), stores)

        time = self.time("inconclusive", run("once", 1), run("twice", 2))
        self.assertEqual(time["doubt"], "work_mix")

    def test_spans_that_were_not_counted_do_not_make_a_regression(self):
        for counter in (DROPPED, SKIPPED_ITERATIONS):
            after = self.lanes("after", list(loop(200, 2000))[:400:3], [("counter", counter, 266)])
            self.assertEqual(self.time("inconclusive", self.before, after)["doubt"], "uncounted")

    def test_a_sampled_kernel_is_timed_by_its_digests(self):
        after = self.lanes("after", loop(2000, 3000), rate=0.2)
        self.assertAlmostEqual(self.time("regression", self.before, after)["after"]["count"], 2000)

    def test_threads_that_waited_for_a_cpu_do_not_make_a_regression(self):
        def run(name, period, running_ns, waiting_ns):
            counts = (
                ("counter", CPU_RUNNING_NS, running_ns),
                ("counter", CPU_WAITING_NS, waiting_ns),
            )
            return self.lanes(name, loop(200, period), counts)

        quiet = run("quiet", 2000, 400_000, 1000)
        time = self.time("inconclusive", quiet, run("crowded", 4000, 400_000, 400_000))
        self.assertEqual(time["doubt"], "cpu_waits")
        self.expect("regression", quiet, run("slower", 4000, 800_000, 2000))
        self.expect("regression", quiet, run("asleep", 4000, 4000, 40_000))

    @unittest.skipUnless(Path("/proc/self/schedstat").exists(), "Linux keeps no such times here")
    def test_a_recording_of_cpu_lanes_has_its_threads_times(self):
        self.gputap("demo", "--backend=cpu", "--seconds=0.2", "-o", "demo.gtap", "allreduce")
        totals = json.loads(self.gputap("export", "--to=1ns", "-o", "-", "demo.gtap").stdout)
        self.assertGreater(totals["gputap"]["cpu_running_ns"], 0)


class Steps(Comparing):
    def test_three_steps_that_each_grow_by_45_percent_are_a_regression(self):
        for first, second in (
            ((100, 103, 98), (146, 143, 147)),
            ((300, 100, 100), (435, 145, 145)),
        ):
            paths = self.imported("a", steps(first)), self.imported("b", steps(second))
            time = self.time("regression", *paths)
            self.assertEqual((time["kind"], time["after"]["count"]), ("step", 3))
            self.assertAlmostEqual(time["change"], 0.45, delta=0.01)

    def test_a_step_includes_the_gpu_work_that_it_launched(self):
        def run(kernels):
            yield from steps([100] * 10)
            for index in range(10 * kernels):
                step, ids = index // kernels, {"correlation": index + 1}
                call = 1001 + 101 * step + index % kernels
                yield span("cuda_runtime", "cudaLaunchKernel", call, 0.5, **ids)
                yield span("kernel", f"k{index % kernels}", 1010 + 500 * index, 500, tid=8, **ids)

        time = self.time("regression", self.imported("a", run(1)), self.imported("b", run(2)))
        self.assertAlmostEqual(time["after"]["time_ns"], 1_001_000)
        self.assertEqual(time["causes"][0]["name"], "k1")

    def test_many_ranks_do_not_make_one_step_certain(self):
        for rank in range(8):
            self.imported(f"a/{rank}", steps([100 + rank / 10]), rank)
            self.imported(f"b/{rank}", steps([120 + rank / 10]), rank)
        self.assertEqual(self.time("inconclusive", "a", "b")["doubt"], "few_spans")

    def test_as_many_runs_as_it_asks_for_settle_a_doubt(self):
        chance = random.Random(1)

        def run(name, usual):
            return self.imported(name, steps([chance.gauss(usual, 8) for _ in range(6)]))

        needed = self.time("inconclusive", run("a", 100), run("b", 110))["runs_needed"]
        before = [run(f"a{index}", 100) for index in range(needed)]
        after = [run(f"b{index}", 110) for index in range(needed)]
        result = self.expect("regression", *before, "--vs", "--threshold=5", "--", *after)
        self.assertEqual((result["runs_before"], result["runs_after"]), (needed, needed))
        self.assertEqual(named(result["rows"], "ProfilerStep")["after"]["count"], 6)

    def test_runs_that_differ_among_themselves_are_noise(self):
        runs = [self.imported(f"{us}", steps([us] * 8)) for us in (100, 130, 90, 120, 101, 125)]
        self.expect("regression", runs[0], runs[3])
        self.assertEqual(self.time("inconclusive", *runs[:3], "--vs", *runs[3:])["doubt"], "noise")

    def test_windows_leave_out_a_warm_up_and_cut_no_step(self):
        before = self.imported("a", steps([100] * 9, "batch {}"))
        after = self.imported("b", steps([900] + [100] * 9, "batch {}"))
        for window in ("--steps=1:", "--from=450us"), ("--steps=2:4",), ("--from=50us", "--to=2ms"):
            time = self.time("no_regression", "--step-name=batch", *window, before, after)
            self.assertEqual((time["name"], time["change"]), ("batch", 0))
        self.expect("inconclusive", "--step-name=batch", before, after)

    def test_without_steps_a_longer_run_with_the_same_rows_is_in_doubt(self):
        def run(period):
            return self.imported(
                f"{period}", (span("kernel", "k", period * i, 5) for i in range(1, 50))
            )

        result = self.expect("inconclusive", run(10), run(20))
        self.assertAlmostEqual(result["unexplained_change"], 1, delta=0.02)

    def test_bad_usage_names_its_cause(self):
        a, b = self.imported("a", steps([5] * 3)), self.imported("b", steps([5] * 3))
        cases = {
            "put --vs between": (a, b, a),
            "a run on each side": (a, b, "--vs"),
            "only once": (a, "--vs", b, "--vs", a),
            "named twice": (a, a, "--vs", b),
            "no span lies wholly in that window": ("--steps=7", a, b),
            'host span named "batch"': ("--step-name=batch", a, b),
            "--to must be later": ("--from=2", "--to=1", a, b),
        }
        for message, arguments in cases.items():
            self.assertIn(message, self.gputap("diff", *arguments, status=2).stderr)
