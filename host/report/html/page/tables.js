// Shows every list in the JSON report as a table. Its rows give the columns, so new fields appear.

const FIRST_COLUMNS = [
  "name", "rank", "step", "kind", "kernel", "lane", "sm", "value", "accumulated", "count",
  "total_ns", "self_ns", "duration_ns", "mean_ns", "p50_ns", "p99_ns", "max_ns"
];
const LAST_COLUMNS = ["recorded", "failures", "file", "line", "settings"];

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isTable = (value) => Array.isArray(value) && value.length > 0 && isObject(value[0]);

function flatten(row, prefix = "", flat = {}) {
  for (const [key, value] of Object.entries(row)) {
    if (isObject(value))
      flatten(value, `${prefix}${key}.`, flat);
    else if (!Array.isArray(value))
      flat[prefix + key] = value;
    else if (!isObject(value[0]) && value.length)
      flat[prefix + key] = value.join(", ");
  }
  return flat;
}

// A list within a row goes to a table of its own, with the first field of the row it was in.
function collectTables(holder, path, owner, tables) {
  for (const [key, value] of Object.entries(holder)) {
    const name = path ? `${path}: ${keyText(key)}` : key;
    if (isObject(value)) collectTables(value, path || key, owner, tables);
    if (!isTable(value)) continue;

    if (!tables.has(name)) tables.set(name, []);
    for (const row of value) {
      const [first, label] = Object.entries(row)[0] ?? [];
      tables.get(name).push({...owner, ...flatten(row)});
      collectTables(row, name, {[first === "rank" ? first : `of_${first}`]: label}, tables);
    }
  }
  return tables;
}

function columnsOf(rows) {
  const numeric = new Map();
  for (const row of rows) {
    for (const key in row) numeric.set(key, typeof row[key] === "number");
  }

  const place = (key) =>
    (FIRST_COLUMNS.includes(key) ? FIRST_COLUMNS.indexOf(key) - 100 : LAST_COLUMNS.indexOf(key));
  return [...numeric]
    .map(([key, isNumber]) => ({key, isNumber}))
    .sort((a, b) => place(a.key) - place(b.key));
}

class Table {
  constructor(rows, timeline) {
    Object.assign(this, {rows, timeline, columns: columnsOf(rows), element: h("div"), text: ""});
    this.locates = rows[0].rank !== undefined && rows[0].start_ns !== undefined;
    if (this.locates) this.columns = this.columns.filter(({key}) => key !== "start_ns");
  }

  // Rows that lack the figure go last, whichever the direction.
  sortBy(column) {
    const {key, isNumber} = column;
    this.direction = this.sorted === column ? -this.direction : isNumber ? -1 : 1;
    this.sorted = column;

    const collator = new Intl.Collator("en", {numeric: true});
    const compare = isNumber ? (a, b) => a - b : collator.compare;
    this.rows = [...this.rows].sort((a, b) => a[key] === undefined || b[key] === undefined
                                                ? (a[key] === undefined) - (b[key] === undefined)
                                                : this.direction * compare(a[key], b[key]));
    this.render(this.text);
    this.element.querySelector("[aria-sort] button").focus();
  }

  heading(column) {
    const order = this.direction > 0 ? "ascending" : "descending";
    return h(column.isNumber ? "th.number" : "th",
      {"aria-sort": this.sorted === column ? order : undefined},
      h("button", {click: () => this.sortBy(column)}, keyText(column.key)));
  }

  line(row) {
    return h("tr", {},
      this.locates &&
        h("td", {}, h("button", {click: () => showInstance(this.timeline, row)}, "Show")),
      this.columns.map(({key, isNumber}) => h(isNumber ? "td.number" : "td", {title: row[key]},
                         valueText(key, row[key]))));
  }

  render(text) {
    this.text = text;
    const wanted = text.toLowerCase();
    const rows = this.rows.filter(
      (row) => Object.values(row).some(
                 (value) => typeof value === "string" && value.toLowerCase().includes(wanted)) ||
               !wanted);

    const scrolled = this.element.firstChild?.scrollLeft ?? 0;
    const body = h("tbody");
    const head = h("thead", {},
      h("tr", {}, this.locates && h("th"), this.columns.map((column) => this.heading(column))));
    replace(this.element, h("div.table", {}, h("table", {}, head, body)),
      rows.length === 0 && note("No row has that text."),
      paged(body, rows, 20, (row) => this.line(row)));
    this.element.firstChild.scrollLeft = scrolled;
  }
}

function tablesSection(report, wholeRows, timeline) {
  const {findings, warnings, spans, ...rest} = report;
  const tables = [...collectTables({spans, ...rest}, "", {}, new Map())];
  if (tables.length === 0) return null;

  let table;
  const body = h("div");
  const filter = h(
    "input", {type: "search", placeholder: "Filter rows", input: () => table.render(filter.value)});
  const choose = (index) => {
    const [key, rows] = tables[index];
    table = new Table(rows, timeline);
    replace(body, table.element,
      rows.some((row) => row.accumulated) &&
        note("An accumulated row counts turns. Its extremes, deviation and percentiles are of " +
             "each record's mean turn."),
      wholeRows[key] &&
        h("p.note.caution", {},
          `The page holds, sorts and filters only ${countText(rows.length)} of ` +
            `${countText(wholeRows[key])} rows. “gputap report --json” has them all.`));
    table.render(filter.value);
  };
  return section("tables", "Tables", filter,
    h("div.card", {}, tabs(tables.map(([key]) => titleText(key)), choose), body));
}
