// A reader's changes, as a station table and as a command.

// A spreadsheet would run such text as a formula. geodbscan takes the apostrophe off again.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[-=+@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

function stationTable(plan, stations) {
  const columns = Object.entries(plan.trial.table);
  const rows = stations.map((station) => {
    const row = Object.fromEntries(columns.map(([name, cells]) => [name, cells[station.slot - 1]]));
    const place = station.changed && { lat: station.lat, lon: station.lon };
    return Object.values({ ...row, ...place, station: station.number, existing: station.existing }).map(csvCell);
  });
  return [columns.map(([name]) => name), ...rows].map((cells) => `${cells.join(",")}\r\n`).join("");
}

function saveStations(plan, stations) {
  // The byte-order mark makes Excel show accents.
  const href = URL.createObjectURL(new Blob(["\ufeff", stationTable(plan, stations)], { type: "text/csv" }));
  Object.assign(element("a", ""), { href, download: "changed-stations.csv" }).click();
}

// Positions are quoted, since PowerShell splits a bare word at a comma.
function changeCommand(plan, stations) {
  const slots = new Set(stations.map((station) => station.slot));
  const drops = plan.stations.filter((station) => !slots.has(station.slot)).map((station) => `--drop ${station.number}`);
  const placed = stations.filter((station) => station.changed).map(({ slot, number, lat, lon }) => (
    slot > plan.stations.length ? `--add "${lat},${lon}"` : `--move "${number}=${lat},${lon}"`
  ));
  const changes = [...drops, ...placed].join(" ");
  return `geodbscan plan --base . ${changes} --out changed-plan-${shortHash(changes)}`;
}

// Each set of changes gets a folder of its own, so that one scenario never replaces another.
function shortHash(text) {
  const hash = [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 2147483647, 0);
  return hash.toString(36);
}
