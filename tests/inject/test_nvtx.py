"""Programs that use NVTX and were not changed."""

import unittest
from collections import Counter
from pathlib import Path

from support import VENV, named
from support.inject import MODULES, PROGRAMS, TRACES, InjectCase, counts, needs


@needs("nvtx_job", "NVTX header")
class Headers(InjectCase):
    def trace(self, scenario, **variables):
        self.output = self.run_traced(PROGRAMS / "nvtx_job", scenario, **variables)
        return self.timeline()

    def test_each_domain_has_one_stack_for_all_copies_of_nvtx(self):
        events = self.trace("stacks")
        self.assertEqual(
            {event["name"]: (event["cat"], event["ph"]) for event in events},
            {
                "outer": ("nvtx", "X"),
                "wide é😀": ("nvtx", "X"),
                "innermost": ("nvtx", "X"),
                "solve": ("solver", "X"),
                "from the library": ("solver", "X"),
                "left open": ("nvtx", "B"),
            },
        )
        outer, solve = named(events, "outer"), named(events, "solve")
        self.assertGreater(solve["ts"] + solve["dur"], outer["ts"] + outer["dur"] + 19_000)
        self.assertEqual(self.output.stderr, "")

    def test_every_form_gives_its_name_type_and_payload(self):
        events = self.trace("forms")
        self.assertCountEqual(
            [
                (
                    event["name"],
                    event["ph"],
                    event["args"].get("type"),
                    event["args"].get("payload"),
                )
                for event in events
            ],
            [
                ("mark", "i", None, None),
                ("wide mark", "i", None, None),
                ("float", "i", "narrow type", 0.5),
                ("int32", "i", None, -3),
                ("started", "X", "user", None),
                ("started wide", "X", "user", None),
                ("double", "X", "user", 2.25),
                ("uint32", "X", "wide type", 7),
                ("registered", "X", "reading", -5),
                ("registered wide", "X", "writing", 2**64 - 1),
                ("(unnamed)", "i", None, None),
                ("(unnamed)", "i", None, None),
            ],
        )
        self.assertEqual(named(events, "int32")["args"]["nvtx_category"], 9)

    def test_threads_take_their_names_and_leave_no_range_open(self):
        events = self.trace("threads")
        self.assertCountEqual(
            [(event["name"], event["ph"], event["track"].split("(")[1]) for event in events],
            [
                ("main", "X", "named by another)"),
                ("handed over", "X", "named by another)"),
                ("never popped", "X", "named first)"),
                ("before the name", "i", "named last)"),
            ],
        )
        self.assertEqual(named(events, "never popped")["args"]["ended_by"], "thread exit")

    def test_a_range_around_a_fork_is_the_parents_alone(self):
        events = self.trace("forks")
        parent = named(events, "parent")["pid"]
        self.assertCountEqual(
            [(event["name"], event["pid"] == parent) for event in events],
            [("pushed before", True), ("started before", True), ("parent", True), ("child", False)],
        )

    def test_what_is_beyond_the_limits_is_counted(self):
        self.assertEqual(named(self.trace("floods"), "(other)")["ph"], "i")
        report = self.report(TRACES)
        self.assertEqual((counts(report)["deep"], report["loss"]["dropped"]), (1024, 1500 - 1024))
        self.assertEqual(self.output.stderr.count("too many NVTX strings"), 1)

    def test_the_source_can_be_left_out(self):
        injected = {"NVTX_INJECTION64_PATH": MODULES / "libgputap-inject.so"}
        self.run_traced(PROGRAMS / "nvtx_job", "stacks", GPUTAP_SOURCES="-nvtx", **injected)
        self.assertEqual(list(self.folder.rglob("*.gtap")), [])

    def test_gt_init_takes_ranges_into_the_programs_own_trace(self):
        self.assertEqual(self.run_program(PROGRAMS / "nvtx_own_trace").stdout, "0 0 1 1 0\n")
        report = self.report("own.gtap")
        self.assertEqual(counts(report), {"own": 1, "during": 1})
        self.assertEqual([row["name"] for row in report["open_spans"]], ["across the end"])

    def test_a_range_from_before_gt_init_counts_only_towards_the_depth(self):
        injected = {"NVTX_INJECTION64_PATH": MODULES / "libgputap-inject.so"}
        done = self.run_program(PROGRAMS / "nvtx_own_trace", "early", **injected)
        self.assertEqual(done.stdout, "1 1 2 2 1\n")
        self.assertEqual(counts(self.report("own.gtap")), {"own": 1, "during": 1})


@needs("nvtx_static", "NVTX header, or no static C library")
class Static(InjectCase):
    def test_a_statically_linked_program_runs_untraced_and_is_told_so(self):
        for command in ([], ["sh", "-c", '"$0"; exit $?']):
            done = self.run_traced(*command, PROGRAMS / "nvtx_static", status=7)
            self.assertEqual(done.stdout, "done\n")
            self.assertRegex(done.stderr, "^gputap: .*not traced.*statically linked\n$")


@unittest.skipUnless(
    any(VENV.glob("lib/*/site-packages/nvtx")), "there is no nvtx package: see ./dev toolchains"
)
class Python(InjectCase):
    def test_a_script_and_its_forked_workers(self):
        done = self.run_traced(VENV / "bin/python", Path(__file__).with_name("nvtx_script.py"))
        self.assertEqual((done.stdout, done.stderr), ("45\n", ""))

        events = self.timeline()
        parent = named(events, "epoch")["pid"]
        self.assertEqual(
            Counter((event["name"], event["ph"], event["pid"] == parent) for event in events),
            {
                ("epoch", "X", True): 1,
                ("step", "X", True): 1,
                ("load", "X", False): 10,
                ("loaded", "i", False): 10,
            },
        )
        loads = [event for event in events if event["name"] == "load"]
        self.assertEqual(
            {(load["cat"], load["args"]["type"]) for load in loads}, {("data", "disk")}
        )
        self.assertCountEqual(
            [event["args"]["payload"] for event in events if event["name"] == "loaded"], range(10)
        )
