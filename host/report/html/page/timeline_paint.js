// Paints the timeline's rows. A view is {from, to} in nanoseconds, over `width` pixels from `left`.

const AXIS_HEIGHT = 24;

const xOf = (view, time) => view.left + ((time - view.from) / (view.to - view.from)) * view.width;
const timeAt = (view, x) => view.from + ((x - view.left) / view.width) * (view.to - view.from);

function eachVisible(strip, view, visit) {
  for (let index = strip.search(view.from); index < strip.length && strip.start(index) <= view.to;
    index++) {
    const from = Math.max(xOf(view, strip.start(index)), view.left);
    visit(index, from, Math.min(xOf(view, strip.end(index)), view.left + view.width));
  }
}

function remarkOn(strip, index) {
  if (strip.isAccumulated(index)) return ` (sum of ${plural(strip.first(index), "turn")})`;
  return strip.isOpen(index) ? " (open)" : "";
}

function paintBlock(context, strip, index, from, to, top, height, theme) {
  const site = strip.site(index);
  const count = strip.count(index);
  const shares = [];
  strip.eachShare(index, (part, share) => shares.push({part, share}));

  const whole = sum(shares, ({share}) => share);
  let y = top;
  for (const {part, share} of shares.sort((a, b) => layerOrder(a.part) - layerOrder(b.part))) {
    context.globalAlpha = part.dimmed ? DIMMED : 0.34 + 0.66 * strip.density(index);
    context.fillStyle = part.fill;
    context.fillRect(from, y, to - from - 0.5, (share / whole) * height);
    y += (share / whole) * height;
  }

  if (count > 1 || strip.isOpen(index)) {
    context.fillStyle = count > 1 ? theme.hatch : theme.dots;
    context.fillRect(from, top, to - from, height);
  }
  if (strip.hasFailed(index)) {
    context.fillStyle = theme.error;
    context.fillRect(from, top + height - 3, to - from - 0.5, 3);
  }

  context.globalAlpha = 1;
  if (to - from > 28 && strip.kind === "spans" && !site.dimmed) {
    const name = count > 1 ? `${countText(count)} merged` : site.name + remarkOn(strip, index);
    context.fillStyle = strip.density(index) > 0.6 && !site.class ? "#fff" : theme.ink;
    context.fillText(fitText(context, name, to - from - 7), from + 4, top + height / 2 + 0.5);
  }
}

function paintStrip(context, strip, view, top, height, theme) {
  const columns = new Columns(view.width);
  const wide = [];
  eachVisible(strip, view, (index, from, to) => {
    if (to - from >= (strip.count(index) > 1 ? 12 : 3))
      wide.push([index, from, to]);
    else if (strip.kind === "marks")
      columns.add(from - view.left, to - view.left + 1, strip.site(index), 1);
    else
      columns.addBlock(from - view.left, to - view.left, strip, index);
  });

  columns.paint(context, view.left, top, height);
  for (const [index, from, to] of wide)
    paintBlock(context, strip, index, from, to, top, height, theme);
}

// Each value lasts until the next. Of merged ones, the highest is drawn.
function paintCounter(context, strip, view, top, height, theme) {
  const yOf = (value) => top + height * (1 - (value - strip.min) / (strip.max - strip.min || 1));
  const highest = new Float64Array(view.width + 1).fill(-Infinity);
  const first = Math.max(strip.search(view.from) - 1, 0);
  for (let index = first; index < strip.length && strip.start(index) <= view.to; index++) {
    const until = index + 1 < strip.length ? strip.start(index + 1) : strip.end(index);
    const last = Math.min(xOf(view, until) - view.left, view.width);
    for (let x = Math.max(Math.floor(xOf(view, strip.start(index)) - view.left), 0); x <= last;
      x++) {
      highest[x] = Math.max(highest[x], strip.second(index));
    }
  }

  context.globalAlpha = strip.site(0).dimmed ? DIMMED : 0.55;
  context.fillStyle = strip.site(0).fill;
  highest.forEach((value, x) => {
    if (value > -Infinity) context.fillRect(view.left + x, yOf(value), 1, yOf(0) - yOf(value) || 1);
  });
  context.globalAlpha = 1;
  context.fillStyle = theme.ink;
  context.fillText(fitText(context, strip.site(0).name, 240), view.left + 4, top + height / 2);
}

function summaryColumns({strips, onlyActivity}, view) {
  const columns = new Columns(view.width);
  for (const strip of strips) {
    eachVisible(strip, view,
      (index, from, to) =>
        columns.addBlock(from - view.left, to - view.left, strip, index, onlyActivity));
  }
  return columns;
}

function paintLabel(context, {node, strips, height}, view, top, theme) {
  const indent = 8 + node.level * 10;
  const middle = top + (strips ? TRACK_PADDING + 9 : height / 2 + 0.5);
  const isPath = node.kernel?.pathRow === node;
  context.fillStyle = isPath ? theme.path : node.children ? theme.ink : theme.soft;
  if (node.children || node.canFold) context.fillText(node.folded ? "▸" : "▾", indent, middle);
  context.font = node.children || isPath ? `600 ${theme.font}` : theme.font;
  const label = fitText(context, node.label ?? node.name, view.left - indent - 20);
  const end = indent + 18 + context.measureText(label).width;
  context.fillText(label, indent + 12, middle);

  context.font = theme.font;
  context.fillStyle = theme.soft;
  if (node.note) context.fillText(fitText(context, node.note, view.left - end - 8), end, middle);
  if (strips && node.folded) {
    context.fillText(`${node.strips.length - strips.length} more levels`, indent + 12, middle + 17);
  }
}

// `shows` says which of the path, the arrows and the bubbles are switched on.
function paintRow(context, row, view, top, theme, shows) {
  const {node, strips, height} = row;
  if (node.level === 0) {
    context.fillStyle = theme.sunken;
    context.fillRect(0, top, node.folded ? view.left - 4 : view.left + view.width + 8, height);
  }
  context.fillStyle = theme.line;
  context.fillRect(0, top + height - 0.5, view.left + view.width + 8, 0.5);
  paintLabel(context, row, view, top, theme);

  if (!strips) {
    if (node.folded)
      summaryColumns(summaryOfNode(node), view).paint(context, view.left, top + 4, height - 8);
    else if (shows.bubbles && node.scope)
      paintBubbles(context, node, view, top, height, theme);
    return;
  }
  if (node.kernel?.pathRow === node)
    paintUnknown(
      context, uncoveredOf(node.kernel), view, top + TRACK_PADDING, 16, theme, "not known here");
  if (shows.path && node.path)
    paintIntervals(context, node.path, view, top + height - PATH_LINE, PATH_LINE, theme.path);

  let y = top + TRACK_PADDING;
  for (const strip of strips) {
    const paint = strip.kind === "counter" ? paintCounter : paintStrip;
    paint(context, strip, view, y, stripHeight(strip) - 1, theme);
    y += stripHeight(strip);
  }
}

function eachTick(view, visit) {
  const step = Math.max(roundStep(((view.to - view.from) / view.width) * 100), 1);
  for (let tick = Math.ceil(view.from / step); tick * step <= view.to; tick++) {
    visit(Math.round(xOf(view, tick * step)), instantText(tick * step, step, view.to));
  }
}

function paintGrid(context, view, height, theme) {
  context.fillStyle = theme.line;
  eachTick(view, (x) => context.fillRect(x, 0, 0.5, height));
}

function paintAxis(context, view, theme) {
  context.fillStyle = theme.card;
  context.fillRect(0, 0, view.left + view.width + 8, AXIS_HEIGHT);
  context.fillStyle = theme.line;
  context.fillRect(0, AXIS_HEIGHT - 1, view.left + view.width + 8, 1);

  context.fillStyle = theme.soft;
  context.fillText(`${timeText(view.to - view.from)} shown`, 10, AXIS_HEIGHT / 2);
  eachTick(view, (x, text) => {
    context.fillRect(x, AXIS_HEIGHT - 6, 1, 5);
    if (x + context.measureText(text).width < view.left + view.width)
      context.fillText(text, x + 4, AXIS_HEIGHT / 2);
  });
}

function patternOf(context, draw) {
  const tile = h("canvas", {width: 6, height: 6});
  const pen = tile.getContext("2d");
  pen.fillStyle = "#ffffff58";
  draw(pen);
  return context.createPattern(tile, "repeat");
}

// A canvas cannot read the style sheet's variables, so each site gets the colour that its own
// means.
function resolveColours(sites) {
  for (const site of sites.values()) {
    const variable = /^var\(--(.*)\)$/.exec(site.colour);
    if (variable) Object.assign(site, {fill: themeColour(variable[1]), rgb: null});
  }
}

function timelineTheme(context) {
  const names = ["ink", "soft", "line", "card", "sunken", "accent", "error", "path", "bubble"];
  return {
    ...Object.fromEntries(names.map((name) => [name, themeColour(name)])),
    font: context.font,
    hatch:
      patternOf(context, (pen) => [0, 1, 2, 3, 4, 5].forEach((x) => pen.fillRect(x, 5 - x, 1, 1))),
    dots: patternOf(context, (pen) => pen.fillRect(2, 2, 2, 2)),
  };
}
