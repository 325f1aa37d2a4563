// Trips that are known only by zone, drawn as shaded zones.

// The shade of a share, in equal steps from none to all.
function shadeOf(share, shades) {
  return shades[Math.min(Math.floor(share * shades.length), shades.length - 1)];
}

function shareKey(shades) {
  const step = 100 / shades.length;
  return shades.map((shade, i) => key([shade], `${step * i}% to ${step * (i + 1)}%`)).reverse();
}

function addZones({ map, data: plan, unwrap, panel }, state, legend) {
  const { shades, zones } = plan;
  const shapes = zones.shapes.map((zone) => districtShape(zone, unwrap, shades[0], 0.85).setStyle({ weight: 0.5 }).addTo(map));

  function shade(view) {
    const byShare = view === "Share served";
    zones.shapes.forEach((zone, i) => shapes[i].setStyle({ fillColor: byShare ? shadeOf(zone.share, shades) : shades[zone.shade] }));
    legend.replaceChildren(
      keyLine(byShare ? "Share served by the plan, estimated" : "Trips a km²"),
      ...(byShare ? shareKey(shades) : shades.map((colour, i) => key([colour], zones.key[i])).reverse()),
      keyLine(`Served is within ${plan.walkText}.`),
    );
  }

  panel.append(radioGroup("Shade zones by", ["Trips by zone", "Share served"], shade));
  shade();
  return {};
}
