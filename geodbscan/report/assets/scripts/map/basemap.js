// The map under the trips. See basemap.py.

function loadScript({ url, integrity }) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(element("script", ""), { integrity, crossOrigin: "anonymous", onload, onerror, src: url }));
  });
}

// The maps of one page share the scripts.
let vectorScripts = null;

async function addTiles(map, { url, style, scripts, attribution, maxNativeZoom }) {
  if (url) return L.tileLayer(url, { attribution, maxNativeZoom, maxZoom: 19 }).addTo(map);
  // MapLibre throws without WebGL. The pickups trace the streets, so the map can do without it.
  if (!style || !element("canvas", "").getContext("webgl2")) return;
  await (vectorScripts ??= scripts.reduce((before, script) => before.then(() => loadScript(script)), Promise.resolve()));
  return L.maplibreGL({ style, attributionControl: { customAttribution: attribution } }).addTo(map);
}

// The tiles wait until the plan has been drawn, since they are slow and it does not need them.
function basemap(map, payload) {
  const state = stateOf(map), failed = () => console.info("The basemap could not be loaded.");
  state.load(payload, (tiles) => state.whenLoaded(() => setTimeout(() => addTiles(map, tiles).catch(failed), 100)));
}
