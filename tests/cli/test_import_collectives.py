"""Bandwidth and stragglers from the NCCL kernels in PyTorch traces."""

import json
import random

from support import Case, named
from support.kineto import span

RANKS = 4
KERNEL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
METADATA = {
    "Collective name": "allreduce",
    "dtype": "Float",
    "In msg nelems": 1000,
    "Group size": RANKS,
    "Process Group Name": "0",
    "Process Group Ranks": "[0, 1, 2, 3]",
}


def job(late=None, seed=0, facts=lambda step: {}):
    """Each rank's kernels for 60 steps. They end 100 us after the last rank has come."""
    chance = random.Random(seed)
    ranks, now = [[] for _ in range(RANKS)], 1000
    for step in range(60):
        now += chance.randrange(1000, 5000)
        starts = [now + chance.randrange(50) + 400 * (rank == late) for rank in range(RANKS)]
        now = max(starts) + 100
        for events, start in zip(ranks, starts, strict=True):
            events.append(span("kernel", KERNEL, start, now - start, **facts(step)))
    return ranks


class Collectives(Case):
    def read(self, ranks):
        for rank, events in enumerate(ranks):
            trace = {"traceEvents": events, "distributedInfo": {"rank": rank, "world_size": RANKS}}
            (self.folder / f"{rank}.json").write_text(json.dumps(trace))
        done = self.gputap("report", "--json", ".")
        self.warnings = done.stderr
        return json.loads(done.stdout)

    def blamed(self, ranks):
        return [
            (finding["id"], finding.get("rank"))
            for finding in self.read(ranks)["findings"]
            if finding["id"] in ("straggler", "hang", "collective_mismatch")
        ]

    def test_the_late_rank_is_found_wherever_the_traces_begin_and_end(self):
        forms = {
            "by order": lambda step: {},
            "by group and order": lambda step: METADATA,
            "by sequence": lambda step: {**METADATA, "Seq": 9000 + 7 * step},
        }
        for form, facts in forms.items():
            for late in (2, None):
                with self.subTest(form, late=late):
                    ranks = job(late, facts=facts)
                    cut = [ranks[0][3:], ranks[1][:-5], ranks[2][1:-2], ranks[3][6:]]
                    self.assertEqual(self.blamed(cut), [("straggler", 2)] if late else [])
                    self.assertEqual(self.warnings, "")

    def test_a_collective_of_impossible_length_costs_only_itself(self):
        ranks = job()
        ranks[1][-1]["dur"] = 2_400_000_000_000_000
        report = self.read(ranks)
        self.assertEqual(report["loss"]["over_limit"], 1)
        self.assertEqual(named(report["collectives"], "AllReduce")["count"], RANKS * 60 - 1)

    def test_clocks_need_not_agree(self):
        ranks = job(late=1)
        for event in ranks[3]:
            event["ts"] += 7_000_000
        self.assertEqual(self.blamed(ranks), [("straggler", 1)])
        self.assertEqual(self.read(ranks)["ranks"][3]["clock"]["offset_ns"], -7_000_000_000)

    def test_ranks_that_did_not_run_together_are_not_compared(self):
        self.assertEqual(self.blamed([*job(seed=1)[:3], job(late=0, seed=2)[0]]), [])
        self.assertIn("3.json: some of its collectives could not be matched", self.warnings)

    def test_a_long_last_kernel_is_no_hang_and_other_sizes_no_mismatch(self):
        ranks = job(facts=lambda step: {**METADATA, "Seq": step})
        ranks[0][-1]["dur"] = 600_000_000
        del ranks[1][-1]
        ranks[2][5]["args"]["In msg nelems"] = 999
        self.assertEqual(self.blamed(ranks), [])

    def test_bandwidth_leaves_out_kernels_of_unknown_size(self):
        events = [span("kernel", KERNEL, 10, 50), span("kernel", KERNEL, 100, 2, **METADATA)]
        (row,) = self.read([events])["collectives"]
        self.assertEqual((row["count"], row["total_ns"], row["bytes"]), (2, 52000, 4000))
        self.assertAlmostEqual(row["algorithm_bytes_per_second"], 2e9, delta=1)
        self.assertAlmostEqual(row["bus_bytes_per_second"], 3e9, delta=1)

    def test_an_export_keeps_the_table_of_collectives(self):
        self.read([[span("kernel", KERNEL, 10, 50)]])
        self.gputap("export", "--format", "chrome", "-o", "out", "0.json")
        (row,) = self.report("out")["collectives"]
        self.assertEqual((row["name"], row["count"], row["total_ns"]), ("AllReduce", 1, 50000))

    def test_the_launching_call_gives_the_function_and_the_size(self):
        def shapes(*dimensions):
            return {"Input Dims": [list(dimensions)], "Input type": ["c10::BFloat16"]}

        gather = {**METADATA, "Collective name": "_allgather_base", "Out msg nelems": 4000}
        calls = [
            ("nccl:all_to_all", shapes(8, 100)),
            ("nccl:_reduce_scatter_base", shapes(400)),
            ("record_param_comms", gather),
        ]
        events = []
        for number, (name, facts) in enumerate(calls, 1):
            events += [
                span("kernel", "ncclKernel_SendRecv", 1000 * number, 5, correlation=number),
                span("cuda_runtime", "cudaLaunchKernel", 100 * number, 1, 9, correlation=number),
                span("user_annotation", name, 100 * number - 5, 20, 9, **facts),
            ]

        report = self.read([events])
        self.assertEqual(named(report["collectives"], "SendRecv")["count"], 3)
        self.assertEqual(
            {row["name"]: row["bytes"] for row in report["collectives_by_size"]},
            {"AllToAll": 1600, "ReduceScatter": 800, "AllGather": 16000},
        )
