// A reader's changes, as a list of steps that the browser keeps from one visit to the next.
// A step is { slot, lat, lon } to place a station, { slot } to remove one, or {} to start again.

// A station is placed to about a metre.
const PLACED_DECIMALS = 5;

function placing(slot, { lat, lng }) {
  return { slot, lat: Number(lat.toFixed(PLACED_DECIMALS)), lon: Number(lng.toFixed(PLACED_DECIMALS)) };
}

// The stations after some steps. Added ones are numbered in turn, as the command would number them.
function stationsAfter(steps, planned, lastNumber) {
  const bySlot = new Map();
  for (const { slot, lat, lon } of [{}, ...steps]) {
    if (!slot) {
      bySlot.clear();
      for (const station of planned) bySlot.set(station.slot, station);
    } else if (lat === undefined) bySlot.delete(slot);
    else bySlot.set(slot, { existing: false, ...planned[slot - 1], slot, lat, lon, changed: true });
  }
  let number = lastNumber;
  return [...bySlot.values()].map((station) => (station.slot > planned.length ? { ...station, number: ++number } : station));
}

class Steps {
  // `onChange` is called after every step, and when another tab with the same plan takes one.
  constructor(planId, onChange) {
    Object.assign(this, { key: `geodbscan-changes-${planId}`, onChange, isKept: true });
    this.read();
    addEventListener("storage", ({ key }) => key === this.key && onChange(this.read()));
    // Where the browser keeps nothing, it asks before the changes are lost.
    addEventListener("beforeunload", (event) => !this.isKept && this.list.length && event.preventDefault());
  }

  read() {
    try {
      this.list = [...JSON.parse(localStorage.getItem(this.key) ?? "[]")];
    } catch {
      this.list = [];
    }
  }

  replace(list) {
    this.list = list;
    try {
      localStorage.setItem(this.key, JSON.stringify(list));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
    this.onChange();
  }

  add(step) {
    this.replace([...this.list, step]);
  }

  undo() {
    this.replace(this.list.slice(0, -1));
  }
}
