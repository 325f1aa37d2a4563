// The slider that shows one hour's demand. A page holds no trip's time, only each station's totals.

const sum = (values) => values.reduce((total, value) => total + value, 0);

// By a dot's station, with 0 for none: its trips in this hour against those of an average hour.
function hourFactors(plan, hour) {
  return [plan.hours.unserved, ...plan.stations.map((station) => station.hours)].map((hours) => (hours?.[hour] ? (24 * hours[hour]) / sum(hours) : 0));
}

function hourText({ served, unserved }, hour) {
  if (hour === null) return "Demand: all day";
  const trips = served[hour] + unserved[hour], share = trips && sum(unserved) ? `, ${percent(served[hour] / trips)} served` : "";
  return `${clock(hour)} to ${clock(hour + 1)}: ${counted(trips, "trip")}${share}`;
}

function addHourSlider({ map, data: plan, panel }, state) {
  if (!plan.hours) return;
  const slider = Object.assign(element("input", ""), { type: "range", min: -1, max: 23, value: -1 });
  const label = element("b", "plan-hour", hourText(plan.hours, null));
  const note = Object.assign(keyLine("Each station's area is shaded by its trips in this hour. Trips whose times are withheld are left out."), { hidden: true });
  slider.addEventListener("input", () => {
    const hour = slider.value < 0 ? null : Number(slider.value);
    slider.setAttribute("aria-valuetext", (label.textContent = hourText(plan.hours, hour)));
    note.hidden = hour === null || !plan.dots;
    state.set({ hour });
  });
  panel.append(element("div", "", element("label", "", label, slider), note));
}
