// Let the reader move, remove and add stations, by mouse, touch or keyboard, and undo it.

const TRIAL_HINT = "Drag a station, or choose one to move or remove it. The figures follow at once.";
const PLACING_HINT = "Click or tap its place. Or move the map with the arrow keys, and press Enter for the cross. Escape cancels.";

function trialFigures(plan, result, isChanged) {
  const { trips, served, access, isEstimate } = plan.trial, gain = result.served - served;
  if (!isChanged) return [`On these trips the plan serves ${percent(served / trips)}. ${TRIAL_HINT}`];
  const change = gain ? `${counted(Math.abs(gain), "trip")} ${gain > 0 ? "more" : "fewer"} than` : "as many trips as";
  return [
    isEstimate ? "Estimate with your changes: " : "With your changes: ",
    element("b", "trial-share", percent(result.served / trips)),
    ` served, ${change} the plan's ${percent(served / trips)}. Access, which is closeness from 0 to 1, is `,
    element("b", "trial-access", result.access.toFixed(3)),
    ` against ${access.toFixed(3)}.`,
    plan.streetReach ? " The page lengthens straight lines for the usual detour, and does not follow the streets." : "",
  ];
}

// Every station that was changed, or whose trips were.
function changeLines(plan, stations, trips) {
  const now = new Map(stations.map((station) => [station.slot, station]));
  const added = stations.filter(({ slot }) => slot > plan.stations.length);
  const lines = added.map((station) => `Station ${station.number} added: ${counted(trips[station.slot], "trip")}`);
  const others = [];
  for (const { slot, number: name, trips: before } of plan.stations) {
    const course = `from ${number(before)} to ${counted(trips[slot], "trip")}`;
    if (!now.has(slot)) lines.push(`Station ${name} removed: it had ${counted(before, "trip")}`);
    else if (now.get(slot).changed) lines.push(`Station ${name} moved: ${course}`);
    else if (trips[slot] !== before) others.push(`Station ${name}: ${course}`);
  }
  return [...lines, ...others];
}

function showTrial(plan, stations, result, isChanged) {
  const details = document.getElementById("trial-result");
  document.getElementById("trial-status").replaceChildren(...trialFigures(plan, result, isChanged));
  details.hidden = !isChanged;
  details.querySelector("ul").replaceChildren(...changeLines(plan, stations, result.trips).map((line) => element("li", "", line)));
  details.querySelector("kbd").textContent = changeCommand(plan, stations);
  for (const cell of document.querySelectorAll("td.trips")) {
    const slot = cell.parentElement.dataset.station;
    cell.querySelector(".tried")?.remove();
    if (result.trips[slot] !== plan.stations[slot - 1].trips) cell.append(element("span", "tried", ` → ${number(result.trips[slot])}`));
  }
}

// Returns a function that asks the reader for a place and calls `done` with it, or with null.
function placePicker(map) {
  const container = map.getContainer();
  let done = null;

  function finish(place) {
    const asker = done;
    done = null;
    container.classList.remove("plan-placing");
    asker?.(place);
  }

  map.on("click", ({ latlng }) => finish(latlng));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") finish(null);
    if (event.key === "Enter" && event.target === container) finish(map.getCenter());
  });
  return (then) => {
    finish(null);
    if (!(done = then)) return;
    map.closePopup();
    container.classList.add("plan-placing");
    container.focus();
  };
}

function addTrial({ map, data: plan, unwrap }, state) {
  const [add, undo, reset, save, status] = ["add", "undo", "reset", "save", "status"].map((name) => document.getElementById(`trial-${name}`));
  const history = [plan.stations], pick = placePicker(map), current = () => history.at(-1);
  const placed = (station, place) => ({ ...station, changed: true, lat: Number(place.lat.toFixed(5)), lon: Number(place.wrap().lng.toFixed(5)) });
  const moved = (slot, place) => current().map((station) => (station.slot === slot ? placed(station, place) : station));
  let nextSlot = plan.stations.length + 1;

  function show(stations) {
    const result = measureTrial(plan, state.dots, stations, unwrap);
    const isChanged = stations.length !== plan.stations.length || stations.some((station) => station.changed);
    showTrial(plan, stations, result, isChanged);
    undo.setAttribute("aria-disabled", history.length === 1);
    reset.setAttribute("aria-disabled", !isChanged);
    state.set({ stations, slots: result.slots, tripsOf: (station) => result.trips[station.slot] });
  }

  // Added stations are numbered in turn, as the command would number them.
  function commit(stations) {
    let number = plan.trial.lastStation;
    history.push(stations.map((station) => (station.slot > plan.stations.length ? { ...station, number: ++number } : station)));
    settle();
  }

  function settle() {
    pick(null);
    map.closePopup();
    show(current());
  }

  function askPlace(change) {
    pick((place) => {
      add.setAttribute("aria-pressed", false);
      if (place) commit(change(place));
      else show(current());
    });
    status.textContent = PLACING_HINT;
  }

  add.onclick = () => {
    if (add.getAttribute("aria-pressed") === "true") return pick(null);
    askPlace((place) => [...current(), placed({ slot: nextSlot, colour: nextSlot++ % plan.colours.stations.length, existing: false }, place)]);
    add.setAttribute("aria-pressed", true);
  };
  undo.onclick = () => history.length > 1 && settle(history.pop());
  reset.onclick = () => reset.getAttribute("aria-disabled") === "false" && commit(plan.stations);
  save.onclick = () => saveStations(plan, current());
  state.actionsFor = ({ slot }) => [
    button("Move", () => askPlace((place) => moved(slot, place))),
    button("Remove", () => {
      commit(current().filter((station) => station.slot !== slot));
      map.getContainer().focus({ preventScroll: true });
    }),
  ];
  map.on("plan:marker", ({ marker }) => {
    const { slot } = marker.options;
    marker.on({
      dragstart: () => map.closePopup(),
      drag: () => show(moved(slot, marker.getLatLng())),
      dragend: () => commit(moved(slot, marker.getLatLng())),
    });
  });
  // A finger that passes over a station is scrolling the page, unless that station was chosen first.
  const guard = (event) => event.target.closest(".plan-station:not(:has(.selected))") && event.stopPropagation();
  map.getContainer().addEventListener("touchstart", (event) => event.touches.length === 1 && guard(event), { capture: true, passive: true });
  show(current());
}
