"""The HTML report's views of a kernel, on made-up pipelines whose every dependency is known."""

import re

from support.kernels import WAKE_NS, Event, pipeline, spans, write_kernels
from support.lanes import tiles, write_lanes
from support.page import Page

TILES = 60
SLOW_TILE = 41

# Block 1 has the slower loader, so the critical path is there.
EVENTS = pipeline(TILES) + pipeline(TILES, block=1, load_ns=1200, slow_tile=SLOW_TILE)
LOADS, WAITS, MMAS = (spans(EVENTS, name, block=1) for name in ("load", "wait_tile", "mma"))


class Kernels(Page):
    def open_events(self, events=EVENTS):
        self.trace = write_kernels(self.folder / "kernel.gtap", events)
        self.open(self.trace)

    def script(self, text):
        return self.browser.evaluate(f"{{ const timeline = pageTimeline; {text} }}")

    def show(self, start, end):
        self.script(f"timeline.scrollIntoView(); timeline.show({start}, {end})")

    def at(self, row, time_ns, below=10):
        """The point of the page at that time, on the first row whose name contains `row`."""
        self.browser.settle()
        return self.script(f"""
            const box = timeline.canvas.getBoundingClientRect();
            const {{top}} = timeline.layout.rows.find(({{node}}) => node.name.includes("{row}"));
            [box.x + xOf(timeline.view, {time_ns}), box.y + AXIS_HEIGHT + top + {below}]""")

    def pixel(self, *place):
        x, y = self.at(*place)
        return self.script(f"""
            const box = timeline.canvas.getBoundingClientRect();
            const copy = h("canvas", {{width: 1, height: 1}}).getContext("2d");
            copy.drawImage(timeline.canvas, -Math.floor({x} - box.x), -Math.floor({y} - box.y));
            "#" + [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)]
                .map((part) => part.toString(16).padStart(2, "0")).join("")""")

    def select(self, event):
        self.show(event.start - 2000, event.end + 2000)
        x, y = self.at(f"lane {event.lane}", event.start + event.duration / 2)
        self.browser.drag(x, y, x)

    def details(self):
        return dict(zip(self.texts(".selection dt"), self.texts(".selection dd"), strict=True))

    def rows(self):
        return self.script("timeline.layout.rows.map(({node}) => node.label ?? node.name)")

    def card(self, title):
        """The cells of each row of a card's table."""
        return self.browser.evaluate(f"""[...[...document.querySelectorAll("#limits .card")]
            .find((card) => card.firstChild.textContent === "{title}").querySelectorAll("tbody tr")]
            .map((row) => [...row.cells].map((cell) => cell.textContent).filter(Boolean))""")

    def test_the_verdict_and_the_tables_are_the_reports(self):
        self.open_events()
        report = self.report(self.trace)
        prediction = report["kernels"][0]["prediction"]
        self.assertIn("with load 2x as fast", prediction)
        self.assertEqual(self.texts(".primary .prediction"), [f"{prediction} Details"])

        estimates = self.card("What if")
        self.assertEqual(len(estimates), len(report["what_if"]))
        change, saving, *_, then = estimates[0]
        best = report["what_if"][0]
        self.assertEqual((change, then), ("load 2x as fast", best["next_site"]))
        self.assertEqual(saving, f"{best['gain_ns'] / 1000:.1f} µs")

        bars = self.texts("#limits .bar-row")
        for role in report["roles"]:
            text = f"{role['role']} · 2 lanes{role['utilization']:.0%}"
            self.assertIn(f"{text} · busiest {role['busiest_lane']:.0%}", bars)

        role, site, _, cause, other, _ = self.card("Who waited for whom")[0]
        self.assertEqual(
            (role, site, cause, other), ("consumer", "wait_tile", "the result of load", "loader")
        )
        self.click("#limits [title='The longest such wait']", "Show")
        self.assertEqual(self.details()["at"], f"{WAITS[SLOW_TILE].start / 1000:.3f} µs")
        self.press_every_tab()

    def test_it_says_why_there_is_no_estimate(self):
        waits = [Event("wait", "wait_peer", start=1000 * i, duration=900) for i in range(50)]
        works = [Event("work", "add", start=wait.end, duration=100) for wait in waits]
        self.open_events(sorted(waits + works, key=lambda event: event.end))
        reason = self.report(self.trace)["kernels"][0]["no_estimate"]
        self.assertIn(reason, self.texts(".prediction")[0])
        self.assertNotIn("What if", self.texts("#limits h3"))

    def test_lanes_are_grouped_by_block_by_role_or_not_at_all(self):
        self.open_events()
        expected = [
            "block 0|lane 0 · loader|lane 1 · consumer|block 1|lane 2 · loader|lane 3 · consumer",
            "loader|lane 0 · block 0|lane 2 · block 1|consumer|lane 1 · block 0|lane 3 · block 1",
            "lane 0 · loader|lane 1 · consumer|lane 2 · loader|lane 3 · consumer",
        ]
        for index, rows in enumerate(expected):
            self.script(f"""const menu = document.querySelector("#timeline select");
                menu.selectedIndex = {index}; menu.dispatchEvent(new Event("change"))""")
            self.assertEqual(self.rows()[1:], ["gemm", "Critical path", *rows.split("|")])

    def test_lanes_with_no_role_are_grouped_by_what_they_run_with_the_producer_first(self):
        events = [event._replace(role="-", lane=1 - event.lane) for event in pipeline(TILES)]
        self.open_events(events)
        self.assertEqual(self.rows()[3:], ["runs load", "lane 1", "runs mma", "lane 0"])

    def test_work_idle_and_each_wait_have_their_own_colour_in_both_themes(self):
        kinds = [("work", "a"), ("wait", "b"), ("wait", "c"), ("idle", "d"), ("work", "e")]
        self.open_events(
            [Event(*kind, start=100 * i, duration=100) for i, kind in enumerate(kinds)]
        )
        for theme, are_paler in (("dark", False), ("light", True)):
            self.browser.prefer(theme)
            colours = [bytes.fromhex(self.pixel("lane 0", 100 * i + 80)[1:]) for i in range(5)]
            work, first, second, idle, _ = colours
            self.assertEqual(len(set(colours)), 5)
            for wait in (first, second):
                self.assertEqual(sum(wait) > sum(work), are_paler)
                self.assertGreater(max(wait) - min(wait), 1.5 * (max(idle) - min(idle)))

    def test_a_wait_leads_to_the_span_that_released_it_and_back(self):
        self.open_events()
        self.select(WAITS[SLOW_TILE])
        expected = {
            "class": "wait",
            "track": "lane 3",
            "role": "consumer",
            "block": "1",
            "thread": "96",
            "SM": "101",
            "launch": "7",
            "spans": "120",
            "longer than": "99.2%",
            "on the critical path": "no",
            "waited for": "a result",
            "released by": "load on lane 2 (loader)",
            "woke after": f"{WAKE_NS} ns",
        }
        self.assertLessEqual(expected.items(), self.details().items())

        self.click(".selection button", "load on lane 2 (loader)")
        expected = {
            "value": str(SLOW_TILE),
            "bytes": "4.00 KiB",
            "on the critical path": "yes",
            "released": "wait_tile on lane 3 (consumer)",
        }
        self.assertLessEqual(expected.items(), self.details().items())

        self.click(".selection button", "wait_tile on lane 3 (consumer)")
        self.browser.press("r")
        self.assertEqual(self.details()["value"], str(SLOW_TILE))
        self.browser.press("Escape")
        self.assertEqual(self.texts(".selection dt"), [])

    def test_a_span_shows_its_own_fields_and_not_its_neighbours(self):
        events = [
            Event("work", "<i>inner", start=100, duration=300, block=5, value=2**64 - 1),
            Event("work", "outer", start=0, duration=1000, block=5, nested=300),
            Event("work", "outer", start=2000, duration=1000, block=6),
        ]
        self.open_events(events)
        self.select(events[1])
        self.assertEqual((self.details()["self time"], self.details()["block"]), ("700 ns", "5"))
        self.select(events[2])
        self.assertEqual((self.details().get("self time"), self.details()["block"]), (None, "6"))

        self.show(0, 1000)
        x, y = self.at("lane 0", 250, 27)
        self.browser.drag(x, y, x)
        self.assertEqual(self.texts(".selection h3"), ["<i>inner"])
        self.assertEqual(self.details()["value"], str(2**64 - 1))
        self.assertEqual(self.details()["inside"], "outer")

    def test_the_path_and_the_arrows_are_drawn_where_they_belong(self):
        self.browser.prefer("light")
        self.open_events()
        load = LOADS[SLOW_TILE]
        middle = load.start + 1500
        self.show(load.start - 500, load.end + 500)
        path = self.script("themeColour('path')")
        self.assertEqual(self.pixel("lane 2", middle, 19), path)
        for lane in ("lane 0", "lane 1", "lane 3"):
            self.assertNotEqual(self.pixel(lane, middle, 19), path)
        self.assertEqual(self.pixel("Critical path", middle), self.pixel("lane 2", middle))

        tail = ("lane 2", load.end - 3)
        with_arrow = self.pixel(*tail)
        self.click("#timeline button", "Arrows")
        self.assertNotEqual(self.pixel(*tail), with_arrow)

        x, y = self.at("Critical path", middle)
        self.browser.drag(x, y, x)
        self.assertEqual(self.details()["value"], str(SLOW_TILE))
        self.click("#timeline button", "Critical path")
        self.assertNotIn("Critical path", self.rows())
        self.assertNotEqual(self.pixel("lane 2", middle, 19), path)

    def test_iterations_are_stepped_through_one_at_a_time(self):
        self.open_events()
        marked = "[timeline.marked.from, timeline.marked.to]"
        self.click("#timeline button", "Iterations")
        self.assertIn(
            f"of {TILES}, from one load to the next on lane 2", self.texts(".iterations .clip")[0]
        )
        self.click(".iterations button", "Slowest")
        self.assertEqual(self.script(marked), [LOADS[SLOW_TILE].start, LOADS[SLOW_TILE + 1].start])
        self.click(".iterations button", "›")
        start, end = self.script(marked)
        self.assertEqual([start, end], [load.start for load in LOADS[SLOW_TILE + 1 :][:2]])
        self.assertLess(self.script("timeline.view.to - timeline.view.from"), 2 * (end - start))

        self.click("#timeline button", "Iterations")
        self.select(MMAS[5])
        for key in "]][[[":
            self.browser.press(key)
        self.assertEqual(self.script(marked), [MMAS[3].start, MMAS[4].start])

    def test_the_gap_between_launches_is_no_iteration_and_no_bubble(self):
        self.open_events(pipeline(20) + pipeline(20, start=1_000_000))
        self.click("#timeline button", "Iterations")
        self.click(".iterations button", "Slowest")
        self.assertLess(self.script("timeline.marked.to - timeline.marked.from"), 1200)
        self.assertLess(self.script("bubblesOf(timeline.model.kernels[0]).total"), 1000)
        self.assertEqual(self.texts(".coverage"), [])

    def test_a_bubble_is_where_no_lane_works_however_spans_nest(self):
        events = [
            Event("wait", "inner", start=200, duration=500),
            Event("work", "outer", start=0, duration=1000, nested=500),
            Event("work", "other", lane=1, block=1, start=0, duration=300),
            Event("idle", "rest", lane=1, block=1, start=300, duration=900),
        ]
        self.open_events(events)
        bubbles = "const {starts, ends} = bubblesOf(timeline.model.kernels[0]); [starts, ends]"
        self.assertEqual(self.script(bubbles), [[300, 1000], [700, 1200]])
        self.assertEqual(self.card("Bubbles")[0], ["all lanes", "50.0%", "2", "400 ns", "Show"])

        self.show(0, 1200)
        self.browser.mouse("Moved", *self.at("gemm", 400))
        self.assertEqual(self.texts("#tip > b, #tip dd")[:2], ["Bubble", "400 ns"])
        self.click("#limits [title='The longest bubble']", "Show")
        self.assertEqual(self.script("[timeline.marked.from, timeline.marked.to]"), [300, 700])

    def test_a_roles_bubbles_are_counted_block_by_block(self):
        self.open_events()
        rows = {name: figures for name, *figures in self.card("Bubbles")}
        waits = [event for event in EVENTS if event.name == "wait_tile"]
        run_ns = sum(spans(EVENTS, "mma", block)[-1].end for block in (0, 1))
        share = f"{sum(wait.duration for wait in waits) / run_ns:.1%}"
        self.assertEqual(rows["consumer, in a block"][:2], [share, str(len(waits))])

    def test_missing_or_accumulated_spans_make_no_false_bubbles(self):
        lines = [("span", "add", lane, 100 * i, 100, 0) for i in range(400) for lane in (0, 1)]
        lines += [("wait", "join", 2, 40 * i, 40, 0) for i in range(1000)]
        sums = list(tiles([(40_000, 100)]))
        for name, rate, content in (("sampled", 0.3, lines), ("sums", 1, sums)):
            self.open(write_lanes(self.folder / f"{name}.gtap", content, rate=rate))
            self.assertEqual(self.script("bubblesOf(timeline.model.kernels[0]).length"), 0)

    def test_a_long_trace_says_where_its_links_are_known_and_keeps_those_spans(self):
        events = pipeline(101_000)
        self.open_events(events)
        share = re.search(r"known for ([\d.]+)% of gemm", self.texts(".coverage")[0])
        starts, ends = self.script(
            "const {starts, ends} = timeline.model.kernels[0].covered; [starts, ends]"
        )
        self.assertAlmostEqual(
            float(share[1]), 100 * (sum(ends) - sum(starts)) / events[-1].end, delta=0.1
        )
        self.assertLess(float(share[1]), 60)

        merged = 'timesOf(timeline.model.kernels[0].tracks, "hidden")'
        self.assertGreater(self.script(f"{merged}.total"), 0)
        self.assertEqual(self.script(f"{merged}.timeIn({starts[0]}, {ends[0]})"), 0)

        waits = spans(events, "wait_tile")
        self.select(next(wait for wait in waits if wait.start > (starts[0] + ends[0]) / 2))
        self.assertEqual(self.details()["released by"], "load on lane 0 (loader)")
        self.select(next(wait for wait in waits if wait.start > ends[-1] + 50_000))
        self.assertEqual(self.details()["on the critical path"], "not known here")

        x, y = self.at("Critical path", ends[-1] + 51_000)
        self.browser.drag(x, y, x)
        self.assert_view(starts[-1] / 1000, ends[-1] / 1000)
