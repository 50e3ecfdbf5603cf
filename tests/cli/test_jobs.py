"""The inputs in ../shared/traces/jobs, and the operators of the real jobs beside them."""

import json

from support import REAL_TRACES, Case, named, needs_real_traces

JOBS = REAL_TRACES / "jobs"


def value_at(report, path):
    for key in path.split("."):
        report = report[int(key) if key.isdigit() else key]
    return report


def path_share(report, part):
    path = report["critical_path"]
    return path["parts"][part] / path["length_ns"]


@needs_real_traces
class Jobs(Case):
    def test_every_expected_value(self):
        expected = json.loads((JOBS / "expected.json").read_text())
        self.assertTrue(expected)
        for name, values in expected.items():
            with self.subTest(name):
                report = self.report(JOBS / name)
                self.assertEqual({path: value_at(report, path) for path in values}, values)

    def test_jax_on_eight_gpus(self):
        (rank,) = self.report(JOBS / "jax-8gpu.json.gz")["ranks"]
        self.assertEqual((rank["gpu"]["kernels"], len(rank["gpus"])), (235, 8))

    def test_cycles_and_a_front_end_are_no_ranks(self):
        for name in ("two-cycles", "iteration-folders", "vllm-frontend"):
            report = self.report(JOBS / name)
            (finding,) = report["findings"]
            self.assertEqual((len(report["ranks"]), finding["rank"]), (2, 1))
            self.assertGreater(finding["share"], 0.5)

    def test_unrecorded_graphs_are_not_the_hosts_fault(self):
        report = self.report(JOBS / "graph-unrecorded.json")
        (rank,) = report["ranks"]
        self.assertEqual(len(report["findings"]), 1)
        self.assertLess(rank["idle"]["host_ns"], rank["gpu"]["idle_ns"] / 20)

    def test_long_gaps_are_named(self):
        for name, length in (("long-gap.json", "6.00 ms"), ("sglang-decode.json.gz", "463 ms")):
            self.assertIn(f"lasts {length}", self.report(JOBS / name)["findings"][0]["evidence"])

    def test_polling_and_a_shifted_clock_leave_the_path_on_the_gpu(self):
        for name in ("host-spin-wait.json", "gpu-shifted.json"):
            self.assertGreater(path_share(self.report(JOBS / name), "compute_ns"), 0.9)

    def test_a_late_start_is_not_communication(self):
        text = self.gputap("report", JOBS / "start-skew").stdout
        self.assertIn("2% exposed communication, 68% waiting", text)
        self.assertNotIn("exposed_communication", text)

    def test_an_operators_own_gpu_time(self):
        operators = self.report(REAL_TRACES / "nccl-metadata")["operators"]
        own_ns = named(operators, "aten::convolution_backward")["self_gpu_ns"]
        self.assertEqual(round(own_ns / 1000), 39_529)

    def test_the_hosts_time_on_the_path_has_names(self):
        for name in ("dlrm-8rank", "nccl-metadata", "large"):
            path = self.report(REAL_TRACES / name)["critical_path"]
            rows = [row for row in path["longest"] if row["part"] == "host" and "name" in row]
            self.assertGreater(sum(row["ns"] for row in rows), 0.9 * path["parts"]["host_ns"], name)
