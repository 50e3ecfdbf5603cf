"""The HTML report in a real browser, worked with real pointer and key events."""

from support import BUILD
from support.browser import CONTROL
from support.lanes import LANE_RECORDS, REFILLS, repeated, tiles, write_lanes
from support.page import Page
from support.profiles import group
from support.timelines import launches, span, write_trace

MARKUP = "</script><b>"
SHIFT = 8


class Report(Page):
    def open_spans(self):
        events = [span(MARKUP, 0, 400), span("b<!--<script>", 500, 100), span("a", 700, 300)]
        self.open(write_trace(self.folder / "in.json", events))

    def test_characters_that_would_turn_or_hide_text_are_spelled_out(self):
        events = [span("a\u202ez\U000e0041 \\u202e שלום", 0, 400)]
        self.open(write_trace(self.folder / "in.json", events))
        (page,) = self.texts("main")
        self.assertIn(r"a\u202ez\udb40\udc41 \u202e שלום", page)
        self.assertNotIn("\u202e", page)

    def test_operators_late_ranks_and_faults_of_the_trace_are_shown(self):
        ranks = group()
        ranks[0].host(MARKUP, 990, 8)
        ranks[1].drop(ranks[1].kernels("nccl")[5:7])
        ranks[0].drop(ranks[0].kernels("nccl")[10:12], with_launches=False)
        for process in ranks:
            write_trace(self.folder / f"job/{process.rank}.json", process.events, process.rank)
        self.open("job")

        self.assertEqual(self.texts(".findings h3")[0], "Incomplete trace")
        self.assertIn("2 collectives that could not be matched", self.texts(".caution")[0])
        self.assertLessEqual({"GPU time by operator", "Late ranks"}, set(self.texts(".card > h3")))
        self.assertIn(MARKUP, self.texts(".bar-row > .clip"))
        self.press_every_tab()

    def point(self, time_us):
        """On the timeline's last track."""
        self.browser.settle()
        return self.browser.evaluate(f"""{{
            const box = pageTimeline.canvas.getBoundingClientRect();
            [Math.round(box.x + xOf(pageTimeline.view, {time_us * 1000})), box.bottom - 10] }}""")

    def picture(self):
        self.browser.settle()
        return self.browser.evaluate("pageTimeline.canvas.toDataURL()")

    def test_a_name_with_markup_stays_text(self):
        self.open_spans()
        self.assertIn(MARKUP, self.texts("#tables td"))
        self.assertIn(MARKUP, self.texts("#histograms h3"))

        self.browser.mouse("Moved", *self.point(200))
        self.assertEqual(self.texts("#tip > b, #tip dd")[:2], [MARKUP, "400 µs"])
        self.assertEqual(self.texts("td b, h3 b, #tip b b, body > b"), [])
        self.assertEqual(len(self.texts("script")), 2)

    def test_an_accumulated_span_says_that_its_position_is_not_real(self):
        self.open(write_lanes(self.folder / "sums.gtap", tiles([(40_000, 100)])))
        self.assertIn("100 × · p50 402 ns · p99 402 ns", self.texts("#histograms .note"))
        for part in ("#histograms", "#tables"):
            self.assertIn("record's mean", " ".join(self.texts(f"{part} .note")))

        self.browser.mouse("Moved", *self.point(20))
        tip = self.texts("#tip > b, #tip dd")
        self.assertEqual(tip[:4], ["k_step", "100 turns", "40.0 µs in all", "400 ns"])
        self.assertRegex(tip[-1], "^not real")
        self.assertEqual(self.texts("#cost, .warnings"), [])

    def test_a_warning_comes_before_the_findings_and_the_cost_is_shown(self):
        counters = [("counter", LANE_RECORDS, 5000), ("counter", REFILLS, 7)]
        lines = repeated("span", "k_step", 5000, 400, 400) + counters
        self.open(write_lanes(self.folder / "fast.gtap", lines))
        self.assertIn("k_step are too frequent", self.texts("#findings article")[0])
        self.assertIn("2,500,000records a second", self.texts("#cost .fact"))
        self.assertIn("7refills", self.texts("#cost .fact"))

    def test_the_pointer_zooms_and_pans(self):
        self.open_spans()
        self.assert_view(0, 1000)
        whole = self.picture()

        x, y = self.point(500)
        self.browser.drag(x, y, self.point(700)[0], modifiers=SHIFT)
        self.assert_view(500, 700)
        self.assertNotEqual(self.picture(), whole)

        self.browser.drag(*self.point(550), self.point(650)[0])
        self.assert_view(400, 600)

        x, y = self.point(550)
        self.browser.mouse("Wheel", x, y, deltaX=0, deltaY=-100, modifiers=CONTROL)
        self.assertAlmostEqual(self.point(550)[0], x, delta=2)
        self.assertGreater(self.view_us()[0], 420)

        self.click("#timeline button", "Fit")
        self.assertEqual(self.picture(), whole)

    def test_the_keyboard_zooms_pans_and_steps(self):
        self.open_spans()
        self.browser.mouse("Moved", 0, 0)
        self.browser.evaluate("document.querySelector('.scroller').focus()")
        for key, view in (("w", (150, 850)), ("ArrowRight", (255, 955)), ("0", (0, 1000))):
            self.browser.press(key)
            self.assert_view(*view)

        for key in "..f":
            self.browser.press(key)
        self.assertIn("b<!--<script> · took 100 µs", self.texts(".status")[0])
        self.assert_view(440, 660)

    def test_tables_sort_by_value_and_lead_to_the_timeline(self):
        self.open_spans()
        by_time = [MARKUP, "a", "b<!--<script>"]
        for column, names in (
            ("total", by_time),
            ("total", by_time[::-1]),
            ("name", sorted(by_time)),
        ):
            self.click("th button", column)
            self.assertEqual(self.texts("td:first-child"), names)

        self.click("#tables button", "Slowest")
        self.click("th button", "duration")
        self.click("th button", "duration")
        self.click("td button", "Show")
        self.assert_view(440, 660)

    def test_it_follows_the_theme_and_the_switch(self):
        self.browser.prefer("light")
        self.open_spans()
        light = self.picture()
        self.browser.prefer("dark")
        self.assertNotEqual(self.picture(), light)
        self.click("nav button", "◐")
        self.assertEqual(self.picture(), light)

    def test_a_recording_has_findings_first_and_then_every_section(self):
        self.run_program(BUILD / "tests/joined_job", "collectives", GPUTAP_TRACE="joined.gtap")
        inputs = ("joined.gtap", self.record(GPUTAP_SAMPLE_RATE="0.5"))
        self.open(*inputs)
        self.assertEqual(
            self.browser.evaluate("[...document.querySelectorAll('section')].map(e => e.id)"),
            [
                "findings",
                "timeline",
                "limits",
                "breakdown",
                "heat",
                "histograms",
                "bandwidth",
                "cost",
                "tables",
            ],
        )
        self.assertIn(self.report(*inputs)["findings"][0]["evidence"], self.texts(".finding p"))
        self.assertIn("Sampling left", self.texts("#timeline .caution")[0])
        self.press_every_tab()

    def test_ranks_share_the_timeline(self):
        self.open(launches(self.folder / "job"))
        self.assert_view(0, 119)
        self.assertEqual(self.texts("#timeline .caution"), [])
        self.assertEqual(self.texts("#breakdown .bar-row > .clip")[:2], ["rank 0", "rank 1"])
        self.press_every_tab()

    def test_the_breakdown_and_the_bottleneck_are_the_reports(self):
        events = [
            span("ProfilerStep#7", 0, 1000, 1, "user_annotation"),
            span("cudaMemcpyAsync", 0, 5, 1, "cuda_runtime", correlation=1),
            span("Memcpy HtoD", 10, 90, 7, "gpu_memcpy", correlation=1, bytes=1 << 20),
            span("cudaLaunchKernel", 900, 5, 1, "cuda_runtime", correlation=2),
            span("gemm", 910, 90, 7, "kernel", correlation=2),
        ]
        trace = write_trace(self.folder / "in.json", events)
        self.open(trace)
        self.assertEqual(self.texts(".primary p")[0], self.report(trace)["findings"][0]["evidence"])
        self.assertLessEqual(
            {"Why the GPU is idle", "Steps", "Critical path", "Operations by type", "Copies"},
            set(self.texts(".cards h3")),
        )
        self.assertLessEqual(
            {"810 µs", "step 7", "5.00 µs · 5.00 µs"}, set(self.texts(".bar-row span"))
        )
        self.press_every_tab()

    def test_a_trace_with_no_events_has_a_page(self):
        self.open(write_trace(self.folder / "in.json", []))
        self.assertEqual(self.texts("h2"), ["Findings", "Tables"])
        self.press_every_tab()

    def test_merged_detail_is_announced_and_counted(self):
        entry = '{"ph":"X","cat":"kernel","name":"%s","pid":0,"tid":1,"ts":%d,"dur":%d}'
        entries = ",".join(
            entry % (("gemm", 4 * i, 3) if i % 2 else ("nccl_send", 4 * i, 1))
            for i in range(400_100)
        )
        (self.folder / "many.json").write_text(f"[{entries}]")
        self.open("many.json")
        self.assertRegex(self.texts("#timeline .caution")[0], r"merged: [\d,]+ of 400,100 events")

        self.browser.mouse("Moved", *self.point(1000))
        self.assertRegex(self.texts("#tip > b")[0], r"^\d+ spans, merged$")
        shares = dict(zip(self.texts("#tip dd"), self.texts("#tip dt"), strict=True))
        self.assertEqual((shares["compute"], shares["communication"]), ("75%", "25%"))
