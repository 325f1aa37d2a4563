// The map under the trips.

function loadScript({ url, integrity }) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(element("script", ""), { integrity, crossOrigin: "anonymous", onload, onerror, src: url }));
  });
}

async function addBasemap(map, basemap) {
  if (basemap.url) {
    L.tileLayer(basemap.url, { attribution: basemap.attribution, maxNativeZoom: basemap.maxNativeZoom, maxZoom: 19 }).addTo(map);
  } else if (basemap.style) {
    // MapLibre throws without WebGL. The pickups trace the streets, so the map can do without it.
    if (!document.createElement("canvas").getContext("webgl2")) return;
    for (const script of basemap.scripts) await loadScript(script);
    L.maplibreGL({ style: basemap.style, attributionControl: { customAttribution: basemap.attribution } }).addTo(map);
  }
}
