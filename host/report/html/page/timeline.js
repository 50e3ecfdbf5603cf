// Keeps the timeline's state (what is in view, folded and selected), and draws the visible rows.

const SHORTEST_VIEW_NS = 10;
const TALLEST_TIMELINE = 620;

class Timeline {
  constructor(model) {
    this.model = model;
    this.view = {from: 0, to: model.runLength, left: 0, width: 1};
    this.selected = null; // {strip, index, links}
    this.onSelect = () => {};
    this.marked = null; // {from, to}: an iteration or a bubble, outside which the rows are faded
    this.shows = {path: true, arrows: true, bubbles: true};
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
    this.hint = h("span");

    this.layOut();
    keepPainted(this.scroller, () => this.paint());
  }

  layOut() {
    this.layout = layOut(this.model.ranks, this.shows.path);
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

  group(grouping) {
    for (const kernel of this.model.kernels) arrangeLanes(kernel, grouping);
    this.layOut();
    if (this.selected) this.scrollTo(this.selected.strip);
  }

  // Unfolds what hides the strip, and scrolls to it.
  scrollTo(strip) {
    const {track} = strip;
    for (const parent of track.parents) parent.folded = false;
    if (track.strips.indexOf(strip) >= FOLDED_STRIPS) track.folded = false;
    this.layOut();

    const top = this.stripTop(this.layout.rowOf.get(track), strip);
    const {scrollTop, clientHeight} = this.scroller;
    if (top < scrollTop || top + 20 + AXIS_HEIGHT > scrollTop + clientHeight) {
      this.scroller.scrollTop = top - clientHeight / 3;
    }
  }

  scrollIntoView() { this.scroller.closest("section").scrollIntoView(); }

  select(strip, index) {
    this.selected = {strip, index, links: linksOf({strip, index})};
    if (this.marked?.isBubble) this.marked = null;
    this.scrollTo(strip);

    const [title, lines] = strip.describe(index);
    this.status.textContent = `${title} · ${lines.find(Boolean).join(" ")}`;
    this.onSelect(this.selected);
  }

  deselect() {
    this.selected = null;
    if (this.marked?.isBubble) this.marked = null;
    this.status.textContent = "";
    this.onSelect(null);
    this.repaint();
  }

  mark(range) {
    this.marked = range;
    this.repaint();
  }

  showBubble(from, to) {
    this.deselect();
    this.status.textContent = `Bubble · no work for ${timeText(to - from)}`;
    this.mark({from, to, isBubble: true});
    this.frame(from, to);
  }

  // Pans to the selected span if it is out of view.
  revealSelected() {
    const {view, selected: {strip, index}} = this;
    const half = (view.to - view.from) / 2;
    if (strip.end(index) < view.from || strip.start(index) > view.to)
      this.show(strip.start(index) - half, strip.start(index) + half);
  }

  frameSelected() {
    const {strip, index} = this.selected;
    this.frame(strip.start(index), strip.end(index));
  }

  stripTop(row, strip) {
    return row.top + TRACK_PADDING +
           sum(row.strips.slice(0, row.strips.indexOf(strip)), stripHeight);
  }

  bottomOnScreen(strip) {
    const top = this.stripTop(this.layout.rowOf.get(strip.track), strip) - this.scroller.scrollTop;
    return this.canvas.getBoundingClientRect().top + AXIS_HEIGHT + top + stripHeight(strip);
  }

  // Returns the row at a point of the canvas, and the block or the bubble there if there is one.
  hit(x, y) {
    const depth = y - AXIS_HEIGHT + this.scroller.scrollTop;
    const row = y >= AXIS_HEIGHT && this.layout.rows.find(({top, height}) => depth < top + height);
    if (!row || x < this.view.left) return {row};

    const time = timeAt(this.view, x);
    const slack = timeAt(this.view, x + 2) - time;
    const {node} = row;
    if (!row.strips && !node.folded) {
      return {row, bubble: this.shows.bubbles ? bubblesOf(node)?.find(time, slack) : -1};
    }

    const summary = !row.strips && summaryOfNode(node);
    const isUnder = (strip) => depth < this.stripTop(row, strip) + stripHeight(strip);
    const found = (summary.strips ?? row.strips.filter(isUnder).slice(0, 1))
                    .map((strip) => ({strip, index: strip.find(time, slack)}))
                    .find(({strip, index}) =>
                            index >= 0 && (!summary.onlyActivity || strip.site(index).activity));
    const isUnknown = node.kernel?.pathRow === node && uncoveredOf(node.kernel).find(time, 0) >= 0;
    return {row, isUnknown, ...(found?.strip.source?.(found.index) ?? found)};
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
    if (this.paintedFor !== theme.card) resolveColours(this.model.sites);
    this.paintedFor = theme.card;

    const rows = this.layout.rows.filter(
      (row) => row.top + offset <= height && row.top + row.height + offset >= 0);
    paintGrid(context, view, height, theme);
    for (const row of rows) {
      paintRow(context, row, view, row.top + offset, theme, this.shows);
      if (row.strips?.includes(this.selected?.strip))
        this.paintSelection(context, row, offset, theme);
    }

    const lanes = rows.map(({node}) => node).filter((node) => node.wakeups);
    const isCrowded = paintArrows(context, this, lanes, theme) && this.shows.arrows;
    const hint = isCrowded ? "Zoom in to see arrows · " : "";
    if (this.hint.textContent !== hint) this.hint.textContent = hint;
    if (this.marked) this.paintMark(context, height, theme);
    paintAxis(context, view, theme);
    if (this.measured) this.paintMeasure(context, height, theme);
    this.paintOverview(theme);
  }

  paintMark(context, height, theme) {
    const {view, marked} = this;
    if (marked.to < view.from || marked.from > view.to) return;

    const right = view.left + view.width;
    const [from, to] =
      [marked.from, marked.to].map((time) => clamp(xOf(view, time), view.left, right));
    context.fillStyle = theme.card;
    context.globalAlpha = 0.42;
    context.fillRect(view.left, 0, from - view.left, height);
    context.fillRect(to, 0, right + 4 - to, height);
    context.globalAlpha = 1;
    context.fillStyle = theme.accent;
    for (const x of [from, to]) context.fillRect(x - 0.5, 0, 1, height);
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

    paintIntervals(context, this.model.partlyCovered, whole, 0, 3, theme.path);

    const from = xOf(whole, this.view.from);
    const width = Math.max(xOf(whole, this.view.to) - from, 2);
    context.fillStyle = context.strokeStyle = theme.accent;
    context.globalAlpha = 0.16;
    context.fillRect(from, 2, width, height - 2);
    context.globalAlpha = 1;
    context.strokeRect(from, 2.5, width, height - 3);
  }
}
