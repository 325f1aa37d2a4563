// What the maps of a plan and of a diff share: the data, the panel of controls, and the links to a page.

const OSM_CREDIT = 'Streets © <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';
// From this zoom on, every station has room for its number.
const CLOSE_ZOOM = 14.5;

async function inflate(payload) {
  const text = atob(payload), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function showView(map, [south, west, north, east]) {
  map.setMaxZoom(19).fitBounds([[south, west], [north, east]], { animate: false, maxZoom: 17 });
}

function key(colours, text) {
  const swatch = element("i", colours.length ? "" : "empty");
  swatch.style.background = `linear-gradient(90deg, ${[colours[0], ...colours]})`;
  return keyLine(swatch, text);
}

function keyLine(...parts) {
  return element("div", "plan-key", ...parts);
}

function unpackLine([lats, lons], unwrap) {
  const lon = addUp(lons);
  return addUp(lats).map((lat, i) => [lat / 1e4, unwrap(lon[i] / 1e4)]);
}

function districtShape({ rings, name, text }, unwrap, fillColor, fillOpacity) {
  return L.polygon(rings.map((ring) => unpackLine(ring, unwrap)), { color: "#56606b", weight: 1, fillColor, fillOpacity })
    .bindTooltip(() => element("div", "", element("b", "", name), element("div", "", text)), { sticky: true });
}

// A popup that keeps clear of the zoom buttons, and fits a phone.
function fittingPopup(map) {
  const { x, y } = map.getSize();
  return L.popup({ maxWidth: Math.min(280, x - 100), maxHeight: y - 90, autoPanPaddingTopLeft: [50, 8], offset: [0, -4] });
}

// Choices of which one holds, such as what the colours mean.
function radioGroup(title, names, choose) {
  const choices = names.map((name, i) => {
    const radio = Object.assign(element("input", ""), { type: "radio", name: title, checked: !i, onchange: () => choose(name) });
    return element("label", "", radio, name);
  });
  return element("fieldset", "", element("legend", "", title), ...choices);
}

function addPanel(map, side) {
  const panel = element("div", "plan-panel");
  if (side) return side.appendChild(panel);
  const floating = element("details", "plan-floating", element("summary", "", "Legend and choices"), panel);
  floating.open = map.getSize().x > 700;
  L.DomEvent.disableClickPropagation(floating).disableScrollPropagation(floating);
  Object.assign(L.control({ position: "bottomright" }), { onAdd: () => floating }).addTo(map);
  return panel;
}

// `host` has the `side` of a page to put the controls in, or a folium map's own `layerControl`.
// Returns null if Leaflet's stylesheet is missing, without which the map would fall apart.
async function startMap(map, payload, host) {
  const data = await inflate(payload), [, west, , east] = data.view;
  if (getComputedStyle(map.getPane("mapPane")).position !== "absolute") return null;
  map.getContainer().classList.add("plan-map");
  if (data.credits.length) map.attributionControl.addAttribution(OSM_CREDIT);
  const unwrap = (lon) => lon + 360 * Math.round(((west + east) / 2 - lon) / 360);
  const panel = addPanel(map, host.side);
  const views = data.wholeView ? { "Main view": data.view, "All stations": data.wholeView } : { "Whole plan": data.view };
  panel.append(element("div", "", ...Object.entries(views).map(([name, view]) => button(name, () => showView(map.closePopup(), view)))));
  return { map, data, unwrap, panel, host };
}

function addLayerSwitches({ map, panel, host }, layers) {
  const control = host.layerControl?.() ?? L.control.layers({}, {}, { collapsed: !host.side }).addTo(map);
  for (const [name, layer] of Object.entries(layers)) control.addOverlay(layer, name);
  if (host.side) panel.append(element("fieldset", "", element("legend", "", "Show"), control.getContainer()));
}

// Show the map. `goTo` is given the data of each row of a table that the reader chooses.
function finishMap({ map, data }, goTo) {
  const container = map.getContainer();
  const numberStations = () => container.classList.toggle("plan-close", map.getZoom() >= CLOSE_ZOOM);
  map.on("zoomend", numberStations);
  numberStations();
  document.addEventListener("plan:show", ({ detail }) => {
    container.scrollIntoView({ block: "center" });
    container.focus({ preventScroll: true });
    goTo(detail);
  });
  for (const inset of document.querySelectorAll("[data-view]")) {
    inset.addEventListener("click", () => {
      container.scrollIntoView({ block: "center" });
      showView(map, JSON.parse(inset.dataset.view));
    });
  }
  container.classList.add("plan-drawn");
  document.dispatchEvent(new Event("plan:drawn"));
  setTimeout(() => addBasemap(map, data.basemap).catch(() => console.info("The basemap could not be loaded.")), 100);
}
