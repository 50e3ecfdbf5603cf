// Reads one row of a track, as host/report/html/strips.c writes it.

const BLOCK_NUMBERS = 6;
const ROUNDING_PERCENT = 5;
const OTHER_STAGES = {
  name: "other stages",
  kind: "other",
  colour: "#8a8f99",
  fill: "#8a8f99",
};

// One row of a track: blocks that do not overlap, in order. A block is one event, or several that
// were merged. write_block in strips.c explains its six numbers.
class Strip extends Sequence {
  constructor({kind, blocks, mixes, fields}, track, sites) {
    super();
    for (const changes of Object.values(fields)) {
      for (let at = 2; at < changes.length; at += 2) changes[at] += changes[at - 2];
    }
    Object.assign(this, {kind, track, sites, mixes, fields, numbers: blocks});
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

  // One of the rarer fields of a block of one event, or null. write_changes in strips.c has them.
  field(key, index) {
    const changes = this.fields[key] ?? [];
    return changes[2 * firstWhere(changes.length / 2, (at) => changes[2 * at] > index) - 1] ?? null;
  }

  // A counter's value lasts until the next.
  find(time, slack) {
    if (this.kind !== "counter") return super.find(time, slack);
    const next = this.search(time);
    return next < this.length && this.start(next) - time <= slack ? next : next - 1;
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
