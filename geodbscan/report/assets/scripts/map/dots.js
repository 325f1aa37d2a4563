// Every trip on one canvas, and the layers that switch some of them on and off. See dots.py.

// The latitude at which the web's map of the world ends.
const MOST_LAT = 85;

// `x` and `y` run from 0 to 1 across the world's map, and `width` is a dot's in those units.
function unpackDots(packed) {
  const nearMiddle = (lon) => lon + 360 * Math.round((packed.middleLon - lon) / 360);
  const lat = Float64Array.from(addUp(packed.row), (row) => (row + 0.5) * packed.latStep);
  const lon = Float64Array.from(addUp(packed.column), (column) => nearMiddle((column + 0.5) * packed.lonStep));
  const radians = (degrees) => (Math.max(-MOST_LAT, Math.min(MOST_LAT, degrees)) * Math.PI) / 180;
  const x = lon.map((degrees) => degrees / 360 + 0.5);
  const y = lat.map((degrees) => 0.5 - Math.atanh(Math.sin(radians(degrees))) / (2 * Math.PI));
  const columns = Object.entries(packed.columns).map(([name, steps]) => [name, Int32Array.from(addUp(steps))]);
  return { count: lat.length, lat, lon, x, y, trips: packed.trips, width: packed.lonStep / 360, columns: Object.fromEntries(columns) };
}

// A dot's side in CSS pixels. It grows as the map closes in, and is larger where dots are few.
function dotSide(count, cellPx) {
  const least = count < 3000 ? 3 : count < 80000 && cellPx > 0.25 ? 1.6 : 1;
  return Math.max(least, cellPx > 6 ? Math.min(0.7 * cellPx, 7) : Math.ceil(cellPx - 0.2));
}

const DotCanvas = L.Layer.extend({
  initialize(state) {
    this.state = state;
    this.element = L.DomUtil.create("canvas", "plan-dots leaflet-zoom-hide");
  },

  // `columns` are the dots' own until a reader's changes take their place.
  setData(packed) {
    this.dots = unpackDots(packed);
    this.columns = this.dots.columns;
    this.colourings = packed.colourings;
  },

  onAdd(map) {
    map.getPane(paneOf(map, "dots")).append(this.element);
    this.state.canvas = this;
  },

  onRemove() {
    this.element.remove();
    this.state.canvas = null;
  },

  getEvents() {
    return { "plan:paint": this.draw };
  },

  // A function that gives the layer that draws a dot, if any. One with a colour of its own comes first.
  layerFinder() {
    const layers = [...this.state.dotLayers].sort((a, b) => Boolean(b.colour) - Boolean(a.colour)).map((layer) => ({
      cells: this.columns[layer.column],
      bits: sum(layer.values.map((value) => 1 << value)),
      colour: layer.colour ? packColour(layer.colour) : null,
    }));
    return (i) => {
      for (const layer of layers) if (layer.bits & (1 << layer.cells[i])) return layer;
      return null;
    };
  },

  // How to colour the dots now.
  look() {
    const { column, colours, stressed } = this.colourings[this.state.colouring] ?? Object.values(this.colourings)[0];
    if (!column) return { colourOf: () => -1 };
    const palette = colours.map(packColour), isDensity = column === "trips", values = this.columns[column];
    const layerOf = this.layerFinder();
    function colourOf(i) {
      const layer = layerOf(i);
      return layer ? layer.colour ?? (isDensity ? 0 : palette[values[i]] ?? palette.at(-1)) : -1;
    }
    // In a single hour, a dot's strength says how busy it is.
    const isStressed = stressed && !this.factorOf ? (i) => values[i] >= stressed[0] && values[i] <= stressed[1] : () => false;
    return { colourOf, isStressed, ramp: isDensity && palette };
  },

  // The canvas's pixels, and where the dots fall among them. Density is blurred, so it needs few.
  grid(isDensity) {
    const { map } = this.state, size = map.getSize(), { count, width } = this.dots;
    const ratio = isDensity ? 0.5 : Math.min(window.devicePixelRatio, 2);
    const worldPx = 256 * 2 ** map.getZoom(), cellPx = width * worldPx;
    return {
      ratio,
      width: Math.ceil(size.x * ratio),
      height: Math.ceil(size.y * ratio),
      scale: worldPx * ratio,
      corner: map.getPixelBounds().min.multiplyBy(ratio),
      side: isDensity ? 1 : Math.max(1, Math.round(dotSide(count, cellPx) * ratio)),
      radius: isDensity ? Math.max(count > 100000 ? 1 : 2, Math.min(Math.round(cellPx * ratio), 12)) : 0,
    };
  },

  draw() {
    const { map } = this.state, size = map.getSize(), look = this.look(), grid = this.grid(look.ramp);
    if (!size.y) return;
    Object.assign(this.element, { width: grid.width, height: grid.height });
    Object.assign(this.element.style, { width: `${size.x}px`, height: `${size.y}px` });
    L.DomUtil.setPosition(this.element, map.containerPointToLayerPoint([0, 0]));
    const pixels = paint(this.dots, grid, look, this.factorOf);
    this.element.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), grid.width), 0, 0);
    this.painted = { grid, pixels };
  },

  // The share of a box, in the map's pixels, that dots cover.
  inkIn({ left, top, right, bottom }) {
    const { grid, pixels } = this.painted ?? {};
    let ink = 0, tried = 0;
    for (let y = top; grid && y < bottom; y += 2) {
      for (let x = left; x < right; x += 2, tried++) {
        ink += pixels[Math.floor(y * grid.ratio) * grid.width + Math.floor(x * grid.ratio)] >>> 24;
      }
    }
    return tried && ink / 255 / tried;
  },

  // The trips whose value in a column lies between two, inclusive, among the dots that count.
  tripsWith(column, [low, high], counts = () => true) {
    const cells = this.columns[column], { count, trips } = this.dots;
    let total = 0;
    for (let i = 0; i < count; i++) if (cells[i] >= low && cells[i] <= high && counts(i)) total += trips[i];
    return total;
  },
});

function dotCanvas(map, payload) {
  const state = stateOf(map), canvas = new DotCanvas(state);
  state.load(payload, (data) => canvas.setData(data));
  return canvas;
}

function dotLayer(map, payload) {
  const state = stateOf(map), layer = L.layerGroup();
  state.load(payload, ({ name, column, values, colour }) => Object.assign(layer, { name, column, values, colour }));
  layer.on("add remove", ({ type }) => {
    state.dotLayers[type === "add" ? "add" : "delete"](layer);
    state.redraw();
  });
  return layer;
}
