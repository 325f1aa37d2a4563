// Put a plan's layers, legend and basemap on a Leaflet map.

const OSM_CREDIT = 'Streets © <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';

async function inflate(payload) {
  const text = atob(payload), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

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

function key(colours, text) {
  const swatch = element("i", "");
  swatch.style.background = `linear-gradient(90deg, ${[colours[0], ...colours]})`;
  return element("div", "plan-key", swatch, text);
}

function legendFor(view, plan) {
  const count = (trips) => trips.toLocaleString("en");
  const [[outliersMissed, outliersServed], [hotspotMissed, hotspotServed]] = plan.split;
  if (view === "density") return [key(DENSITY_RAMP, "From few pickups to many")];
  if (view === "roles") {
    const trips = [outliersMissed + outliersServed, hotspotMissed + hotspotServed - plan.coreTrips, plan.coreTrips];
    return ["Outliers", "Border trips", "Core trips"].map((name, role) => key([ROLE_COLOURS[role]], `${name}: ${count(trips[role])}`)).reverse();
  }
  const served = key(plan.colours.stations.slice(0, 3), "Served, coloured by station");
  const walk = element("div", "plan-key", `Served is within ${plan.walkText}.`);
  if (!plan.clustered) return [served, key([plan.colours.grey], "Not served"), walk];
  return [
    served,
    key([plan.colours.ink], "In a hotspot, not served"),
    key([plan.colours.grey], "Outlier, not served"),
    table([
      ["Trips", "Served", "Not served"],
      ["In a hotspot", count(hotspotServed), count(hotspotMissed)],
      ["Outliers", count(outliersServed), count(outliersMissed)],
    ]),
    walk,
  ];
}

function unpackLine([lats, lons], unwrap) {
  const lon = addUp(lons);
  return addUp(lats).map((lat, i) => [lat / 1e4, unwrap(lon[i] / 1e4)]);
}

function districtShape({ rings, name, text }, unwrap, fillColor, fillOpacity) {
  return L.polygon(rings.map((ring) => unpackLine(ring, unwrap)), { color: "#56606b", weight: 1, fillColor, fillOpacity })
    .bindTooltip(() => element("div", "", element("b", "", name), element("div", "", text)), { sticky: true });
}

function shapeLayers(plan, unwrap) {
  const line = (packed) => unpackLine(packed, unwrap);
  const reach = plan.stations.map((station, i) => {
    const style = { color: plan.colours.stations[station.colour], interactive: false, fill: false };
    if (!plan.streetReach) return L.circle([station.lat, unwrap(station.lon)], { ...style, radius: plan.walkM, weight: 1 });
    const ends = line(plan.streetReach[i] ?? [[], []]);
    const pieces = Array.from({ length: ends.length / 2 }, (_, k) => ends.slice(2 * k, 2 * k + 2));
    return L.polyline(pieces, { ...style, weight: 2, opacity: 0.8 });
  });
  const outline = { color: plan.colours.ink, weight: 0.8, opacity: 0.6, fill: false, interactive: false };
  const layers = {
    [plan.streetReach ? "Streets within a walk" : "Walking circles"]: L.layerGroup(reach),
  };
  if (!plan.zones) layers["Hotspot outlines"] = L.layerGroup(plan.hotspots.map((rings) => L.polygon(rings.map(line), outline)));
  if (plan.districts.length) {
    const districts = plan.districts.map((district) => districtShape(district, unwrap, "#0072B2", 0.45 * (district.share ?? 0)));
    layers["Districts, by share served"] = L.layerGroup(districts);
  }
  return layers;
}

// The trip layers are switches for the one canvas.
function addTrips(map, plan, unwrap, legend) {
  const dots = new DotLayer(unpackDots(plan.dots, unwrap)).addTo(map);
  const [service, roles, density, served, unserved, outliers] = Array.from({ length: 6 }, () => L.layerGroup());
  const ink = packColour(plan.colours.ink), grey = packColour(plan.colours.grey), byRole = ROLE_COLOURS.map(packColour);
  const byStation = [0, ...plan.stations.map((station) => station.colour), 0].map((i) => packColour(plan.colours.stations[i]));

  function redraw() {
    const [showServed, showUnserved, showOutliers] = [served, unserved, outliers].map((layer) => map.hasLayer(layer));
    const view = map.hasLayer(density) ? "density" : map.hasLayer(roles) ? "roles" : "service";
    const colourings = {
      density: null,
      roles: (role) => (role || showOutliers ? byRole[role] : -1),
      service: (role, station) =>
        station && showServed ? byStation[station] : !role && showOutliers ? grey : !station && showUnserved ? (plan.clustered ? ink : grey) : -1,
    };
    dots.show(colourings[view]);
    legend.replaceChildren(element("summary", "", "Legend"), ...legendFor(view, plan));
  }

  for (const layer of [service, served, unserved, ...(plan.clustered ? [outliers] : [])]) layer.addTo(map);
  map.on("baselayerchange overlayadd overlayremove", redraw);
  redraw();
  if (!plan.clustered) return [{ "Who is served": service, Density: density }, { "Served trips": served, "Unserved trips": unserved }];
  return [
    { "Who is served": service, "Core, border and outlier": roles, Density: density },
    { "Served trips": served, "Unserved trips": unserved, Outliers: outliers },
  ];
}

// Unpack what is to be drawn, go to its first view, and add an empty legend.
async function startMap(map, payload) {
  const plan = await inflate(payload), container = map.getContainer();
  const [south, west, north, east] = plan.view;
  const unwrap = (lon) => lon + 360 * Math.round(((west + east) / 2 - lon) / 360);
  container.classList.add("plan-map");
  if (plan.credits?.length) map.attributionControl.addAttribution(OSM_CREDIT);
  const legend = Object.assign(element("details", "plan-panel plan-legend"), { open: map.getSize().x > 700 });
  const clearOfLegend = { paddingBottomRight: [legend.open ? 220 : 0, 0], animate: false, maxZoom: 17 };
  map.setMaxZoom(19).fitBounds([[south, west], [north, east]], clearOfLegend);
  panel(map, "bottomright", legend);
  return [plan, unwrap, legend];
}

async function drawPlan(map, payload) {
  const [plan, unwrap, legend] = await startMap(map, payload);
  const [views, trips] = (plan.zones ? addZones : addTrips)(map, plan, unwrap, legend);
  const shapes = shapeLayers(plan, unwrap), markers = stationMarkers(map, plan.stations, unwrap);
  const stations = L.layerGroup(markers).addTo(map);
  for (const layer of Object.values(shapes).slice(0, plan.zones ? 1 : 2)) layer.addTo(map);
  L.control.layers(views, { Stations: stations, ...trips, ...shapes }).addTo(map);
  finishMap(map, plan.basemap, unwrap, markers, stations);
}

// Link the page's tables to the markers, which are in the layer `stations`, and show the map.
function finishMap(map, basemap, unwrap, markers, stations) {
  const container = map.getContainer();
  const numberStations = () => container.classList.toggle("plan-close", map.getZoom() >= 14.5);
  map.on("zoomend", numberStations);
  numberStations();

  document.addEventListener("plan:show", ({ detail }) => {
    const marker = markers[detail.station - 1];
    container.scrollIntoView({ block: "center" });
    map.setView(marker ? marker.getLatLng() : [Number(detail.lat), unwrap(Number(detail.lon))], 16, { animate: false });
    if (marker && map.addLayer(stations)) marker.openPopup();
  });
  container.classList.add("plan-drawn");
  map.invalidateSize();
  setTimeout(() => addBasemap(map, basemap).catch(() => console.info("The basemap could not be loaded.")), 100);
}
