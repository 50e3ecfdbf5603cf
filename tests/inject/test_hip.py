"""HIP programs: their calls with the real runtime, and their work with the stand-in."""

import json
import re
import sys
import unittest
from collections import Counter

from support import BUILD, named
from support.inject import MODULES, PROGRAMS, TRACES, InjectCase, counts, needs

BYTES = 1 << 20
US_PER_BYTE = 0.032
OLD = {"STAND_IN_OLD_HIP": "1"}
SDK = BUILD / "tests/stand_in/rocm/librocprofiler-sdk.so.1"
WITH_SDK = {"STAND_IN_HSA": SDK.with_name("libhsa-runtime64.so.1"), "TEST_SDK": SDK}
WITHOUT_SDK = {"STAND_IN_HSA": BUILD / "tests/stand_in/rocm_without_sdk/libhsa-runtime64.so.1"}
NODES = ["first node", "Memcpy HtoD (Pinned -> Device)", "last node"]

needs_sdk = unittest.skipUnless(SDK.exists(), "there are no headers of ROCm 7")


def on_gpu(events):
    return [event for event in events if event["cat"] in ("kernel", "gpu_memcpy", "gpu_memset")]


def names_on_gpu(events):
    return [event["name"] for event in on_gpu(events)]


def shape(event):
    return [event["args"][f"{part}_{axis}"] for part in ("grid", "block") for axis in "xyz"]


@needs("real_hip_job", "HIP toolkit")
class RealRuntime(InjectCase):
    def test_calls_are_recorded_and_return_what_they_did(self):
        plain = self.run_program(PROGRAMS / "real_hip_job").stdout
        self.assertEqual(self.run_traced(PROGRAMS / "real_hip_job").stdout, plain)

        calls = [event for event in self.timeline() if event["cat"] == "hip_runtime"]
        # With no GPU, <<<>>> fails before it comes to the launch.
        plain = plain.replace("hipGetLastError(): 0", "hipLaunchKernel(): 0")
        printed = re.findall(r"^(?!hipGetLastError)(\w+)\(.*: (\d+)$", plain, re.MULTILINE)
        self.assertGreaterEqual(len(printed), 9)
        self.assertEqual(
            [
                (call["name"], call["args"].get("result", 0), "failed" in call["args"])
                for call in calls
            ],
            [(name, int(result), result != "0") for name, result in printed],
        )

        self.assertEqual(named(calls, "hipMemcpy")["args"]["type"], "memory_transfer")
        self.assertEqual(named(calls, "hipModuleLoad")["args"]["type"], "module_load")
        self.assertEqual(shape(named(calls, "hipExtModuleLaunchKernel")), [4, 1, 1, 64, 1, 1])

    def test_libraries_that_python_opened_apart_keep_their_own_runtimes(self):
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).run(b'captures')"
        script += "; ctypes.CDLL(sys.argv[2]).run()"
        modules = PROGRAMS / "libhip_module.so", PROGRAMS / "libreal_hip_module.so"
        done = self.run_traced(sys.executable, "-c", script, *modules)

        self.assertEqual(done.stdout, self.run_program(PROGRAMS / "real_hip_job").stdout)
        self.assertEqual(done.stderr.count("two HIP runtimes"), 1)
        events = self.timeline()
        self.assertCountEqual(names_on_gpu(events), ["before", "beside", "HIP graph"])
        self.assertEqual(named(events, "hipMalloc")["cat"], "hip_runtime")

    def test_the_preloaded_library_needs_only_the_c_library(self):
        listing = self.run_program("readelf", "-d", MODULES / "libgputap-preload.so").stdout
        needed = re.findall(r"NEEDED.*\[(.*)\]", listing)
        self.assertEqual([name for name in needed if not re.match(r"libc\.|libdl\.|ld", name)], [])


@needs("liblookup_first.so", "build without sanitizers")
class Lookups(InjectCase):
    def test_dlsym_still_knows_its_caller_and_finds_no_wrapper_without_a_library(self):
        script = """if True:
            import ctypes, sys
            library = ctypes.CDLL(sys.argv[1])
            found = [library.can_find(name.encode()) for name in sys.argv[2:]]
            print(library.count_copies(), *found)
        """
        names = "can_find", "absent", "hipMalloc", "cuptiSubscribe", "hsa_init"
        command = sys.executable, "-c", script, PROGRAMS / "liblookup_first.so", *names
        self.assertEqual(self.run_program(*command).stdout, "2 1 0 0 0 0\n")
        self.assertEqual(self.run_traced(*command).stdout, "2 1 0 0 0 0\n")


@needs("hip_job", "HIP toolkit")
class StandIn(InjectCase):
    def trace(self, scenario, **variables):
        self.output = self.run_traced(PROGRAMS / "hip_job", scenario, **variables)
        self.assertEqual(self.output.stderr, "")
        return self.timeline()

    def check_work(self, events):
        """In microseconds. Only work that was queued has an exact time."""
        for name, duration in {
            "void scale<float>(float*)": 2000,
            "module": 3000,
            "Memcpy HtoD (Pinned -> Device)": BYTES / 4 * US_PER_BYTE,
            "Memset (Device)": BYTES / 8 * US_PER_BYTE,
        }.items():
            self.assertAlmostEqual(named(events, name)["dur"], duration, delta=1)
            self.assertEqual(named(events, name)["track"], named(events, "large")["track"])

        # The time that its code took to load is not the kernel's.
        self.assertAlmostEqual(named(events, "large")["dur"], 400_000, delta=100_001)
        self.assertEqual(shape(named(events, "void scale<float>(float*)")), [2, 3, 4, 64, 1, 1])
        self.assertEqual(shape(named(events, "module")), [5, 6, 7, 8, 9, 10])

        copy = named(events, "Memcpy DtoH (Device -> Pageable)")
        self.assertEqual((copy["args"]["bytes"], copy["track"]), (BYTES / 2, "GPU 0 stream 0"))
        self.assertEqual(copy["args"]["direction"], "device_to_host")
        self.assertNotIn(
            named(events, "own")["track"], (copy["track"], named(events, "large")["track"])
        )
        self.assertEqual(named(events, "second device")["track"], "GPU 1 stream 0")
        self.assertRegex(named(events, "other device's stream")["track"], "^GPU 0")

        calls = {e["args"]["correlation"]: e for e in events if e["cat"] == "hip_runtime"}
        self.assertEqual(
            Counter(calls[work["args"]["correlation"]]["name"] for work in on_gpu(events)),
            {
                "hipLaunchKernel": 5,
                "hipModuleLaunchKernel": 1,
                "hipMemcpyAsync": 1,
                "hipMemsetAsync": 1,
                "hipMemcpy": 1,
            },
        )
        self.assertEqual(sum(call["name"] == "hipLaunchKernel" for call in calls.values()), 5)

        waits = [call for call in calls.values() if call["name"] == "hipDeviceSynchronize"]
        for work in on_gpu(events):
            call = calls[work["args"]["correlation"]]
            wait = next(wait for wait in waits if wait["ts"] > call["ts"])
            self.assertGreaterEqual(work["ts"], call["ts"], work)
            self.assertLessEqual(work["ts"] + work["dur"], wait["ts"] + wait["dur"] + 1, work)

        first, second = named(events, "large"), named(events, "void scale<float>(float*)")
        self.assertAlmostEqual(second["ts"], first["ts"] + first["dur"], delta=200)

    def test_work_has_device_times_and_its_calls_id(self):
        self.check_work(self.trace("work"))

    def test_each_module_gets_its_devices_default_tap(self):
        for sources in "all", "-hip":
            job = PROGRAMS / "hip_default_tap"
            self.assertEqual(self.run_traced(job, GPUTAP_SOURCES=sources).stderr, "")

    def test_the_same_with_an_old_runtime(self):
        self.check_work(self.trace("work", **OLD))

    def test_functions_that_are_looked_up_are_traced(self):
        events = self.trace("looks_up")
        self.assertEqual(names_on_gpu(events), ["by address", "by dlsym"])
        self.assertEqual(shape(named(events, "by address")), [5, 6, 7, 8, 9, 10])
        self.assertGreaterEqual(named(events, "by address")["dur"], 2999)
        self.assertEqual(
            named(events, "by address")["args"]["correlation"],
            named(events, "hipModuleLaunchKernel")["args"]["correlation"],
        )
        # Events cannot time the third launch.
        self.assertEqual(self.report(TRACES)["loss"]["dropped"], 1)

    @needs_sdk
    def test_the_sdk_times_each_launch_once(self):
        self.check_work(self.trace("work", **WITH_SDK))
        self.setUp()
        events = self.trace("looks_up", **WITH_SDK)
        self.assertCountEqual(
            [(event["name"], event["dur"]) for event in on_gpu(events)],
            [("by address", 3000), ("by dlsym", 3000), ("by pointer", 1000)],
        )
        self.assertIn("Nothing was lost", self.gputap("report", TRACES).stdout)

    @needs_sdk
    def test_the_sdk_times_a_graphs_nodes_and_kernels_that_bypass_hip(self):
        events = self.trace("replays", **WITH_SDK)
        self.assertEqual(self.output.stdout, "0\n")  # it leaves no variable for children
        self.assertCountEqual(names_on_gpu(events), ["alone", *NODES, "past HIP"])
        self.assertEqual(named(events, "past HIP")["track"], "GPU 0")
        self.assertEqual(named(events, NODES[1])["args"]["bytes"], BYTES / 16)
        for node in NODES:
            self.assertEqual(named(events, node)["track"], named(events, "alone")["track"])
            self.assertEqual(
                named(events, node)["args"]["correlation"],
                named(events, "hipGraphLaunch")["args"]["correlation"],
            )
        self.assertEqual(self.report(TRACES)["open_spans"], [])

    @needs_sdk
    def test_with_the_sdk_a_running_kernel_or_graph_is_open(self):
        self.trace("persists", **WITH_SDK)
        for report in (json.loads(self.output.stdout), self.report(TRACES)):
            self.assertEqual([row["name"] for row in report["open_spans"]], ["persistent()"])

        self.setUp()
        self.trace("replays", TEST_HANGS="1", **WITH_SDK)
        report = self.report(TRACES)
        self.assertEqual([row["name"] for row in report["open_spans"]], ["HIP graph"])
        self.assertEqual(counts(report)["first node"], 1)

    @needs_sdk
    def test_what_the_sdk_drops_is_counted_once(self):
        self.trace("work", STAND_IN_SDK_DROPS="5", **WITH_SDK)
        self.assertEqual(self.report(TRACES)["loss"]["dropped"], 5)

    @needs_sdk
    def test_the_programs_own_tool_is_never_kept_out_of_the_sdk(self):
        self.assertIn("first node", names_on_gpu(self.trace("profiles", **WITH_SDK)))
        self.assertEqual(self.output.stdout, "own tool\n1\n")

        self.setUp()
        events = self.trace("profiles", TEST_REGISTERS_LATE="1", **WITH_SDK)
        self.assertCountEqual(names_on_gpu(events), ["alone", "HIP graph"])
        self.assertEqual(self.output.stdout, "own tool\n1\n")

    @needs_sdk
    def test_events_time_the_work_wherever_the_sdk_cannot(self):
        for variables in (
            WITHOUT_SDK,
            {**WITH_SDK, "STAND_IN_SDK_VERSION": "600"},
            {**WITH_SDK, "STAND_IN_HSA_NO_TOOLS": "1"},
            {**WITH_SDK, "ROCPROFILER_REGISTER_ENABLED": "0"},
        ):
            self.setUp()
            events = self.trace("replays", **variables)
            self.assertCountEqual(names_on_gpu(events), ["alone", "HIP graph"])

    def test_errors_stay_the_programs_and_untimed_work_is_counted(self):
        for variables in ({}, OLD):
            self.setUp()
            events = self.trace("errors", **variables)
            self.assertEqual(names_on_gpu(events), ["good"])
            self.assertEqual(
                [
                    (event["args"].get("kernel"), event["args"].get("result"))
                    for event in events
                    if event["name"] == "hipLaunchKernel"
                ],
                [("bad stream", 400), ("empty()", 9), ("behind an error", None), (None, None)],
            )
            report = self.report(TRACES)
            self.assertEqual((report["loss"]["dropped"], report["open_spans"]), (1, []))

    def test_a_capture_gets_no_event_and_its_graph_is_timed(self):
        events = self.trace("captures")
        self.assertCountEqual(names_on_gpu(events), ["before", "beside", "HIP graph"])
        self.assertGreaterEqual(named(events, "HIP graph")["dur"], 4000)
        (captured,) = (event for event in events if event["args"].get("captured"))
        self.assertEqual(captured["args"]["kernel"], "captured")
        self.assertEqual(self.report(TRACES)["loss"]["dropped"], 0)

    def test_a_running_kernel_is_open_and_holds_nothing_back(self):
        self.trace("persists")
        for report in (json.loads(self.output.stdout), self.report(TRACES)):
            self.assertEqual([row["name"] for row in report["open_spans"]], ["persistent()"])
            self.assertEqual(counts(report)["beside"], 1)

    def test_no_event_is_used_after_a_reset_a_fork_or_exit(self):
        events = self.trace("ends")
        self.assertEqual(names_on_gpu(events), ["before reset", "after reset"])
        # Both processes run the exit handler.
        self.assertEqual(counts(self.report(TRACES))["hipLaunchKernel"], 3 + 1 + 2)
        self.assertEqual(self.report(TRACES)["loss"]["dropped"], 1 + 1 + 2)

    def test_work_that_two_threads_put_on_one_stream_at_once_is_untimed(self):
        events = self.trace("interleaves")
        self.assertCountEqual(names_on_gpu(events), ["ahead", "other stream", "after"])
        self.assertEqual(self.report(TRACES)["loss"]["dropped"], 2)

    def test_the_pool_is_bounded(self):
        self.run_traced(PROGRAMS / "hip_job", "floods", GPUTAP_WHEN_FULL="wait")
        report = self.report(TRACES)
        self.assertEqual(counts(report)["hipLaunchKernel"], 17001)
        self.assertEqual(report["loss"]["dropped"], 17001 - 16384)

    def check_transfer(self, report, launches):
        (stall,) = report["stalls"]
        self.assertEqual((stall["transfer"], stall["site"]), ("weights", "await"))
        self.assertAlmostEqual(stall["transfer_ns"], BYTES * 32, delta=1000)
        self.assertAlmostEqual(stall["stall_ns"], BYTES * 32, delta=1000)

        # The tap's own allocations and upload are not among them.
        self.assertEqual(
            {name: count for name, count in counts(report).items() if name.startswith("hip")},
            {
                "hipMalloc": 1,
                "hipHostMalloc": 1,
                "hipLaunchKernel": launches,
                "hipMemcpyAsync": 1,
                "hipStreamSynchronize": 1,
            },
        )

    def test_a_transfer_takes_its_copys_device_time(self):
        self.trace("transfers")
        self.check_transfer(self.report(TRACES), launches=2)

    def test_gt_init_traces_a_program_that_links_the_wrappers(self):
        done = self.run_program(PROGRAMS / "hip_linked_job", "transfers", GPUTAP_TRACE="own.gtap")
        self.assertEqual(done.stderr, "")
        self.check_transfer(self.report("own.gtap"), launches=1)

    def test_gt_init_says_if_they_are_missing(self):
        done = self.run_program(PROGRAMS / "hip_job", "transfers")
        self.assertRegex(done.stderr, r"\Agputap: HIP is not traced: link libgputap-preload.*\n\Z")

    def test_the_source_can_be_left_out(self):
        self.run_traced(PROGRAMS / "hip_job", "errors", GPUTAP_SOURCES="-hip")
        self.assertEqual(list(self.folder.rglob("*.gtap")), [])
