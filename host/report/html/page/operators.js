// Draws the cards of "Where the time goes" that name operators, host spans and late ranks.

const MAX_BARS = 100;

function operatorBars(rows, key, labelOf = (row) => row.name) {
  return [...rows].sort((a, b) => b[key] - a[key]).slice(0, MAX_BARS).map((row) => ({
    label: labelOf(row),
    text:
      timeText(row[key]) + (row.flops_per_second ? ` · ${flopsText(row.flops_per_second)}/s` : ""),
    parts: [{name: keyText(key), ns: row[key], colour: "var(--compute)"}],
  }));
}

function operatorCards({operators = []}) {
  const isOperator = (row) => ["cpu_op", "Operator"].includes(row.category);
  const own = operators.filter((row) => isOperator(row) && row.self_gpu_ns > 0);
  const ranges =
    operators.filter((row) => !isOperator(row) && !row.name.startsWith("ProfilerStep#"));
  const shapes =
    operators.flatMap(({name, shapes = []}) => shapes.map((shape) => ({...shape, name})))
      .filter((row) => row.flops_per_second);

  return [
    barsCard("GPU time by operator", operatorBars(own, "self_gpu_ns"),
      {labelWidth: WIDE_LABEL, about: "The work that each launched itself, summed over ranks."}),
    barsCard("Matrix products, convolutions and attention",
      operatorBars(shapes, "gpu_ns", (row) => `${row.name} ${row.input_dims}`),
      {labelWidth: WIDE_LABEL, about: "The rate counts the least work that the shapes need."}),
    barsCard("GPU time by range or annotation", operatorBars(ranges, "gpu_ns"),
      {labelWidth: WIDE_LABEL, about: "All the work launched inside each, summed over ranks."}),
  ];
}

function idleSpansCard({ranks}) {
  const all = ranks.flatMap((rank) => rank.idle_by_host_span ?? []);
  const rows = [...groupBy(all, (row) => row.name)]
                 .map(([name, ofRanks]) => ({name, ns: sum(ofRanks, (row) => row.ns)}))
                 .sort((a, b) => b.ns - a.ns)
                 .map(({name, ns}) => ({
                   label: name,
                   text: timeText(ns),
                   parts: [{name: "self time", ns, colour: PALETTE[3]}],
                 }));
  return barsCard("The host while the GPU waited for it", rows,
    {labelWidth: WIDE_LABEL, about: "Self time of each rank's largest spans, summed over ranks."});
}

function lateRanksCard({ranks}) {
  const rows = ranks.filter((rank) => rank.arrivals?.others_waited_ns > 0)
                 .sort((a, b) => b.arrivals.others_waited_ns - a.arrivals.others_waited_ns)
                 .map(({rank, arrivals: {others_waited_ns: ns, came_last: last, collectives}}) => ({
                   label: `rank ${rank}`,
                   text: `${timeText(ns)} · last ${countText(last)} of ${countText(collectives)}`,
                   parts: [{name: "the others waited", ns, colour: "var(--communication)"}],
                 }));
  return barsCard("Late ranks", rows,
    {labelWidth: BY_RANK.labelWidth, about: "How long the others waited for each, on average."});
}
