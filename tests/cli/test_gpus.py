"""One process that drives several GPUs."""

import json

from support import Case
from support.kineto import span

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def on(gpu, name, start, duration, category="kernel", stream=7):
    return {**span(category, name, start, duration, stream, device=gpu), "pid": gpu}


class Gpus(Case):
    def read(self, events):
        (self.folder / "trace.json").write_text(json.dumps(events))
        return self.report("trace.json")

    def test_one_gpus_compute_does_not_hide_anothers_collective_or_copy(self):
        report = self.read(
            [
                span("user_annotation", "ProfilerStep#1", 0, 2000, 1),
                on(5, ALL_REDUCE, 100, 800),
                on(5, "Memcpy HtoD", 900, 200, "gpu_memcpy"),
                on(2, "gemm", 100, 1000),
            ]
        )
        (rank,) = report["ranks"]

        self.assertEqual(
            [(g["device"], g["busy_ns"], g["exposed_communication_ns"]) for g in rank["gpus"]],
            [(2, 1_000_000, 0), (5, 1_000_000, 800_000)],
        )
        for key, total in rank["gpu"].items():
            self.assertEqual(total, sum(gpu[key] for gpu in rank["gpus"]), key)
        self.assertEqual(rank["steps"][0]["gpu"], rank["gpu"])
        self.assertEqual(rank["efficiency"], 1)

        finding = report["findings"][0]
        self.assertEqual(
            (finding["id"], finding["site"], finding["cost_ns"], finding["share"]),
            ("exposed_communication", ALL_REDUCE, 400_000, 0.4),
        )
        self.assertIn("sums over 2 GPUs", finding["evidence"])

        text = self.gputap("report", "trace.json").stdout
        self.assertIn("on each of 2 GPUs: 50% compute, 40% exposed communication", text)
        self.assertIn("By GPU", text)

    def test_gpus_that_take_turns_are_each_idle(self):
        (rank,) = self.read([on(i % 4, "layer", 1000 * i, 1000) for i in range(1, 9)])["ranks"]

        self.assertEqual(
            [(g["busy_ns"], g["idle_ns"], g["idle"]["unknown_ns"]) for g in rank["gpus"]],
            [(2_000_000, 3_000_000, 3_000_000)] * 4,
        )
        self.assertEqual(sum(rank["idle"].values()), rank["gpu"]["idle_ns"])

    def test_streams_of_one_gpu_still_overlap(self):
        (rank,) = self.read([on(3, "gemm", 10, 90), on(3, ALL_REDUCE, 50, 60, stream=9)])["ranks"]

        self.assertEqual([gpu["exposed_communication_ns"] for gpu in rank["gpus"]], [10_000])
