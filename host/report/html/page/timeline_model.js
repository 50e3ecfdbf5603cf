// Reads the timeline's data, as host/report/html/timeline.c writes it, into a tree of ranks, groups
// and tracks.

const BLOCK_NUMBERS = 6;
const ROUNDING_PERCENT = 5;
const OTHER_STAGES = {
  name: "other stages",
  kind: "other",
  colour: "#8a8f99"
};

// One row of a track: blocks that do not overlap, in order. A block is one event, or several that
// were merged. write_block in timeline.c explains its six numbers.
class Strip {
  constructor({kind, blocks, mixes}, track, sites) {
    Object.assign(this, {kind, track, sites, mixes, numbers: blocks});
    this.length = blocks.length / BLOCK_NUMBERS;
    this.events = this.mergedEvents = this.mergedLength = 0;
    this.min = this.max = 0;
    this.mixAt = new Uint32Array(mixes.length && this.length);

    for (let index = 0, end = 0, mix = 0; index < this.length; index++) {
      if (blocks[index * BLOCK_NUMBERS + 3] & 4) {
        this.mixAt[index] = mix;
        mix += 1 + mixes[mix];
      }
      blocks[index * BLOCK_NUMBERS] += end;
      end = this.end(index);

      const count = this.count(index);
      this.events += count;
      if (count > 1) {
        this.mergedEvents += count;
        this.mergedLength = Math.max(this.mergedLength, end - this.start(index));
      }
      if (kind === "counter") {
        this.min = Math.min(this.min, this.first(index));
        this.max = Math.max(this.max, this.second(index));
      }
    }
  }

  start(index) { return this.numbers[index * BLOCK_NUMBERS]; }
  duration(index) { return this.numbers[index * BLOCK_NUMBERS + 1]; }
  end(index) { return this.start(index) + this.duration(index); }
  site(index) { return this.sites.get(this.numbers[index * BLOCK_NUMBERS + 2]); }
  count(index) { return Math.floor(this.numbers[index * BLOCK_NUMBERS + 3] / 16); }
  isAccumulated(index) { return (this.numbers[index * BLOCK_NUMBERS + 3] & 8) !== 0; }
  isOpen(index) { return (this.numbers[index * BLOCK_NUMBERS + 3] & 2) !== 0; }
  hasFailed(index) { return (this.numbers[index * BLOCK_NUMBERS + 3] & 1) !== 0; }
  first(index) { return this.numbers[index * BLOCK_NUMBERS + 4]; }
  second(index) { return this.numbers[index * BLOCK_NUMBERS + 5]; }

  // Calls `visit` with a site and its share of the block's busy time. A site on a GPU's stream
  // stands for all of its activity.
  eachShare(index, visit) {
    if ((this.numbers[index * BLOCK_NUMBERS + 3] & 4) === 0) return visit(this.site(index), 1);

    const first = this.mixAt[index] + 1;
    let left = 100;
    for (let at = first; at < first + this.mixes[first - 1]; at++) {
      const percent = this.mixes[at] % 100;
      if (percent > 0) visit(this.sites.get((this.mixes[at] - percent) / 100), percent / 100);
      left -= percent;
    }
    if (left > ROUNDING_PERCENT) visit(OTHER_STAGES, left / 100);
  }

  // The share of a block that its spans cover.
  density(index) {
    return this.count(index) > 1 && this.kind === "spans" && this.duration(index) > 0
             ? this.first(index) / this.duration(index)
             : 1;
  }

  // The first block that ends at `time` or later.
  search(time) {
    let low = 0;
    for (let high = this.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.end(middle) < time)
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }

  // Returns the block at `time` or within `slack`, or -1. A counter's value lasts until the next.
  find(time, slack) {
    const next = this.search(time);
    const ahead = next < this.length ? this.start(next) - time : Infinity;
    const behind = next > 0 ? time - this.end(next - 1) : Infinity;
    if (this.kind === "counter") return ahead <= slack ? next : next - 1;
    if (Math.min(ahead, behind) > slack) return -1;
    return ahead <= behind ? next : next - 1;
  }

  describe(index) {
    const count = this.count(index);
    const [first, second] = [this.first(index), this.second(index)];
    const site = this.site(index);
    const where = [["on", this.track.name], ["at", instantText(this.start(index), 1)]];

    if (this.kind === "counter") {
      const values = count > 1
        ? ["merged", `${countText(count)} values, from ${countText(first)} to ${countText(second)}`]
        : ["value", countText(first)];
      return [site.name, [values, ...where]];
    }
    if (count > 1) {
      const isSpans = this.kind === "spans";
      const shares = [];
      this.eachShare(index,
        (part, share) =>
          share < 1 && shares.push([`${Math.round(share * 100)}%`, part.activity ?? part.name]));
      return [
        `${countText(count)} ${this.kind}, merged`,
        [
          ["over", timeText(this.duration(index))],
          isSpans && ["covered", shareText(this.density(index))],
          ...shares,
          isSpans ? ["longest", `${timeText(second)}: ${site.name}`] : ["first", site.name],
          this.hasFailed(index) && ["failed", "one or more"],
          this.isAccumulated(index) && ["accumulated", "one or more are sums of turns"],
          ...where,
        ]
      ];
    }
    if (this.isAccumulated(index)) {
      return [
        site.name,
        [
          ["sum of", plural(first, "turn")],
          ["took", `${timeText(this.duration(index))} in all`],
          ["mean turn", timeText(this.duration(index) / first)],
          site.class && ["class", site.class],
          site.group && ["kernel", site.group],
          ["on", this.track.name],
          ["position", "not real: the turns lie anywhere in the span around it"],
        ]
      ];
    }
    return [
      site.name,
      [
        this.kind === "spans" &&
          [this.isOpen(index) ? "still open after" : "took", timeText(this.duration(index))],
        first > 0 && ["bytes", bytesText(first)],
        second > 0 && ["value", String(second - 1)],
        this.hasFailed(index) && ["failed", "yes"],
        site.class && ["class", site.class],
        site.group && [site.kind === "device" ? "kernel" : "category", site.group],
        ...where,
      ]
    ];
  }
}

const STRIP_ORDER = ["spans", "marks", "counter"];
const FOLDED_STRIPS = 4;

// A kernel's stages get the palette's first colours, and its counters and marks the rest.
function readSites(entries) {
  const isStage = (site) => site.event === "span";
  const named = entries.filter((site) => site.kind === "device" && !site.class);
  const kernels = groupBy(named.sort((a, b) => isStage(b) - isStage(a)), (site) => site.group);
  const places =
    new Map([...kernels.values()].flatMap((sites) => sites.map((site, index) => [site, index])));
  return new Map(entries.map(
    (site) => [site.id, {...site, colour: colourOf(site, places.get(site)), dimmed: false}]));
}

// What a folded heading shows: the work on its GPU, or else the outermost spans of its threads.
function summaryOf(tracks) {
  const spans = (track) => track.strips.filter((strip) => strip.kind === "spans");
  const onGpu = tracks.filter((track) => track.family !== "threads");
  const all =
    (onGpu.length ? onGpu : tracks)
      .flatMap((track) => spans(track).slice(0, track.family === "threads" ? 1 : FOLDED_STRIPS));

  // Only real GPU work is shown if there is any, since a step or a wait would hide idle time.
  const onlyActivity = all.some((strip) => strip.hasActivity);
  return {strips: onlyActivity ? all.filter((strip) => strip.hasActivity) : all, onlyActivity};
}

const tracksOf = (rank) => rank.children.flatMap((group) => group.children);

function readTimeline(data) {
  const sites = readSites(data.sites);
  const contents = new Map(data.contents.map((entry) => [entry.id, entry.strips]));
  const ranks = [];
  const strips = [];

  for (const entry of data.tracks) {
    if (entry.process) {
      ranks.push(
        {name: entry.process, level: 0, rank: entry.rank, shift: entry.shift_ns, children: []});
    }
    const groups = ranks.at(-1).children;
    if (entry.group) groups.push({name: entry.group, level: 1, family: entry.family, children: []});

    const group = groups.at(-1);
    const track =
      {name: entry.name, level: 2, family: group.family, parents: [ranks.at(-1), group]};
    track.label = group.family === "lanes" && entry.name.startsWith(`${group.name} `)
                    ? entry.name.slice(group.name.length + 1)
                    : entry.name.replace(/^NCCL (\w+) rank \d+ (.*)/, "$2 · $1");
    track.strips = contents.get(entry.id)
                     .map((strip) => new Strip(strip, track, sites))
                     .sort((a, b) => STRIP_ORDER.indexOf(a.kind) - STRIP_ORDER.indexOf(b.kind));
    track.canFold = track.folded = track.strips.length > FOLDED_STRIPS;
    group.children.push(track);
    strips.push(...track.strips);
  }

  for (const strip of strips) {
    for (let index = 0; index < strip.length && !strip.hasActivity; index++) {
      strip.hasActivity = Boolean(strip.site(index).activity);
    }
  }
  for (const rank of ranks) {
    rank.summary = summaryOf(tracksOf(rank));
    rank.folded = ranks.length > 2;
    for (const group of rank.children) {
      group.summary = summaryOf(group.children);
      group.folded =
        group.family === "threads" && group.children.length > 6 && rank.children.length > 1;
    }
  }

  return {
    ranks,
    strips,
    sites,
    runLength: Math.max(data.span_ns, 1),
    events: sum(strips, (strip) => strip.events) + data.left_out,
    mergedEvents: sum(strips, (strip) => strip.mergedEvents),
    mergedLength: maxOf(strips, (strip) => strip.mergedLength),
    leftOut: data.left_out,
    hiddenTracks: data.whole_tracks - data.tracks.length,
    summary: summaryOf(ranks.flatMap(tracksOf)),
  };
}

const HEADING_HEIGHT = 24;
const TRACK_PADDING = 2;
const stripHeight = (strip) => (strip.kind === "marks" ? 9 : 17);

// The rows that are not folded away, from the top.
function layOut(ranks) {
  const rows = [];
  let top = 0;
  const add = (node) => {
    const strips = node.strips?.slice(0, node.folded ? FOLDED_STRIPS : Infinity);
    const height =
      strips ? Math.max(sum(strips, stripHeight), 17) + 2 * TRACK_PADDING : HEADING_HEIGHT;
    rows.push({node, strips, top, height});
    top += height;
    if (!node.folded) node.children?.forEach(add);
  };
  ranks.forEach(add);
  return {rows, height: top};
}
