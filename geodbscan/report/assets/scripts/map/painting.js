// Turn dots into the pixels of a canvas.

// A dot of a stressed colour counts as this many, so that it wins its pixel and is never faint.
const STRESS = 1e6;
// The opacity of a pixel with one trip, out of 255, where busy pixels have few trips and many.
// The second is lower so that the streets stand out from a dense scatter. The busiest are opaque.
const LONE_OPACITY = 170, CROWDED_OPACITY = 70, CROWD_TRIPS = 20;

// Any CSS colour as the low three bytes of a canvas pixel.
const packColour = (() => {
  const pen = element("canvas", "").getContext("2d", { willReadFrequently: true }), known = new Map();
  return (colour) => {
    if (!known.has(colour)) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
      const [red, green, blue] = pen.getImageData(0, 0, 1, 1).data;
      known.set(colour, (blue << 16) | (green << 8) | red);
    }
    return known.get(colour);
  };
})();

// The value that nearly all of the non-zero ones stay under.
function busyLevel(values) {
  const sample = [], stride = 1 + 2 * Math.floor(values.length / 60000);
  for (let i = 0; i < values.length; i += stride) if (values[i] > 0) sample.push(values[i]);
  return Float32Array.from(sample).sort()[Math.floor(sample.length * 0.97)] || 1;
}

// Sum each pixel with those within a radius along its line. A line ends at the picture's edge.
function blurLines(values, { lines, lineStep, length, step }, radius) {
  const line = new Float32Array(length);
  for (let start = 0; start < lines * lineStep; start += lineStep) {
    for (let i = 0; i < length; i++) line[i] = values[start + i * step];
    let total = 0;
    for (let i = -radius; i < length; i++) {
      if (i + radius < length) total += line[i + radius];
      if (i > radius) total -= line[i - radius - 1];
      if (i >= 0) values[start + i * step] = total > 1e-3 ? total : 0;
    }
  }
}

// Two passes each way come near to a bell curve.
function blur(values, { width, height, radius }) {
  const rows = { lines: height, lineStep: width, length: width, step: 1 };
  const columns = { lines: width, lineStep: 1, length: height, step: width };
  for (const lines of [rows, columns, rows, columns]) blurLines(values, lines, radius);
}

// Each pixel's trips, and the colour and weight of its busiest dot.
// `look.colourOf(i)` is a dot's packed colour, or -1 to leave it out. `factorOf(i)` scales its trips.
function sumPixels(dots, grid, look, factorOf) {
  const { width, height, scale, corner, side } = grid, size = width * height;
  const trips = new Float32Array(size), busiest = new Float32Array(size), pixels = new Uint32Array(size);
  for (let i = 0; i < dots.count; i++) {
    const left = Math.round(dots.x[i] * scale - corner.x - side / 2);
    const top = Math.round(dots.y[i] * scale - corner.y - side / 2);
    if (left <= -side || top <= -side || left >= width || top >= height) continue;
    const colour = look.colourOf(i), own = dots.trips[i] * factorOf(i);
    if (colour < 0) continue;
    const weight = look.isStressed(i) ? own * STRESS : own;
    for (let y = Math.max(top, 0); y < Math.min(top + side, height); y++) {
      const end = y * width + Math.min(left + side, width);
      for (let at = y * width + Math.max(left, 0); at < end; at++) {
        trips[at] += own;
        if (weight > busiest[at]) {
          busiest[at] = weight;
          pixels[at] = colour;
        }
      }
    }
  }
  if (grid.radius) blur(trips, grid);
  return { trips, busiest, pixels };
}

// The canvas's pixels. Trips that are scaled by `factorOf` are still shaded against the unscaled
// ones, so that a quiet hour looks quiet. With `look.ramp`, colour shows density.
function paint(dots, grid, look, factorOf) {
  const all = sumPixels(dots, grid, look, () => 1), busy = busyLevel(all.trips);
  const { trips, busiest, pixels } = factorOf ? sumPixels(dots, grid, look, factorOf) : all;
  const { ramp } = look, busyLog = Math.log1p(busy);
  const least = LONE_OPACITY + (CROWDED_OPACITY - LONE_OPACITY) * Math.min(busy / CROWD_TRIPS, 1);
  for (let at = 0; at < pixels.length; at++) {
    if (!trips[at]) continue;
    if (ramp) {
      const level = Math.sqrt(trips[at] / busy) / 1.6;
      const colour = ramp[Math.min(ramp.length - 1, Math.floor(level * ramp.length))];
      pixels[at] = colour | (Math.min(225, 40 + level * 1400) << 24);
    } else {
      const strength = busiest[at] > trips[at] ? 1 : Math.log1p(trips[at]) / busyLog;
      const opacity = least * Math.min(trips[at], 1) + (255 - least) * strength;
      pixels[at] |= Math.min(255, opacity) << 24;
    }
  }
  return pixels;
}
