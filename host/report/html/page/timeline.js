// Keeps the timeline's state (what is in view, folded and selected), and draws the visible rows.

const SHORTEST_VIEW_NS = 10;
const TALLEST_TIMELINE = 620;

class Timeline {
  constructor(model) {
    this.model = model;
    this.view = {from: 0, to: model.runLength, left: 0, width: 1};
    this.selected = null; // {strip, index}
    this.measured = null; // the two ends of the range being dragged out

    this.overview = h("canvas.overview");
    this.canvas = h("canvas.rows");
    this.spacer = h("div");
    this.scroller = h("div.scroller", {
      tabindex: 0,
      role: "application",
      "aria-label":
        "Timeline. W and S zoom, A and D pan, and comma and full stop step through events.",
      scroll: () => this.repaint(),
    },
      this.canvas, this.spacer);
    this.status = h("span", {"aria-live": "polite"});

    this.layOut();
    keepPainted(this.scroller, () => this.paint());
  }

  layOut() {
    this.layout = layOut(this.model.ranks);
    const whole = this.layout.height + AXIS_HEIGHT;
    const height = Math.min(whole, TALLEST_TIMELINE);
    this.scroller.style.height = `${height + 1}px`;
    this.canvas.style.height = `${height}px`;
    this.spacer.style.height = `${whole - height}px`;
    this.repaint();
  }

  show(from, to) {
    const {runLength} = this.model;
    const length = Math.min(Math.max(to - from, SHORTEST_VIEW_NS, runLength * 1e-13), runLength);
    this.view.from = clamp((from + to - length) / 2, 0, runLength - length);
    this.view.to = this.view.from + length;
    hideTip();
    this.repaint();
  }

  zoom(factor, around = (this.view.from + this.view.to) / 2) {
    const {from, to} = this.view;
    const allowed = Math.max(factor, SHORTEST_VIEW_NS / (to - from));
    this.show(around - (around - from) * allowed, around + (to - around) * allowed);
  }

  // Moves the view by a share of its width.
  pan(share) {
    const shift = (this.view.to - this.view.from) * share;
    this.show(this.view.from + shift, this.view.to + shift);
  }

  frame(from, to) {
    const margin = Math.max(to - from, 100) * 0.6;
    this.show(from - margin, to + margin);
  }

  foldRanks(folded) {
    for (const rank of this.model.ranks) rank.folded = folded;
    this.layOut();
  }

  // Unfolds what hides the strip, and scrolls to it.
  select(strip, index) {
    const {track} = strip;
    this.selected = {strip, index};
    for (const parent of track.parents) parent.folded = false;
    if (track.strips.indexOf(strip) >= FOLDED_STRIPS) track.folded = false;
    this.layOut();

    const row = this.layout.rows.find(({node}) => node === track);
    const top = this.stripTop(row, strip);
    const {scrollTop, clientHeight} = this.scroller;
    if (top < scrollTop || top + 20 + AXIS_HEIGHT > scrollTop + clientHeight) {
      this.scroller.scrollTop = top - clientHeight / 3;
    }

    const [title, lines] = strip.describe(index);
    const figures = lines.filter(Boolean).map((line) => line.join(" "));
    this.status.textContent = [title, ...figures].join(" · ");
  }

  frameSelected() {
    const {strip, index} = this.selected;
    this.frame(strip.start(index), strip.end(index));
  }

  // Zooms to the span in a row of the report, and selects it if the row names its track.
  showInstance(instance) {
    const duration = instance.duration_ns ?? instance.age_ns;
    const ranks = this.model.ranks.filter((rank) => rank.rank === instance.rank);
    const track = ranks.flatMap(tracksOf).find(
      (candidate) => candidate.name === (instance.track ?? instance.stream));
    if (ranks.length === 0) return;

    const start = instance.start_ns + (track?.parents[0] ?? ranks[0]).shift;
    const distance = ({strip, index}) =>
      Math.abs(strip.start(index) - start) + Math.abs(strip.duration(index) - duration);
    const [nearest] =
      (track?.strips ?? [])
        .filter((strip) => strip.kind === "spans")
        .map((strip) => ({strip, index: strip.find(start + duration / 2, Infinity)}))
        .sort((a, b) => distance(a) - distance(b));
    if (nearest) this.select(nearest.strip, nearest.index);
    this.frame(start, start + duration);
    this.scroller.closest("section").scrollIntoView();
  }

  // Dims the sites whose names lack `text`.
  filter(text) {
    for (const site of this.model.sites.values()) {
      site.dimmed = !site.name.toLowerCase().includes(text.toLowerCase());
    }
    this.wholeRun = null;
    this.repaint();
  }

  selectLongestMatch() {
    let best = {length: -1};
    for (const strip of this.model.strips) {
      for (let index = 0; index < strip.length; index++) {
        const isRun = strip.kind === "spans" && strip.count(index) > 1;
        const length = isRun ? strip.second(index) : strip.duration(index);
        if (length > best.length && !strip.site(index).dimmed) best = {strip, index, length};
      }
    }
    if (!best.strip) {
      this.status.textContent = "Nothing on the timeline has that name.";
      return;
    }
    this.select(best.strip, best.index);
    this.frameSelected();
  }

  stripTop(row, strip) {
    return row.top + TRACK_PADDING +
           sum(row.strips.slice(0, row.strips.indexOf(strip)), stripHeight);
  }

  // Returns the row at a point of the canvas, and the block there if there is one.
  hit(x, y) {
    const depth = y - AXIS_HEIGHT + this.scroller.scrollTop;
    const row = y >= AXIS_HEIGHT && this.layout.rows.find(({top, height}) => depth < top + height);
    if (!row || x < this.view.left) return {row};

    const time = timeAt(this.view, x);
    const slack = timeAt(this.view, x + 2) - time;
    const {summary, folded} = row.node;
    const strips =
      row.strips
        ? row.strips.filter((strip) => depth < this.stripTop(row, strip) + stripHeight(strip))
            .slice(0, 1)
        : (folded && summary.strips) || [];
    const found =
      strips.map((strip) => ({strip, index: strip.find(time, slack)})).find(({strip,
        index}) => index >= 0 && (!summary?.onlyActivity || strip.site(index).activity));
    return {row, ...found};
  }

  repaint() { this.request ??= requestAnimationFrame(() => this.paint()); }

  paint() {
    cancelAnimationFrame(this.request);
    this.request = null;
    const {clientWidth: width, clientHeight: height} = this.canvas;
    const {view} = this;
    view.left = Math.min(230, Math.round(width * 0.3));
    view.width = Math.max(width - view.left - 8, 1);

    const context = contextOf(this.canvas);
    const theme = timelineTheme(context);
    const offset = AXIS_HEIGHT - this.scroller.scrollTop;
    paintGrid(context, view, height, theme);
    for (const row of this.layout.rows) {
      if (row.top + offset > height) break;
      if (row.top + row.height + offset < 0) continue;
      paintRow(context, row, view, row.top + offset, theme);
      if (row.strips?.includes(this.selected?.strip))
        this.paintSelection(context, row, offset, theme);
    }
    paintAxis(context, view, theme);
    if (this.measured) this.paintMeasure(context, height, theme);
    this.paintOverview(theme);
  }

  paintSelection(context, row, offset, theme) {
    const {strip, index} = this.selected;
    const {view} = this;
    if (strip.end(index) < view.from || strip.start(index) > view.to) return;

    const from = xOf(view, Math.max(strip.start(index), view.from));
    const to = xOf(view, Math.min(strip.end(index), view.to));
    context.strokeStyle = theme.ink;
    context.lineWidth = 2;
    context.strokeRect(
      from, this.stripTop(row, strip) + offset, Math.max(to - from, 1), stripHeight(strip) - 1);
  }

  paintMeasure(context, height, theme) {
    const [from, to] = this.measured.map((time) => xOf(this.view, time));
    context.fillStyle = theme.accent;
    context.globalAlpha = 0.2;
    context.fillRect(from, 0, to - from, height);
    context.globalAlpha = 1;
    this.status.textContent = `${timeText(Math.abs(this.measured[1] - this.measured[0]))} marked`;
  }

  paintOverview(theme) {
    const whole = {...this.view, from: 0, to: this.model.runLength};
    if (this.wholeRun?.width !== whole.width) {
      const {covered} = summaryColumns(this.model.summary, whole);
      this.wholeRun = {width: whole.width, covered, peak: maxOf(covered, (part) => part)};
    }

    const context = contextOf(this.overview);
    const height = this.overview.clientHeight;
    context.fillStyle = theme.soft;
    context.fillText("Whole run", 10, height / 2);
    context.globalAlpha = 0.35;
    this.wholeRun.covered.forEach((part, x) => context.fillRect(whole.left + x, height, 1,
                                    (-part / this.wholeRun.peak) * (height - 7)));

    const from = xOf(whole, this.view.from);
    const width = Math.max(xOf(whole, this.view.to) - from, 2);
    context.fillStyle = context.strokeStyle = theme.accent;
    context.globalAlpha = 0.16;
    context.fillRect(from, 2, width, height - 2);
    context.globalAlpha = 1;
    context.strokeRect(from, 2.5, width, height - 3);
  }
}
