// Draws "Where the time goes": a card of bars for each breakdown that the report has.

const BY_RANK = {
  labelWidth: "70px",
  hasLegend: true
};
const WIDE_LABEL = "min(46%, 420px)";

// Drops the parts that the names of most kernels share, so that a clipped label shows the rest.
const plainName = (name) =>
  name.replace(/\bvoid |\b(at::native|torch::autograd|std|c10)::|\(anonymous namespace\)::/g, "");

// Returns a function that draws one of the rows, all of which share one scale. A row is {label,
// text, parts}, and a part {name, ns, colour} and perhaps its own text.
function barRowOf(rows) {
  const total = (row) => sum(row.parts, (part) => part.ns);
  const longest = maxOf(rows, total) || 1;
  const segment = (row, part) => {
    const time = [part.name, part.text ?? timeText(part.ns)];
    const share = row.parts.length > 1 && ["share", shareText(part.ns / total(row))];
    const style = `width:${(part.ns / longest) * 100}%;background:${part.colour}`;
    return part.ns > 0 && h("i", {style, ...tipOn(row.label, [time, share])});
  };
  return (row) => h("div.bar-row", {}, h("span.clip", {title: row.label}, plainName(row.label)),
           h("div.stack", {}, row.parts.map((part) => segment(row, part))),
           h("span", {}, row.text));
}

function barsCard(title, rows, {about, labelWidth, hasLegend} = {}) {
  if (rows.length === 0) return null;

  const list = h("div.bars", {style: labelWidth && `--label:${labelWidth}`});
  const used =
    groupBy(rows.flatMap((row) => row.parts).filter((part) => part.ns > 0), (part) => part.name);
  return h("div.card", {}, h("h3", {}, title), list, paged(list, rows, 10, barRowOf(rows)),
    hasLegend && legend([...used.values()].map(([part]) => part)), about && note(about));
}

// Splits the GPU's span into parts. Each instant counts for the first of them that is under way.
function gpuParts(gpu) {
  const alone = gpu.busy_ns - gpu.compute_ns - gpu.exposed_communication_ns;
  return [
    {name: "compute", ns: gpu.compute_ns, colour: "var(--compute)"},
    {
      name: "exposed communication",
      ns: gpu.exposed_communication_ns,
      colour: "var(--communication)"
    },
    {name: "exposed memory", ns: alone, colour: "var(--memory)"},
    {name: "idle", ns: gpu.idle_ns, colour: "var(--idle)"},
  ];
}

const busyText = (gpu) => `${shareText(gpu.busy_ns / (gpu.busy_ns + gpu.idle_ns || 1))} busy`;
const rankPrefix = (ranks, rank) => (ranks.length > 1 ? `rank ${rank}: ` : "");
const gpuRanks = (report) => report.ranks.filter((rank) => rank.gpu?.span_ns > 0);

function gpuCard(report) {
  const rows = gpuRanks(report).flatMap(({rank, gpus}) => gpus.map((gpu) => ({
    label: gpus.length > 1 ? `rank ${rank}, GPU ${gpu.device}` : `rank ${rank}`,
    text: busyText(gpu),
    parts: gpuParts(gpu),
  })));
  return barsCard("GPU time by rank", rows, BY_RANK);
}

const isRowOfSite = (row, site) =>
  site.name === row.name && site.kind === row.kind && site.group === (row.kernel ?? row.category);

function siteColour(model, row) {
  for (const site of model.sites.values()) {
    if (isRowOfSite(row, site)) return site.colour;
  }
  return "var(--accent)";
}

function spanBars(rows, key, model) {
  const whole = sum(rows, (row) => row[key]) || 1;
  return [...rows].sort((a, b) => b[key] - a[key]).slice(0, 100).map((row) => ({
    label: row.class && !["work", row.name].includes(row.class) ? `${row.name} (${row.class})`
                                                                : row.name,
    text: `${timeText(row[key])} · ${shareText(row[key] / whole)}`,
    parts: [{name: keyText(key), ns: row[key], colour: siteColour(model, row)}],
  }));
}

function stageCards(report, model) {
  const stages = report.spans.filter((row) => row.kind === "device" && row.self_ns !== undefined);
  return [...groupBy(stages, (row) => row.kernel)].slice(0, 8).map(
    ([kernel, rows]) =>
      barsCard(`Stages of ${kernel ?? "the kernel"}`, spanBars(rows, "self_ns", model),
        {about: "Self time, summed over lanes.", labelWidth: "150px"}));
}

function kernelsCard(report, model) {
  const isWork = (row) =>
    row.kind === "gpu" && !["user", "synchronization", undefined].includes(row.type);
  return barsCard("Largest on the GPU", spanBars(report.spans.filter(isWork), "total_ns", model),
    {about: "Summed over streams and ranks.", labelWidth: WIDE_LABEL});
}

const IDLE_CAUSES = [
  ["host_ns", "waiting for the host", PALETTE[3]],
  ["stream_ns", "waiting for another stream", PALETTE[5]],
  ["gaps_ns", "gaps between launches", PALETTE[6]],
  ["unknown_ns", "launch or work not traced", "var(--idle)"],
];

function idleCard(report) {
  const rows = gpuRanks(report).filter((rank) => rank.idle && rank.gpu.idle_ns > 0).map((rank) => ({
    label: `rank ${rank.rank}`,
    text: timeText(rank.gpu.idle_ns),
    parts: IDLE_CAUSES.map(([key, name, colour]) => ({name, colour, ns: rank.idle[key]})),
  }));
  return barsCard("Why the GPU is idle", rows, BY_RANK);
}

function launchDelayCard(report) {
  const rows =
    report.ranks.filter((rank) => rank.launch_delay).map(({rank, launch_delay: delay}) => ({
      label: `rank ${rank}`,
      text: `${timeText(delay.p50_ns)} · ${timeText(delay.p99_ns)}`,
      parts: [{name: "p99", ns: delay.p99_ns, colour: PALETTE[7]}],
    }));
  return barsCard("Launch delay: p50 and p99", rows, {
    labelWidth: BY_RANK.labelWidth,
    about: "From a launching call's return to the start of its work. The bar is p99."
  });
}

function stepsCard(report) {
  const steps =
    report.ranks.flatMap((rank) => (rank.steps ?? []).map((step) => ({...step, rank: rank.rank})));
  const rows =
    [...groupBy(steps, (step) => step.step)].sort(([a], [b]) => a - b).map(([number, ofRanks]) => {
      const slowest = ofRanks.reduce((a, b) => (b.duration_ns > a.duration_ns ? b : a));
      return {
        label: `step ${number}`,
        text: timeText(slowest.duration_ns) + (ofRanks.length > 1 ? ` · rank ${slowest.rank}` : ""),
        parts: slowest.gpu ? gpuParts(slowest.gpu)
                           : [{name: "duration", ns: slowest.duration_ns, colour: PALETTE[0]}],
      };
    });
  const count = maxOf(report.ranks, (rank) => rank.step_count ?? 0);
  const about = [
    report.ranks.length > 1 && "Each on its slowest rank.",
    count > rows.length && `These are the first ${countText(rows.length)} of ${countText(count)}.`,
  ];
  return barsCard("Steps", rows, {...BY_RANK, about: about.filter(Boolean).join(" ")});
}

const PATH_COLOURS = {
  compute: "var(--compute)",
  communication: "var(--communication)",
  memory: "var(--memory)",
  host: PALETTE[3],
  launch: PALETTE[7],
  gaps: PALETTE[6],
  synchronization: PALETTE[4],
  messages: PALETTE[5],
};

function pathCard({critical_path: path, ranks}) {
  if (!path) return null;

  const partOf = (name, ns) => ({name, ns, colour: PATH_COLOURS[name] ?? "var(--idle)"});
  const whole = {
    label: "The whole path",
    text: timeText(path.length_ns),
    parts: Object.entries(path.parts).map(([key, ns]) => partOf(keyText(key), ns)),
  };
  const entries = path.longest.map(({name, part, rank, ns}) => ({
    label: rankPrefix(ranks, rank) + (name ?? `(${part})`),
    text: `${timeText(ns)} · ${shareText(ns / (path.length_ns || 1))}`,
    parts: [partOf(part, ns)],
  }));
  return barsCard("Critical path", [whole, ...entries], {labelWidth: WIDE_LABEL, hasLegend: true});
}

function typesCard(report) {
  const rows = (report.types ?? []).filter((row) => row.wall_share > 0).map((row) => ({
    label: [keyText(row.type), row.kind && `(${keyText(row.kind)})`].filter(Boolean).join(" "),
    text: shareText(row.wall_share),
    parts: [{
      name: "of the wall time",
      ns: row.wall_share,
      text: shareText(row.wall_share),
      colour: PALETTE[row.kind === "gpu" ? 0 : 3]
    }],
  }));
  return barsCard("Operations by type", rows,
    {labelWidth: "180px", about: "The share of the wall time with one running. Types overlap."});
}

function lanesCard(report) {
  const rows = (report.kernels ?? []).map((row) => ({
    label: rankPrefix(report.ranks, row.rank) + (row.kernel ?? "kernel"),
    text: `${shareText(row.efficiency)} efficient`,
    parts: [
      {name: "working", ns: row.work_ns, colour: "var(--compute)"},
      {name: "waiting", ns: row.wait_ns, colour: "var(--wait-0)"},
      {name: "idling for work", ns: row.idle_ns, colour: "var(--idle)"},
    ],
  }));
  return barsCard("Lanes' time", rows,
    {labelWidth: "150px", hasLegend: true, about: "Efficiency is work ÷ (wall time × lanes)."});
}

function launchesCard(report) {
  const rows = (report.launches ?? []).map((row) => ({
    label: rankPrefix(report.ranks, row.rank) + row.name,
    text: row.first_lane === row.last_lane ? `lane ${row.first_lane}`
                                           : `lanes ${row.first_lane} to ${row.last_lane}`,
    parts: [{
      name: row.age_ns === undefined ? "took" : "still running after",
      ns: row.duration_ns ?? row.age_ns,
      colour: PALETTE[0]
    }],
  }));
  return barsCard("Launches and their lanes", rows, {labelWidth: "150px"});
}

function breakdownSection(report, model) {
  const cards =
    [
      gpuCard, idleCard, stepsCard, stageCards, lanesCard, launchesCard, launchDelayCard, pathCard,
      idleSpansCard, lateRanksCard, operatorCards, kernelsCard, typesCard
    ].flatMap((card) => card(report, model))
      .filter(Boolean);
  return cards.length > 0 &&
         section("breakdown", "Where the time goes", null, h("div.cards", {}, cards));
}
