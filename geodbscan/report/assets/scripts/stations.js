// The stations' markers, their reach and their popups.

// With more numbered stations than this, the numbers wait until the map is close.
const MOST_NUMBERS_AFAR = 120;
const MAIN_FACTS = ["Kind", "Phase", "Bays", "Bays needed", "Part-time"];

function sign(kind, text = "") {
  return element("span", `plan-sign ${kind}`, text);
}

// The tables are the way to a marker by keyboard, so that Tab need not pass every one.
function signMarker(place, className, content, options) {
  const icon = L.divIcon({ className, html: content, iconSize: [26, 26] });
  return L.marker(place, { icon, keyboard: false, ...options });
}

function positionText({ lat, lon }) {
  return `${lat.toFixed(4)}, ${lon.toFixed(4)}`;
}

function positionLine(place) {
  return element("div", "", `${positionText(place)} `, ...positionTools(positionText(place)));
}

function hourBars(hours) {
  const bars = hours.map((trips, hour) => {
    const bar = Object.assign(element("i", ""), { title: `${clock(hour)}: ${counted(trips, "trip")}` });
    bar.style.height = `${(100 * trips) / Math.max(...hours)}%`;
    return bar;
  });
  const axis = [0, 6, 12, 18, 24].map((hour) => element("span", "", `${hour}h`));
  return [element("div", "plan-hours", ...bars), element("div", "plan-axis", ...axis)];
}

// What was measured at a station's planned place is left out once it has moved.
function stationPopup(plan, station, state) {
  const facts = station.changed ? [] : station.facts.filter(([name, text]) => text && !["Name", plan.servedLabel].includes(name));
  const [main, more] = [true, false].map((isMain) => facts.filter(([name]) => MAIN_FACTS.includes(name) === isMain));
  return element(
    "div", "plan-popup",
    element("b", "", `Station ${station.number}`),
    element("div", "", station.changed ? "Placed by you" : station.name),
    table([[plan.servedLabel, number(state.tripsOf(station))], ...main]),
    ...(station.hours && !station.changed ? hourBars(station.hours) : []),
    positionLine(station),
    element("div", "", ...state.actionsFor(station)),
    ...(more.length ? [element("details", "", element("summary", "", "More figures"), table(more))] : []),
  );
}

function reachShape({ data: plan, unwrap }, station, style) {
  const options = { color: plan.colours.stations[station.colour], interactive: false, fill: false, ...style };
  if (!plan.streetReach || station.changed) {
    return L.circle([station.lat, unwrap(station.lon)], { ...options, radius: plan.walkM / (plan.trial?.detour ?? 1) });
  }
  const ends = unpackLine(plan.streetReach[station.slot - 1] ?? [[], []], unwrap);
  const pieces = Array.from({ length: ends.length / 2 }, (_, k) => ends.slice(2 * k, 2 * k + 2));
  return L.polyline(pieces, { ...options, weight: options.weight + 1, opacity: 0.8, fill: false });
}

function stationKey(plan) {
  const has = (existing) => plan.stations.some((station) => station.existing === existing);
  return [has(false) && keyLine(sign("new"), "New station"), has(true) && keyLine(sign("existing"), "Existing stand")].filter(Boolean);
}

// Keep a marker and a reach for each of the state's stations. Returns their two layers.
function addStations(scene, state) {
  const { map, data: plan, unwrap } = scene, container = map.getContainer();
  const [markers, reaches, highlight] = [0, 1, 2].map(() => L.layerGroup().addTo(map));
  const drawn = new Map(), busiestHour = Math.max(1, ...plan.stations.map((station) => Math.max(0, ...(station.hours ?? []))));

  function draw(station) {
    const kind = station.existing ? "existing" : "new", place = [station.lat, unwrap(station.lon)];
    const own = drawn.get(station.slot) ?? { sign: sign(kind) };
    const options = { zIndexOffset: station.existing ? 0 : 1000, draggable: Boolean(plan.trial), slot: station.slot };
    own.marker ??= signMarker(place, `plan-station ${kind}`, own.sign, options).on("click", () => state.open(station.slot));
    if (!drawn.has(station.slot)) map.fire("plan:marker", { marker: own.marker.addTo(markers) });
    own.marker.setLatLng(place);
    own.sign.textContent = station.number;
    own.sign.title = `Station ${station.number}`;
    own.sign.classList.toggle("changed", Boolean(station.changed));
    if (own.reach) reaches.removeLayer(own.reach);
    drawn.set(station.slot, { ...own, station, reach: reachShape(scene, station, { weight: 1 }).addTo(reaches) });
  }

  function update() {
    const wanted = new Set(state.stations.map((station) => station.slot));
    for (const [slot, { marker, reach }] of drawn) {
      if (wanted.has(slot)) continue;
      markers.removeLayer(marker);
      reaches.removeLayer(reach);
      drawn.delete(slot);
    }
    highlight.clearLayers();
    for (const station of state.stations) {
      if (drawn.get(station.slot)?.station !== station) draw(station);
      const { sign: own } = drawn.get(station.slot), isSelected = station.slot === state.selected;
      own.classList.toggle("selected", isSelected);
      own.style.setProperty("--hour-size", `${5 + 22 * Math.sqrt((station.hours?.[state.hour] ?? 0) / busiestHour)}px`);
      if (isSelected) reachShape(scene, station, { weight: 3, fill: true, fillOpacity: 0.08 }).addTo(highlight);
    }
    container.classList.toggle("plan-hourly", state.hour !== null);
  }

  container.classList.toggle("plan-crowded", plan.stations.filter((station) => !station.existing).length > MOST_NUMBERS_AFAR);
  map.on("plan:change", update);
  return [markers, reaches];
}
