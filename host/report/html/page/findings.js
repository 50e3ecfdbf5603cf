// Draws the top of the page: what was traced, the findings, and what was lost.

const LOSSES = {
  dropped: "records were dropped when there was no room",
  invalid: "records were spoiled",
  unclaimed: "writers found no free lane",
  paused: "records came during a pause",
  skipped_iterations: "iterations were skipped",
  unpaired: "begins or ends had no other half",
  unmatched_messages: "messages had no other end",
  over_limit: "events met a full table",
  damaged_chunks: "chunks of a file were damaged",
  ignored_events: "entries were not timed or not read",
};

const FAULTS = ["gpu_fault", "incomplete_trace", "clock_mismatch"];

function jobName(report) {
  const files = [...new Set(report.ranks.map((rank) => rank.file).filter(Boolean))];
  const parts = (files[0] ?? "").split("/");
  const name = files.length > 1 ? parts.at(-2) : parts.at(-1);
  return (name !== "." && name) || report.ranks[0]?.program || "Report";
}

function windowText({from_ns: from, to_ns: to, first_step: first, last_step: last}) {
  const range = (what, start, end) => (start !== undefined || end !== undefined) &&
                                      `${what}${start ?? "the start"} to ${end ?? "the end"}`;
  const parts =
    [range("steps ", first, last), range("", from && timeText(from), to && timeText(to))];
  return `only ${parts.filter(Boolean).join(", ")}`;
}

function pageHeader(report, timeline) {
  const distinct = (rows, key) => [...new Set(rows.map((row) => row[key]).filter(Boolean))];
  const hosts = distinct(report.ranks, "host");
  const about = [
    ...distinct(report.ranks, "program").slice(0, 2),
    hosts.length > 2 ? plural(hosts.length, "host") : hosts.join(", "),
    ...distinct(report.devices, "name").slice(0, 2),
    report.window && windowText(report.window),
  ];

  const gpus = gpuRanks(report).map((rank) => rank.gpu);
  const busy = sum(gpus, (gpu) => gpu.busy_ns) / sum(gpus, (gpu) => gpu.span_ns);
  return h("header", {},
    h("div", {}, h("h1", {}, jobName(report)),
      h("span.note", {}, about.filter(Boolean).join(" · "))),
    fact(timeText(timeline.runLength), "on the timeline"),
    fact(countText(report.ranks.length), report.ranks.length === 1 ? "rank" : "ranks"),
    fact(countText(timeline.events), "events"),
    gpus.length > 0 && fact(shareText(busy), "GPU busy"));
}

function cautions(report) {
  const lines = Object.entries(LOSSES).filter(([key]) => report.loss[key] > 0).map(([key,
    words]) => `${countText(report.loss[key])} ${words}`);
  const unfinished = report.ranks.filter((rank) => rank.complete === false).length;
  if (unfinished) lines.push(`${plural(unfinished, "trace")} had no end`);
  const gaps = report.spans.filter((row) => row.category === "gpu_gap");
  for (const gap of gaps)
    lines.push(`work on the GPU during ${timeText(gap.total_ns)} (${gap.name})`);
  const lacking = sum(report.ranks, (rank) => rank.missing_work?.launches ?? 0);
  if (lacking) lines.push(`the GPU work of ${countText(lacking)} of the launches`);
  const unmatched = sum(report.ranks, (rank) => rank.unmatched_collectives ?? 0);
  if (unmatched)
    lines.push(
      `stragglers and waits in ${plural(unmatched, "collective")} that could not be matched`);
  return lines.length > 0 &&
         h("p.note.caution", {}, `Not everything was seen: ${lines.join("; ")}.`);
}

function clockNote({ranks}) {
  const shift = maxOf(ranks, (rank) => Math.abs(rank.gpu_clock?.shift_ns ?? 0));
  return shift > 0 &&
         h("p.note.caution", {},
           `The GPU's clock contradicted the host's, so the analysis moved its times by up to ` +
             `${timeText(shift)}. The timeline shows them as they were recorded.`);
}

function findingRow(finding, isPrimary, limit) {
  const blamed = ["rank", "host", "gpu", "kernel", "site", "lane", "channel"]
                   .filter((key) => finding[key] !== undefined)
                   .map((key) => clipped("span.chip", `${keyText(key)} ${finding[key]}`));
  const hasShare = finding.share !== undefined;
  const hasCost = finding.cost_ns > 0 || !FAULTS.includes(finding.id);

  return h(isPrimary ? "article.finding.primary" : "article.finding",
    {style: `--tone:var(--${finding.severity})`},
    h("div", {},
      h("div.bar", {}, h("h3", {}, titleText(finding.id)),
        h("span.severity", {}, finding.severity,
          isPrimary && !FAULTS.includes(finding.id) && " · primary bottleneck"),
        finding.category && h("span.chip", {}, finding.category), blamed),
      h("p", {}, finding.evidence), h("p.advice", {}, h("b", {}, "Try: "), finding.advice),
      isPrimary && limit &&
        h("p.prediction", {}, limit.prediction, " ", h("a", {href: "#limits"}, "Details"))),
    h("div", {},
      hasCost && fact(timeText(finding.cost_ns),
                   hasShare ? `${shareText(finding.share)} of the run` : "cost"),
      hasShare && h("div.meter", {}, h("i", {style: `width:${finding.share * 100}%`}))));
}

function findingsSection(report, limits) {
  const limit = limits.find(({headline}) => headline);
  const primary = report.findings.find((finding) => finding.id === report.bottleneck);
  const weight = (finding) => 2 * FAULTS.includes(finding.id) + (finding === primary);
  const ordered = [...report.findings].sort((a, b) => weight(b) - weight(a));
  const list = h("div.card.findings");
  const more =
    paged(list, ordered, 5, (finding) => findingRow(finding, finding === primary, limit));
  return section("findings", "Findings", null, warningsCard(report),
    report.findings.length ? [list, more] : h("div.card", {}, "No rule found anything to report."),
    cautions(report), clockNote(report));
}
