// Draws the charts of bandwidth by message size, for collectives and for copies.

function bandwidthCard(title, rows, key, nameOf) {
  const measured = rows.filter((row) => row[key] > 0 && row.up_to_bytes > 0);
  if (measured.length === 0) return null;

  const [width, height, left, bottom] = [660, 240, 62, 24];
  const power = (row) => Math.log2(row.up_to_bytes);
  const min = Math.floor(-maxOf(measured, (row) => -power(row))) - 1;
  const largest = Math.ceil(maxOf(measured, power)) + 1;
  const peak = maxOf(measured, (row) => row[key]);
  const step = roundStep(peak / 5);
  const steps = Math.ceil(peak / step);
  const xAt = (exponent) => left + ((exponent - min) / (largest - min)) * (width - left - 20);
  const yAt = (rate) => (height - bottom) * (1 - rate / (steps * step));

  const axes = [];
  for (let at = 0; at <= steps; at++) {
    const y = yAt(at * step);
    axes.push(svg("line", {class: "grid", x1: left, x2: width, y1: y, y2: y}),
      svg("text", {x: left - 8, y: y + 4, "text-anchor": "end"},
        at ? trimmed(rateText(at * step)) : "0"));
  }
  for (let at = Math.max(min, 0); at <= largest; at += Math.ceil((largest - min) / 9)) {
    axes.push(svg(
      "text", {x: xAt(at), y: height - 6, "text-anchor": "middle"}, trimmed(bytesText(2 ** at))));
  }

  const series = [...groupBy(measured, nameOf)].map(([name, points], index) => ({
    name,
    colour: PALETTE[index % PALETTE.length],
    points: points.sort((a, b) => power(a) - power(b))
  }));
  const dot = ({name, colour}, row) => {
    const tip = tipOn(name, [
      ["up to", bytesText(row.up_to_bytes)], [keyText(key), rateText(row[key])],
      ["count", countText(row.count)]
    ]);
    const hitArea = {stroke: "transparent", "stroke-width": 10};
    return svg(
      "circle", {cx: xAt(power(row)), cy: yAt(row[key]), r: 4, fill: colour, ...hitArea, ...tip});
  };
  const lines = series.map((line) => {
    const points = line.points.map((row) => `${xAt(power(row))},${yAt(row[key])}`).join(" ");
    const pen = {stroke: line.colour, "stroke-width": 2, "stroke-linejoin": "round"};
    return [
      svg("polyline", {points, fill: "none", ...pen}), line.points.map((row) => dot(line, row))
    ];
  });

  return h("div.card", {}, h("h3", {}, title),
    svg("svg", {
      viewBox: `0 -8 ${width} ${height + 8}`,
      style: "max-height:280px",
      role: "img",
      "aria-label": title
    },
      axes, lines),
    legend(series));
}

function bandwidthSection(report) {
  const collectives = report.collectives_by_size ?? [];
  const isAmbiguous = groupBy(collectives, (row) => row.category).size > 1;
  const nameOf = (row) =>
    (isAmbiguous ? [row.name, row.category].filter(Boolean).join(", ") : row.name);
  const cards = [
    bandwidthCard("Collectives: bus bandwidth", collectives, "bus_bytes_per_second", nameOf),
    bandwidthCard(
      "Collectives: algorithm bandwidth", collectives, "algorithm_bytes_per_second", nameOf),
    bandwidthCard("Copies", report.transfers_by_size ?? [], "bytes_per_second", (row) => keyText([
      row.direction ?? "other", row.kind === "host" && "(on the host)"
    ].filter(Boolean).join(" "))),
  ].filter(Boolean);
  return cards.length > 0 &&
         section("bandwidth", "Bandwidth by size", null, h("div.cards", {}, cards));
}
