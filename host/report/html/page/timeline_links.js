// Reads who ended each wait and where the critical path runs, as host/report/html/links.c writes
// it.

// What the waiting lane needed, by gt_wait_cause.
const CAUSES =
  ["something else", "a result", "a free slot", "its turn", "a barrier", "a copy", "input"];
const CAUSE_COPY = 5;

// The spans along a kernel's critical path, as a row that is drawn like a Strip.
class PathStrip extends Sequence {
  kind = "spans";
  length = 0;
  numbers = []; // for each part, its start, its end, and its index in its own strip
  strips = [];

  add(strip, index, from, to) {
    this.numbers.push(from, to, index);
    this.length = this.strips.push(strip);
  }

  start(part) { return this.numbers[3 * part]; }
  end(part) { return this.numbers[3 * part + 1]; }
  index(part) { return this.numbers[3 * part + 2]; }
  source(part) { return {strip: this.strips[part], index: this.index(part)}; }
  site(part) { return this.strips[part].site(this.index(part)); }
  count(part) { return this.strips[part].count(this.index(part)); }
  first(part) { return this.strips[part].first(this.index(part)); }
  density(part) { return this.strips[part].density(this.index(part)); }
  eachShare(part, visit) { this.strips[part].eachShare(this.index(part), visit); }
  isAccumulated(part) { return this.strips[part].isAccumulated(this.index(part)); }
  isOpen(part) { return this.strips[part].isOpen(this.index(part)); }
  hasFailed(part) { return this.strips[part].hasFailed(this.index(part)); }
}

function readWakeups({wakeups, from_ns: end}, tracks) {
  for (let at = 0; at < wakeups.length; at += 5) {
    end += wakeups[at];
    const [lane, by] = [tracks.get(wakeups[at + 2]), tracks.get(wakeups[at + 3])];
    const wakeup = {lane, by, end, signal: end - wakeups[at + 1], cause: wakeups[at + 4]};
    lane.wakeups.push(wakeup);
    by.releases.push(wakeup);
  }
}

function readPath({path, from_ns: to}, tracks, strip) {
  const add = strip.add.bind(strip);
  for (let at = 0; at < path.length; at += 3) {
    const lane = tracks.get(path[at + 2]);
    const from = to + path[at];
    to = from + path[at + 1];
    lane.path.add(from, to);
    eachInnermost(lane, from, to, add);
  }
}

// Gives each kernel `covered`, the time for which its links are known, and `pathRow`.
function readLinks(stretches, tracks) {
  for (const stretch of stretches) {
    const kernel = tracks.get(stretch.track)?.kernel;
    if (!kernel || kernel.lacksLanes) continue;

    kernel.pathRow ??= {name: "Critical path", kernel, level: 2, strips: [new PathStrip()]};
    kernel.covered.add(stretch.from_ns, stretch.to_ns);
    readWakeups(stretch, tracks);
    readPath(stretch, tracks, kernel.pathRow.strips[0]);
  }
  for (const track of tracks.values()) track.releases?.sort((a, b) => a.signal - b.signal);
}

// The time for which a kernel runs and its links are not known. A wait that ends a lane's run
// delays nothing, so the end of a run needs no links.
function uncoveredOf(kernel) {
  if (!kernel.uncovered) {
    const busy = timesOf(kernel.tracks, "active");
    const open = busy.without(kernel.covered);
    const working = timesOf(kernel.tracks, "working");
    kernel.uncovered = new Intervals();
    for (let index = 0; index < open.length; index++) {
      const [from, to] = [open.start(index), open.end(index)];
      if (working.timeIn(from, to) > 0) kernel.uncovered.add(from, to);
    }
    kernel.coveredShare = 1 - kernel.uncovered.total / (busy.total || 1);
  }
  return kernel.uncovered;
}

// Returns the range of a sorted list of wakeups whose time `key` lies between `from` and `to`.
const wakeupRange =
  (list, key, from, to) => [firstWhere(list.length, (index) => list[index][key] >= from),
    firstWhere(list.length, (index) => list[index][key] > to),
];

// The innermost span that was under way just before `time`. If there is none, it is the nearest
// outermost one in `direction`, which is 1 or -1.
function spanBefore(track, time, direction) {
  const strip = track.spans.findLast((candidate) => {
    const index = candidate.search(time);
    return index < candidate.length && candidate.start(index) < time;
  });
  if (strip) return {strip, index: strip.search(time)};

  const [outer] = track.spans;
  if (!outer) return null;
  const next = firstWhere(outer.length, (index) => outer.start(index) >= time);
  return {strip: outer, index: clamp(direction > 0 ? next : next - 1, 0, outer.length - 1)};
}

const waitOf = (wakeup) => spanBefore(wakeup.lane, wakeup.end, 1);

// A signal given just after a stage, in the span around it, counts as that stage's.
function signalOf({by, signal}) {
  const span = spanBefore(by, signal, -1);
  const strip = span && by.spans[by.spans.indexOf(span.strip) + 1];
  const index = strip ? strip.search(signal) - 1 : -1;
  const isJustBefore = index >= 0 && strip.start(index) >= span.strip.start(span.index) &&
                       !strip.site(index).class &&
                       signal - strip.end(index) < strip.duration(index);
  return isJustBefore ? {strip, index} : span;
}

// Returns the wakeups that ended the span, and those that it caused.
function linksOf({strip, index}) {
  const {track} = strip;
  if (!track.kernel || strip.kind !== "spans") return {endedBy: [], released: []};

  const from = index > 0 ? strip.end(index - 1) : 0;
  const to = index + 1 < strip.length ? strip.start(index + 1) : Infinity;
  const pick = (list, key, spanOf) =>
    list.slice(...wakeupRange(list, key, from, to)).filter((wakeup) => {
      const span = spanOf(wakeup);
      return span.strip === strip && span.index === index;
    });
  return {
    endedBy: pick(track.wakeups, "end", waitOf),
    released: pick(track.releases, "signal", signalOf),
  };
}

// Whether the critical path changes lanes, or follows a copy, along this wakeup.
const isOnPath = ({lane, by, signal, end}) =>
  lane.path.includes(signal, Math.max(end, signal + 1)) && by.path.includes(signal - 1, signal);
