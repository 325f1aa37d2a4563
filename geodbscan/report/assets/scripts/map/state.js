// What the plugins of one map share. Each follows it through two events of the map:
// "plan:paint" is for the trips and areas, and "plan:arrange" comes once the marks are laid out.

const states = new WeakMap();

class MapState {
  // The name of what the colours mean, and the hour that is shown, or null for all day.
  colouring = null;
  hour = null;
  // What the panel knows of each colouring, its words for when nothing is chosen, and its first view.
  colourings = {};
  hint = "";
  bounds = null;
  // Whether a reader has changed the stations, so that the plan's gaps may no longer hold.
  isChanged = false;
  // The id of the feature whose details show.
  chosen = null;
  canvas = null;
  // Gives the box, in the map's pixels, of anything that lies over its right side.
  covered = () => null;
  // The marks that can be seen. See marks.js.
  marks = [];
  // The layers that are switched on.
  dotLayers = new Set();
  featureLayers = new Set();
  // Every layer of features, switched on or not.
  allFeatureLayers = [];
  // While stations are being changed: gives a feature's buttons, and takes a click on the map.
  actionsFor = null;
  takeClick = null;
  // What must be undone when the map is given other parts. See replacing.js.
  cleanUps = [];
  #loads = [];
  #waiting = 0;

  constructor(map) {
    this.map = map;
    map.on("moveend resize", () => this.redraw());
    enableChoosing(this);
  }

  // Give a plugin its data. Nothing is drawn until all the map's plugins have theirs.
  load(payload, use) {
    this.#waiting += 1;
    const loaded = unpack(payload).then((data) => {
      use(data);
      this.#waiting -= 1;
      this.redraw();
    });
    this.#loads = this.#waiting > 1 ? [...this.#loads, loaded] : [loaded];
  }

  // Call a function once every plugin that the page's script makes has its data.
  async whenLoaded(then) {
    await null;
    await Promise.all(this.#loads);
    then();
  }

  set(changes) {
    Object.assign(this, changes);
    this.redraw();
  }

  // Choosing changes no trip's colour, so it spares the canvas.
  choose(id) {
    this.chosen = id;
    this.arrange();
  }

  arrange() {
    arrangeMarks(this);
    this.map.fire("plan:arrange");
  }

  redraw() {
    if (this.#waiting || !this.map.getSize().x) return;
    for (const layer of this.allFeatureLayers) layer.followColouring();
    this.map.fire("plan:paint");
    this.arrange();
  }

  // The Leaflet layer of the feature with this id, among some layers of features.
  find(id, layers = this.featureLayers) {
    return [...layers].map((layer) => layer.byId.get(id)).find(Boolean);
  }
}

function stateOf(map) {
  if (!states.has(map)) states.set(map, new MapState(map));
  return states.get(map);
}

// The name of one of our panes, which is made when it is first asked for. Tiles lie at 200.
function paneOf(map, level) {
  const name = `plan-${level}`;
  if (!map.getPane(name)) map.createPane(name).style.zIndex = { land: 150, ground: 310, under: 300, dots: 350, over: 400 }[level];
  return name;
}
