// Start a map in its frame, and fill the panel beside it. See panel.py.

const OSM_CREDIT = 'Streets © <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';

function showBounds(map, bounds, padding = 0) {
  map.fitBounds(bounds, { animate: false, maxZoom: 17, padding: [padding, padding] });
}

// The map follows its frame's size. One that starts in a hidden tab gets its view when it is shown.
function keepSized(map, bounds) {
  let hasView = map.invalidateSize().getSize().x > 0;
  showBounds(map, bounds);
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    map.invalidateSize({ animate: false });
    if (!hasView) showBounds(map, bounds);
    hasView = true;
  }).observe(map.getContainer());
}

// The stations or hotspots of the layers that are on.
function mainPlaces({ featureLayers }) {
  const features = [...featureLayers].flatMap((layer) => layer.features);
  return features.filter(({ geometry, properties }) => geometry.type === "Point" && (properties.station || properties.radius));
}

// Buttons that lead to the stations or hotspots out of sight, and back to the first view.
function viewButtons(state, bounds) {
  const { map } = state, first = { centre: map.getCenter(), zoom: map.getZoom() };
  const showAll = button("", () => showBounds(map, L.latLngBounds(mainPlaces(state).map(placeOf)).extend(bounds), 20));
  const back = button("First view", () => showBounds(map, bounds));
  map.on("plan:arrange", () => {
    const view = map.getBounds(), beyond = mainPlaces(state).filter((feature) => !view.contains(placeOf(feature)));
    const noun = beyond[0]?.properties.noun ?? "station";
    Object.assign(showAll, { hidden: !beyond.length, textContent: `Show ${counted(beyond.length, noun)} out of view` });
    back.hidden = map.getZoom() === first.zoom && map.latLngToContainerPoint(first.centre).distanceTo(map.getSize().divideBy(2)) < 3;
  });
  return element("div", "plan-views", showAll, back);
}

function colourChoices(state, colourings) {
  const choices = Object.entries(colourings).map(([name, { label }]) => {
    const radio = Object.assign(element("input", ""), { type: "radio", name: `colour-${state.map.getContainer().id}` });
    Object.assign(radio, { checked: name === state.colouring, onchange: () => chooseColouring(state, name) });
    return element("label", "", radio, label);
  });
  return element("fieldset", "", element("legend", "", "Colour by"), ...choices);
}

// Areas that the colouring fills must be on the map for it to show.
function chooseColouring(state, colouring) {
  state.set({ colouring });
  for (const layer of state.allFeatureLayers) {
    if (layer.features.some(({ properties }) => properties.fills?.[colouring])) layer.addTo(state.map);
  }
}

function layerChoices(map, [baseLayers, overlays]) {
  const control = L.control.layers(baseLayers, overlays, { collapsed: false }).addTo(map);
  return element("fieldset", "", element("legend", "", "Layers"), control.getContainer());
}

function followTables(state, frame) {
  document.addEventListener("plan:show", ({ detail }) => {
    goToRow(state, detail);
    frame.querySelector(".folium-map").focus({ preventScroll: true });
    frame.querySelector(".folium-map").scrollIntoView({ block: "start" });
  });
}

// `listLayers` gives the map's base layers and overlays, by name.
function panel(map, payload, [south, west, north, east], listLayers) {
  const state = stateOf(map), frame = map.getContainer().closest(".map"), bounds = [[south, west], [north, east]];
  // Without Leaflet's stylesheet the map would fall apart, so the still one stays.
  if (!frame || getComputedStyle(map.getPane("mapPane")).position !== "absolute") return null;
  frame.classList.add("is-live");
  keepSized(map.setMaxZoom(19), bounds);
  map.attributionControl.setPrefix('<a href="https://leafletjs.com">Leaflet</a>');
  L.control.scale({ imperial: false }).addTo(map);
  const side = frame.querySelector(".map-side"), views = viewButtons(state, bounds);
  state.choices = element("details", "plan-choices", element("summary", "", "Colours and layers"));
  state.load(payload, (data) => {
    Object.assign(state, { colouring: data.colourBy, colourings: data.colourings });
    if (data.creditsOsm) map.attributionControl.addAttribution(OSM_CREDIT);
    addKey(state, frame.querySelector(".map-key"));
    addDetails(state, side, data.hint);
    if (Object.keys(data.colourings).length > 1) state.choices.append(colourChoices(state, data.colourings));
    state.choices.append(layerChoices(map, listLayers()));
    side.append(views, state.choices, element("p", "plan-note", data.note));
  });
  state.whenLoaded(() => {
    followTables(state, frame);
    map.getContainer().classList.add("plan-drawn");
    document.dispatchEvent(new Event("plan:drawn"));
  });
  return state;
}
