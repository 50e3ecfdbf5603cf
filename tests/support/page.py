"""A test case that opens HTML reports in a browser, and fails if they complain or load anything."""

import json
import unittest

from support import Case
from support.browser import CHROMIUM, Browser


@unittest.skipUnless(CHROMIUM, "there is no Chromium: see ./dev toolchains")
class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.browser.settle()
        self.assertEqual(self.browser.complaints(), [])
        requests = self.browser.seen("Network.requestWillBeSent")
        urls = [request["request"]["url"] for request in requests]
        self.assertEqual([url for url in urls if not url.startswith("data:")], [self.page.as_uri()])

    def open(self, *inputs):
        self.page = self.folder / "report.html"
        self.gputap("report", "--html", self.page, *inputs)
        self.browser.open(self.page)

    def texts(self, selector):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def click(self, selector, text):
        x, y = self.browser.evaluate(f"""{{
            const element = [...document.querySelectorAll({json.dumps(selector)})]
                .find(e => e.textContent === {json.dumps(text)});
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2] }}""")
        self.browser.drag(x, y, x)

    def view_us(self):
        return self.browser.evaluate("[pageTimeline.view.from / 1000, pageTimeline.view.to / 1000]")

    def assert_view(self, start_us, end_us):
        for actual, expected in zip(self.view_us(), (start_us, end_us), strict=True):
            self.assertAlmostEqual(actual, expected, delta=2)

    def press_every_tab(self):
        self.browser.evaluate("document.querySelectorAll('.tabs button').forEach(b => b.click())")
        self.assertNotRegex(self.texts("main")[0], r"NaN|undefined|Infinity|\[object")
