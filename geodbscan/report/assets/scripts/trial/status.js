// What a reader's changes do, in words above and below the map, and in the table of stations.

// A count that is only an estimate, to two figures.
function roughly(trips) {
  return number(Number(Math.abs(trips).toPrecision(2)));
}

function moreOrFewer(trips) {
  return `${roughly(trips)} ${trips < 0 ? "fewer" : "more"}`;
}

function isTooClose({ low, high }) {
  return Math.round(low) < 0 && Math.round(high) > 0;
}

function gainText({ byStreet }, result) {
  const { gain } = result, least = Math.round(result.low), most = Math.round(result.high);
  if (isTooClose(result)) return `It is too close to tell: from ${moreOrFewer(least)} to ${moreOrFewer(most)} trips are served.`;
  if (!gain && least === most) return "That is as many trips.";
  if (!byStreet) return gain ? `That is ${counted(Math.abs(gain), "trip")} ${gain > 0 ? "more" : "fewer"}.` : "That is about as many trips.";
  const [near, far] = most > 0 ? [least, most] : [most, least];
  return `That is ${roughly(near)} to ${moreOrFewer(far)} trips.`;
}

function figureParts(data, result) {
  const { trips, served, access, byStreet, isEstimate } = data, verdict = element("b", "trial-gain", gainText(data, result));
  const streets = byStreet ? " This page does not follow the streets. The command below the map does." : "";
  // A single figure would seem to say which way it goes.
  if (byStreet && isTooClose(result)) return [verdict, streets];
  return [
    isEstimate ? "With your changes, about " : "With your changes, ",
    element("b", "trial-share", percent((served + result.gain) / trips)),
    ` of these trips are served, against the plan's ${percent(served / trips)}. `,
    verdict,
    " Access, which is closeness from 0 to 1, is ",
    element("b", "trial-access", result.access.toFixed(3)),
    ` against ${access.toFixed(3)}.`,
    streets,
  ];
}

// Every station that was changed, and then those whose trips were.
function changeLines(planned, stations, trips) {
  const now = new Map(stations.map((station) => [station.slot, station]));
  const added = stations.filter(({ slot }) => slot > planned.length);
  const lines = added.map((station) => `Station ${station.number} added: ${counted(trips[station.slot], "trip")}`);
  const others = [];
  for (const { slot, number: name, trips: before } of planned) {
    const course = `from ${number(before)} to ${counted(trips[slot], "trip")}`;
    if (!now.has(slot)) lines.push(`Station ${name} removed: it had ${counted(before, "trip")}`);
    else if (now.get(slot).changed) lines.push(`Station ${name} moved: ${course}`);
    else if (trips[slot] !== before) others.push(`Station ${name}: ${course}`);
  }
  return [...lines, ...others];
}

function showChanges(planned, stations, trips, isChanged) {
  const section = document.getElementById("trial-result");
  section.hidden = !isChanged;
  section.querySelector("ul").replaceChildren(...changeLines(planned, stations, trips).map((line) => element("li", "", line)));
  section.querySelector("kbd").textContent = changeCommand(planned, stations);
  for (const cell of document.querySelectorAll("td.trips")) {
    const slot = cell.parentElement.dataset.station;
    cell.querySelector(".tried")?.remove();
    if (trips[slot] !== planned[slot - 1].trips) cell.append(element("span", "tried", ` \u2192 ${number(trips[slot])}`));
  }
}
