// Every trip on one canvas.

const DENSITY_RAMP = ["#fde9a9", "#f8b65c", "#e8743b", "#b93a54", "#6b1f68", "#1d1147"];

function addUp(steps) {
  let sum = 0;
  return steps.map((step) => (sum += step));
}

// A colour as the low three bytes of a canvas pixel.
function packColour(hex) {
  const rgb = parseInt(hex.slice(1), 16);
  return ((rgb & 255) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

// `x` and `y` run from 0 to 1 across the world's map.
function unpackDots(packed, unwrap) {
  const lat = Float64Array.from(addUp(packed.row), (row) => (row + 0.5) * packed.latStep);
  const lon = Float64Array.from(addUp(packed.column), (column) => unwrap((column + 0.5) * packed.lonStep));
  const x = lon.map((degrees) => degrees / 360 + 0.5);
  const y = lat.map((degrees) => 0.5 - Math.atanh(Math.sin((Math.max(-85, Math.min(85, degrees)) * Math.PI) / 180)) / (2 * Math.PI));
  const { role, trips } = packed;
  return { count: lat.length, lat, lon, x, y, role, trips, station: addUp(packed.station), width: packed.lonStep / 360 };
}

// The value that most of the non-zero ones stay under.
function busyLevel(values) {
  const sample = [], stride = 1 + 2 * Math.floor(values.length / 60000);
  for (let i = 0; i < values.length; i += stride) if (values[i] > 0) sample.push(values[i]);
  return Float32Array.from(sample).sort()[Math.floor(sample.length * 0.97)] || 1;
}

function blur(values, width, radius) {
  const other = new Float32Array(values.length);
  for (const step of [1, width, 1, width]) {
    for (let lane = 0; lane < step; lane++) {
      let sum = 0;
      for (let i = lane - radius * step; i < values.length; i += step) {
        sum += (values[i + radius * step] || 0) - (values[i - (radius + 1) * step] || 0);
        if (i >= 0) other[i] = sum > 1e-3 ? sum : 0;
      }
    }
    values.set(other);
  }
}

// Each pixel's trips, and the colour of its busiest dot.
function sumPixels(dots, { width, height, scale, corner, side, radius }, colourOf, factorOf) {
  const trips = new Float32Array(width * height), busiest = new Float32Array(width * height), pixels = new Uint32Array(width * height);
  for (let i = 0; i < dots.count; i++) {
    const left = Math.round(dots.x[i] * scale - corner.x - side / 2), top = Math.round(dots.y[i] * scale - corner.y - side / 2);
    if (left <= -side || top <= -side || left >= width || top >= height) continue;
    const colour = colourOf(i), own = dots.trips[i] * factorOf(i);
    if (colour < 0) continue;
    for (let y = Math.max(top, 0); y < Math.min(top + side, height); y++) {
      for (let at = y * width + Math.max(left, 0); at < y * width + Math.min(left + side, width); at++) {
        trips[at] += own;
        if (own > busiest[at]) {
          busiest[at] = own;
          pixels[at] = colour;
        }
      }
    }
  }
  if (radius) blur(trips, width, radius);
  return { trips, pixels };
}

const DotLayer = L.Layer.extend({
  initialize(dots) {
    this.dots = dots;
    this.canvas = L.DomUtil.create("canvas", "plan-dots leaflet-zoom-hide");
  },

  onAdd(map) {
    (map.getPane("dots") ?? map.createPane("dots")).style.zIndex = 350;
    map.getPane("dots").append(this.canvas);
  },

  getEvents() {
    return { moveend: this.draw, resize: this.draw };
  },

  // `colourOf(i)` gives a dot's packed colour, or -1 to leave it out. `factorOf(i)` scales its trips,
  // which are still shaded against the unscaled ones, so that a quiet hour looks quiet.
  show(colourOf, asDensity = false, factorOf = null) {
    Object.assign(this, { colourOf, asDensity, factorOf });
    this.draw();
  },

  draw() {
    const { dots, canvas, asDensity } = this, map = this._map, size = map.getSize();
    if (!size.x || !size.y || !this.colourOf) return;
    const ratio = asDensity ? 0.5 : Math.min(window.devicePixelRatio, 2);
    const width = (canvas.width = Math.ceil(size.x * ratio)), height = (canvas.height = Math.ceil(size.y * ratio));
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    const scale = 256 * 2 ** map.getZoom() * ratio, corner = map.getPixelBounds().min.multiplyBy(ratio);
    const cell = dots.width * scale, few = dots.count < 3000 ? 3 : dots.count < 80000 && cell > 0.35 * ratio ? 1.6 : 1;
    const side = asDensity ? 1 : Math.round(Math.max(few * ratio, Math.min(cell * (cell > 4 * ratio ? 0.7 : 1), 7 * ratio)));
    const radius = asDensity ? Math.max(dots.count > 100000 ? 1 : 2, Math.min(Math.round(cell), 12)) : 0;
    const grid = { width, height, scale, corner, side, radius };
    const all = sumPixels(dots, grid, this.colourOf, () => 1), busy = busyLevel(all.trips);
    const { trips, pixels } = this.factorOf ? sumPixels(dots, grid, this.colourOf, this.factorOf) : all;
    const ramp = DENSITY_RAMP.map(packColour);
    for (let at = 0; at < pixels.length; at++) {
      if (!trips[at]) continue;
      if (asDensity) {
        const level = Math.sqrt(trips[at] / busy) / 1.6;
        pixels[at] = ramp[Math.min(5, Math.floor(level * 6))] | (Math.min(225, 40 + level * 1400) << 24);
      } else {
        pixels[at] |= Math.min(255, 110 * Math.min(trips[at], 1) + (145 * Math.log1p(trips[at])) / Math.log1p(busy)) << 24;
      }
    }
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
  },
});
