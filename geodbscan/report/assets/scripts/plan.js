// Put a plan on a Leaflet map.

// What the reader has chosen and changed. Each layer follows it through the map's "plan:change".
function planState({ map, data: plan, unwrap }) {
  const packed = plan.dots ?? plan.spread, dots = packed && unpackDots(packed, unwrap);
  const state = {
    dots,
    stations: plan.stations,
    // By dot, the slot of the station that serves it, or 0.
    slots: dots?.station,
    selected: null,
    hour: null,
    tripsOf: (station) => station.trips,
    actionsFor: () => [],
    set(changes) {
      Object.assign(state, changes);
      map.fire("plan:change");
    },
    open(slot) {
      const station = state.stations.find((one) => one.slot === slot);
      const popup = fittingPopup(map).setLatLng([station.lat, unwrap(station.lon)]).setContent(stationPopup(plan, station, state));
      popup.openOn(map).on("remove", () => state.set({ selected: null }));
      state.set({ selected: slot });
    },
  };
  return state;
}

async function drawPlan(map, payload, host) {
  const scene = await startMap(map, payload, host);
  if (!scene) return;
  const { data: plan, panel, unwrap } = scene, state = planState(scene);
  const areas = unservedMarkers(scene), closed = closedMarkers(scene), tripKey = element("div", "");
  const legend = element("div", "plan-legend", ...stationKey(plan));
  if (closed.length) legend.append(keyLine(sign("closed"), "Stand that closes"));
  if (areas.length) legend.append(keyLine(sign("unserved"), "Large unserved area"));
  panel.appendChild(legend).append(tripKey);
  addHourSlider(scene, state);
  const trips = (plan.zones ? addZones : addTrips)(scene, state, tripKey);
  const [stations, reaches] = addStations(scene, state), [districts, goToDistrict] = districtLayer(scene, legend);
  const unserved = L.layerGroup(areas).addTo(map);
  addLayerSwitches(scene, {
    Stations: stations,
    ...(closed.length && { "Stands that close": L.layerGroup(closed).addTo(map) }),
    ...(areas.length && { "Unserved areas": unserved }),
    ...trips,
    [plan.streetReach ? "Streets within a walk" : "Walking circles"]: reaches,
    ...(plan.hotspots.length && { "Hotspot outlines": L.layerGroup(hotspotOutlines(scene)) }),
    ...(plan.districts.length && { "Districts, by share served": districts }),
  });
  if (plan.trial) addTrial(scene, state);
  state.set({});

  finishMap(scene, ({ station, area, district, lat, lon }) => {
    if (district) return goToDistrict(Number(district));
    const planned = plan.stations[station - 1], now = state.stations.find((one) => one.slot === planned?.slot);
    const place = now ?? planned ?? plan.unserved[area - 1] ?? { lat: Number(lat), lon: Number(lon) };
    map.closePopup().setView([place.lat, unwrap(place.lon)], 15.5, { animate: false });
    if (now && stations.addTo(map)) state.open(now.slot);
    if (area && unserved.addTo(map)) areas[area - 1].openPopup();
  });
}
