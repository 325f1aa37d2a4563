// Tables that sort, search and move the map. Each takes one press of Tab; arrow keys move within.

// A shorter table is taken in at a glance.
const LEAST_ROWS_TO_SEARCH = 16;

// Text, or the numbers in a cell, such as a position's two. Null for a cell with nothing to sort by.
function sortKey(cell, isText) {
  const text = (cell.firstElementChild?.dateTime ?? cell.firstElementChild?.getAttribute("aria-label") ?? cell.firstChild?.textContent ?? "").trim();
  if (isText) return text || null;
  const numbers = text.replace(/,(?=\d)/g, "").match(/-?\d+(\.\d+)?/g);
  return numbers?.map((digits) => Number(digits) * (text.endsWith(" km") ? 1000 : 1)) ?? null;
}

function sortBy(grid, heading) {
  const cells = [...grid.tBodies[0].rows].map((row) => row.cells[heading.cellIndex]);
  const isText = heading.classList.contains("text") || !cells.some((cell) => sortKey(cell, false));
  const was = heading.getAttribute("aria-sort"), ascending = was ? was === "descending" : isText;
  for (const other of grid.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const rows = cells.map((cell) => [sortKey(cell, isText), cell.parentElement]);
  rows.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null); // Blanks always go last.
    const order = isText ? a.localeCompare(b, undefined, { numeric: true }) : a[0] - b[0] || a.at(-1) - b.at(-1);
    return ascending ? order : -order;
  });
  grid.tBodies[0].replaceChildren(...rows.map(([, row]) => row));
}

function controlsIn(part) {
  return [...part.querySelectorAll("button, a")].filter((control) => control.offsetParent);
}

// The first heading is the table's one stop for Tab, and stays so while the rows sort and hide.
function moveByArrows(grid) {
  grid.querySelectorAll("button, a").forEach((control, i) => (control.tabIndex = i ? -1 : 0));
  grid.addEventListener("keydown", (event) => {
    const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
    if (across === undefined) return;
    const rows = [...grid.rows].filter((row) => !row.hidden), row = event.target.closest("tr");
    const choices = controlsIn(rows[rows.indexOf(row) + down] ?? row);
    const next = choices[Math.min(controlsIn(row).indexOf(event.target) + across, choices.length - 1)];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

function checkbox(text, onchange) {
  const box = Object.assign(element("input", ""), { type: "checkbox", onchange });
  return [box, element("label", "", box, text)];
}

function plainWords(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("#", " ").trim().split(/\s+/);
}

// Gives a function from what was typed to the rows that match it, and the one row that it names, if any.
// "Station 42" finds that row alone. "42" names the same row, and finds those on 42nd Street too.
function rowFinder(grid) {
  const rows = [...grid.tBodies[0].rows];
  const plain = (cells) => plainWords([...cells].map((cell) => cell.textContent).join(" ")).join(" ");
  const heading = plain([grid.tHead.rows[0].cells[0]]);
  const labels = rows.map((row) => plain([row.cells[0]]));
  const texts = rows.map((row) => plain(row.querySelectorAll("td:first-child, .text")));
  return (typed) => {
    const words = plainWords(typed), phrase = words.join(" ");
    const inFull = rows.find((_, i) => labels[i] && [`${heading} ${labels[i]}`, heading + labels[i]].includes(phrase));
    if (inFull) return { found: new Set([inFull]) };
    const found = rows.filter((_, i) => words.every((word) => texts[i].includes(word)));
    return { found: new Set(found), named: phrase && rows[labels.indexOf(phrase)] };
  };
}

// Gives a function that puts a row at the top, and the one before it back in its place.
// Sorting removes the mark of that place, which leaves the row where it was sorted to.
function rowRaiser(body) {
  const place = document.createComment("");
  let raised;
  return (row) => {
    if (raised) place.replaceWith(raised);
    raised = row;
    if (!row) return;
    row.before(place);
    body.prepend(row);
  };
}

// The style sheet hides more columns in a narrow window, so the box comes and goes with them.
function offerAllColumns(grid, before) {
  const [box, label] = checkbox("All columns", () => grid.classList.toggle("all-columns", box.checked));
  function offer() {
    const hidesAny = [...grid.tHead.rows[0].cells].some((cell) => getComputedStyle(cell).display === "none");
    if (!hidesAny && !box.checked) label.remove();
    else if (!label.isConnected) before.before(label);
  }
  offer();
  window.addEventListener("resize", offer);
}

function addTools(grid) {
  const rows = [...grid.tBodies[0].rows], name = grid.getAttribute("aria-label").toLowerCase();
  const findRows = rowFinder(grid), raise = rowRaiser(grid.tBodies[0]);
  const search = Object.assign(element("input", ""), { type: "search", oninput: filter });
  const [onlyNew, onlyNewLabel] = checkbox("New stations only", filter), count = element("span", "note");
  count.setAttribute("role", "status");

  function filter() {
    const { found, named } = findRows(search.value);
    for (const row of rows) row.hidden = !found.has(row) || (onlyNew.checked && "existing" in row.dataset);
    raise(named);
    grid.parentElement.scrollTop = 0;
    count.textContent = `${number(rows.filter((row) => !row.hidden).length)} of ${number(rows.length)}`;
  }

  const stands = grid.querySelectorAll("[data-existing]").length;
  const tools = [
    rows.length >= LEAST_ROWS_TO_SEARCH && element("label", "", `Search ${name}`, search),
    stands > 0 && stands < rows.length && onlyNewLabel,
  ].filter(Boolean);
  grid.parentElement.before(element("div", "table-tools", ...tools, count));
  offerAllColumns(grid, count);
}

// A click on a position selects its text, and anywhere else in the row it moves the map.
function linkToMap(row) {
  const label = row.cells[0].textContent;
  if (label) row.cells[0].replaceChildren(Object.assign(button(label), { title: "Show on the map", tabIndex: -1 }));
  row.classList.add("on-map");
  row.addEventListener("click", ({ target }) => {
    if (target.closest(".place") || (!target.closest("button") && String(getSelection()))) return;
    document.dispatchEvent(new CustomEvent("plan:show", { detail: row.dataset }));
  });
}

for (const grid of document.querySelectorAll(".scroll > table")) {
  addTools(grid);
  for (const heading of grid.tHead.rows[0].cells) heading.replaceChildren(button(heading.textContent, () => sortBy(grid, heading)));
  for (const cell of grid.querySelectorAll("td.place")) cell.append(...positionTools(cell.textContent));
  moveByArrows(grid);
}
document.addEventListener("plan:drawn", () => {
  document.querySelectorAll("tr[data-station], tr[data-lat], tr[data-area], tr[data-district]").forEach(linkToMap);
});
