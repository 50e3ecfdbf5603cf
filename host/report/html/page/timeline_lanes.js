// Arranges a kernel's lanes under headings, by thread block or by role, and finds their bubbles.

const blockName = (block) => (block === undefined ? "Several blocks" : `block ${block}`);
const laneName = (lane) => `lane ${lane.lane}${lane.tap ? ` of tap ${lane.tap}` : ""}`;
const laneAndRole = (lane) => laneName(lane) + (lane.role ? ` (${lane.role})` : "");

function byBlock(lanes) {
  const place = (lane) => lane.block ?? Number.MAX_SAFE_INTEGER;
  const sorted = [...lanes].sort((a, b) => a.tap - b.tap || place(a) - place(b));
  return [...groupBy(sorted, (lane) => `${lane.tap} ${lane.block}`).values()];
}

// When a lane begins its innermost work. The spans around that begin with the kernel.
function firstWork(lane) {
  for (const strip of [...lane.spans].reverse()) {
    for (let index = 0; index < strip.length; index++) {
      if (!strip.site(index).class) return strip.start(index);
    }
  }
  return Number.MAX_SAFE_INTEGER;
}

// Roles come in the order in which they begin to work, so a producer is above its consumer.
function rolesOf(lanes) {
  const starts = lanes.map((lane) => ({role: lane.role, ns: firstWork(lane)}));
  return [...new Set(starts.sort((a, b) => a.ns - b.ns).map(({role}) => role))];
}

function byRole(lanes, kernel) {
  const roles = groupBy(lanes, (lane) => lane.role);
  return kernel.roles.map((role) => roles.get(role)).filter(Boolean);
}

// `scope` is the lanes during whose spans the heading's lanes can have a bubble.
const heading = (name, tracks, children, scope) =>
  ({name, tracks, children, scope, note: tracks.length > 1 && plural(tracks.length, "lane")});

function labelled(lanes, detail) {
  for (const lane of lanes) lane.label = [laneName(lane), detail(lane)].filter(Boolean).join(" · ");
  return lanes;
}

const roleLabel = (kernel) => (lane) => (lane.hasRole || kernel.roles.length > 1) && lane.role;
const blockLabel = (kernel) => (lane) =>
  kernel.blocks.length > 1 && lane.block !== undefined && blockName(lane.block);

function roleHeadings(lanes, kernel, detail) {
  return byRole(lanes, kernel)
    .map((ofRole) => heading(ofRole[0].role ?? "No role", ofRole, labelled(ofRole, detail), lanes));
}

function blockHeadings(kernel) {
  const rolesRepeat = kernel.roles.length > 1 &&
                      kernel.blocks.some((lanes) => byRole(lanes, kernel).length < lanes.length);
  return kernel.blocks.map((lanes) => {
    const children = rolesRepeat ? roleHeadings(lanes, kernel, () => null)
                                 : labelled(byRole(lanes, kernel).flat(), roleLabel(kernel));
    const tap = lanes[0].tap ? ` of tap ${lanes[0].tap}` : "";
    return heading(blockName(lanes[0].block) + tap, lanes, children, lanes);
  });
}

const hasBlocks = (kernel) =>
  kernel.blocks.length > 1 &&
  kernel.blocks.some((lanes) => lanes.length > 1 && lanes[0].block >= 0);

// A kernel that a grouping does not suit gets the next one.
const GROUPINGS = [
  {name: "By block and role", suits: hasBlocks, arrange: blockHeadings},
  {
    name: "By role",
    suits: (kernel) => kernel.roles.length > 1,
    arrange: (kernel) => roleHeadings(kernel.tracks, kernel, blockLabel(kernel)),
  },
  {
    name: "By lane",
    suits: () => true,
    arrange: (kernel) => labelled(kernel.tracks, roleLabel(kernel))
  },
];

function adopt(node, parents) {
  node.parents = parents;
  node.level = parents.length;
  for (const child of node.children ?? []) adopt(child, [...parents, node]);
}

function arrangeLanes(kernel, grouping) {
  const {arrange} = GROUPINGS.slice(GROUPINGS.indexOf(grouping)).find(({suits}) => suits(kernel));
  kernel.children = arrange(kernel);
  adopt(kernel, kernel.parents);
}

// Calls `visit(strip, index, from, to)` for each part of the range that is in a span, with the
// innermost such span. The parts come in order.
function eachInnermost(track, from, to, visit, depth = 0, outer = null, outerIndex = 0) {
  const strip = track.spans[depth];
  if (to <= from) return;
  if (!strip) {
    if (outer) visit(outer, outerIndex, from, to);
    return;
  }

  for (let index = strip.search(from); index < strip.length && strip.start(index) < to; index++) {
    const [start, end] = [Math.max(strip.start(index), from), Math.min(strip.end(index), to)];
    eachInnermost(track, from, start, visit, depth + 1, outer, outerIndex);
    eachInnermost(track, start, end, visit, depth + 1, strip, index);
    from = end;
  }
  eachInnermost(track, from, to, visit, depth + 1, outer, outerIndex);
}

// Finds when a lane is in any span, and when it may be working. That includes the time that merged
// and accumulated spans hide, and the gaps between spans if some are missing.
function laneTimes(lane) {
  if (lane.times) return lane.times;

  const [active, working, waiting, hidden] = Array.from({length: 4}, () => new Intervals());
  let hasFalseGaps = lane.kernel.lacksSpans;
  eachInnermost(lane, 0, Infinity, (strip, index, from, to) => {
    const isExact = strip.count(index) === 1 && !strip.isAccumulated(index);
    active.add(from, to);
    if (!isExact) hidden.add(from, to);
    (isExact && strip.site(index).class ? waiting : working).add(from, to);
    hasFalseGaps ||= strip === lane.spans[0] && strip.isAccumulated(index);
  });

  const always = Intervals.between(0, Number.MAX_SAFE_INTEGER);
  return (lane.times =
            {active, hidden, working, mayWork: hasFalseGaps ? always.without(waiting) : working});
}

// Joins one of laneTimes' lists over `lanes`, and keeps the result with them.
const timesOf = (lanes, key) =>
  (lanes[key] ??= Intervals.union(lanes.map((lane) => laneTimes(lane)[key])));

// A bubble is a time in which none of `lanes` works, while some lane of `scope` is in a span.
const findBubbles = (lanes, scope) => timesOf(scope, "active").without(timesOf(lanes, "mayWork"));
const bubblesOf = (node) => node.scope && (node.bubbles ??= findBubbles(node.tracks, node.scope));

function describeBubble(node, index) {
  const {bubbles} = node;
  return [
    "Bubble",
    [
      ["no work for", timeText(bubbles.duration(index))],
      ["in", [...node.parents.slice(1), node].map(({name}) => name).join(" › ")],
      ["at", instantText(bubbles.start(index), 1)],
    ]
  ];
}
