// Tables that sort, search and move the map. Each takes one press of Tab; arrow keys move within.

// A shorter table is taken in at a glance.
const LEAST_ROWS_TO_SEARCH = 16;

// Text, or the numbers in a cell, such as a position's two. Null for a cell with nothing to sort by.
function sortKey(cell, isText) {
  const text = (cell.firstElementChild?.getAttribute("aria-label") ?? cell.firstChild?.textContent ?? "").trim();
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
  grid.tBodies[0].append(...rows.map(([, row]) => row));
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

function addTools(grid) {
  const rows = [...grid.tBodies[0].rows], name = grid.getAttribute("aria-label").toLowerCase();
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const words = rows.map((row) => plain([...row.querySelectorAll("td:first-child, .text")].map((cell) => cell.textContent).join(" ")));
  const search = Object.assign(element("input", ""), { type: "search", oninput: filter });
  const [onlyNew, onlyNewLabel] = checkbox("New stations only", filter), count = element("span", "note");
  const [, allColumns] = checkbox("All columns", ({ target }) => grid.classList.toggle("all-columns", target.checked));
  count.setAttribute("role", "status");

  function filter() {
    const wanted = plain(search.value).split(/\s+/);
    rows.forEach((row, i) => {
      row.hidden = (onlyNew.checked && "existing" in row.dataset) || !wanted.every((word) => words[i].includes(word));
    });
    count.textContent = `${number(rows.filter((row) => !row.hidden).length)} of ${number(rows.length)}`;
  }

  const stands = grid.querySelectorAll("[data-existing]").length;
  const tools = [
    rows.length >= LEAST_ROWS_TO_SEARCH && element("label", "", `Search ${name}`, search),
    stands > 0 && stands < rows.length && onlyNewLabel,
    grid.querySelector(".extra") && allColumns,
  ].filter(Boolean);
  if (tools.length) grid.parentElement.before(element("div", "table-tools", ...tools, count));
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
