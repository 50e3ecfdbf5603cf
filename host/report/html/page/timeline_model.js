// Reads the timeline's data, as host/report/html/timeline.c writes it, into a tree of ranks, groups
// and tracks.

const STRIP_ORDER = ["spans", "marks", "counter"];
const FOLDED_STRIPS = 4;

// A kernel's stages get the palette's first colours, and its counters and marks the rest. Its waits
// have a palette of their own.
function readSites(entries) {
  const isStage = (site) => site.event === "span";
  const named = entries.filter((site) => site.kind === "device");
  const kernels =
    groupBy(named.sort((a, b) => isStage(b) - isStage(a)), (site) => `${site.class} ${site.group}`);
  const places =
    new Map([...kernels.values()].flatMap((sites) => sites.map((site, index) => [site, index])));
  return new Map(entries.map((site) => {
    const colour = colourOf(site, places.get(site) ?? 0);
    return [site.id, {...site, colour, fill: colour, rgb: null, dimmed: false}];
  }));
}

// What a folded heading shows: the work on its GPU, or else the outermost spans of its threads.
function summaryOf(tracks) {
  const onGpu = tracks.filter((track) => track.family !== "threads");
  const all =
    (onGpu.length ? onGpu : tracks)
      .flatMap((track) => track.spans.slice(0, track.family === "threads" ? 1 : FOLDED_STRIPS));

  // Only real GPU work is shown if there is any, since a step or a wait would hide idle time.
  const onlyActivity = all.some((strip) => strip.hasActivity);
  return {strips: onlyActivity ? all.filter((strip) => strip.hasActivity) : all, onlyActivity};
}

const summaryOfNode = (node) => (node.summary ??= summaryOf(node.tracks));

function readTrack(entry, content, group, sites) {
  const track = {name: entry.name, family: group.family};
  track.label = entry.name.replace(/^NCCL (\w+) rank \d+ (.*)/, "$2 · $1");
  track.strips = content.strips.map((strip) => new Strip(strip, track, sites))
                   .sort((a, b) => STRIP_ORDER.indexOf(a.kind) - STRIP_ORDER.indexOf(b.kind));
  track.spans = track.strips.filter((strip) => strip.kind === "spans");
  track.canFold = track.folded = track.strips.length > FOLDED_STRIPS;
  track.claims = content.claims;
  track.claimsEnd = content.claims_end_ns ?? Infinity;
  if (group.family !== "lanes") return track;

  const {lane, tap, role, has_role: hasRole} = entry;
  const links = {wakeups: [], releases: [], path: new Intervals()};
  return Object.assign(
    track, {kernel: group, lane, tap, role, hasRole, block: content.block}, links);
}

// Returns the ranks, and adds each track to `tracks` by its id.
function readTree(data, sites, tracks) {
  const contents = new Map(data.contents.map((entry) => [entry.id, entry]));
  const ranks = [];
  for (const entry of data.tracks) {
    if (entry.process) {
      ranks.push({name: entry.process, rank: entry.rank, shift: entry.shift_ns, children: []});
    }
    const groups = ranks.at(-1).children;
    if (entry.group) {
      groups.push({name: entry.group, kernelName: entry.kernel, family: entry.family, tracks: []});
    }
    tracks.set(entry.id, readTrack(entry, contents.get(entry.id), groups.at(-1), sites));
    groups.at(-1).tracks.push(tracks.get(entry.id));
  }

  for (const rank of ranks) {
    rank.tracks = rank.children.flatMap((group) => group.tracks);
    rank.folded = ranks.length > 2;
    for (const group of rank.children) {
      group.children = group.tracks;
      group.folded =
        group.family === "threads" && group.tracks.length > 6 && rank.children.length > 1;
    }
    adopt(rank, []);
  }
  return ranks;
}

const MISSING_SPANS = [
  "dropped", "invalid", "sampled_out", "skipped_iterations", "paused", "unpaired", "damaged_chunks"
];

// A kernel is a group of lanes. The last group may have lost some to the page's limit.
function readKernels(ranks, data, loss) {
  const groups = ranks.flatMap((rank) => rank.children);
  const kernels = groups.filter((group) => group.family === "lanes");
  for (const kernel of kernels) {
    kernel.scope = kernel.tracks;
    kernel.roles = rolesOf(kernel.tracks);
    kernel.blocks = byBlock(kernel.tracks);
    kernel.covered = new Intervals();
    kernel.lacksLanes = kernel === groups.at(-1) && data.whole_tracks > data.tracks.length;
    kernel.lacksSpans = MISSING_SPANS.some((key) => loss[key] > 0);
    arrangeLanes(kernel, GROUPINGS[0]);
  }
  return kernels;
}

function readTimeline(data, loss) {
  const sites = readSites(data.sites);
  const tracks = new Map();
  const ranks = readTree(data, sites, tracks);
  const kernels = readKernels(ranks, data, loss);
  const strips = [...tracks.values()].flatMap((track) => track.strips);
  readLinks(data.links, tracks);
  const partlyLinked = kernels.filter((kernel) => kernel.pathRow && uncoveredOf(kernel).length > 0);

  for (const strip of strips) {
    for (let index = 0; index < strip.length && !strip.hasActivity; index++) {
      strip.hasActivity = Boolean(strip.site(index).activity);
    }
  }

  return {
    ranks,
    kernels,
    tracks,
    partlyLinked,
    partlyCovered: Intervals.union(partlyLinked.map(({covered}) => covered)),
    strips,
    sites,
    runLength: Math.max(data.span_ns, 1),
    events: sum(strips, (strip) => strip.events) + data.left_out,
    mergedEvents: sum(strips, (strip) => strip.mergedEvents),
    mergedLength: maxOf(strips, (strip) => strip.mergedLength),
    leftOut: data.left_out,
    hiddenTracks: data.whole_tracks - data.tracks.length,
    summary: summaryOf([...tracks.values()]),
  };
}

const HEADING_HEIGHT = 24;
const SUBHEADING_HEIGHT = 20;
const TRACK_PADDING = 2;
const stripHeight = (strip) => (strip.kind === "marks" ? 9 : 17);

// The rows that are not folded away, from the top.
function layOut(ranks, showsPath) {
  const rows = [];
  let top = 0;
  const add = (node) => {
    const strips = node.strips?.slice(0, node.folded ? FOLDED_STRIPS : Infinity);
    const ofHeading = node.level < 2 ? HEADING_HEIGHT : SUBHEADING_HEIGHT;
    const height = strips ? Math.max(sum(strips, stripHeight), 17) + 2 * TRACK_PADDING : ofHeading;
    rows.push({node, strips, top, height});
    top += height;
    if (showsPath && node.pathRow) add(node.pathRow);
    if (!node.folded) node.children?.forEach(add);
  };
  ranks.forEach(add);
  return {rows, rowOf: new Map(rows.map((row) => [row.node, row])), height: top};
}
