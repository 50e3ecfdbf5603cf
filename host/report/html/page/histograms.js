// Draws a histogram of durations for each site, on a logarithmic axis.

// The least duration in a bucket of host/base/histogram.h.
const bucketFloor = (bucket) =>
  (bucket < 64 ? bucket : (64 + (bucket % 64)) * 2 ** ((bucket >> 6) - 1));
const bucketMiddle = (bucket) =>
  (bucket < 128 ? bucket : (bucketFloor(bucket) + bucketFloor(bucket + 1)) / 2);

function readBuckets(flat) {
  return Array.from(
    {length: flat.length / 2}, (_, at) => ({bucket: flat[2 * at], count: flat[2 * at + 1]}));
}

function percentile(buckets, share) {
  let left = Math.ceil(sum(buckets, ({count}) => count) * share);
  return bucketMiddle(buckets.find(({count}) => (left -= count) <= 0).bucket);
}

// The axis is logarithmic, with an offset so that it can show zero.
const axisOf = (ns) => Math.log(ns + 64);

// Each bar is a group of whole buckets. Bars differ in width, so their area shows the count.
function barsOf(buckets) {
  const size =
    2 ** Math.max(Math.ceil(Math.log2((buckets.at(-1).bucket - buckets[0].bucket + 1) / 56)), 0);
  const groups = groupBy(buckets, ({bucket}) => Math.floor(bucket / size));
  const keys = [...groups.keys()];
  const spare = Math.max(16 - (keys.at(-1) - keys[0] + 1), 0) >> 1;
  const first = Math.max(keys[0] - spare, 0);

  return Array.from({length: keys.at(-1) + spare - first + 1}, (_, at) => ({
    from: bucketFloor((first + at) * size),
    to: bucketFloor((first + at + 1) * size),
    count: sum(groups.get(first + at) ?? [], ({count}) => count),
  }));
}

function histogramCard(entry, model) {
  const [width, height] = [300, 64];
  const buckets = readBuckets(entry.buckets);
  const bars = barsOf(buckets);
  const total = sum(bars, (bar) => bar.count);
  const [min, range] = [axisOf(bars[0].from), axisOf(bars.at(-1).to) - axisOf(bars[0].from)];
  const xAt = (ns) => ((axisOf(ns) - min) / range) * width;
  const density = (bar) => bar.count / (xAt(bar.to) - xAt(bar.from));
  const tallest = maxOf(bars, density);
  const colour = model.sites.get(entry.site)?.colour ?? "var(--accent)";
  const [p50, p99] = [0.5, 0.99].map((share) => percentile(buckets, share));

  const shapes = bars.map((bar) => {
    const [x, step] = [xAt(bar.from), xAt(bar.to) - xAt(bar.from)];
    const tall = Math.max((density(bar) / tallest) * height, 1.5);
    const lines = [
      [entry.accumulated ? "turns" : "spans", countText(bar.count)],
      ["share", shareText(bar.count / total)]
    ];
    return bar.count > 0 &&
           svg("g", tipOn(`${timeText(bar.from)} to ${timeText(bar.to)}`, lines),
             svg("rect", {x, width: step, height, fill: "transparent"}),
             svg("rect",
               {x, y: height - tall, width: step * 0.85, height: tall, rx: 1, fill: colour}));
  });
  const markers = [p50, p99].map(
    (ns) => svg("line", {class: "marker", x1: xAt(ns), x2: xAt(ns), y1: -2, y2: height}));
  const middle = Math.exp(min + range / 2) - 64;
  const label = (x, anchor, ns) =>
    svg("text", {x, y: height + 14, "text-anchor": anchor}, timeText(ns));

  return h("div.card", {}, clipped("h3", entry.name),
    note(`${countText(total)} × · p50 ${timeText(p50)} · p99 ${timeText(p99)}`),
    entry.accumulated && note("Accumulated: a turn counts at its record's mean."),
    svg("svg", {
      viewBox: `0 -4 ${width} ${height + 22}`,
      role: "img",
      "aria-label": `Durations of ${entry.name}`
    },
      svg("line", {class: "grid", x2: width, y1: height, y2: height}), markers, shapes,
      label(0, "start", bars[0].from), label(width / 2, "middle", middle),
      label(width, "end", bars.at(-1).to)));
}

function histogramsSection(data, model) {
  const titles = {device: "Stages", gpu: "GPU", host: "Host", message: "Messages"};
  const byKind =
    groupBy(data.histograms.filter((entry) => entry.buckets.length > 0), (entry) => entry.kind);
  const kinds = Object.keys(titles).filter((kind) => byKind.has(kind));
  if (kinds.length === 0) return null;

  const body = h("div");
  const choose = (index) => {
    const grid = h("div.histograms");
    replace(
      body, grid, paged(grid, byKind.get(kinds[index]), 8, (entry) => histogramCard(entry, model)));
  };
  return section("histograms", "Durations", tabs(kinds.map((kind) => titles[kind]), choose), body,
    note("Most time first. The axis is logarithmic but for the first 100 ns or so, " +
           "and the dashes mark p50 and p99, which are within 1%.",
      data.histograms_left_out > 0 &&
        ` Left out: ${plural(data.histograms_left_out, "site")} with less time.`));
}
