// Fetch Leaflet without holding up the page, and make a map that lets the page scroll past it.

function fetched(tag, properties) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement(tag), { crossOrigin: "anonymous", ...properties, onload, onerror }));
  });
}

function pageMap(frame) {
  // One finger scrolls the page. Leaflet's pinch moves the map as well as zooming it.
  const dragging = !matchMedia("(pointer: coarse)").matches;
  const map = L.map(frame.querySelector(".folium-map"), { preferCanvas: true, zoomSnap: 0.25, dragging });
  frame.addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), { capture: true, passive: true });
  L.control.scale({ imperial: false }).addTo(map);
  return map;
}

// If anything fails, the still map stays.
async function whenLeafletLoads(script, stylesheet, draw) {
  const frame = document.querySelector(".map");
  try {
    await Promise.all([
      fetched("script", { integrity: script.integrity, src: script.url }),
      fetched("link", { integrity: stylesheet.integrity, rel: "stylesheet", href: stylesheet.url }),
    ]);
    frame.classList.add("is-live");
    window.map_plan = pageMap(frame);
    await draw(window.map_plan, { side: frame.querySelector(".map-side") });
  } catch (fault) {
    frame.classList.remove("is-live");
    if (fault instanceof Error) reportError(fault);
  }
}
