// Draws "What limits it": a kernel's estimates, its roles, who waited for whom, and its bubbles.

const MIN_SHARE = 0.0005; // of a kernel's time, for a wait or a stage to be listed
const ROLES_WITH_BUBBLES = 12;
const ALL_LANES = Symbol();

const kernelOf = (model, limit) => model.tracks.get(limit.track)?.kernel;
const stageColour = (model, limit, name) =>
  siteColour(model, {name, kind: "device", kernel: limit.kernel});
const percentText = (share) => `${Math.round(share * 100) || 0}%`;
const gauge = (share, colour) =>
  h("div.stack", {}, h("i", {style: `width:${clamp(share, 0, 1) * 100}%;background:${colour}`}));
const showButton = (title, click) => h("button", {title, click}, "Show");

// A column is its heading, and "number" or "gauge" if it is not of text.
function tableCard(title, columns, rows, cellsOf, about) {
  if (rows.length === 0) return null;

  const cell = (tag, column, content) =>
    h([tag, columns[column][1]].filter(Boolean).join("."), {}, content);
  const body = h("tbody");
  const more = paged(body, rows, 8,
    (row) => h(row.advised ? "tr.advised" : "tr", {},
      cellsOf(row).map((content, column) => cell("td", column, content))));
  const head = h("tr", {}, columns.map(([heading], column) => cell("th", column, heading)));
  return h("div.card", {}, h("h3", {}, title),
    h("div.table", {}, h("table", {}, h("thead", {}, head), body)), more, about && note(about));
}

function whatIfCard(limit, {model}) {
  const columns =
    [["with"], ["saves", "number"], ["", "number"], ["", "gauge"], ["then limited by"]];
  const share = (row) => row.gain_ns / (limit.running_ns || 1);
  return tableCard("What if", columns, limit.what_if,
    (row) => [[swatch(stageColour(model, limit, row.site)), row.with],
      (row.at_most && row.gain_ns > 0 ? "up to " : "") + timeText(row.gain_ns),
      percentText(share(row)), gauge(share(row), "var(--memory)"), row.next],
    `Predictions, as shares of the kernel's ${timeText(limit.running_ns)}. ` +
      "“gputap report --what-if STAGE=FACTOR” asks for others.");
}

function rolesCard(limit) {
  const rows = limit.roles.map((role) => {
    const share = (ns) => ns / role.lanes / limit.wall_ns;
    const part = (name, ns, colour) =>
      ({name, colour, ns: share(ns), text: timeText(ns / role.lanes)});
    const untraced = role.lanes * limit.wall_ns - role.work_ns - role.wait_ns - role.idle_ns;
    return {
      label: `${role.name} · ${plural(role.lanes, "lane")}`,
      text: percentText(share(role.work_ns)) +
              (role.lanes > 1 ? ` · busiest ${percentText(role.busiest_lane)}` : ""),
      parts: [
        part("working", role.work_ns, "var(--compute)"),
        part("waiting", role.wait_ns, "var(--wait-0)"),
        part("idle", role.idle_ns, "var(--idle)"),
        part("in no span", Math.max(untraced, 0), "var(--sunken)"),
      ],
    };
  });
  return barsCard("Utilisation by role", rows, {
    labelWidth: "170px",
    hasLegend: true,
    about: "The mean lane's share of the kernel's wall time."
  });
}

// The longest wait on the timeline that a row of the table counts, if there is one. Where no arrow
// says which waits those are, it is the longest at the row's site.
function longestWait(kernel, row) {
  const nameOf = (span) => span?.strip.site(span.index).name;
  const isOfSite = (span) => nameOf(span) === row.site && span.strip.count(span.index) === 1;
  const lanes = kernel.tracks.filter((lane) => lane.role === row.role);
  const wakeups =
    lanes.flatMap((lane) => lane.wakeups)
      .filter((wakeup) => wakeup.cause === row.cause && wakeup.by.role === row.for_role &&
                          isOfSite(waitOf(wakeup)));
  const ofStage = wakeups.filter((wakeup) => nameOf(signalOf(wakeup)) === row.for_site);
  const unexplained = () =>
    lanes.flatMap((lane) => lane.spans)
      .flatMap((strip) => Array.from({length: strip.length}, (_, index) => ({strip, index})))
      .filter((span) => isOfSite(span) && linksOf(span).endedBy.length === 0);

  const spans = wakeups.length ? (ofStage.length ? ofStage : wakeups).map(waitOf) : unexplained();
  const length = ({strip, index}) => strip.duration(index);
  return spans.reduce((best, span) => (length(span) > length(best) ? span : best), spans[0]);
}

function waitsCard(limit, timeline) {
  const kernel = kernelOf(timeline.model, limit);
  const share = (row) => row.wait_ns / row.lanes / limit.wall_ns;
  const rows = limit.waits.filter((row) => share(row) >= MIN_SHARE);
  const show = (row) => {
    const span = longestWait(kernel, row);
    if (span) {
      timeline.select(span.strip, span.index);
      timeline.frameSelected();
    } else {
      timeline.status.textContent = `No single ${row.site} of that kind is on the timeline.`;
    }
    timeline.scrollIntoView();
  };

  const ifRoles = (item) => (limit.roles.length > 1 ? [item] : []);
  const columns =
    [...ifRoles(["role"]), ["in"], ["of its time", "number"], ["for"], ...ifRoles(["on"]), [""]];
  return tableCard("Who waited for whom", columns, rows,
    (row) => [...ifRoles(h("span", {}, row.role)),
      h("span", {}, swatch(stageColour(timeline.model, limit, row.site)), row.site),
      shareText(share(row)), row.for, ...ifRoles(h("span", {}, row.for_role)),
      kernel && showButton("The longest such wait", () => show(row))],
    rows.length < limit.waits.length && "The tables have the shorter waits too.");
}

function kernelPathCard(limit, {model}) {
  const length = (row) => row.own_ns + row.flight_ns;
  const rows =
    limit.path.filter((row) => length(row) >= MIN_SHARE * limit.running_ns)
      .sort((a, b) => length(b) - length(a))
      .map((row) => ({
        label: row.site + (row.flight_ns > row.own_ns ? " (copies in flight)" : ""),
        text: `${timeText(length(row))} · ${percentText(length(row) / (limit.running_ns || 1))}`,
        parts:
          [{name: "on the path", ns: length(row), colour: stageColour(model, limit, row.site)}],
      }));
  return barsCard("Stages on the critical path", rows, {
    labelWidth: "200px",
    about: limit.replayed < 0.995 &&
             `Scaled up from the ${shareText(limit.replayed)} that was replayed.`,
  });
}

// If some of a kernel's spans are merged, returns the stretches in which none is: the first of
// those that have links. Bubbles are counted only there, unless there are none such.
function exactStretches(kernel) {
  const hidden = timesOf(kernel.tracks, "hidden");
  const spoiled = kernel.covered.without(kernel.covered.without(hidden));
  const exact = kernel.covered.without(Intervals.between(spoiled.start(0) ?? Infinity, Infinity));
  return hidden.length > 0 && exact.total > kernel.covered.total / 10 ? exact : null;
}

// Sums the bubbles of one role, or of all lanes, over `scopes`: the kernel, or each of its blocks.
// The time in `leftOut` does not count.
function sumBubbles(name, scopes, role, leftOut) {
  const row = {name, count: 0, ns: 0, activeNs: 0, longest: {from: 0, to: 0}};
  for (const scope of scopes) {
    const lanes = role === ALL_LANES ? scope : scope.filter((lane) => lane.role === role);
    if (lanes.length === 0) continue;

    const bubbles = findBubbles(lanes, scope).without(leftOut);
    const index = bubbles.longest();
    row.count += bubbles.length;
    row.ns += bubbles.total;
    row.activeNs += timesOf(scope, "active").without(leftOut).total;
    if (bubbles.duration(index) > row.longest.to - row.longest.from)
      row.longest = {lanes, from: bubbles.start(index), to: bubbles.end(index)};
  }
  return row;
}

function bubblesCard(limit, timeline) {
  const kernel = kernelOf(timeline.model, limit);
  if (!kernel) return null;

  const scopes = hasBlocks(kernel) ? kernel.blocks : [kernel.tracks];
  const where = hasBlocks(kernel) ? ", in a block" : "";
  const roles = kernel.roles.length > 1 ? kernel.roles.slice(0, ROLES_WITH_BUBBLES) : [];
  const exact = exactStretches(kernel);
  const leftOut =
    exact ? Intervals.between(0, timeline.model.runLength).without(exact) : new Intervals();
  const rows = [
    sumBubbles("all lanes", [kernel.tracks], ALL_LANES, leftOut),
    hasBlocks(kernel) && sumBubbles(`all lanes${where}`, scopes, ALL_LANES, leftOut),
    ...roles.map((role) => sumBubbles((role ?? "no role") + where, scopes, role, leftOut)),
  ].filter((row) => row.count > 0);
  const show = ({lanes, from, to}) => {
    timeline.scrollTo(lanes[0].strips[0]);
    timeline.showBubble(from, to);
    timeline.scrollIntoView();
  };

  const isLowerBound = kernel.lacksSpans || (!exact && timesOf(kernel.tracks, "hidden").length > 0);
  const columns = [
    ["no work by"], [isLowerBound ? "at least" : "of the time", "number"], ["", "gauge"],
    ["bubbles", "number"], ["longest", "number"], [""]
  ];
  return tableCard("Bubbles", columns, rows,
    ({name, ns, activeNs, count, longest}) => [name, shareText(ns / activeNs),
      gauge(ns / activeNs, "var(--bubble)"), countText(count), timeText(longest.to - longest.from),
      showButton("The longest bubble", () => show(longest))],
    isLowerBound ? "Bubbles among merged, accumulated or missing spans cannot be seen."
                 : exact && `Counted in the ${timeText(exact.total)} that is shown span by span.`);
}

function limitsSection({limits, limits_left_out: leftOut}, report, timeline) {
  if (limits.length === 0) return null;

  const body = h("div");
  const choose = (index) => {
    const limit = limits[index];
    const cards = [whatIfCard, kernelPathCard, rolesCard, waitsCard, bubblesCard];
    replace(body, (!limit.headline || limits.length > 1) && h("p.prediction", {}, limit.prediction),
      h("div.cards", {}, cards.map((card) => card(limit, timeline))),
      limit.cut && h("p.note.caution", {}, "These lists are cut. The tables have more."));
  };
  const labels =
    limits.map((limit) => rankPrefix(report.ranks, limit.rank) + (limit.kernel ?? "kernel"));
  return section("limits", "What limits it", menu("Kernel", labels, choose), body,
    leftOut > 0 && note(`Only the tables have the ${plural(leftOut, "shorter kernel")}.`));
}
