// The slider that shows one hour's demand. A page holds no trip's time, only each station's totals.
// So a dot is taken to have the hours of its station in the plan, or those of all unserved trips.

// By station, with 0 for none: the share of its trips that fall in this hour.
function hourShares({ stations, unserved }, hour) {
  return [unserved, ...stations].map((hours) => hours[hour] && hours[hour] / sum(hours));
}

// About how many more of an hour's trips are served after a reader's changes.
function gainInHour({ dots, columns }, shares) {
  const planned = dots.columns.station;
  let gain = 0;
  for (let i = 0; i < dots.count; i++) {
    gain += dots.trips[i] * (shares[planned[i]] ?? 0) * (Boolean(columns.station[i]) - Boolean(planned[i]));
  }
  return gain;
}

function hourText(data, hour, canvas) {
  if (hour === null) return "All day";
  const trips = data.served[hour] + data.unserved[hour], when = `${clock(hour)} to ${clock(hour + 1)}: ${counted(trips, "trip")}`;
  if (!trips || !sum(data.unserved)) return when;
  const gain = gainInHour(canvas, hourShares(data, hour)), share = Math.min(Math.max((data.served[hour] + gain) / trips, 0), 1);
  return gain ? `${when}, about ${Math.round(100 * share)}% served with your changes` : `${when}, ${percent(share)} served`;
}

function addHourSlider(state, data) {
  const { canvas } = state;
  const slider = Object.assign(element("input", ""), { type: "range", min: -1, max: 23, value: -1 });
  const text = element("span", "plan-hour"), label = element("label", "", text, slider);
  const note = element("p", "plan-note", "Each station's trips are shaded by its share in this hour. Trips whose times are withheld are left out.");
  const folded = element("details", "plan-choices", element("summary", "", "Hour by hour"), label, note);
  function showHour(hour) {
    const shares = hour === null ? null : hourShares(data, hour), planned = canvas.dots.columns.station;
    canvas.factorOf = shares && ((i) => 24 * (shares[planned[i]] ?? 0));
    state.set({ hour });
  }
  slider.oninput = () => showHour(slider.value < 0 ? null : Number(slider.value));
  // With the slider out of sight, nothing would say that the map shows a single hour.
  folded.ontoggle = () => folded.open || showHour((slider.value = -1) && null);
  const describe = () => (slider.ariaValueText = text.textContent = hourText(data, state.hour, canvas));
  state.map.on("plan:paint", describe);
  describe();
  state.choices.after(folded);
  state.cleanUps.push(() => {
    state.map.off("plan:paint", describe);
    state.hour = null;
    folded.remove();
  });
}

function hourSlider(map, payload) {
  const state = stateOf(map);
  state.load(payload, (data) => state.whenLoaded(() => state.canvas && state.choices && addHourSlider(state, data)));
}
