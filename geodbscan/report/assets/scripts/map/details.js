// The chosen place's details, beside the map or under it.

function hourBars(hours, shownHour) {
  const most = Math.max(...hours);
  const bars = hours.map((trips, hour) => {
    const bar = element("i", hour === shownHour ? "is-shown" : "");
    bar.title = `${clock(hour)}: ${counted(trips, "trip")}`;
    bar.style.height = `${(100 * trips) / most}%`;
    return bar;
  });
  const axis = [0, 6, 12, 18, 24].map((hour) => element("span", "", `${hour}h`));
  return element("div", "", element("div", "plan-hours", ...bars), element("div", "plan-axis", ...axis));
}

// `hasSheets` says whether the page lies beside the site sheets, as a plan's report does.
function detailParts(state, feature, hasSheets) {
  const { title, name, facts, more, hours, position, sheet } = feature.properties;
  const close = Object.assign(button("\u00d7", () => state.choose(null)), { className: "plan-close", ariaLabel: "Close the details" });
  return [
    element("div", "plan-heading", element("h3", "", title), close),
    name && element("p", "", name),
    state.actionsFor && element("div", "plan-actions", ...state.actionsFor(feature)),
    facts?.length && table(facts),
    hours && hourBars(hours, state.hour),
    position && element("p", "plan-position", `${position} `, ...positionTools(position)),
    sheet && hasSheets && element("p", "", Object.assign(element("a", "", "Open its site sheet"), { href: sheet })),
    more?.length && element("details", "", element("summary", "", "More figures"), table(more)),
  ].filter(Boolean);
}

function addDetails(state, side) {
  const details = side.appendChild(element("div", "plan-details")), hasSheets = Boolean(document.getElementById("map-script"));
  details.ariaLive = "polite";
  let shown = [];
  state.map.on("plan:arrange", () => {
    const feature = state.find(state.chosen)?.feature, now = [feature, state.hour, state.actionsFor];
    // Building them again would fold "More figures", and take the focus from a button.
    if (shown.length && now.every((value, i) => value === shown[i])) return;
    shown = now;
    const hint = element("p", "plan-hint", "Choose a station to see its trips and its reach.");
    details.replaceChildren(...(feature ? detailParts(state, feature, hasSheets) : [hint]));
    side.scrollTop = 0;
  });
  // On a phone they may lie below the screen's edge.
  state.map.on("plan:picked", () => details.querySelector("table")?.scrollIntoView({ block: "nearest", behavior: "smooth" }));
}
