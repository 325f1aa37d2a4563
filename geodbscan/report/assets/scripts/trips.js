// A plan's trips: what their colours mean, which of them show, and their legend.

const ROLE_COLOURS = ["#9aa2ab", "#E69F00", "#0072B2"], FADED = "#d3d7db";
const BY_SERVICE = "Who is served", BY_ROLE = "Core, border and outlier", BY_DENSITY = "Density";

// Trips by role, and by whether they are served.
function countTrips(dots, slots) {
  const counts = [[0, 0], [0, 0], [0, 0]];
  for (let i = 0; i < dots.count; i++) counts[dots.role[i]][slots[i] ? 1 : 0] += dots.trips[i];
  return counts;
}

function tripLegend(plan, view, counts) {
  const [outliers, border, core] = counts, { stations, ink, grey } = plan.colours;
  if (view === BY_DENSITY) return [key(DENSITY_RAMP, "From few pickups to many")];
  if (view === BY_ROLE) {
    const names = ["Outliers", "Border trips", "Core trips"];
    return names.map((name, role) => key([ROLE_COLOURS[role]], `${name}: ${number(counts[role][0] + counts[role][1])}`)).reverse();
  }
  const served = key(stations.slice(0, 3), "Served, coloured by station"), walk = keyLine(`Served is within ${plan.walkText}.`);
  if (!plan.clustered) return [served, key([grey], "Not served"), walk];
  const split = table([
    ["Trips", "Served", "Not served"],
    ["In a hotspot", number(border[1] + core[1]), number(border[0] + core[0])],
    ["Outliers", number(outliers[1]), number(outliers[0])],
  ]);
  return [served, key([ink], "In a hotspot, not served"), key([grey], "Outlier, not served"), split, walk];
}

// Returns the layers that switch trips on and off. They hold nothing: all trips share one canvas.
function addTrips({ map, data: plan, panel }, state, legend) {
  const { dots } = state, canvas = new DotLayer(dots).addTo(map);
  const [served, unserved, outliers] = [0, 1, 2].map(() => L.layerGroup().addTo(map));
  const [ink, grey, faded] = [plan.colours.ink, plan.colours.grey, FADED].map(packColour), byRole = ROLE_COLOURS.map(packColour);
  let view = BY_SERVICE;

  function redraw() {
    const [showServed, showUnserved, showOutliers] = [served, unserved, outliers].map((layer) => map.hasLayer(layer));
    const { slots, selected, hour } = state, own = [], unlisted = packColour(plan.colours.stations[0]);
    for (const station of state.stations) own[station.slot] = packColour(plan.colours.stations[station.colour]);
    const colourOf = (i) => {
      const role = dots.role[i], slot = slots[i];
      if (!(slot ? showServed : showUnserved) || !(role || showOutliers)) return -1;
      if (selected && slot !== selected) return faded;
      return view === BY_ROLE ? byRole[role] : slot ? own[slot] ?? unlisted : role ? ink : grey;
    };
    const factors = hour === null ? null : hourFactors(plan, hour);
    canvas.show(colourOf, view === BY_DENSITY, factors && ((i) => factors[dots.station[i]] ?? 0));
    legend.replaceChildren(...tripLegend(plan, view, countTrips(dots, slots)));
  }

  const views = [BY_SERVICE, ...(plan.clustered ? [BY_ROLE] : []), BY_DENSITY];
  panel.append(radioGroup("Colour trips by", views, (name) => redraw((view = name))));
  map.on("overlayadd overlayremove plan:change", redraw);
  return { "Served trips": served, "Unserved trips": unserved, ...(plan.clustered && { Outliers: outliers }) };
}
