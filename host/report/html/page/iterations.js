// Steps through a loop one iteration at a time. An iteration runs from the start of a span to the
// start of the next span of the same site on the same track.

// Counts how often a lane had been opened by then. It is NaN if the page was not told.
function openingAt({claims, claimsEnd}, time) {
  return time >= claimsEnd ? NaN : firstWhere(claims.length / 2, (at) => claims[2 * at] > time);
}

// An iteration ends early where the lane was opened again, since the next span is another launch's.
// One that meets a merged block is left out, since the block may hide the next one's start.
class Loop extends Sequence {
  starts = [];
  ends = [];
  indices = []; // of each iteration's first span

  constructor(strip, site) {
    super();
    Object.assign(this, {strip, site});

    let first = -1;
    const close = (end) => {
      if (first < 0) return;
      this.indices.push(first);
      this.starts.push(strip.start(first));
      this.ends.push(end);
      first = -1;
    };
    for (let index = 0, opening; index < strip.length; index++) {
      const before = opening;
      opening = openingAt(strip.track, strip.start(index));
      if (Number.isNaN(opening) || strip.isOpen(index) || strip.count(index) > 1) {
        this.isPartial ||= !strip.isOpen(index);
        first = -1;
        continue;
      }
      if (opening !== before) close(strip.end(index - 1));
      if (strip.site(index) !== site || strip.isAccumulated(index)) continue;
      close(strip.start(index));
      first = index;
    }
    close(strip.end(strip.length - 1));

    this.length = this.starts.length;
    this.byDuration = [...this.starts.keys()].sort((a, b) => this.duration(a) - this.duration(b));
    this.median = this.byDuration[(this.length - 1) >> 1];
  }

  start(index) { return this.starts[index]; }
  end(index) { return this.ends[index]; }

  // The track's mean self time at each site in those iterations, as the parts of a bar.
  parts(iterations) {
    const times = new Map();
    const add = (site, ns) => times.set(site, (times.get(site) ?? 0) + ns / iterations.length);
    for (const iteration of iterations) {
      eachInnermost(this.strip.track, this.start(iteration), this.end(iteration),
        (strip, index, from, to) => add(strip.site(index), to - from));
    }
    const parts = [...times].sort(([a], [b]) => a.id - b.id).map(([{name, colour},
      ns]) => ({name, colour, ns}));
    const whole = sum(iterations, (iteration) => this.duration(iteration)) / iterations.length;
    return [
      ...parts, {name: "in no span", colour: "var(--sunken)", ns: whole - sum(parts, ({ns}) => ns)}
    ];
  }
}

// Returns the loop of the selected span or, if that is accumulated or its site runs only once, of
// the nearest span around it that repeats.
function loopAround({strip, index}) {
  const {spans} = strip.track;
  const time = strip.start(index) + strip.duration(index) / 2;
  for (const outer of spans.slice(0, spans.indexOf(strip) + 1).reverse()) {
    const at = outer === strip ? index : outer.find(time, 0);
    const loop = at >= 0 && new Loop(outer, outer.site(at));
    if (loop.length > 1) return loop;
  }
  return null;
}

// With nothing selected, the loop is that of the stage that limits the kernel.
function defaultLoop(model, limits) {
  for (const limit of limits) {
    const lanes = kernelOf(model, limit)?.tracks ?? [];
    const ranked = [...lanes].sort((a, b) => b.path.total - a.path.total);
    for (const strip of ranked.flatMap((lane) => lane.spans)) {
      let index = 0;
      while (index < strip.length && strip.site(index).name !== limit.limiting_site) index++;
      const loop = index < strip.length && loopAround({strip, index});
      if (loop) return loop;
    }
  }
  return null;
}

class IterationPanel {
  constructor(timeline, limits) {
    Object.assign(this, {timeline, limits, loop: null, current: 0});
    const button = (label, title, click) => h("button", {title, "aria-label": title, click}, label);
    const pick = (event) => event.buttons === 1 && this.show(this.iterationAt(event.offsetX));

    this.toggle = h("button", {
      "aria-pressed": false,
      title: "Step through the loop of the selected span, or of the limiting stage",
      click: () => (this.loop ? this.close() : this.open()),
    },
      "Iterations");
    this.number = h("input", {
      type: "number",
      min: 1,
      "aria-label": "Iteration",
      change: () => this.show(Math.round(Number(this.number.value)) - 1),
    });
    this.about = h("span.clip");
    this.chart =
      h("canvas", {pointerdown: pick, pointermove: pick, title: "Each iteration's time"});
    this.bars = h("div");
    this.element = h("div.iterations", {hidden: ""},
      h("div.bar", {}, button("‹", "Previous iteration", () => this.step(-1)), this.number,
        button("›", "Next iteration", () => this.step(1)), this.about,
        button("Median", "The median iteration", () => this.show(this.loop.median)),
        button("Slowest", "The slowest iteration", () => this.show(this.loop.byDuration.at(-1)))),
      h("div.columns", {}, this.chart, this.bars));
    keepPainted(this.chart, () => this.paint());
  }

  open() {
    const {selected, model, status} = this.timeline;
    const loop = selected ? loopAround(selected) : defaultLoop(model, this.limits);
    if (!loop) {
      status.textContent = "Select a span that repeats on its track, and is not merged.";
      return;
    }

    this.loop = loop;
    this.meanParts = loop.parts(loop.byDuration);
    this.element.hidden = false;
    this.toggle.setAttribute("aria-pressed", true);
    const time = selected?.strip.start(selected.index);
    this.show(selected ? firstWhere(loop.length, (at) => loop.end(at) > time) : loop.median);
  }

  close() {
    this.loop = null;
    this.element.hidden = true;
    this.toggle.setAttribute("aria-pressed", false);
    this.timeline.mark(null);
  }

  step(by) {
    if (this.loop)
      this.show(this.current + by);
    else
      this.open();
  }

  // Every iteration that is not much slower than the median is shown at the same scale.
  show(wanted) {
    const {loop, timeline} = this;
    const current = (this.current = clamp(wanted, 0, loop.length - 1));
    const [start, ns] = [loop.start(current), loop.duration(current)];
    const median = loop.duration(loop.median);
    const width = Math.max(ns, 1.25 * median);
    timeline.scrollTo(loop.strip);
    timeline.mark({from: start, to: start + ns});
    timeline.show(start - 0.2 * width, start + 1.2 * width);

    const {track} = loop.strip;
    this.number.value = current + 1;
    this.about.textContent =
      `of ${countText(loop.length)}${loop.isPartial ? " that are not merged" : ""}` +
      `, from one ${loop.site.name} to the next on ${
        track.kernel ? laneAndRole(track) : track.name}`;
    const ratio = median > 0 ? ` · ${significant(ns / median)} × median` : "";
    const rows = [
      {label: "This iteration", text: timeText(ns) + ratio, parts: loop.parts([current])},
      {
        label: "The mean",
        text: timeText(sum(this.meanParts, (part) => part.ns)),
        parts: this.meanParts
      },
    ];
    replace(this.bars, rows.map(barRowOf(rows)));
    this.paint();
  }

  // A column of the chart stands for the slowest of the iterations in it.
  iterationAt(x) {
    const {loop} = this;
    const perPixel = loop.length / this.chart.clientWidth;
    let slowest = clamp(Math.floor(x * perPixel), 0, loop.length - 1);
    for (let at = slowest; at < Math.min(Math.floor((x + 1) * perPixel), loop.length); at++) {
      if (loop.duration(at) > loop.duration(slowest)) slowest = at;
    }
    return slowest;
  }

  paint() {
    const {loop} = this;
    if (!loop) return;

    const {clientWidth: width, clientHeight: height} = this.chart;
    const context = contextOf(this.chart);
    const tall = (at) =>
      Math.max((loop.duration(at) / (loop.duration(loop.byDuration.at(-1)) || 1)) * height, 1);
    const step = Math.max(width / loop.length, 1);
    const bar = step > 3 ? step - 1 : step;
    context.fillStyle = themeColour("idle");
    for (let x = 0; x < width - 0.5; x += step) {
      context.fillRect(x, height, bar, -tall(this.iterationAt(step > 1 ? x + step / 2 : x)));
    }
    context.fillStyle = themeColour("accent");
    const x = Math.min((this.current / loop.length) * width, width - 2);
    context.globalAlpha = 0.2;
    context.fillRect(x, 0, Math.max(bar, 2), height);
    context.globalAlpha = 1;
    context.fillRect(x, height, Math.max(bar, 2), -tall(this.current));
  }
}
