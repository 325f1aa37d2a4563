// Every trip on one canvas. The map's scripts pass through Jinja, so they must hold no Jinja marks.

const DENSITY_RAMP = ["#fde9a9", "#f8b65c", "#e8743b", "#b93a54", "#6b1f68", "#1d1147"];
const ROLE_COLOURS = ["#9aa2ab", "#E69F00", "#0072B2"];

function addUp(steps) {
  let sum = 0;
  return steps.map((step) => (sum += step));
}

// A colour as the low three bytes of a canvas pixel.
function packColour(hex) {
  const rgb = parseInt(hex.slice(1), 16);
  return ((rgb & 255) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

function unpackDots(packed, unwrap) {
  const row = addUp(packed.row), column = addUp(packed.column), count = row.length;
  const dots = { count, x: new Float64Array(count), y: new Float64Array(count), trips: new Float32Array(count) };
  for (let i = 0; i < count; i++) {
    const lat = Math.max(-85, Math.min(85, (row[i] + 0.5) * packed.latStep));
    dots.x[i] = unwrap((column[i] + 0.5) * packed.lonStep) / 360 + 0.5;
    dots.y[i] = 0.5 - Math.atanh(Math.sin((lat * Math.PI) / 180)) / (2 * Math.PI);
    dots.trips[i] = Math.SQRT2 ** packed.halfOctaves[i];
  }
  return { ...dots, role: packed.role, station: addUp(packed.station), width: packed.lonStep / 360 };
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

// `colourOf(role, station)` gives a packed colour, or -1 to leave a dot out. Null draws density.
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

  show(colourOf) {
    this.colourOf = colourOf;
    this.draw();
  },

  draw() {
    const { dots, canvas, colourOf } = this, map = this._map, size = map.getSize();
    if (!size.x || !size.y) return;
    const ratio = colourOf ? Math.min(window.devicePixelRatio, 2) : 0.5;
    const width = (canvas.width = Math.ceil(size.x * ratio)), height = (canvas.height = Math.ceil(size.y * ratio));
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    const scale = 256 * 2 ** map.getZoom() * ratio, corner = map.getPixelBounds().min.multiplyBy(ratio);
    const cell = dots.width * scale, few = dots.count < 3000 ? 3 : dots.count < 80000 && cell > 0.35 * ratio ? 1.6 : 1;
    const side = colourOf ? Math.round(Math.max(few * ratio, Math.min(cell * (cell > 4 * ratio ? 0.7 : 1), 7 * ratio))) : 1;
    const trips = new Float32Array(width * height), busiest = new Float32Array(width * height);
    const image = new ImageData(width, height), pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < dots.count; i++) {
      const left = Math.round(dots.x[i] * scale - corner.x - side / 2), top = Math.round(dots.y[i] * scale - corner.y - side / 2);
      if (left <= -side || top <= -side || left >= width || top >= height) continue;
      const colour = colourOf ? colourOf(dots.role[i], dots.station[i]) : 0;
      if (colour < 0) continue;
      for (let y = Math.max(top, 0); y < Math.min(top + side, height); y++) {
        for (let at = y * width + Math.max(left, 0); at < y * width + Math.min(left + side, width); at++) {
          trips[at] += dots.trips[i];
          if (dots.trips[i] > busiest[at]) {
            busiest[at] = dots.trips[i];
            pixels[at] = colour;
          }
        }
      }
    }
    if (!colourOf) blur(trips, width, Math.max(dots.count > 100000 ? 1 : 2, Math.min(Math.round(cell), 12)));
    const busy = busyLevel(trips), ramp = DENSITY_RAMP.map(packColour);
    for (let at = 0; at < pixels.length; at++) {
      if (!trips[at]) continue;
      if (colourOf) {
        pixels[at] |= Math.min(255, 110 + (145 * Math.log1p(trips[at])) / Math.log1p(busy)) << 24;
      } else {
        const level = Math.sqrt(trips[at] / busy) / 1.6;
        pixels[at] = ramp[Math.min(5, Math.floor(level * 6))] | (Math.min(225, 40 + level * 1400) << 24);
      }
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
  },
});
