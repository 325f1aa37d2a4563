// The other things on a plan's map: unserved areas, stands that close, hotspots and districts.

const AREA_LETTERS = "ABCDEFGHIJ";

function placeMarker({ map, unwrap }, place, kind, label, title, facts) {
  const content = () => element("div", "plan-popup", element("b", "", title), element("div", "", place.name), table(facts), positionLine(place));
  return signMarker([place.lat, unwrap(place.lon)], "plan-place", sign(kind, label), { title }).bindPopup(fittingPopup(map).setContent(content));
}

// While an area's popup is open, a ring shows which trips it counts.
function unservedMarkers(scene) {
  const { map, data: plan } = scene;
  return plan.unserved.map((area, i) => {
    const facts = [["Unserved trips", `about ${number(Number(area.trips.toPrecision(2)))}`]];
    const marker = placeMarker(scene, area, "unserved", AREA_LETTERS[i], `Unserved area ${AREA_LETTERS[i]}`, facts);
    const ring = L.circle(marker.getLatLng(), { radius: plan.walkM, color: plan.colours.ink, dashArray: "6 6", fill: false, interactive: false });
    return marker.on({ popupopen: () => ring.addTo(map), popupclose: () => ring.remove() });
  });
}

function closedMarkers(scene) {
  return scene.data.closed.map((stand) => {
    const facts = [["Trips today", number(stand.trips)], ["Left with no stand", number(stand.lost)]];
    return placeMarker(scene, stand, "closed", stand.label, "A stand that closes", facts);
  });
}

function hotspotOutlines({ data: plan, unwrap }) {
  const style = { color: plan.colours.ink, weight: 0.8, opacity: 0.6, fill: false, interactive: false };
  return plan.hotspots.map((rings) => L.polygon(rings.map((ring) => unpackLine(ring, unwrap)), style));
}

// Returns the layer, and a function that goes to the district of a table's row.
function districtLayer({ map, data: plan, unwrap }, legend) {
  const shapes = new Map(plan.districts.map((district) => {
    const shape = districtShape(district, unwrap, shadeOf(district.share ?? 0, plan.shades), 0.6);
    return [district.row, district.share === null ? shape.setStyle({ fillOpacity: 0, dashArray: "2 5" }) : shape];
  }));
  const scale = element("div", "", keyLine("Share served by the plan, by district"), ...shareKey(plan.shades), key([], "No trips"));
  const layer = L.featureGroup([...shapes.values()]).on({ add: () => legend.append(scale), remove: () => scale.remove() });

  function goTo(row) {
    const chosen = shapes.get(row);
    if (!chosen) return;
    layer.addTo(map).eachLayer((shape) => shape.setStyle({ weight: shape === chosen ? 4 : 1 }).closeTooltip());
    map.closePopup().fitBounds(chosen.getBounds(), { animate: false, padding: [30, 30], maxZoom: 17 });
    chosen.openTooltip();
  }

  return [layer, goTo];
}
