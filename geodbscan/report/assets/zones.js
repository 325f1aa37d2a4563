// Trips that are known only by zone, drawn as shaded zones.

function addZones(map, plan, unwrap, legend) {
  const { shapes, shades, key: ranges } = plan.zones;
  const share = (zone) => shades[Math.min(Math.floor(zone.share * shades.length), shades.length - 1)];
  const layer = (colourOf) => L.featureGroup(shapes.map((zone) => districtShape(zone, unwrap, colourOf(zone), 0.85).setStyle({ weight: 0.5 })));
  const byTrips = layer((zone) => shades[zone.shade]), byShare = layer(share);
  const fifths = shades.map((_, i) => `${(100 * i) / shades.length}% to ${(100 * (i + 1)) / shades.length}%`);

  function explain() {
    const [title, labels, shown] = map.hasLayer(byShare) ? ["Share served, estimated", fifths, byShare] : ["Trips a km²", ranges, byTrips];
    shown.bringToBack();
    legend.replaceChildren(
      element("summary", "", "Legend"),
      element("div", "plan-key", title),
      ...shades.map((shade, i) => key([shade], labels[i])).reverse(),
      element("div", "plan-key", `Served is within ${plan.walkText}.`),
    );
  }

  byTrips.addTo(map);
  map.on("baselayerchange", explain);
  explain();
  return [{ "Trips by zone": byTrips, "Share served": byShare }, {}];
}
