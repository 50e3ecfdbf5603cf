"""Collectives with no sequence numbers are matched only where their sizes and times agree."""

import random

from support.profiles import CUSTOM, NCCL, Process, Profiles, findings, group, stragglers, waits_us


def sized(process, sizes):
    for kernel, size in zip(process.kernels("nccl"), sizes, strict=True):
        kernel["args"] |= {"Collective name": "allreduce", "dtype": "Float", "In msg nelems": size}


class Matching(Profiles):
    def assert_no_verdict(self, report):
        self.assertEqual(stragglers(report), [])
        self.assertFalse(any(waits_us(report)))
        self.assertTrue(any(rank.get("unmatched_collectives") for rank in report["ranks"]))
        self.assertIn("whose sizes or times match no other rank's", self.text())
        self.assertNotIn("came last", self.text())

    def test_a_call_that_is_missing_anywhere_costs_only_itself(self):
        for seed in (None, 1):
            for rank, place in ((0, 3), (1, 3), (0, 10), (1, 10), (0, 17)):
                with self.subTest(seed=seed, rank=rank, place=place):
                    ranks = group(seed=seed)
                    ranks[rank].drop([ranks[rank].kernels("nccl")[place]])
                    report = self.read(*ranks)
                    self.assertEqual((stragglers(report), waits_us(report)), ([1], [19 * 600, 0]))

    def test_the_same_if_the_clocks_are_far_apart(self):
        for kernel in (NCCL, CUSTOM):
            for offset in (-3_000_000, 430, 86_400_000_000):
                with self.subTest(kernel, offset=offset):
                    ranks = group(seed=2, kernel=kernel)
                    ranks[0].drop([ranks[0].kernels(kernel)[10]])
                    report = self.read(ranks[0], ranks[1].shift(offset), world=8)
                    self.assertEqual((stragglers(report), waits_us(report)), ([1], [19 * 600, 0]))

    def test_calls_of_two_lengths_that_are_out_of_step_show_no_wait(self):
        ranks = [Process(0), Process(1)]
        for process in ranks:
            for step in range(process.rank, 40 + process.rank):
                length = 700 if step % 2 else 100
                process.launch(NCCL, 2000 + 1000 * step - length, length)
        report = self.read(*ranks)
        self.assertEqual((stragglers(report), waits_us(report)), ([], [0, 0]))

        ranks[1].shift(5_300)
        self.assert_no_verdict(self.read(*ranks))

    def test_ranks_that_were_traced_at_different_times(self):
        for steps in (1, 3, 20):
            for seeds in ((None, None), (1, 2)):
                with self.subTest(steps=steps, seeds=seeds):
                    first, _ = group(steps=steps, seed=seeds[0])
                    _, second = group(steps=steps, seed=seeds[1], start=5_000_000)
                    report = self.read(first, second)
                    self.assert_no_verdict(report)
                    if "exposed_communication" in findings(report):
                        self.assertIn("record the same steps", self.text())

    def test_unrelated_ranks_are_never_matched_by_chance(self):
        for seed in range(40):
            steps = (4, 10, 30, 100)[seed % 4]
            first, second = group(steps=steps, seed=seed)[0], group(steps=steps, seed=~seed - 99)[1]
            self.assertEqual(waits_us(self.read(first, second.shift(137))), [0, 0], seed)

    def test_calls_of_other_sizes_or_functions(self):
        ranks = group()
        sized(ranks[0], [1000] * 20)
        sized(ranks[1], [4000] * 20)
        self.assert_no_verdict(self.read(*ranks))
        self.assert_no_verdict(self.read(group()[0], group(kernel="ncclDevKernel_AllGather")[1]))

    def test_sizes_tell_which_calls_go_together_when_the_times_cannot(self):
        ranks = group()
        for process in ranks:
            sized(process, range(100, 120))
        report = self.read(ranks[0], ranks[1].shift(3000))
        self.assertEqual(waits_us(report), [20 * 600, 0])

    def test_a_regular_job_whose_clocks_are_a_little_apart(self):
        ranks = group()
        self.assertEqual(stragglers(self.read(ranks[0], ranks[1].shift(330))), [1])

    def test_groups_that_the_traces_do_not_state_are_kept_apart(self):
        for seed in (None, 3):
            for skew in (60, 400):
                with self.subTest(seed=seed, skew=skew):
                    first = group((0, 2), 2, CUSTOM, seed=seed)
                    second = group((1, 3), None, CUSTOM, 1000 + skew, seed=seed)
                    report = self.read(*first, *second)
                    self.assertEqual(stragglers(report), [2])
                    self.assertEqual(waits_us(report), [20 * 600, 0, 0, 0])

    def write_without_ranks(self, processes):
        for process in processes:
            self.write(f"job/{'abcd'[process.rank]}.json", process.trace(world=None))
        self.job = "job"
        return self.report("job")

    def test_files_with_no_rank_are_compared_if_their_times_agree(self):
        for kernel in (NCCL, CUSTOM):
            report = self.write_without_ranks(group(range(3), kernel=kernel))
            self.assertEqual((stragglers(report), waits_us(report)), ([1], [12_000, 0, 12_000]))
        self.assertIn("Rank 1 (file b.json) came later", self.text())

    def test_a_rank_whose_gpu_clock_is_off_by_whole_steps(self):
        ranks = group(start=10_000)
        report = self.read(ranks[0], ranks[1].shift(-4000, ranks[1].kernels()))
        self.assertEqual((stragglers(report), waits_us(report)), ([1], [12_000, 0]))

    def test_files_with_no_rank_from_two_runs_are_not(self):
        for with_numbers in (False, True):
            ranks = group(seed=2)
            for process in ranks:
                for number, kernel in enumerate(process.kernels("nccl") if with_numbers else []):
                    kernel["args"] |= {"Collective name": "allreduce", "Seq": number + 1}
                    kernel["args"] |= {"Process Group Name": "0", "Group size": 2}
            self.assert_no_verdict(self.write_without_ranks([ranks[0], ranks[1].shift(10**7)]))

    def test_processes_with_two_gpus_each(self):
        for kernel in (NCCL, CUSTOM):
            hosts = group(kernel=kernel, gpu=0)
            for process in hosts:
                for work in process.kernels():
                    process.launch(work["name"], work["ts"], work["dur"], thread=1, gpu=1)
            report = self.read(*hosts)
            self.assertEqual((stragglers(report), waits_us(report)), ([1], [2 * 12_000, 0]))
            self.assertEqual([row["id"] for row in report["findings"]], ["straggler"])
            self.assertAlmostEqual(report["findings"][0]["share"], 0.57, delta=0.04)
            self.assertIn("the others waited 12.0 ms", self.text())

    def test_one_rank_from_each_of_two_groups(self):
        first = group((0, 1), 1, CUSTOM)[0]
        second = group((2, 3), None, CUSTOM, 1300)[0]
        self.assert_no_verdict(self.read(first, second, world=4))

    def test_nobody_is_blamed_for_a_collective_that_the_late_rank_lacks(self):
        ranks = group((0, 1, 2), late=2)
        for kernel in ranks[1].kernels("nccl"):
            kernel["ts"] += 50
            kernel["dur"] -= 50
        ranks[2].drop(ranks[2].kernels()[20:])
        came_last = [rank["arrivals"]["came_last"] for rank in self.read(*ranks)["ranks"]]
        self.assertEqual(came_last, [0, 0, 10])

    def test_a_long_noisy_trace_whose_clocks_drift(self):
        chance = random.Random(4)
        ranks = group(steps=3000, seed=4)
        for event in ranks[1].events:
            event["ts"] = round(event["ts"] * (1 + 60e-6) + 2500 + chance.uniform(-3, 3), 3)
        report = self.read(*ranks)
        self.assertEqual(stragglers(report), [1])
        self.assertEqual(report["ranks"][1]["arrivals"]["came_last"], 3000)

    def test_the_text_names_a_late_rank_with_too_few_collectives_for_a_finding(self):
        self.assertEqual(stragglers(self.read(*group(steps=3))), [])
        self.assertIn(
            "Rank 1 came last to 3 of 3 collectives, and the others waited 1.80 ms", self.text()
        )

    def test_profilers_that_started_apart_are_not_communication(self):
        for skew in (5_000, 2_000_000):
            ranks = group(late=None, start=skew + 1000)
            collective = ranks[0].kernels()[1]
            ranks[0].shift(-skew, ranks[0].events[:4])
            collective["dur"] += skew
            report = self.read(*ranks)
            self.assertEqual(report["bottleneck"], "computation")
            self.assertEqual(report["ranks"][1]["arrivals"]["started_late_ns"], skew * 1000)
            self.assertIn("waiting for other ranks' traces to start", self.text())
