// Builds what surrounds the timeline: its controls, its legend, and notes on what it leaves out.

function timelineNotes(model, report) {
  const unaligned = report.ranks.filter((rank) => !rank.clock).length;
  const notes = [
    model.mergedEvents > 0 &&
      `Detail is merged: ${countText(model.mergedEvents)} of ${
        countText(model.events)} events are in ` +
        `blocks of up to ${timeText(model.mergedLength)}, divided by share of time. ` +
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

function timelineLegend(model) {
  const sites = [...model.sites.values()];
  const activities = ACTIVITIES.filter((name) => sites.some((site) => site.activity === name))
                       .map((name) => ({name, colour: `var(--${name})`}));
  const stages = sites.filter((site) => site.kind === "device" && site.event === "span");
  const entries = [...activities, ...stages.slice(0, 24)];
  return entries.length > 0 && legend(entries);
}

function timelineSection(timeline, report) {
  const {model} = timeline;
  const button = (label, title, click) => h("button", {title, "aria-label": title, click}, label);
  listenToTimeline(timeline);

  const controls = [
    h("input", {
      type: "search",
      placeholder: "Find by name",
      title: "Enter goes to the longest match",
      input: (event) => timeline.filter(event.target.value),
      keydown: (event) => event.key === "Enter" && timeline.selectLongestMatch(),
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
  const help =
    "Drag to pan · Ctrl+wheel or W S to zoom · Shift+drag to zoom to a range · , . to step";

  return section("timeline", "Timeline", controls, timelineNotes(model, report),
    h("div.card.timeline", {}, timeline.overview, timeline.scroller,
      h("p.note.status", {}, timeline.status, h("span", {}, help))),
    timelineLegend(model));
}
