// Draws blocks that are too narrow to see as columns of pixels. A busier column is more opaque, and
// it is a stacked bar. Each band of the bar is a layer: one stage inside a kernel (a site of kind
// "device") or one kind of GPU work (an activity), as tall as its share of the column's time.

const DIMMED = 0.12;
const MAX_LAYERS = 24; // further sites share the layer of those that have no activity

const scratchCanvas = h("canvas");
const scratchPen = scratchCanvas.getContext("2d", {willReadFrequently: true});

function rgbOf(site) {
  if (!site.rgb) {
    scratchPen.fillStyle = site.fill;
    const hex = parseInt(scratchPen.fillStyle.slice(1), 16);
    site.rgb = [hex >> 16, (hex >> 8) & 255, hex & 255];
  }
  return site.rgb;
}

function drawPixels(context, image, left, top, height) {
  Object.assign(scratchCanvas, {width: image.width, height: image.height});
  scratchPen.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(scratchCanvas, left, top, image.width, height);
}

const ACTIVITIES = ["compute", "communication", "memory"];
const layerOrder = (site) =>
  (site.kind === "device" ? ACTIVITIES.length + site.id : ACTIVITIES.indexOf(site.activity));

class Columns {
  constructor(width) {
    this.width = width + 1;
    this.covered = new Float64Array(this.width);
    this.layers = new Map();
  }

  layerOf(site) {
    let key = site.kind === "device" ? site : site.activity;
    const known = !site.dimmed && this.layers.get(key);
    if (known) return known;

    if (this.layers.size >= MAX_LAYERS) key = undefined;
    if (site.dimmed) key = "dimmed";

    let layer = this.layers.get(key);
    if (!layer) {
      const [covered, largest] = [new Float64Array(this.width), new Float64Array(this.width)];
      layer = {covered, largest, order: layerOrder(site), sites: new Array(this.width)};
      this.layers.set(key, layer);
    }
    return layer;
  }

  // In each column, a layer has the colour of its largest block. `density` is the busy share of
  // the range, and the 1e-9 keeps a block of no length visible.
  add(from, to, site, density) {
    const layer = this.layerOf(site);
    const last = Math.min(Math.floor(to), this.width - 1);
    for (let x = Math.max(Math.floor(from), 0); x <= last; x++) {
      const part = (Math.min(to, x + 1) - Math.max(from, x)) * density + 1e-9;
      this.covered[x] += part;
      layer.covered[x] += part;
      if (part > layer.largest[x]) {
        layer.largest[x] = part;
        layer.sites[x] = site;
      }
    }
  }

  // Adds a block of a track's row (a Strip). `onlyActivity` leaves out sites with no activity.
  addBlock(from, to, strip, index, onlyActivity) {
    if (strip.count(index) === 1 && !onlyActivity) return this.add(from, to, strip.site(index), 1);

    const density = strip.density(index);
    strip.eachShare(index, (site, share) => {
      if (site.activity || !onlyActivity) this.add(from, to, site, density * share);
    });
  }

  paint(context, left, top, height) {
    if (this.layers.size === 0) return;

    const image = new ImageData(this.width, height);
    const {data} = image;
    const filledHeight = new Float64Array(this.width);
    for (const layer of [...this.layers.values()].sort((a, b) => a.order - b.order)) {
      layer.sites.forEach((site, x) => {
        const [red, green, blue] = rgbOf(site);
        const alpha = site.dimmed ? DIMMED : 0.34 + 0.66 * Math.min(this.covered[x], 1);
        const first = Math.round(filledHeight[x]);
        filledHeight[x] += (layer.covered[x] / this.covered[x]) * height;

        // A site that matches the search stays visible, however small its share.
        const minHeight = this.layers.has("dimmed") && !site.dimmed ? 3 : 0;
        const end = Math.min(Math.max(Math.round(filledHeight[x]), first + minHeight), height);
        for (let y = Math.min(first, end - minHeight); y < end; y++) {
          const at = 4 * (y * this.width + x);
          if (site.dimmed && data[at + 3]) continue;
          data[at] = red;
          data[at + 1] = green;
          data[at + 2] = blue;
          data[at + 3] = alpha * 255;
        }
      });
    }

    drawPixels(context, image, left, top, height);
  }
}
