// Small parts of a page. Text is only ever set as text.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(text, onclick) {
  return Object.assign(element("button", "", text), { type: "button", onclick });
}

function table(rows) {
  return element("table", "", ...rows.map((row) => element("tr", "", ...row.map((cell) => element("td", "", cell)))));
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function number(count) {
  return Math.round(count).toLocaleString("en");
}

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

function clock(hour) {
  return `${String(hour).padStart(2, "0")}:00`;
}

// A button that copies a position such as "40.7500, -73.9900", and a link to it on a street map.
function positionTools(position) {
  const [lat, lon] = position.split(", ");
  const copy = button("Copy", async () => {
    // A notebook's frame may not use the clipboard. A prompt still lets the reader copy by hand.
    try {
      await navigator.clipboard.writeText(position);
      copy.textContent = "Copied";
      setTimeout(() => (copy.textContent = "Copy"), 2000);
    } catch {
      prompt("Position", position);
    }
  });
  const href = `https://www.openstreetmap.org/?mlat=${lat}&mlon=${lon}&zoom=18`;
  const link = Object.assign(element("a", "", "Map"), { href, target: "_blank", rel: "noreferrer" });
  link.title = `Open ${position} in OpenStreetMap`;
  return [copy, link];
}
