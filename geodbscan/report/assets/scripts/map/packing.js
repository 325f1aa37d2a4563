// Undo what packing.py does.

// Packed positions are whole numbers of ten-thousandths of a degree.
const UNITS_A_DEGREE = 1e4;

// The app's server is on the same computer, so it sends its data as it is.
async function unpack(payload) {
  if (typeof payload !== "string") return payload;
  const text = atob(payload), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// The values that a list of differences came from.
function addUp(steps) {
  let total = 0;
  return steps.map((step) => (total += step));
}

// GeoJSON's nested coordinates.
function unpackCoordinates(packed) {
  if (Array.isArray(packed)) return packed.map(unpackCoordinates);
  if (typeof packed === "number") return packed;
  const lat = addUp(packed.lat);
  return addUp(packed.lon).map((lon, i) => [lon / UNITS_A_DEGREE, lat[i] / UNITS_A_DEGREE]);
}
