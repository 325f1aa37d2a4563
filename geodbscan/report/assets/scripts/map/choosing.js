// Choose a place with a click, a tap or a table's row, and show how far it reaches.

// How near to a mark, in pixels, a pointer or a finger must be.
const POINTER_PX = 12, FINGER_PX = 24;
// A row of a table shows its place at this zoom, where a walk is about a hundred pixels.
const ROW_ZOOM = 15.5;
const REACH_STYLE = { color: "#1c2530", weight: 2, opacity: 0.85, fill: false, interactive: false };

function pickingPx() {
  return matchMedia("(pointer: coarse)").matches ? FINGER_PX : POINTER_PX;
}

// The mark that is drawn at a pixel, or else the nearest one. Marks overlap, so the element that
// the browser finds there may be a neighbour's.
function markAt({ marks }, pixel) {
  const spot = boxAround(pixel, 0), reach = pickingPx();
  const named = marks.find(({ label, box, callout }) => (label && overlap(box, spot)) || (callout && overlap(callout.box, spot)));
  const gap = ({ at, label }) => at.distanceTo(pixel) - (label ? LABEL_PX / 4 : 0);
  return named ?? marks.filter((mark) => gap(mark) <= reach).sort((a, b) => gap(a) - gap(b))[0];
}

// The feature of the circle nearest to a pixel, if that is near enough. Most are too small to hit.
function circleAt({ map, featureLayers }, pixel) {
  const circles = [...featureLayers].flatMap((layer) => layer.features.filter(({ properties }) => properties.radius));
  const gap = (feature) => map.latLngToContainerPoint(placeOf(feature)).distanceTo(pixel);
  return circles.filter((feature) => gap(feature) <= pickingPx()).sort((a, b) => gap(a) - gap(b))[0];
}

// A ring, the streets within a walk, or an area's own outline.
function reachShape(feature) {
  const { reach, reach_m: radius } = feature.properties;
  if (feature.geometry.type !== "Point") return L.geoJSON(feature, { style: REACH_STYLE, interactive: false });
  if (feature.properties.radius) return L.circleMarker(placeOf(feature), { ...REACH_STYLE, radius: feature.properties.radius + 3 });
  if (radius) return L.circle(placeOf(feature), { ...REACH_STYLE, radius });
  const ends = L.GeoJSON.coordsToLatLngs(unpackCoordinates(reach ?? []));
  const stretches = Array.from({ length: ends.length / 2 }, (_, i) => ends.slice(2 * i, 2 * i + 2));
  return L.polyline(stretches, { ...REACH_STYLE, weight: 8, opacity: 0.3 });
}

// Go to the place of a table's row, which names a feature, or has only a position.
function goToRow(state, row) {
  const { map } = state, id = ["station", "area", "closed", "district", "hotspot", "event", "venue"].filter((kind) => row[kind]).map((kind) => `${kind}-${row[kind]}`)[0];
  const layer = state.allFeatureLayers.find((one) => one.byId.has(id)), place = layer?.byId.get(id);
  layer?.addTo(map);
  if (place?.getBounds) map.fitBounds(place.getBounds(), { animate: false, padding: [30, 30], maxZoom: 17 });
  else if (place) map.setView(place.getLatLng(), ROW_ZOOM, { animate: false });
  else if (row.lat) map.setView([row.lat, Number(row.lon) + 360 * Math.round((map.getCenter().lng - row.lon) / 360)], ROW_ZOOM, { animate: false });
  state.choose(place ? id : null);
}

function enableChoosing(state) {
  const { map } = state, container = map.getContainer(), reach = L.layerGroup().addTo(map);
  // An event that comes by way of a mark has the mark's position, and not the pointer's.
  const pixelOf = ({ originalEvent }) => map.mouseEventToContainerPoint(originalEvent);
  map.on("click", (event) => {
    if (state.takeClick) return state.takeClick(map.containerPointToLatLng(pixelOf(event)));
    const { area } = event.originalEvent, pixel = pixelOf(event), clicked = area?.properties.title && area;
    const feature = markAt(state, pixel)?.feature ?? (area?.properties.radius ? area : circleAt(state, pixel)) ?? clicked;
    state.choose(feature && feature.id !== state.chosen ? feature.id : null);
    map.fire("plan:picked");
  });
  map.on("mousemove", (event) => {
    const { title = "", name } = markAt(state, pixelOf(event))?.feature.properties ?? {};
    container.title = name ? `${title}: ${name}` : title;
    container.classList.toggle("plan-pointing", Boolean(title));
  });
  container.addEventListener("keydown", ({ key }) => key === "Escape" && !state.takeClick && state.choose(null));
  map.on("plan:arrange", () => {
    const feature = state.find(state.chosen)?.feature;
    if (feature === reach.feature) return;
    reach.clearLayers().feature = feature;
    if (feature) reachShape(feature).addTo(reach);
  });
}
