// Measure changed stations on the page's dots. Only the trips that a change touches are measured
// again, so the rest keep the plan's own exact results.
//
// The page knows neither the streets nor where in its square a trip lies. It takes a trip to be
// served within `reachM` of a station by straight line. Within `doubtM` of that distance it may be
// wrong, and the trips there give the range of the result. By street, a station may also land
// behind a railway or a wall, so the range allows for the loss of its `barrierShare` too.

const METRES_PER_DEGREE = 111195.08;
// The bit of a dot's fate that says that the plan serves it.
const SERVED_BIT = 2;
// The range runs this many standard errors each way.
const ERRORS = 3;

function distanceM(station, lat, lon) {
  const north = lat - station.lat, east = (lon - station.lon) * station.shrink;
  return METRES_PER_DEGREE * Math.sqrt(north * north + east * east);
}

// Neighbouring trips share their streets, so those of one block are taken to be right or wrong together.
class Doubt {
  #blocks = new Map();

  constructor({ reachM, doubtM }) {
    Object.assign(this, { reachM, doubtM });
  }

  add(trips, apartM, lat, lon) {
    const chance = 0.5 + (this.reachM - apartM) / (2 * this.doubtM);
    if (chance <= 0 || chance >= 1) return;
    const side = this.doubtM / METRES_PER_DEGREE, block = `${Math.floor(lat / side)} ${Math.floor(lon / side)}`;
    this.#blocks.set(block, (this.#blocks.get(block) ?? 0) + trips * Math.sqrt(chance * (1 - chance)));
  }

  get trips() {
    return ERRORS * Math.sqrt(sum([...this.#blocks.values()].map((error) => error * error)));
  }
}

// `planned` and `stations` are the stations before and after, each with a `slot`, `lat` and `lon`.
// Returns the `gain` in trips served and its range from `low` to `high`, the `access`, the `trips`
// by slot, and the dots' new `columns`.
function measureChanges(data, dots, planned, stations) {
  const { reachM } = data, located = (station) => ({ ...station, shrink: Math.cos((station.lat * Math.PI) / 180) });
  const before = [null, ...planned.map(located)], now = stations.map(located), placed = now.filter(({ changed }) => changed);
  const stays = [], trips = [0, ...planned.map((station) => station.trips)];
  for (const station of now) {
    stays[station.slot] = !station.changed;
    trips[station.slot] ??= 0;
  }
  // The trips of a station that has gone may go to any other near it.
  const near = (gone) => now.filter((other) => other.changed || distanceM(gone, other.lat, other.lon) <= 3 * reachM);
  const rivals = before.map((station, slot) => (station && !stays[slot] ? near(station) : placed));
  const station = Int32Array.from(dots.columns.station), fate = Int32Array.from(dots.columns.fate), doubt = new Doubt(data);
  const gone = before.filter((one, slot) => one && !stays[slot]);
  let gain = 0, closeness = 0, atRisk = 0;
  for (let i = 0; i < dots.count; i++) {
    const was = station[i], lat = dots.lat[i], lon = dots.lon[i];
    const wasM = was ? distanceM(before[was], lat, lon) : Infinity;
    let nearest = stays[was] ? was : 0, nearestM = stays[was] ? wasM : Infinity;
    for (const rival of rivals[was]) {
      const apartM = distanceM(rival, lat, lon);
      if (apartM < nearestM) [nearest, nearestM] = [rival.slot, apartM];
    }
    if (!stays[was]) doubt.add(dots.trips[i], nearestM, lat, lon);
    // What the plan measured still holds for a served trip whose station is no farther than it was,
    // and for an unserved one whose station is no nearer.
    const isServed = was ? nearestM <= Math.max(reachM, wasM) : nearestM <= reachM && gone.every((one) => nearestM < distanceM(one, lat, lon) - data.doubtM / 2);
    station[i] = isServed ? nearest : 0;
    if (isServed && !stays[was] && !stays[nearest]) atRisk += dots.trips[i];
    fate[i] = station[i] ? fate[i] | SERVED_BIT : fate[i] & ~SERVED_BIT;
    trips[was] -= dots.trips[i];
    trips[station[i]] += dots.trips[i];
    gain += dots.trips[i] * (Boolean(station[i]) - Boolean(was));
    closeness += (dots.trips[i] * (Math.min(wasM, reachM) - Math.min(nearestM, reachM))) / reachM;
  }
  // No trip is lost unless a station has gone from its place, and none gained unless one has come.
  const low = Math.max(gain - doubt.trips - data.barrierShare * atRisk, gone.length ? -data.served : 0);
  const high = Math.min(gain + doubt.trips, placed.length ? data.trips - data.served : 0);
  const access = data.served + gain ? Math.max(0, data.access + closeness / data.trips) : 0;
  return { gain, low, high, access, trips, columns: { ...dots.columns, station, fate } };
}
