// Formats numbers and JSON keys for reading, and chooses each site's colour.

function significant(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
  return `${unit === 0 && Number.isInteger(value) ? value : significant(value)} ${units[unit]}`;
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const timeText = (ns) => scaled(ns, 1000, TIME_UNITS);
const bytesText = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const rateText = (rate) => scaled(rate, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
const countText = (count) => count.toLocaleString("en-US", {maximumFractionDigits: 2});
const plural = (count, word) => `${countText(count)} ${word}${count === 1 ? "" : "s"}`;
const flopsText = (flops) =>
  scaled(flops, 1000, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"]);
const shareText = (share) =>
  (share > 0 && share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);

// For an axis: "2.00 ms" becomes "2 ms".
const trimmed = (text) => text.replace(/(\.\d*?)0+ /, "$1 ").replace(". ", " ");

// Formats a time with enough digits to tell it from one that is `precision` away.
function instantText(ns, precision, largest = ns) {
  const unit = clamp(Math.floor(Math.log10(Math.abs(largest) || 1) / 3), 0, 3);
  const digits = clamp(3 * unit - Math.floor(Math.log10(precision)), 0, 3 * unit);
  return `${(ns / 1000 ** unit).toFixed(digits)} ${TIME_UNITS[unit]}`;
}

function keyText(key) {
  return key.replace(/_ns$/, "")
    .replace(/^ns$/, "time")
    .replace(/bytes_per_second$/, "rate")
    .replace(/[_.]/g, " ")
    .replace(/\b(gpu|sm|uuid|pci|pid|nccl)\b/g, (word) => word.toUpperCase());
}

// gputap's JSON has an escape for each character that is invisible or turns the text's direction.
// Doubling its backslash makes the page show the escape. Those below U+00A0 and U+FFFD are
// harmless.
const spellOutHidden = (json) =>
  json.replace(/\\\\|\\u(?!00\d|fffd)/g, (found) => (found === "\\u" ? "\\\\u" : found));

const titleText = (key) => keyText(key).replace(/^./, (letter) => letter.toUpperCase());

// Formats a value of the report, in the unit that the end of its key names.
function valueText(key, value) {
  if (typeof value !== "number") return value === undefined ? "" : String(value);
  if (/(^|_)ns$/.test(key)) return timeText(value);
  if (key.endsWith("bytes_per_second")) return rateText(value);
  if (key.endsWith("flops_per_second")) return `${flopsText(value)}/s`;
  if (key === "flops") return flopsText(value);
  if (key.endsWith("bytes")) return bytesText(value);
  if (/(share|efficiency|utilization|^busiest_lane|^replayed)$/.test(key)) return shareText(value);
  return /^(pid|id|value|step|line)$/.test(key) ? String(value) : countText(value);
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
const maxOf = (items, figure) =>
  items.reduce((top, item) => Math.max(top, figure(item)), -Infinity);

// Rounds up to 1, 2 or 5 times a power of ten.
function roundStep(min) {
  const power = 10 ** Math.floor(Math.log10(min));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= min);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// White text is legible on all of these, in either theme.
const PALETTE = [
  "#4c7fe6",
  "#e07b28",
  "#1f9e7c",
  "#9467d8",
  "#d95777",
  "#2497b8",
  "#b38f14",
  "#6b9e35",
  "#c45cb4",
  "#5f63cf",
  "#b5684a",
  "#3f8f8f",
];

// Waits are pale in the light theme and dim in the dark one, so that they never look like work.
const WAIT_COLOURS = 7;

function colourOf(site, index) {
  let hash = 7;
  for (const letter of site.name) hash = (hash * 31 + letter.codePointAt(0)) % 65521;

  const shade = (hue, hues, saturation, light) =>
    `hsl(${hue + (hash % hues)} ${saturation}% ${light + (hash % 7)}%)`;
  if (site.class)
    return site.class === "idle" ? "var(--idle)" : `var(--wait-${index % WAIT_COLOURS})`;
  if (site.kind === "device") return PALETTE[index % PALETTE.length];
  if (site.activity === "compute") return shade(208, 30, 70, 53);
  if (site.activity === "communication" || site.type === "collective") return shade(22, 12, 80, 48);
  if (site.activity === "memory") return shade(155, 16, 64, 36);
  return site.kind === "gpu" ? shade(250, 70, 42, 55) : shade(170, 170, 26, 48);
}
