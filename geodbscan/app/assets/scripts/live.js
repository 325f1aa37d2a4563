// The live map in the app: the report's own layers, with stations that can be dragged.

class LiveStage extends Stage {
  isStill = false;
  frame = document.querySelector(".map");
  map = L.map("map", { zoomSnap: 0.05, maxZoom: 19 }).setView([0, 0], 2);
  state = stateOf(this.map);
  // By step: the colouring and the layers that the user has picked.
  chosen = {};

  constructor() {
    super();
    const { map, state, frame } = this, pane = paneOf(map, "over");
    this.areas = L.geoJSON(null, { pane, interactive: false, style: { className: "kept-clear" } }).addTo(map);
    this.corners = L.layerGroup().addTo(map);
    state.covered = () => this.cardBox();
    map.on("plan:arrange", () => this.allowDragging());
    map.getContainer().addEventListener("keydown", ({ key, target }) => key === "Enter" && target === map.getContainer() && state.takeClick?.(map.getCenter()));
    frame.addEventListener("change", () => this.noteChoices());
  }

  get box() {
    return this.map.getBounds().toBBoxString().split(",").map(Number);
  }

  // On a wide screen the key lies over the map.
  cardBox() {
    const card = this.frame.querySelector(".map-card").getBoundingClientRect(), { x, y } = this.map.getContainer().getBoundingClientRect();
    return card.width ? { left: card.left - x, top: card.top - y, right: card.right - x, bottom: card.bottom - y } : null;
  }

  async draw(data, step) {
    const { map, state } = this, [south, west, north, east] = data.view, trips = String(data.trips);
    // The marks are about to be made anew, which would end a drag.
    await this.dragged;
    const chosenStation = state.find(state.chosen)?.feature.properties.station;
    Object.assign(this, { step }).chosen[step] ??= { layers: {} };
    const stations = data.parts.find((part) => part.data.name === "Stations")?.data.features ?? [];
    for (const { properties } of stations) properties.changed = data.pinned?.includes(properties.station);
    if (chosenStation || data.layout !== this.layout) {
      state.chosen = data.layout === this.layout ? stations.find(({ properties }) => properties.station === chosenStation)?.id : null;
    }
    state.actionsFor = data.canEdit ? (feature) => this.actions(feature.properties) : null;
    const drawn = replaceParts(state, data, this.chosen[step], data.isFirst && trips === this.trips);
    state.bounds = [[south, west], [north, east]];
    if (!state.choices) startPanel(state, this.frame);
    else if (trips !== this.trips || (!data.isFirst && step !== this.drawnStep && !map.getBounds().intersects(state.bounds))) showFirstView(state);
    Object.assign(this, { trips, layout: data.layout, drawnStep: step });
    this.areas.clearLayers().addData(data.areas ?? []);
    await drawn;
    this.showTiles(data.basemap);
  }

  async showTiles(basemap) {
    const { map } = this, isWanted = (this.wantsTiles = Boolean(basemap.style));
    // The tiles are slow to start, and the plan does not need them.
    if (isWanted) this.tiles ??= new Promise((resolve) => setTimeout(resolve, 100)).then(() => addTiles(map, basemap)).catch(() => null);
    const layer = await this.tiles;
    if (layer) map[this.wantsTiles ? "addLayer" : "removeLayer"](layer);
  }

  noteChoices() {
    const { state, map } = this, layers = this.chosen[this.step].layers;
    for (const label of this.frame.querySelectorAll(".leaflet-control-layers-overlays label")) layers[label.textContent.trim()] = label.querySelector("input").checked;
    this.chosen[this.step].colouring = state.colouring;
    map.fire("plan:arrange");
  }

  colourBy(colouring) {
    chooseColouring(this.state, colouring);
    this.frame.querySelectorAll(".plan-choices [type=radio]")[Object.keys(this.state.colourings).indexOf(colouring)].checked = true;
    this.chosen[this.step].colouring = colouring;
  }

  goTo(row) {
    goToRow(this.state, row);
    this.frame.scrollIntoView({ block: "nearest" });
  }

  actions({ station, changed }) {
    const control = (text, action) => button(text, ({ target }) => edit(action, station, target));
    return station ? [control(changed ? "Unpin" : "Pin", "pin"), control("Move", "move"), control("Remove", "remove")] : [];
  }

  // On a touch screen only the chosen station is dragged, so that a finger can move the map.
  allowDragging() {
    const { state } = this, isTouch = matchMedia("(pointer: coarse)").matches;
    for (const [id, marker] of state.allFeatureLayers.find(({ name }) => name === "Stations")?.byId ?? []) {
      const canDrag = this.shown?.canEdit && !placing.take && (!isTouch || id === state.chosen);
      marker.dragging?.[canDrag ? "enable" : "disable"]();
      if (canDrag && !marker.listens("dragend")) this.listenToDrag(marker);
    }
  }

  listenToDrag(marker) {
    let release;
    marker.on("dragstart", () => {
      this.dragged = new Promise((resolve) => (release = resolve));
      this.state.choose(marker.feature.id);
    });
    marker.on("dragend", () => {
      const { lat, lng } = marker.getLatLng();
      changeStation({ do: "MoveStation", station: marker.feature.properties.station, place: placeText(lat, lng) });
      release();
    });
  }

  setPlacing(isPlacing) {
    const container = this.map.getContainer();
    this.state.takeClick = isPlacing ? ({ lat, lng }) => placing.take(placeText(lat, lng)) : null;
    this.map.doubleClickZoom[isPlacing ? "disable" : "enable"]();
    container.classList.toggle("plan-placing", isPlacing);
    if (isPlacing) container.focus({ preventScroll: true });
    this.allowDragging();
  }

  showCorners(corners) {
    const { map } = this, look = { pane: paneOf(map, "over"), interactive: false, className: "kept-clear" };
    const places = corners.map(([lat, lon]) => [lat, lon + 360 * Math.round((map.getCenter().lng - lon) / 360)]);
    this.corners.clearLayers();
    if (places.length) this.corners.addLayer(L.polygon(places, look));
    for (const place of places) this.corners.addLayer(L.circleMarker(place, { ...look, radius: 4 }));
  }
}
