// A reader's changes, as a station table and as a command.

// A spreadsheet would run such text as a formula. geodbscan takes the apostrophe off again.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[-=+@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

// The folder that this page was opened from, if that is on this computer.
function pageFolder() {
  if (location.protocol !== "file:" || location.host) return "";
  return decodeURIComponent(location.pathname).replace(/^\/(?=[A-Za-z]:)/, "").replace(/\/[^/]*$/, "");
}

// A position as people write it. The map's longitudes may run past 180.
function writtenPlace({ lat, lon }) {
  return { lat, lon: Number(L.latLng(lat, lon).wrap().lng.toFixed(PLACED_DECIMALS)) };
}

// The last two columns lead `--base` to the plan, which has the trips, the streets and the rest.
function stationTable(data, stations) {
  const columns = Object.entries(data.table), origin = { plan_id: data.planId, plan_folder: pageFolder() };
  const rows = stations.map((station) => {
    const row = Object.fromEntries(columns.map(([name, cells]) => [name, cells[station.slot - 1]]));
    const place = station.changed && writtenPlace(station);
    return Object.values({ ...row, ...place, station: station.number, existing: station.existing, ...origin }).map(csvCell);
  });
  const header = [...columns.map(([name]) => name), ...Object.keys(origin)];
  return [header, ...rows].map((cells) => `${cells.join(",")}\r\n`).join("");
}

function saveStations(data, stations) {
  // The byte-order mark makes Excel show accents.
  const href = URL.createObjectURL(new Blob(["\ufeff", stationTable(data, stations)], { type: "text/csv" }));
  Object.assign(element("a", ""), { href, download: "changed-stations.csv" }).click();
}

// Positions are quoted, since PowerShell splits a bare word at a comma.
function changeCommand(planned, stations) {
  const slots = new Set(stations.map(({ slot }) => slot));
  const drops = planned.filter(({ slot }) => !slots.has(slot)).map(({ number }) => `--drop ${number}`);
  const placed = stations.filter(({ changed }) => changed).map((station) => {
    const { lat, lon } = writtenPlace(station);
    return station.slot > planned.length ? `--add "${lat},${lon}"` : `--move "${station.number}=${lat},${lon}"`;
  });
  const changes = [...drops, ...placed].join(" ");
  return `geodbscan plan --base . ${changes} --out changed-plan-${shortHash(changes)}`;
}

// Each set of changes gets a folder of its own, so that one scenario never replaces another.
function shortHash(text) {
  const hash = [...text].reduce((total, letter) => (total * 31 + letter.charCodeAt(0)) % 2147483647, 0);
  return hash.toString(36);
}
