// Fills the panel under the timeline with all that is known of the selected span.

const LINKS_LISTED = 6;

function detailsColumn(title, lines) {
  const pairs = pairsOf(lines);
  return pairs.length > 0 && h("div", {}, h("h4", {}, title), h("dl", {}, pairs));
}

function spanLines(strip, index) {
  const [, lines] = strip.describe(index);
  const site = strip.site(index);
  const own = lines.filter((line) => line && !["on", "kernel", "category"].includes(line[0]));
  if (strip.count(index) > 1) return own;

  const field = (key, label, text = String) =>
    strip.field(key, index) !== null && [label, text(strip.field(key, index))];
  const isSpan = strip.kind === "spans" && !strip.isAccumulated(index);
  const moved = isSpan && strip.duration(index) > 0 && !strip.isOpen(index) && strip.first(index);
  const isMessage = strip.field("priority", index) !== null;
  return [
    ...own,
    isSpan && !strip.isOpen(index) && ["ended at", instantText(strip.end(index), 1)],
    field("nested_ns", "self time", (ns) => timeText(Math.max(strip.duration(index) - ns, 0))),
    moved > 0 && ["rate", rateText((1e9 * moved) / strip.duration(index))],
    field("value", "value"),
    field("cycles", "cycles", countText),
    field("id", isMessage ? "message" : "correlation"),
    field("priority", "priority"),
    field("channel", "channel"),
    site.event !== "span" && ["event", site.event],
    site.type && ["type", site.type],
    site.activity && ["activity", site.activity],
  ];
}

function placeLines(timeline, strip, index) {
  const {track} = strip;
  const site = strip.site(index);
  const [start, end] = [strip.start(index), strip.end(index)];
  const field = (key, label) => strip.count(index) === 1 && strip.field(key, index) !== null &&
                                [label, strip.field(key, index)];

  const outer = track.spans[track.spans.indexOf(strip) - 1];
  const around = outer?.search(end);
  const launch = track.claims[2 * openingAt(track, start) - 1];
  return [
    ["process", track.parents[0].name],
    site.group && [site.kind === "device" ? "kernel" : "category", site.group],
    site.file && ["source", site.line ? `${site.file}:${site.line}` : site.file],
    ["track", track.kernel ? laneName(track) : track.name],
    track.role && ["role", track.hasRole ? track.role : `none given; it ${track.role}`],
    field("block", "block"),
    field("thread", "thread"),
    field("sm", "SM"),
    launch > 0 && ["launch", launch],
    outer && around < outer.length && outer.start(around) <= start &&
      ["inside", spanButton(timeline, {strip: outer, index: around}, outer.site(around).name)],
  ];
}

// An accumulated span is compared by its mean turn, as the statistics count it.
function comparisonLines(strip, index, {report, histograms}) {
  const site = strip.site(index);
  const row = report.spans.find((candidate) => isRowOfSite(candidate, site));
  if (!row || strip.kind !== "spans" || strip.count(index) > 1) return [];

  const ns = strip.duration(index) / (strip.isAccumulated(index) ? strip.first(index) || 1 : 1);
  const buckets = readBuckets(histograms.find((entry) => entry.site === site.id)?.buckets ?? []);
  const shorter = buckets.filter(({bucket}) => bucketFloor(bucket + 1) <= ns);
  const counted = (list) => sum(list, ({count}) => count);
  return [
    row.p50_ns > 0 && ["this one", `${significant(ns / row.p50_ns)} × the median`],
    buckets.length > 0 && ["longer than", shareText(counted(shorter) / counted(buckets))],
    [row.accumulated ? "turns" : "spans", countText(row.count)],
    ["median", timeText(row.p50_ns)],
    ["p99", timeText(row.p99_ns)],
    ["range", `${timeText(row.min_ns)} to ${timeText(row.max_ns)}`],
  ];
}

function spanButton(timeline, span, label) {
  const click = () => {
    timeline.select(span.strip, span.index);
    timeline.revealSelected();
    timeline.scroller.focus({preventScroll: true});
  };
  return h("button.link", {click}, label);
}

function pathText(strip, index) {
  const [start, end] = [strip.start(index), strip.end(index)];
  const onPath = strip.track.path.timeIn(start, end);
  if (onPath === 0) return strip.track.path.includes(start, end) ? "yes" : "no";
  return onPath === end - start ? "yes" : `for ${timeText(onPath)} of it`;
}

function linkTo(timeline, span, lane) {
  if (!span) return laneAndRole(lane);
  return spanButton(timeline, span, `${span.strip.site(span.index).name} on ${laneAndRole(lane)}`);
}

function releaseLines(timeline, wakeup) {
  const lag = timeText(Math.max(wakeup.end - wakeup.signal, 0));
  return [
    ["waited for", CAUSES[wakeup.cause]],
    ["released by", linkTo(timeline, signalOf(wakeup), wakeup.by)],
    [wakeup.cause === CAUSE_COPY ? "in flight for" : "woke after", lag],
  ];
}

function listLinks(label, wakeups, linesOf) {
  const more = wakeups.length - LINKS_LISTED;
  const lines = wakeups.slice(0, LINKS_LISTED).flatMap(linesOf);
  return [...lines, more > 0 && [label, `and ${countText(more)} more`]];
}

function linkLines(timeline, {strip, index, links}) {
  const {kernel} = strip.track;
  if (!kernel || strip.kind !== "spans") return [];

  const [start, end] = [strip.start(index), strip.end(index)];
  const isKnown = kernel.pathRow && !strip.isAccumulated(index) &&
                  uncoveredOf(kernel).timeIn(start, Math.max(end, start + 1)) === 0;
  const isWait = strip.site(index).class && strip.count(index) === 1;
  const released = (wakeup) => [["released", linkTo(timeline, waitOf(wakeup), wakeup.lane)]];

  return [
    ["on the critical path", isKnown ? pathText(strip, index) : "not known here"],
    ...listLinks("released by", links.endedBy, (wakeup) => releaseLines(timeline, wakeup)),
    isWait && links.endedBy.length === 0 &&
      ["released by", isKnown ? "no traced span held it up" : "not known here"],
    ...listLinks("released", links.released, released),
  ];
}

// `facts` holds the JSON report and the page's histograms.
function selectionPanel(timeline, facts) {
  const panel = h("div.selection", {hidden: ""});
  timeline.onSelect = (selected) => {
    panel.hidden = !selected;
    if (!selected) return replace(panel);

    const {strip, index} = selected;
    const button = (label, title, click) => h("button", {title, click}, label);
    replace(panel,
      h("div.bar", {}, h("h3.clip", {}, swatch(strip.site(index).colour), strip.describe(index)[0]),
        button("Zoom to it", "F", () => timeline.frameSelected()),
        button("Close", "Escape", () => timeline.deselect())),
      h("div.columns", {}, detailsColumn("What", spanLines(strip, index)),
        detailsColumn("Where", placeLines(timeline, strip, index)),
        detailsColumn("Compared with its site", comparisonLines(strip, index, facts)),
        detailsColumn("Dependencies", linkLines(timeline, selected))));

    // The panel stays at the foot of the window, where it may have covered the span.
    const hidden = timeline.bottomOnScreen(strip) - panel.getBoundingClientRect().top;
    if (hidden > 0) scrollBy(0, hidden + 8);
  };
  return panel;
}
