// Fetch Leaflet without holding up the page, and then run the script that folium wrote for the map.

function fetched(tag, properties) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(element(tag, ""), { crossOrigin: "anonymous", ...properties, onload, onerror }));
  });
}

// The wheel and a single finger scroll the page. Leaflet's pinch moves the map as well as zooming it.
function letPageScrollPast(container) {
  const unlessZooming = (event) => event.ctrlKey || event.metaKey || event.stopPropagation();
  container.parentElement.addEventListener("wheel", unlessZooming, { capture: true, passive: true });
  if (matchMedia("(pointer: coarse)").matches) window[container.id].dragging.disable();
}

// Gives whether Leaflet could be loaded.
async function loadLeaflet(script, stylesheet) {
  try {
    await Promise.all([
      fetched("script", { integrity: script.integrity, src: script.url }),
      fetched("link", { integrity: stylesheet.integrity, rel: "stylesheet", href: stylesheet.url }),
    ]);
    return true;
  } catch {
    return false;
  }
}

async function runWhenLeafletLoads(script, stylesheet) {
  if (!(await loadLeaflet(script, stylesheet))) return; // The still map stays.
  document.body.append(element("script", "", document.getElementById("map-script").textContent));
  letPageScrollPast(document.querySelector(".folium-map"));
}
