"""What the verdict makes of the benchmarks' JSON. The figures here are made up."""

import json
import re

from support import BUILD, CUDA_STAND_IN, ROOT, Case, needs_cuda

NAMES = dict(re.findall(r'#define (\w+) "(.*)"', (ROOT / "bench/gpu/figure_names.h").read_text()))

FIGURES = {
    ("GEMM", "NOISE"): -0.05,
    ("GEMM", "BY_TILE"): 0.2,
    ("GEMM", "ACCUMULATED"): 2.5,
    ("LAUNCH", "NOISE"): 20,
    ("LAUNCH", "GPUTAP"): 990,
    ("LAUNCH", "DEVICE_STORE"): 100,
    ("LAUNCH", "HOST_STORE"): 400,
    ("MEGAKERNEL", "DEVICE_STORE"): 4,
    ("MEGAKERNEL", "HOST_STORE"): 5,
    ("STREAMING", "DEVICE_STORE"): 0,
    ("STREAMING", "HOST_STORE"): 0.5,
    ("COPIER_THREAD", "LONGEST_GAP"): 195,
    ("COPIER_THREAD", "ADDED_PAUSE"): 0,
    ("COPIER_PROCESS", "LONGEST_GAP"): 6,
    ("COPIER_PROCESS", "ADDED_PAUSE"): 3,
}


def rows_of(figures):
    return [
        {"group": NAMES[f"GROUP_{group}"], "name": NAMES[f"FIGURE_{name}"], "median": median}
        for (group, name), median in figures.items()
    ]


class Verdict(Case):
    def judge(self, rows, *other_files, smoke=False):
        document = {"device": "a made-up GPU", "smoke": smoke, "figures": rows}
        (self.folder / "figures.json").write_text(json.dumps(document))
        return self.run_program(BUILD / "gpu/verdict", *other_files, "figures.json")

    def test_each_target_is_judged_against_its_limit_and_the_noise(self):
        text = self.judge(rows_of(FIGURES)).stdout
        self.assertRegex(text, r"by tile: \+0.20%, with noise of 0.05%.* 0.5% is met\n")
        self.assertRegex(text, r"accumulated: \+2.50%.* 2% is MISSED\n")
        self.assertRegex(text, r"launch: \+990.00 ns.* 1000 ns is too close to call\n")

    def test_a_run_that_lost_spans_meets_no_target(self):
        (lost,) = rows_of({("GEMM", "BY_TILE"): 12})
        lost["name"] += NAMES["SUFFIX_MISCOUNTED"]
        self.assertRegex(self.judge([*rows_of(FIGURES), lost]).stdout, "by tile: .* is void")

    def test_the_pool_goes_by_the_difference_between_the_two_stores(self):
        self.assertIn("should stay in mapped host memory", self.judge(rows_of(FIGURES)).stdout)

        text = self.judge(rows_of({**FIGURES, ("MEGAKERNEL", "HOST_STORE"): 7})).stdout
        self.assertRegex(text, "thread: .*; unreliable\n.*not measured\n.*; reliable\n")
        self.assertIn("should move to device memory", text)

    def test_what_is_missing_or_unreadable_is_not_guessed(self):
        (self.folder / "cut.json").write_text('{"smoke": false, "figures": [')
        done = self.judge([], "cut.json", "absent.json")
        self.assertRegex(done.stderr, "cut.json is left out.*\n.*absent.json is left out")
        self.assertEqual(done.stdout.count("not measured"), 9)
        self.assertIn("undecided", done.stdout)

    def test_a_smoke_test_gets_no_verdict(self):
        self.assertRegex(self.judge(rows_of(FIGURES), smoke=True).stdout, "^There is no verdict")

    @needs_cuda
    def test_it_finds_the_figures_that_the_benchmarks_write(self):
        steps = ("launch", "megakernel", "streaming")
        command = (BUILD / "gpu/cuda/bench", *steps, "--smoke", "--json", "real.json")
        self.run_program(*command, LD_LIBRARY_PATH=str(CUDA_STAND_IN))

        text = self.judge(json.loads((self.folder / "real.json").read_text())["figures"]).stdout
        self.assertEqual(len(re.findall(r": [+-]\d", text)), 4, text)
