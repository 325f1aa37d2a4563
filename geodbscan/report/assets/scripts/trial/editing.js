// The mode in which a reader moves, removes and adds stations, by mouse, touch or keyboard.

const EDITING_HINT = "Drag a station, or choose one to move or remove it. The figures follow at once.";
const PLACING_HINT = "Click or tap its place. Or move the map with the arrow keys, and press Enter for the cross.";

// The stations of the layer's features, in the order of their slots.
function plannedStations(features) {
  const stations = features.map((feature) => {
    const { slot, station, trips, kind } = feature.properties, [lon, lat] = feature.geometry.coordinates;
    return { slot, number: station, trips, existing: kind === "existing", lat, lon, feature };
  });
  return stations.sort((a, b) => a.slot - b.slot);
}

// A station's feature with its trips as they are now. What was measured at its old place is left out.
function stationFeature(data, marks, station, trips) {
  const { slot, feature, changed, lat, lon } = station, facts = [[data.tripsLabel, number(trips)]];
  if (!changed) {
    if (trips === station.trips) return feature;
    const others = feature.properties.facts.filter(([label]) => label !== data.tripsLabel);
    return { ...feature, properties: { ...feature.properties, facts: [...facts, ...others] } };
  }
  const kind = station.existing ? "existing" : "new", place = writtenPlace(station);
  const properties = {
    slot, kind, changed, facts,
    station: station.number,
    label: String(station.number),
    title: `Station ${station.number}`,
    name: "Placed by you",
    position: `${place.lat.toFixed(4)}, ${place.lon.toFixed(4)}`,
    reach_m: data.reachM,
  };
  const style = { fillColor: marks[kind].fill, color: marks[kind].ink };
  return { type: "Feature", id: `station-${slot}`, geometry: { type: "Point", coordinates: [lon, lat] }, properties, style };
}

class Editor {
  isEditing = false;

  constructor(state, layer, data) {
    Object.assign(this, { state, layer, data, planned: plannedStations(layer.features), features: layer.features });
    const part = (name) => [name, document.getElementById(`trial-${name}`)];
    this.page = Object.fromEntries(["bar", "edit", "add", "cancel", "undo", "reset", "save", "status"].map(part));
    this.steps = new Steps(data.planId, () => this.settle());
    this.listenToButtons();
    this.listenToMap();
    this.settle();
  }

  listenToButtons() {
    const { page, steps } = this, ifEnabled = (act) => ({ target }) => target.ariaDisabled !== "true" && act();
    page.edit.onclick = () => this.setEditing(!this.isEditing);
    page.add.onclick = () => this.askPlace(Math.max(this.planned.length, ...steps.list.map(({ slot }) => slot ?? 0)) + 1);
    page.cancel.onclick = () => this.settle();
    page.undo.onclick = ifEnabled(() => steps.undo());
    page.reset.onclick = ifEnabled(() => steps.add({}));
    page.save.onclick = ifEnabled(() => saveStations(this.data, this.stations));
  }

  listenToMap() {
    const { state, layer } = this, { map } = state, container = map.getContainer();
    document.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && state.takeClick) this.settle();
      if (event.key === "Enter" && event.target === container) state.takeClick?.(map.getCenter());
    });
    // A reader who turns to anything else has given up placing the station.
    const giveUp = ({ target }) => state.takeClick && !container.contains(target) && target !== this.page.cancel && this.settle();
    for (const type of ["click", "focusin"]) document.addEventListener(type, giveUp, { capture: true });
    // On a touch screen only the chosen station is dragged, so that a finger can scroll past the others.
    map.on("plan:arrange", () => {
      const isTouch = matchMedia("(pointer: coarse)").matches;
      for (const [id, marker] of layer.byId) {
        const canDrag = this.isEditing && !state.takeClick && (!isTouch || id === state.chosen);
        marker.dragging?.[canDrag ? "enable" : "disable"]();
        if (!marker.listens("dragend")) this.listenToDrag(marker);
      }
    });
  }

  listenToDrag(marker) {
    const step = () => placing(marker.feature.properties.slot, marker.getLatLng());
    marker.on({
      dragstart: () => this.state.choose(marker.feature.id),
      drag: () => this.show([...this.steps.list, step()]),
      dragend: () => this.steps.add(step()),
    });
  }

  setEditing(isEditing) {
    this.isEditing = isEditing;
    this.layer.addTo(this.state.map);
    this.state.actionsFor = isEditing ? (feature) => this.actions(feature.properties.slot) : null;
    this.settle();
  }

  actions(slot) {
    if (!slot) return [];
    const remove = () => {
      this.steps.add({ slot });
      this.turnToMap();
    };
    return [button("Move", () => this.askPlace(slot)), button("Remove", remove)];
  }

  // On a phone a station's buttons lie under the map, and the words on what happens lie above it.
  turnToMap() {
    this.state.map.getContainer().focus({ preventScroll: true });
    this.page.bar.scrollIntoView({ block: "nearest" });
  }

  // The next click on the map places the station in this slot.
  askPlace(slot) {
    const { state, page } = this, container = state.map.getContainer();
    state.takeClick = (place) => {
      state.chosen = `station-${slot}`;
      this.steps.add(placing(slot, place));
    };
    container.classList.add("plan-placing");
    this.turnToMap();
    page.cancel.hidden = false;
    page.status.textContent = PLACING_HINT;
    state.arrange();
  }

  // Stop asking for a place, and show the steps that have been taken.
  settle() {
    const { state, page, steps, isEditing } = this;
    state.takeClick = null;
    state.map.getContainer().classList.remove("plan-placing");
    page.bar.classList.toggle("is-editing", isEditing);
    page.edit.textContent = isEditing ? "Done" : "Try a change";
    page.cancel.hidden = true;
    const isChanged = this.show(steps.list);
    page.undo.ariaDisabled = !steps.list.length;
    page.reset.ariaDisabled = !isChanged;
    page.save.ariaDisabled = !this.stations.length;
    page.bar.classList.toggle("is-changed", isChanged);
  }

  // Measure and draw the stations after some steps. Returns whether they differ from the plan's.
  show(steps) {
    const { state, data, planned, layer } = this, stations = stationsAfter(steps, planned, data.lastStation);
    const isChanged = stations.length !== planned.length || stations.some(({ changed }) => changed);
    const result = measureChanges(data, state.canvas.dots, planned, stations);
    const order = new Map(this.features.map(({ properties }, i) => [properties.slot, i]));
    const features = stations.map((station) => stationFeature(data, layer.marks, station, result.trips[station.slot]));
    layer.setFeatures(features.sort((a, b) => (order.get(a.properties.slot) ?? -1) - (order.get(b.properties.slot) ?? -1)));
    const unchanged = this.isEditing ? EDITING_HINT : "Move, add or remove stations, and see who gains and who loses.";
    this.page.status.replaceChildren(...(isChanged ? figureParts(data, result) : [unchanged]));
    showChanges(planned, stations, result.trips, isChanged);
    this.stations = stations;
    state.canvas.columns = result.columns;
    state.set({ isChanged });
    return isChanged;
  }
}

// See trying_changes.py for the data.
function trial(map, payload) {
  const state = stateOf(map);
  const stations = () => state.allFeatureLayers.find(({ name }) => name === "Stations");
  state.load(payload, (data) => state.whenLoaded(() => new Editor(state, stations(), data)));
}
