// Measure changed stations on the page's dots. Only the trips that a change touches are measured
// again, so the rest keep the plan's own exact results.

const METRES_PER_DEGREE = 111195.08;

// Returns the trips `served`, the `access`, the `trips` by slot, and each dot's slot in `slots`.
function measureTrial(plan, dots, stations, unwrap) {
  const reach = plan.walkM / plan.trial.detour / METRES_PER_DEGREE;
  const located = (station) => ({ ...station, lon: unwrap(station.lon), shrink: Math.cos((station.lat * Math.PI) / 180) });
  const apart = (station, lat, lon) => Math.sqrt((lat - station.lat) ** 2 + ((lon - station.lon) * station.shrink) ** 2);
  const planned = [null, ...plan.stations.map(located)], now = stations.map(located), changed = now.filter((station) => station.changed);
  const stays = [], trips = [0, ...plan.stations.map((station) => station.trips)];
  for (const station of now) {
    stays[station.slot] = !station.changed;
    trips[station.slot] ??= 0;
  }
  // The trips of a station that has gone may go to any other near it.
  const near = (gone) => now.filter((other) => other.changed || apart(gone, other.lat, other.lon) <= 3 * reach);
  const choices = planned.map((station, slot) => (station && !stays[slot] ? near(station) : changed));
  const slots = Int32Array.from(dots.station);
  let served = plan.trial.served, closeness = 0;
  for (let i = 0; i < dots.count; i++) {
    const was = slots[i], lat = dots.lat[i], lon = dots.lon[i];
    const wasApart = was ? Math.min(apart(planned[was], lat, lon), reach) : reach;
    let slot = stays[was] ? was : 0, least = stays[was] ? wasApart : reach;
    for (const other of choices[was]) {
      const gap = apart(other, lat, lon);
      if (gap < least) [slot, least] = [other.slot, gap];
    }
    slots[i] = slot;
    trips[was] -= dots.trips[i];
    trips[slot] += dots.trips[i];
    served += dots.trips[i] * (Boolean(slot) - Boolean(was));
    closeness += (dots.trips[i] * (wasApart - least)) / reach;
  }
  return { served, access: served ? Math.max(0, plan.trial.access + closeness / plan.trial.trips) : 0, trips, slots };
}
