// Draws heat maps of time by lane, SM or channel, coloured by how a cell differs from the median.

const HEAT_LABEL_WIDTH = 170;
const HEAT_RANGE = 0.5;
const HEAT_COLD = "#3b76e0";
const HEAT_HOT = "#e2492f";

// Unpacks the cells that host/report/html/heat.c writes, six numbers each.
function readCells({cells, stages}) {
  return Array.from({length: cells.length / 6}, (_, at) => {
    const [stage, rank, unit, index, ns, count] = cells.slice(at * 6, at * 6 + 6);
    return {stage: stages[stage], rank, unit, index, ns, count};
  });
}

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const byPlace = (a, b) => a.rank - b.rank || a.unit - b.unit || a.index - b.index;

// `rows` are [label, cells]. A cell of the result is {ns, count}, or undefined where there is none.
function matrixOf(rows, columnOf) {
  const labels = rows.flatMap(([, cells]) => cells).sort(byPlace).map(columnOf);
  const columns = new Map([...new Set(labels)].map((label, index) => [label, index]));
  return {
    columns: [...columns.keys()],
    rows: rows.map(([label, cells]) => {
      const values = new Array(columns.size);
      for (const cell of cells) {
        const value = (values[columns.get(columnOf(cell))] ??= {ns: 0, count: 0});
        value.ns += cell.ns;
        value.count += cell.count;
      }
      return {label, values};
    }),
  };
}

function stageMatrix(cells, word) {
  const varies = (key) => cells.some((cell) => cell[key] !== cells[0][key]);
  const [ranks, units] = [varies("rank"), varies("unit")];
  const columnOf = (cell) => (ranks ? `rank ${cell.rank} ` : "") +
                             (units ? `${word === "SM" ? "GPU" : "tap"} ${cell.unit} ` : "") +
                             `${word} ${cell.index}`;

  const stages = [...groupBy(cells, (cell) => cell.stage.name)].sort(
    ([, a], [, b]) => sum(b, (cell) => cell.ns) - sum(a, (cell) => cell.ns));
  const work = cells.filter((cell) => cell.stage.is_work);
  const matrix =
    matrixOf([...(work.length ? [["all work", work]] : []), ...stages.slice(0, 40)], columnOf);
  for (const row of matrix.rows) {
    row.values.forEach((value) => (value.figure = value.ns));
    row.median = median(row.values.filter(Boolean).map((value) => value.figure));
  }

  const cut = stages.length > 40 ? `, for the largest 40 of ${stages.length}` : "";
  return {
    ...matrix,
    figure: "self time",
    about: `Each stage's self time against its median ${word}${cut}.`
  };
}

function channelMatrix(cells) {
  const channels = [...groupBy(cells, (cell) => cell.index)].sort(([a], [b]) => a - b);
  const matrix = matrixOf(
    channels.map(([index, own]) => [`channel ${index}`, own]), (cell) => `rank ${cell.rank}`);
  const values = matrix.rows.flatMap((row) => row.values);
  for (const value of values) value.figure = value.ns / (value.count || 1);

  const middle = median(values.map((value) => value.figure));
  for (const row of matrix.rows) row.median = middle;
  return {...matrix, figure: "mean", about: "Each channel's mean time against the median of all."};
}

const deviation = (value, row) => (value.figure === row.median ? 0 : value.figure / row.median - 1);

class HeatMap {
  constructor() {
    this.canvas = h("canvas", {pointermove: (event) => this.hover(event), pointerleave: hideTip});
    this.about = h("span");
    keepPainted(this.canvas, () => this.paint());
  }

  show(matrix) {
    this.matrix = matrix;
    this.rowHeight = clamp(Math.floor(480 / matrix.rows.length), 12, 26);
    this.canvas.style.height = `${matrix.rows.length * this.rowHeight + 22}px`;
    this.paint();
  }

  // Where columns outnumber pixels, a cell stands for several and shows the furthest from the
  // median.
  columnAt(row, cell) {
    const end = Math.min((cell + 1) * this.perCell, row.values.length);
    const distance = (column) =>
      (row.values[column] ? Math.abs(deviation(row.values[column], row)) : -1);
    let furthest = cell * this.perCell;
    for (let column = furthest + 1; column < end; column++) {
      if (distance(column) > distance(furthest)) furthest = column;
    }
    return furthest;
  }

  paint() {
    const width = this.canvas.clientWidth - HEAT_LABEL_WIDTH;
    if (width <= 0) return;

    const {rows, columns, about} = this.matrix;
    this.perCell = Math.ceil(columns.length / (width / 3));
    const cells = Math.ceil(columns.length / this.perCell);
    this.cellWidth = width / cells;
    this.about.textContent =
      about +
      (this.perCell > 1 ? ` A cell shows the furthest from it of ${this.perCell} neighbours.` : "");

    const context = contextOf(this.canvas);
    const theme = timelineTheme(context);
    rows.forEach((row, index) => {
      context.textAlign = "left";
      context.fillStyle = theme.ink;
      context.fillText(
        fitText(context, row.label, HEAT_LABEL_WIDTH - 10), 0, (index + 0.5) * this.rowHeight);
      context.textAlign = "center";
      for (let cell = 0; cell < cells; cell++)
        this.paintCell(context, row, cell, index * this.rowHeight, theme);
    });

    const labelWidth = context.measureText(columns.at(-1)).width + 18;
    context.fillStyle = theme.soft;
    context.textAlign = labelWidth < this.cellWidth ? "center" : "left";
    for (let cell = 0; cell < cells; cell += Math.ceil(labelWidth / this.cellWidth)) {
      const x = (cell + (labelWidth < this.cellWidth ? 0.5 : 0)) * this.cellWidth;
      if (cell * this.cellWidth + labelWidth - 18 > width) break;
      context.fillText(
        columns[cell * this.perCell], HEAT_LABEL_WIDTH + x, rows.length * this.rowHeight + 12);
    }
  }

  paintCell(context, row, cell, top, theme) {
    const value = row.values[this.columnAt(row, cell)];
    if (!value) return;

    const gap = this.cellWidth > 8 ? 2 : 0;
    const box = [
      HEAT_LABEL_WIDTH + cell * this.cellWidth, top, this.cellWidth - gap + 0.3, this.rowHeight - 2
    ];
    const strength = clamp(deviation(value, row) / HEAT_RANGE, -1, 1);
    context.fillStyle = theme.sunken;
    context.fillRect(...box);
    context.globalAlpha = Math.abs(strength);
    context.fillStyle = strength > 0 ? HEAT_HOT : HEAT_COLD;
    context.fillRect(...box);
    context.globalAlpha = 1;

    if (this.cellWidth > 56 && this.rowHeight > 14) {
      context.fillStyle = Math.abs(strength) > 0.75 ? "#fff" : theme.ink;
      context.fillText(timeText(value.figure), box[0] + box[2] / 2, top + box[3] / 2 + 0.5);
    }
  }

  hover(event) {
    const row = this.matrix.rows[Math.floor(event.offsetY / this.rowHeight)];
    const cell = Math.floor((event.offsetX - HEAT_LABEL_WIDTH) / this.cellWidth);
    const column = row && cell >= 0 ? this.columnAt(row, cell) : -1;
    const value = row?.values[column];
    if (!value) return hideTip();

    const off = deviation(value, row);
    showTip(event, row.label, [
      ["on", this.matrix.columns[column]],
      [this.matrix.figure, timeText(value.figure)],
      ["median", timeText(row.median)],
      Number.isFinite(off) && [off < 0 ? "below it by" : "above it by", shareText(Math.abs(off))],
      ["spans", countText(value.count)],
    ]);
  }
}

const HEAT_KINDS = [
  {key: "lane", label: "Lanes", matrix: (cells) => stageMatrix(cells, "lane")},
  {key: "sm", label: "SMs", matrix: (cells) => stageMatrix(cells, "SM")},
  {key: "channel", label: "Channels", matrix: channelMatrix},
];

function heatSection(heat) {
  const kinds = HEAT_KINDS.filter(({key}) => heat[key].cells.length > 0);
  if (kinds.length === 0) return null;

  const map = new HeatMap();
  const chooser = h("span");
  const caution = h("p.note.caution");
  const choose = ({key, matrix}) => {
    const cells = readCells(heat[key]);
    const titleOf =
      ({stage}) => [stage.group ?? "kernel", key === "channel" ? stage.name : stage.role]
                     .filter(Boolean)
                     .join(": ");
    const groups = [...groupBy(cells, titleOf)].sort(([, a], [, b]) => b.length - a.length);
    replace(chooser, menu("What to show", groups.map(([title]) => title),
                       (index) => map.show(matrix(groups[index][1]))));
    caution.hidden = cells.length === heat[key].whole_cells;
    caution.textContent =
      `Only the first ${countText(cells.length)} of ` +
      `${countText(heat[key].whole_cells)} cells fit the page, and the medians are theirs.`;
  };

  const ramp = h(
    "i.ramp", {style: `background:linear-gradient(90deg,${HEAT_COLD},var(--sunken),${HEAT_HOT})`});
  const range = `${HEAT_RANGE * 100}%`;
  return section("heat", "Heat map",
    [chooser, tabs(kinds.map(({label}) => label), (index) => choose(kinds[index]))],
    h("div.card", {}, map.canvas,
      h("div.legend", {}, h("div", {}, `−${range}`, ramp, `+${range}`), h("div", {}, map.about)),
      caution));
}
