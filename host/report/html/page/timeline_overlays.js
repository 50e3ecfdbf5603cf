// Paints what lies over the timeline's rows: the critical path, bubbles, and arrows between lanes.

const PIXELS_FOR_ARROW = 5; // of the view's width; with more arrows than that, none is drawn
const PATH_LINE = 3;

// Draws intervals as bars, or as shading where there are more of them than pixels allow.
function paintIntervals(context, intervals, view, top, height, colour, drawBar) {
  context.fillStyle = colour;
  if (intervals.search(view.to) - intervals.search(view.from) < view.width / 4) {
    eachVisible(intervals, view, (index, from, to) => {
      context.fillStyle = colour;
      context.globalAlpha = clamp(to - from, 0.25, 1);
      if (drawBar && to - from > 6)
        drawBar(index, from, to);
      else
        context.fillRect(from, top, Math.max(to - from, 1), height);
    });
    context.globalAlpha = 1;
    return;
  }

  const image = new ImageData(view.width, 1);
  const rgb = rgbOf({fill: colour});
  const step = (view.to - view.from) / view.width;
  for (let x = 0, before = intervals.timeBefore(view.from); x < view.width; x++) {
    const until = intervals.timeBefore(view.from + (x + 1) * step);
    image.data.set(rgb, 4 * x);
    image.data[4 * x + 3] = until > before ? 30 + (225 * (until - before)) / step : 0;
    before = until;
  }
  drawPixels(context, image, view.left, top, height);
}

function paintUnknown(context, intervals, view, top, height, theme, text) {
  paintIntervals(context, intervals, view, top, height, theme.sunken, (_, from, to) => {
    context.fillRect(from, top, to - from, height);
    context.fillStyle = theme.soft;
    if (to - from > 130) context.fillText(text, from + 5, top + height / 2 + 0.5);
  });
}

function paintBubbles(context, node, view, top, height, theme) {
  const bubbles = bubblesOf(node);
  const middle = top + height / 2;
  paintUnknown(context, timesOf(node.tracks, "hidden"), view, middle - 7, 14, theme,
    node.level === 1 ? "bubbles not known" : "");
  paintIntervals(context, bubbles, view, middle - 2, 4, theme.bubble, (index, from, to) => {
    const text = `bubble ${timeText(bubbles.duration(index))}`;
    const gap = to - from > 110 ? context.measureText(text).width + 10 : 0;
    const arm = (to - from - gap) / 2;
    for (const x of [from, to - arm]) context.fillRect(x, middle - 1, arm, 2);
    if (bubbles.start(index) >= view.from) context.fillRect(from, middle - 4, 1.5, 8);
    if (bubbles.end(index) <= view.to) context.fillRect(to - 1.5, middle - 4, 1.5, 8);
    context.fillStyle = theme.soft;
    if (gap) context.fillText(text, from + arm + 5, middle + 0.5);
  });
}

// Returns the wakeups that begin or end in view on these lanes, or null if they are too many.
function visibleWakeups(lanes, view) {
  const inView = (list, key) => ({list, range: wakeupRange(list, key, view.from, view.to)});
  const [ends, signals] = [
    lanes.map((lane) => inView(lane.wakeups, "end")),
    lanes.map((lane) => inView(lane.releases, "signal")),
  ];
  const count = (parts) => sum(parts, ({range}) => range[1] - range[0]);
  if (Math.max(count(ends), count(signals)) > view.width / PIXELS_FOR_ARROW) return null;
  return [...new Set([...ends, ...signals].flatMap(({list, range}) => list.slice(...range)))];
}

// Joins two points of {x, y}. A copy's arrow is dashed, and bends if it stays on its lane.
function paintArrow(context, from, to, isCopy, colour, width) {
  const bend = from.y === to.y ? Math.min((to.x - from.x) / 2, 22) : 0;
  const control = {x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 - bend};
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = width;
  context.setLineDash(isCopy ? [4, 3] : []);
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.quadraticCurveTo(control.x, control.y, to.x, to.y);
  context.stroke();
  context.setLineDash([]);

  const angle = Math.atan2(to.y - control.y, to.x - control.x);
  const size = 4.5 + 1.5 * width;
  context.beginPath();
  context.arc(from.x, from.y, 1 + width, 0, 2 * Math.PI);
  context.moveTo(to.x, to.y);
  for (const turn of [-0.45, 0.45]) {
    context.lineTo(to.x - size * Math.cos(angle + turn), to.y - size * Math.sin(angle + turn));
  }
  context.fill();
}

// A lane that is folded away is at its heading.
function arrowPoint(timeline, track, span, time) {
  const {rowOf} = timeline.layout;
  const row = rowOf.get(track) ?? rowOf.get(track.parents.find((parent) => parent.folded));
  const y = row.strips?.includes(span?.strip) ? timeline.stripTop(row, span.strip) + 8
                                              : row.top + row.height / 2;
  const x = clamp(xOf(timeline.view, time), -1e5, 1e5);
  return {x, y: y + AXIS_HEIGHT - timeline.scroller.scrollTop, row};
}

// The selected span's arrows are always drawn. Returns whether the others were too many to draw.
function paintArrows(context, timeline, lanes, theme) {
  const {view, selected, shows} = timeline;
  const draw = (wakeup, colour, width) => {
    const from = arrowPoint(timeline, wakeup.by, signalOf(wakeup), wakeup.signal);
    const to = arrowPoint(timeline, wakeup.lane, waitOf(wakeup), wakeup.end);
    if (from.row !== to.row || (from.row.strips && to.x - from.x > 6))
      paintArrow(context, from, to, wakeup.cause === CAUSE_COPY, colour, width);
  };

  context.save();
  context.beginPath();
  context.rect(view.left - 4, 0, view.width + 8, TALLEST_TIMELINE);
  context.clip();
  const wakeups = shows.arrows || shows.path ? visibleWakeups(lanes, view) : [];
  const isCritical = (wakeup) => shows.path && isOnPath(wakeup);

  context.globalAlpha = 0.6;
  for (const wakeup of wakeups ?? []) {
    if (shows.arrows && !isCritical(wakeup)) draw(wakeup, theme.ink, 1);
  }
  context.globalAlpha = 1;
  for (const wakeup of wakeups?.filter(isCritical) ?? []) draw(wakeup, theme.path, 1.75);
  for (const wakeup of selected ? Object.values(selected.links).flat() : []) {
    draw(wakeup, theme.ink, 2);
  }
  context.restore();
  return !wakeups;
}
