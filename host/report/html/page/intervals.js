// Lists of stretches of time that are in order and do not overlap.

// Returns the first index below `length` at which `isPast` holds, or `length`.
function firstWhere(length, isPast) {
  let low = 0;
  for (let high = length; low < high;) {
    const middle = (low + high) >> 1;
    if (isPast(middle))
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

// A subclass has `length`, `start(index)` and `end(index)`.
class Sequence {
  duration(index) { return this.end(index) - this.start(index); }

  // The first one that ends at `time` or later.
  search(time) { return firstWhere(this.length, (index) => this.end(index) >= time); }

  // Returns the one at `time` or within `slack`, or -1.
  find(time, slack) {
    const next = this.search(time);
    const ahead = next < this.length ? this.start(next) - time : Infinity;
    const behind = next > 0 ? time - this.end(next - 1) : Infinity;
    if (Math.min(ahead, behind) > slack) return -1;
    return ahead <= behind ? next : next - 1;
  }

  longest() {
    let best = 0;
    for (let index = 1; index < this.length; index++) {
      if (this.duration(index) > this.duration(best)) best = index;
    }
    return best;
  }
}

class Intervals extends Sequence {
  starts = [];
  ends = [];
  totals = []; // the time in each interval and all those before it
  length = 0;

  start(index) { return this.starts[index]; }
  end(index) { return this.ends[index]; }
  get total() { return this.totals.at(-1) ?? 0; }

  // Add them in the order of their starts. Those that touch become one.
  add(from, to) {
    const last = this.length - 1;
    if (to <= from) return;
    if (last < 0 || from > this.ends[last]) {
      this.totals.push(this.total + to - from);
      this.starts.push(from);
      this.length = this.ends.push(to);
    } else if (to > this.ends[last]) {
      this.totals[last] += to - this.ends[last];
      this.ends[last] = to;
    }
  }

  timeBefore(time) {
    const next = this.search(time);
    if (next === this.length) return this.total;
    return this.totals[next] - this.ends[next] + Math.max(time, this.starts[next]);
  }

  timeIn(from, to) { return this.timeBefore(to) - this.timeBefore(from); }

  includes(from, to) {
    const index = this.search(to);
    return index < this.length && this.starts[index] <= from;
  }

  without(other) {
    const rest = new Intervals();
    for (let index = 0, cut = 0; index < this.length; index++) {
      let from = this.starts[index];
      for (; cut < other.length && other.starts[cut] < this.ends[index]; cut++) {
        rest.add(from, other.starts[cut]);
        from = Math.max(from, other.ends[cut]);
        if (from > this.ends[index]) break;
      }
      rest.add(from, this.ends[index]);
    }
    return rest;
  }

  static between(from, to) {
    const one = new Intervals();
    one.add(from, to);
    return one;
  }

  static union(lists) {
    if (lists.length <= 1) return lists[0] ?? new Intervals();

    const half = lists.length >> 1;
    const [a, b] = [Intervals.union(lists.slice(0, half)), Intervals.union(lists.slice(half))];
    const both = new Intervals();
    for (let inA = 0, inB = 0; inA < a.length || inB < b.length;) {
      if (inB === b.length || (inA < a.length && a.starts[inA] <= b.starts[inB]))
        both.add(a.starts[inA], a.ends[inA++]);
      else
        both.add(b.starts[inB], b.ends[inB++]);
    }
    return both;
  }
}
