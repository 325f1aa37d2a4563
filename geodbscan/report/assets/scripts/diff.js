// Put two plans' differences on a Leaflet map. It follows map.js, whose parts it uses.

// Each change has a sign of its own, so that colour is never the only difference.
const CHANGE_SIGNS = { added: "+", removed: "\u00d7", moved: "", kept: "" };

function changeMark(change) {
  return element("span", `diff-mark ${change}`, CHANGE_SIGNS[change] ?? "");
}

function changePopup(station) {
  const facts = [
    ["Name", station.name],
    ["Ref", station.ref],
    ["Number in plan A", station.was && station.was !== station.number ? String(station.was) : ""],
    ["Moved", station.moved],
    ["Trips in plan A", number(station.before)],
    ["Trips in plan B", number(station.after)],
  ];
  const title = element("b", "", `Station ${station.number}: ${station.change}`);
  return element("div", "plan-popup", title, table(facts.filter(([, text]) => text)));
}

// The stations' markers, and what shows where the moved ones stood.
function changeMarkers(map, stations, unwrap) {
  const at = ([lat, lon]) => [lat, unwrap(lon)];
  const icon = (...parts) => L.divIcon({ className: "diff-station", html: element("div", "", ...parts), iconSize: [0, 0] });
  const markers = stations.map((station) => {
    const options = {
      icon: icon(changeMark(station.change), element("b", "", String(station.number))),
      title: `Station ${station.number}: ${station.change}`,
      keyboard: false,
      zIndexOffset: station.change === "kept" ? -2000 : 0,
    };
    return L.marker(at(station.place), options).bindPopup(fittingPopup(map).setContent(() => changePopup(station)));
  });
  const trails = stations.filter((station) => station.origin).flatMap(({ origin, place }) => [
    L.polyline([at(origin), at(place)], { color: "#1c2530", weight: 2, interactive: false }),
    L.marker(at(origin), { icon: icon(changeMark("origin")), interactive: false, keyboard: false, zIndexOffset: -1000 }),
  ]);
  return [markers, trails];
}

// The trips that change have a canvas of their own, above that of the others.
function addFates(map, diff, unwrap) {
  const canvases = diff.dots.map((dots) => new DotLayer(unpackDots(dots, unwrap)).addTo(map));
  const colours = diff.colours.map(packColour);
  const [gained, lost, same] = [0, 1, 2].map(() => L.layerGroup().addTo(map));
  const switches = colours.map((_, fate) => (fate === diff.gained ? gained : fate === diff.lost ? lost : same));
  function redraw() {
    const shown = switches.map((layer, fate) => (map.hasLayer(layer) ? colours[fate] : -1));
    for (const canvas of canvases) canvas.show((i) => shown[canvas.dots.role[i]]);
  }
  map.on("overlayadd overlayremove", redraw);
  redraw();
  return { "Trips that gain": gained, "Trips that lose": lost, "Other trips": same };
}

function districtLayers(diff, unwrap) {
  if (!diff.districts.length) return {};
  const most = Math.max(1, ...diff.districts.map(({ net }) => Math.abs(net)));
  const shapes = (strength) => L.layerGroup(diff.districts.map((district) => {
    const colour = diff.colours[district.net > 0 ? diff.gained : diff.lost];
    return districtShape(district, unwrap, colour, strength * Math.sqrt(Math.abs(district.net) / most)).setStyle({ opacity: 0.35 });
  }));
  return { "District borders": shapes(0), "Districts, by net gain or loss": shapes(0.55) };
}

async function drawDiff(map, payload, host) {
  const scene = await startMap(map, payload, host);
  if (!scene) return;
  const { data: diff, unwrap, panel } = scene, legend = panel.appendChild(element("div", "plan-legend"));
  const trips = addFates(map, diff, unwrap), districts = districtLayers(diff, unwrap);
  districts["District borders"]?.addTo(map);
  const [markers, trails] = changeMarkers(map, diff.stations, unwrap);
  const stations = L.layerGroup([...trails, ...markers]).addTo(map);
  addLayerSwitches(scene, { Stations: stations, ...trips, ...districts });
  const few = diff.stations.filter((station) => station.change !== "kept").length <= diff.fewChanges;
  map.getContainer().classList.add(few ? "diff-few" : "diff-many");
  const changes = [...new Set(diff.stations.map((station) => station.change))];
  const markKey = (change, text) => element("div", "plan-key diff-key", changeMark(change), `Station ${text}`);
  legend.append(
    ...diff.key.map(([label, colour]) => key([colour], label)),
    ...changes.flatMap((change) => [markKey(change, change), ...(change === "moved" ? [markKey("origin", "moved from here")] : [])]),
    keyLine(`Served is within ${diff.walkText}.`),
  );
  finishMap(scene, ({ station }) => {
    stations.addTo(map);
    map.setView(markers[station - 1].getLatLng(), 16, { animate: false });
    markers[station - 1].openPopup();
  });
}
