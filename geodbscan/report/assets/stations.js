// Station markers, their popups and the hour control. Text is only ever set as text.

function element(tag, className, ...children) {
  const made = L.DomUtil.create(tag, className);
  made.append(...children);
  return made;
}

function table(rows) {
  return element("table", "", ...rows.map((row) => element("tr", "", ...row.map((cell) => element("td", "", cell)))));
}

function panel(map, position, content) {
  const control = L.control({ position });
  control.onAdd = () => content;
  L.DomEvent.disableClickPropagation(content);
  return control.addTo(map);
}

function clock(hour) {
  return `${String(hour).padStart(2, "0")}:00`;
}

function stationPopup(station) {
  const popup = element("div", "plan-popup", element("b", "", `Station ${station.number}`), table(station.facts.filter(([, text]) => text)));
  if (station.hours) {
    const most = Math.max(...station.hours);
    const bars = station.hours.map((trips, hour) => {
      const bar = element("i", "");
      bar.style.height = `${(100 * trips) / most}%`;
      bar.title = `${clock(hour)}: ${trips.toLocaleString("en")} trips`;
      return bar;
    });
    const axis = [0, 6, 12, 18, 24].map((hour) => element("span", "", `${hour}h`));
    popup.append(element("div", "plan-hours", ...bars), element("div", "plan-axis", ...axis));
  }
  return popup;
}

function stationMarkers(map, stations, unwrap) {
  const discs = stations.map((station) => element("span", "", String(station.number)));
  const markers = stations.map((station, i) => {
    const className = `plan-station${station.existing ? " existing" : ""}`;
    const icon = L.divIcon({ className, html: discs[i], iconSize: [0, 0] });
    const marker = L.marker([station.lat, unwrap(station.lon)], { icon, title: `Station ${station.number}`, zIndexOffset: -i });
    return marker.bindPopup(() => stationPopup(station));
  });

  // A marker's area follows its trips: all day at -1, or else in one hour.
  function size(hour) {
    const trips = stations.map((station) => (hour < 0 ? station.trips : station.hours?.[hour] ?? 0));
    const most = Math.max(1, ...(hour < 0 ? trips : stations.map((station) => Math.max(0, ...(station.hours ?? [])))));
    const [least, range] = hour < 0 ? [6, 6] : [4, 36];
    discs.forEach((disc, i) => disc.style.setProperty("--size", `${least + range * Math.sqrt(trips[i] / most)}px`));
    map.getContainer().classList.toggle("plan-hourly", hour >= 0);
  }

  size(-1);
  if (stations.some((station) => station.hours)) {
    const slider = Object.assign(element("input", ""), { type: "range", min: -1, max: 23, value: -1 });
    const label = element("span", "", "Demand: all day");
    slider.addEventListener("input", () => {
      const hour = Number(slider.value);
      label.textContent = `Demand: ${hour < 0 ? "all day" : `${clock(hour)} to ${clock(hour + 1)}`}`;
      size(hour);
    });
    panel(map, "topleft", element("label", "plan-panel", label, slider));
  }
  return markers;
}
