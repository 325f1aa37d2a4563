// A layer of marks or areas. features.py lists the properties that the scripts read.

// How opaque an area is that the map's colouring fills. A basemap's streets still show through.
const FILL_OPACITY = 0.85;

function unpackFeature({ geometry, ...feature }) {
  return { ...feature, geometry: { ...geometry, coordinates: unpackCoordinates(geometry.coordinates) } };
}

const FeatureLayer = L.GeoJSON.extend({
  initialize(state) {
    L.GeoJSON.prototype.initialize.call(this, null, {
      pointToLayer: (feature, place) => (feature.properties.radius ? this.newCircle(feature, place) : newMark(place)),
      style: (feature) => this.styleOf(feature),
      onEachFeature: (feature, layer) => this.byId.set(feature.id, layer),
    });
    Object.assign(this, { state, features: [], byId: new Map(), land: L.geoJSON() });
    state.allFeatureLayers.push(this);
    // An area hears of a click before the map does, which then chooses it if no mark is near.
    this.on("click", ({ propagatedFrom, originalEvent }) => (originalEvent.area = propagatedFrom.feature));
    this.on("add remove", ({ type }) => this.switched(type === "add"));
  },

  setData({ name, features, level, marks, ground }) {
    const { map } = this.state;
    Object.assign(this, { name, level, marks, ground });
    Object.assign(this.options, { pane: paneOf(map, level), className: `plan-${level}` });
    this.setFeatures(features.map(unpackFeature));
    if (level !== "ground") return;
    // It lies under the tiles, so it shows only where there are none.
    const style = { stroke: false, fillColor: ground.inside, fillOpacity: 1 };
    Object.assign(this.land.options, { pane: paneOf(map, "land"), interactive: false, style });
    this.land.addData(this.features);
    this.showLand(map.hasLayer(this));
  },

  // Marks that are on the map already are moved, so that one can be dragged while this is called.
  setFeatures(features) {
    const wanted = new Set(features.map((feature) => feature.id));
    for (const [id, layer] of this.byId) {
      if (wanted.has(id)) continue;
      this.removeLayer(layer);
      this.byId.delete(id);
    }
    for (const feature of features) {
      const layer = this.byId.get(feature.id);
      if (!layer) this.addData(feature);
      else if (layer.feature !== feature) Object.assign(layer, { feature }).setLatLng(placeOf(feature));
    }
    this.features = features;
  },

  newCircle({ properties }, place) {
    return L.circleMarker(place, { radius: properties.radius, pane: this.options.pane, className: "plan-circle" });
  },

  styleOf({ style, properties }) {
    const fillColor = properties.fills?.[this.state.colouring];
    return fillColor ? { ...style, fillColor, fillOpacity: FILL_OPACITY } : style;
  },

  followColouring() {
    if (this.colouring === this.state.colouring) return;
    this.colouring = this.state.colouring;
    // `resetStyle` would undo the radius that a circle has for the hour.
    this.eachLayer((layer) => layer.setStyle?.(this.styleOf(layer.feature)));
  },

  showLand(isOn) {
    if (this.level !== "ground") return;
    const { map } = this.state;
    map[isOn ? "addLayer" : "removeLayer"](this.land);
    map.getContainer().style.background = isOn ? this.ground.beyond : "";
  },

  switched(isOn) {
    this.state.featureLayers[isOn ? "add" : "delete"](this);
    this.showLand(isOn);
    this.state.redraw();
  },
});

function placeOf({ geometry }) {
  return L.GeoJSON.coordsToLatLng(geometry.coordinates);
}

function featureLayer(map, payload) {
  const state = stateOf(map), layer = new FeatureLayer(state);
  state.load(payload, (data) => layer.setData(data));
  return layer;
}
