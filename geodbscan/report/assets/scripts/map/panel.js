// Start a map in its frame, and fill the panel beside it. See panel.py.

const OSM_CREDIT = 'Streets © <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';

function showBounds({ map, covered }, bounds, padding = 0) {
  const box = covered(), right = box ? map.getSize().x - box.left : 0;
  map.fitBounds(bounds, { animate: false, maxZoom: 17, paddingTopLeft: [padding, padding], paddingBottomRight: [padding + right, padding] });
}

// Show the first view, and note where that is, so that a button can lead back to it.
function showFirstView(state) {
  const { map } = state;
  state.first = { centre: null };
  showBounds(state, state.bounds);
  state.first = { centre: map.getCenter(), zoom: map.getZoom() };
}

// The map follows its frame's size. One that starts in a hidden tab gets its view when it is shown.
function keepSized(state) {
  const { map } = state;
  let hasView = map.invalidateSize().getSize().x > 0;
  showFirstView(state);
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    map.invalidateSize({ animate: false });
    if (!hasView) showFirstView(state);
    hasView = true;
  }).observe(map.getContainer());
}

// The stations or hotspots of the layers that are on.
function mainPlaces({ featureLayers }) {
  const features = [...featureLayers].flatMap((layer) => layer.features);
  return features.filter(({ geometry, properties }) => geometry.type === "Point" && (properties.station || properties.radius));
}

// Buttons that lead to the stations or hotspots out of sight, and back to the first view.
function viewButtons(state) {
  const { map } = state;
  const showAll = button("", () => showBounds(state, L.latLngBounds(mainPlaces(state).map(placeOf)).extend(state.bounds), 20));
  const back = button("First view", () => showFirstView(state));
  map.on("plan:arrange", () => {
    const view = map.getBounds(), beyond = mainPlaces(state).filter((feature) => !view.contains(placeOf(feature)));
    const noun = beyond[0]?.properties.noun ?? "station";
    Object.assign(showAll, { hidden: !beyond.length, textContent: `Show ${counted(beyond.length, noun)} out of view` });
    const { centre, zoom } = state.first;
    back.hidden = !centre || (map.getZoom() === zoom && map.latLngToContainerPoint(centre).distanceTo(map.getSize().divideBy(2)) < 3);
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

function layerChoices(state, [baseLayers, overlays]) {
  const control = L.control.layers(baseLayers, overlays, { collapsed: false }).addTo(state.map);
  state.cleanUps.push(() => control.remove());
  return element("fieldset", "", element("legend", "", "Layers"), control.getContainer());
}

function followTables(state, frame) {
  document.addEventListener("plan:show", ({ detail }) => {
    goToRow(state, detail);
    frame.querySelector(".folium-map").focus({ preventScroll: true });
    frame.querySelector(".folium-map").scrollIntoView({ block: "start" });
  });
}

// Make the parts of the panel that stay, whatever the map shows.
function startPanel(state, frame) {
  const { map } = state, side = frame.querySelector(".map-side");
  frame.classList.add("is-live");
  map.setMaxZoom(19).attributionControl.setPrefix('<a href="https://leafletjs.com">Leaflet</a>');
  keepSized(state);
  L.control.scale({ imperial: false }).addTo(map);
  addKey(state, frame.querySelector(".map-key"));
  addDetails(state, side);
  state.choices = element("details", "plan-choices", element("summary", "", "Colours and layers"));
  side.append(viewButtons(state), state.choices, element("p", "plan-note"));
}

// Fill it for these colourings and layers. `layers` has the base layers and the overlays, by name.
function fillPanel(state, data, layers) {
  const { map, choices } = state;
  Object.assign(state, { colouring: data.colourBy, colourings: data.colourings, hint: data.hint });
  map.attributionControl.removeAttribution(OSM_CREDIT);
  if (data.creditsOsm) map.attributionControl.addAttribution(OSM_CREDIT);
  const colours = Object.keys(data.colourings).length > 1 ? [colourChoices(state, data.colourings)] : [];
  choices.replaceChildren(choices.firstChild, ...colours, layerChoices(state, layers));
  choices.parentElement.lastChild.textContent = data.note;
}

// `listLayers` gives the `layers` for `fillPanel`.
function panel(map, payload, [south, west, north, east], listLayers) {
  const state = stateOf(map), frame = map.getContainer().closest(".map");
  // Without Leaflet's stylesheet the map would fall apart, so the still one stays.
  if (!frame || getComputedStyle(map.getPane("mapPane")).position !== "absolute") return null;
  state.load(payload, (data) => fillPanel(state, data, listLayers()));
  state.bounds = [[south, west], [north, east]];
  startPanel(state, frame);
  state.whenLoaded(() => {
    followTables(state, frame);
    map.getContainer().classList.add("plan-drawn");
    document.dispatchEvent(new Event("plan:drawn"));
  });
  return state;
}
