// Builds what surrounds the timeline: its controls, its legend, and notes on what it leaves out.

function timelineNotes(model, report) {
  const unaligned = report.ranks.filter((rank) => !rank.clock).length;
  const notes = [
    model.mergedEvents > 0 &&
      `Detail is merged: ${countText(model.mergedEvents)} of ${
        countText(model.events)} events are in ` +
        `runs of up to ${timeText(model.mergedLength)}, divided by share of time. ` +
        "Longer spans are exact. “gputap export” keeps every event.",
    model.hiddenTracks > 0 &&
      `The last ${plural(model.hiddenTracks, "track")} did not fit the page.`,
    model.leftOut > 0 && `${plural(model.leftOut, "event")} had no row to be drawn in.`,
    report.loss.sampled_out > 0 &&
      `Sampling left ${
        plural(report.loss.sampled_out, "span")} off the timeline, so a gap may not ` +
        "be idle. The other sections count them.",
    report.loss.overwritten > 0 &&
      `The oldest ${
        plural(report.loss.overwritten, "span")} left the timeline at the trace's size ` +
        "limit. The statistics count them.",
  ].filter(Boolean);

  return [
    notes.length > 0 && h("p.note.caution", {}, notes.join(" ")),
    report.ranks.length > 1 && unaligned > 0 &&
      note(`Ranks not aligned, but placed by their own clocks: ${
        countText(unaligned)}. Hosts' clocks may disagree.`),
  ];
}

function kernelsText(model, [first, ...rest]) {
  const rank = model.ranks.length > 1 ? ` of ${first.parents[0].name}` : "";
  const more = rest.length > 0 ? `, and likewise for ${plural(rest.length, "more kernel")}` : "";
  return first.name + rank + more;
}

// Says for how much of the kernels' time the arrows and the critical path are known.
function coverageNote(timeline) {
  const {model, view} = timeline;
  if (model.partlyLinked.length === 0) return null;

  const [first] = model.partlyLinked;
  const part = `${shareText(first.coveredShare)} of ${kernelsText(model, model.partlyLinked)}`;
  const click = () => showCovered(timeline, first, (view.from + view.to) / 2);
  return h("p.note.coverage", {},
    `Arrows and the critical path are known for ${part}. The top bar marks where. `,
    h("button.link", {click}, "Go to the nearest stretch"));
}

function noLinksNote(model) {
  const waits = [...model.sites.values()].filter((site) => site.class);
  const waiting = new Set(waits.map((site) => site.group));
  const unlinked =
    model.kernels.filter((kernel) => !kernel.pathRow && waiting.has(kernel.kernelName));
  if (unlinked.length === 0) return null;

  return h("p.note.coverage", {},
    `There are no arrows or critical path for ${kernelsText(model, unlinked)}. `,
    "They need all the spans of at most 4,096 lanes, with no accumulated waits.",
    model.ranks.length > 1 && " The page may also have had no room for a large job's last ranks.");
}

function timelineLegend(model) {
  const sites = [...model.sites.values()];
  const activities = ACTIVITIES.filter((name) => sites.some((site) => site.activity === name))
                       .map((name) => ({name, colour: `var(--${name})`}));
  const stages = sites.filter((site) => site.kind === "device" && site.event === "span");
  const entry = ({name, colour}) => h("span.clip", {title: name}, swatch(colour), name);
  const ofClass = (title, siteClass) => {
    const entries = stages.filter((site) => site.class === siteClass).slice(0, 24);
    return entries.length > 0 && [h("b", {}, title), entries.map(entry)];
  };
  const line = (name, colour) => h("span", {}, h("i.line", {style: `background:${colour}`}), name);

  return activities.length + stages.length > 0 &&
         h("div.legend", {}, activities.map(entry), ofClass("Work", undefined),
           ofClass("Waits", "wait"), ofClass("Idle", "idle"),
           model.kernels.length > 0 &&
             [h("b", {}, "Marks"), line("bubble: no lane of the heading works", "var(--bubble)")],
           model.kernels.some((kernel) => kernel.pathRow) && [
             line("critical path", "var(--path)"), h("span", {}, "→ ended a wait"),
             h("span", {}, "⇢ copy in flight")
           ]);
}

function laneControls(timeline) {
  const {kernels} = timeline.model;
  const toggle = (label, key, title) => h("button", {
    title,
    "aria-pressed": true,
    click(event) {
      timeline.shows[key] = !timeline.shows[key];
      event.target.setAttribute("aria-pressed", timeline.shows[key]);
      timeline.layOut();
    },
  },
    label);
  const groupings = GROUPINGS.filter(({suits}) => kernels.some(suits));

  return kernels.length > 0 && [
    menu("Grouping of lanes", groupings.map(({name}) => name),
      (index) => timeline.group(groupings[index])),
    kernels.some((kernel) => kernel.pathRow) &&
      [
        toggle("Critical path", "path", "The chain of spans that decides when the kernel ends"),
        toggle("Arrows", "arrows", "From a span to the wait that it ended"),
      ],
    toggle("Bubbles", "bubbles", "Where none of a heading's lanes works"),
  ];
}

function timelineSection(timeline, report, {limits, histograms}) {
  const {model} = timeline;
  const button = (label, title, click) => h("button", {title, "aria-label": title, click}, label);
  timeline.iterations = new IterationPanel(timeline, limits);
  listenToTimeline(timeline);

  const controls = [
    laneControls(timeline),
    timeline.iterations.toggle,
    h("input", {
      type: "search",
      placeholder: "Find by name",
      title: "Enter goes to the longest match",
      input: (event) => filterSites(timeline, event.target.value),
      keydown: (event) => event.key === "Enter" && selectLongestMatch(timeline),
    }),
    model.ranks.length > 1 &&
      [
        button("Unfold", "Unfold all ranks", () => timeline.foldRanks(false)),
        button("Fold", "Fold all ranks", () => timeline.foldRanks(true)),
      ],
    button("−", "Zoom out", () => timeline.zoom(2)),
    button("+", "Zoom in", () => timeline.zoom(0.5)),
    button("Fit", "Show the whole run", () => timeline.show(0, model.runLength)),
  ];
  const help = "Drag to pan · Ctrl+wheel or W S to zoom · Shift+drag to zoom to a range · " +
               ", . to step · [ ] for iterations";

  return section("timeline", "Timeline", controls, timelineNotes(model, report),
    coverageNote(timeline), noLinksNote(model),
    h("div.card.timeline", {}, timeline.iterations.element, timeline.overview, timeline.scroller,
      h("p.note.status", {}, timeline.status, h("span", {}, timeline.hint, help)),
      selectionPanel(timeline, {report, histograms})),
    timelineLegend(model));
}
