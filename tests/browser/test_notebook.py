"""The HTML report as a notebook shows it: in a frame of another page."""

from support.package import gputap
from support.page import Page
from support.timelines import span, write_trace

NAME = "\"></iframe><img src=x onerror='document.title=1'>&amp;"


class Notebook(Page):
    def in_frame(self, expression):
        """A sandboxed frame has an origin of its own, and may have a process of its own."""
        browser, outer = self.browser, self.browser.address
        targets = browser.call("Target.getTargets")["targetInfos"]
        for target in (target for target in targets if target["type"] == "iframe"):
            attached = browser.call(
                "Target.attachToTarget", flatten=True, targetId=target["targetId"]
            )
            browser.address = attached
            try:
                return browser.evaluate(expression)
            finally:
                browser.address = outer

        context = browser.seen("Runtime.executionContextCreated")[-1]["context"]["id"]
        reply = browser.call(
            "Runtime.evaluate", expression=expression, contextId=context, awaitPromise=True
        )
        return reply["result"].get("value")

    def test_it_draws_follows_its_links_and_keeps_to_its_frame(self):
        trace = write_trace(self.folder / "job.json", [span(NAME, 0, 100)])
        self.page = self.folder / "notebook.html"
        shown = gputap.html(trace, height=300)._repr_html_()
        self.page.write_text(f'<!doctype html><meta charset="utf-8"><body>{shown}</body>')
        self.browser.open(self.page)

        self.assertEqual(self.browser.evaluate("document.body.childNodes.length"), 1)
        self.assertIn(NAME, self.in_frame("document.querySelector('main').textContent"))
        self.assertEqual(
            self.in_frame("pageTimeline.view.to - pageTimeline.view.from >= 1e5"), True
        )
        self.assertEqual(self.in_frame("origin"), "null")

        followed = self.in_frame("""new Promise((go) => {
            onhashchange = () => go(location.href);
            [...document.querySelectorAll("nav a")].at(-1).click() })""")
        self.assertRegex(followed, r"^about:srcdoc#\w+$")
