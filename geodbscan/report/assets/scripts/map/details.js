// The chosen place's details, beside the map or under it.

function hourBars(hours, shownHour) {
  const most = Math.max(...hours);
  const bars = hours.map((trips, hour) => {
    const bar = element("i", hour === shownHour ? "is-shown" : "");
    bar.title = `${clock(hour)}: ${counted(trips, "trip")}`;
    bar.style.height = `${(100 * trips) / most}%`;
    return bar;
  });
  return element("div", "", element("div", "plan-hours", ...bars), hourAxis());
}

function hourAxis() {
  return element("div", "plan-axis", ...[0, 6, 12, 18, 24].map((hour) => element("span", "", `${hour}h`)));
}

// An image with a pixel for each block of hours. If it has a row for each day, those are named.
function weekPicture(src) {
  const image = Object.assign(element("img", ""), { src, alt: "Its pickups by day and hour" }), days = element("div", "plan-days");
  image.onload = () => image.naturalHeight === 7 && days.append(...[..."MTWTFSS"].map((day) => element("span", "", day)));
  return element("div", "plan-week", days, image, hourAxis());
}

// `hasSheets` says whether the page lies beside the site sheets, as a plan's report does.
function detailParts(state, feature, hasSheets) {
  const { title, name, facts, more, hours, week, position, sheet } = feature.properties;
  const close = Object.assign(button("\u00d7", () => state.choose(null)), { className: "plan-close", ariaLabel: "Close the details" });
  return [
    element("div", "plan-heading", element("h3", "", title), close),
    name && element("p", "", name),
    state.actionsFor && element("div", "plan-actions", ...state.actionsFor(feature)),
    facts?.length && table(facts),
    hours && hourBars(hours, state.hour),
    week && weekPicture(week),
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
    const feature = state.find(state.chosen)?.feature, now = [feature, state.hour, state.actionsFor, state.hint];
    // Building them again would fold "More figures", and take the focus from a button.
    if (shown.length && now.every((value, i) => value === shown[i])) return;
    shown = now;
    details.replaceChildren(...(feature ? detailParts(state, feature, hasSheets) : [element("p", "plan-hint", state.hint)]));
    side.scrollTop = 0;
  });
  // On a phone they may lie below the screen's edge.
  state.map.on("plan:picked", () => details.querySelector("table")?.scrollIntoView({ block: "nearest", behavior: "smooth" }));
}
