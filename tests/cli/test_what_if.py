"""The verdict and the estimates, as `gputap report` and `gputap top` give them."""

from support import Case
from support.kernels import Event, pipeline, write_kernels

TILES = 200


class WhatIf(Case):
    def setUp(self):
        super().setUp()
        self.trace = write_kernels(self.folder / "job.gtap", pipeline(TILES))

    def gains(self, report):
        return {(row["site"], row["factor"]): row["gain_ns"] for row in report["what_if"]}

    def test_the_json_has_the_gains_that_the_arithmetic_gives(self):
        report = self.report("--what-if", "load=4,mma=0.25", self.trace)
        load_ns = sum(event.duration for event in pipeline(TILES) if event.name == "load")
        gains = self.gains(report)
        self.assertAlmostEqual(gains["load", 2], load_ns / 2, delta=100)
        self.assertAlmostEqual(gains["mma", 2], 0, delta=400)
        self.assertAlmostEqual(gains["load", 4], load_ns - 400 * TILES, delta=0.02 * load_ns)
        self.assertAlmostEqual(gains["mma", 0.25], load_ns - 1600 * TILES, delta=0.02 * load_ns)

        by_factor = {row["factor"]: row for row in report["what_if"] if row["site"] == "load"}
        self.assertEqual((by_factor[2]["advised"], by_factor[2]["next_site"]), (True, "load"))
        self.assertEqual((by_factor[4]["advised"], by_factor[4]["next_site"]), (False, "mma"))
        self.assertEqual(report["findings"][0]["site"], "load")
        self.assertEqual(report["critical_path"]["longest"][0]["name"], "load")

    def test_the_text_has_the_prediction_and_the_tables(self):
        text = self.gputap("report", self.trace).stdout
        self.assertRegex(
            text, r"^Primary bottleneck: computation, in load,.*\nPrediction: with load"
        )
        self.assertRegex(text, r"gemm +load 2x as fast +105 us +49% +load")
        self.assertRegex(text, r"gemm +consumer +1 +38% +62%")
        self.assertRegex(text, r"consumer +wait_tile +62% +the result of load +loader")

    def test_top_gives_the_same_prediction(self):
        prediction = self.report(self.trace)["kernels"][0]["prediction"]
        frame = " ".join(self.gputap("top", self.trace).stdout.split())
        self.assertIn(f"Limit: load. {prediction}", frame)

    def test_each_rank_of_a_folder_has_its_own_estimates(self):
        (self.folder / "job").mkdir()
        for rank, load_ns in enumerate((1000, 3000)):
            write_kernels(self.folder / f"job/{rank}.gtap", pipeline(TILES, load_ns=load_ns), rank)
        rows = self.report("--what-if", "load=1.5", "job")["what_if"]
        gains = {row["rank"]: row["gain_ns"] for row in rows if row["factor"] == 1.5}
        self.assertAlmostEqual(gains[1] - gains[0], 2000 * TILES / 3, delta=100)

    def test_a_kernel_with_one_role_has_the_table_on_request(self):
        events = [Event("work", "scan", start=100 * i, duration=90) for i in range(10)]
        trace = write_kernels(self.folder / "one.gtap", events)
        self.assertNotIn("By role", self.gputap("report", trace).stdout)
        self.assertIn("(runs scan)", self.gputap("report", "--by", "role", trace).stdout)
        self.assertEqual(self.gains(self.report(trace)), {("scan", 2): 450})

    def test_a_lane_that_goes_back_and_forth_between_roles_gets_no_estimate(self):
        events = [Event("claim", "claim", role=role) for role in "ab"]
        for i in range(20):
            events.append(Event("work", "ab"[i % 2], role="ab"[i % 2], start=100 * i, duration=99))
        report = self.report(write_kernels(self.folder / "roles.gtap", events))
        self.assertEqual(report["what_if"], [])
        self.assertIn("change roles", report["kernels"][0]["no_estimate"])

    def test_a_request_that_cannot_be_met_is_an_error_that_says_why(self):
        for request, cause in (
            ("lod=2", 'no estimate can be made for "lod": no kernel'),
            ("wait_tile=2", "name the stage that it waits for"),
            ("load", "expected SITE=FACTOR"),
            ("load=0", "expected SITE=FACTOR"),
            ("load=nan", "expected SITE=FACTOR"),
            ("=2", "expected SITE=FACTOR"),
            (",".join(["load=3"] * 17), "more than 16"),
        ):
            with self.subTest(request):
                done = self.gputap("report", "--what-if", request, self.trace, status=2)
                self.assertIn(cause, done.stderr)
