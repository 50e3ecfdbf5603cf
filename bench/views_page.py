"""How long each HTML report named takes to open and to repaint, in Chromium with no GPU."""

import importlib
import sys
import time
from pathlib import Path

# The tests' driver, which has no types.
browser_module = importlib.import_module("support.browser")

# Reading a pixel back makes the canvas finish its work.
REPAINT_MS = """(() => {
  const times = [];
  pageTimeline.show(0, pageTimeline.model.runLength);
  for (; times.length < 30; pageTimeline.zoom(0.7)) {
    if (!(pageTimeline.view.to > pageTimeline.view.from)) throw new Error("nothing is in view");
    const start = performance.now();
    pageTimeline.paint();
    pageTimeline.canvas.getContext("2d").getImageData(0, 0, 1, 1);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
})()"""


def main() -> None:
    if not browser_module.CHROMIUM:
        print("there is no Chromium: see ./dev toolchains")
        return

    browser = browser_module.Browser()
    for path in map(Path, sys.argv[1:]):
        start = time.monotonic()
        browser.open(path.resolve())
        seconds = time.monotonic() - start
        times = browser.evaluate(REPAINT_MS)
        print(
            f"{path.name}: opens in {seconds:.1f} s; repaints in {times[len(times) // 2]:.0f} ms "
            f"(median of 30 zoom levels), {times[-1]:.0f} ms at worst"
        )
    browser.close()


if __name__ == "__main__":
    main()
