// Finds things on the timeline: by name, from a row of a table, or where the links are known.

// Zooms to the span in a row of the report, and selects it if the row names its track.
function showInstance(timeline, instance) {
  const duration = instance.duration_ns ?? instance.age_ns;
  const ranks = timeline.model.ranks.filter((rank) => rank.rank === instance.rank);
  const track = ranks.flatMap((rank) => rank.tracks)
                  .find((candidate) => candidate.name === (instance.track ?? instance.stream));
  if (ranks.length === 0) return;

  const start = instance.start_ns + (track?.parents[0] ?? ranks[0]).shift;
  const distance = ({strip, index}) =>
    Math.abs(strip.start(index) - start) + Math.abs(strip.duration(index) - duration);
  const [nearest] = (track?.strips ?? [])
                      .filter((strip) => strip.kind === "spans")
                      .map((strip) => ({strip, index: strip.find(start + duration / 2, Infinity)}))
                      .sort((a, b) => distance(a) - distance(b));
  if (nearest) timeline.select(nearest.strip, nearest.index);
  timeline.frame(start, start + duration);
  timeline.scrollIntoView();
}

// Dims the sites whose names lack `text`.
function filterSites(timeline, text) {
  for (const site of timeline.model.sites.values()) {
    site.dimmed = !site.name.toLowerCase().includes(text.toLowerCase());
  }
  timeline.wholeRun = null;
  timeline.repaint();
}

function selectLongestMatch(timeline) {
  let best = {length: -1};
  for (const strip of timeline.model.strips) {
    for (let index = 0; index < strip.length; index++) {
      const isRun = strip.kind === "spans" && strip.count(index) > 1;
      const length = isRun ? strip.second(index) : strip.duration(index);
      if (length > best.length && !strip.site(index).dimmed) best = {strip, index, length};
    }
  }
  if (!best.strip) {
    timeline.status.textContent = "Nothing on the timeline has that name.";
    return;
  }
  timeline.select(best.strip, best.index);
  timeline.frameSelected();
}

// Zooms to the stretch nearest to `time` for which a kernel's arrows and critical path are known.
function showCovered(timeline, kernel, time) {
  const index = kernel.covered.find(time, Infinity);
  if (index >= 0) timeline.show(kernel.covered.start(index), kernel.covered.end(index));
}
