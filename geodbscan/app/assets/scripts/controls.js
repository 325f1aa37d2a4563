// What the panel's controls do. The server renders them, and these attributes give them their jobs:
//
//   data-change    a change to post. With data-confirm it asks first, and data-then is the step to go to.
//   data-option    sets that option. Controls within one data-joint are joined by it.
//   data-slides    a slider for that option, over its data-stops. It also sets its data-held options.
//   data-chart     bars that set a filter when they are dragged across
//   data-asks      sets that part of this tab's address
//   data-pick      chooses files for that role
//   data-edit      changes a station, or draws an area
//   data-show      shows its place on the map, and data-colour colours the map

function setOptions(values, source) {
  change({ do: "SetOptions", values }, source);
}

async function postChange(control) {
  const { change: message, confirm, then } = control.dataset;
  if (control.ariaDisabled === "true" || (confirm && !(await answerTo(confirm, { Delete: "yes" })))) return;
  placing.end();
  if ((await change(JSON.parse(message), control)) && then) ask({ step: then });
}

function typedValue(control) {
  if (control.type === "checkbox") return control.checked;
  const group = control.closest("[data-joint]"), [first, ...others] = group?.querySelectorAll("[data-option]") ?? [control];
  const parts = first.value.trim() ? [first, ...others].map(({ value }) => value.trim()) : [];
  return parts.filter(Boolean).join(group?.dataset.joint);
}

// All the values of one drag, or of one run of key presses, are undone together.
let gesture = "";

function onSlide(slider) {
  const { slides: name, stops, held = "{}" } = slider.dataset, value = String(stops ? JSON.parse(stops)[slider.value] : slider.value);
  document.getElementById(name).value = slider.ariaValueText = value;
  slide.to({ do: "SetOptions", values: { [name]: value, ...JSON.parse(held) }, gesture }, slider);
}

function filterOf(chart, first, last, isAdded) {
  const { chart: kind } = chart.dataset, [from, to] = [first.dataset.first, last.dataset.last];
  if (kind === "dates") return { start: from, end: to };
  const range = from === to ? from : `${from}-${to}`, before = isAdded && document.getElementById(kind).value;
  return { [kind]: before ? `${before},${range}` : range };
}

function dragAcross(chart, start) {
  const bars = [...chart.querySelectorAll("g")], { left, width } = chart.getBoundingClientRect();
  const barAt = ({ clientX }) => Math.min(Math.max(Math.floor(((clientX - left) / width) * bars.length), 0), bars.length - 1);
  const between = (event) => bars.slice(Math.min(barAt(start), barAt(event)), Math.max(barAt(start), barAt(event)) + 1);
  const mark = (chosen) => bars.forEach((bar) => bar.classList.toggle("is-marked", chosen.includes(bar)));
  chart.setPointerCapture(start.pointerId);
  mark(between(start));
  chart.onpointermove = (event) => mark(between(event));
  chart.onpointerup = chart.onpointercancel = (event) => {
    chart.onpointermove = chart.onpointerup = chart.onpointercancel = null;
    mark([]);
    if (event.type === "pointerup") setOptions(filterOf(chart, between(event)[0], between(event).at(-1), event.shiftKey), chart);
  };
}

async function keep(form, event) {
  event.preventDefault();
  const name = form.elements.name.value.trim(), replaces = JSON.parse(form.dataset.taken).includes(name);
  if (replaces && !(await answerTo(`There is a scenario called ${name}. Put this plan in its place?`, { Replace: "yes" }))) return;
  wantedFocus = "kept";
  if (!(await change({ do: "KeepScenario", name, plan_id: form.dataset.planId, replaces }, form))) wantedFocus = null;
}

async function copyCode(control) {
  const code = control.nextElementSibling;
  getSelection().selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent);
  control.textContent = "Copied";
  setTimeout(() => (control.textContent = "Copy"), 2000);
}

function onlyInView(control) {
  const [west, south, east, north] = stage.box, wrapped = (lon) => ((lon + 540) % 360) - 180;
  setOptions({ area: [wrapped(west), south, wrapped(east), north].map((degrees) => degrees.toFixed(4)).join(",") }, control);
}

const ACTIONS = {
  click: {
    "button[data-change]": postChange,
    "[data-pick]": (control) => pick(control.dataset.pick, control),
    "[data-edit]": (control) => edit(control.dataset.edit, Number(control.closest("[data-number]")?.dataset.number), control),
    "[data-show]": (control) => stage.goTo(control.dataset),
    "[data-colour]": (control) => stage.colourBy(control.dataset.colour),
    "[data-copy]": copyCode,
    "#only-in-view": onlyInView,
    "#stop": stop,
    "#go-on": refresh,
  },
  change: {
    "input[data-change]": postChange,
    "[data-option]": (control) => setOptions({ [control.dataset.option]: typedValue(control) }, control),
    "[data-asks]": (control) => {
      const chosen = [...document.querySelectorAll("[data-asks]:is(select, :checked)")].map(({ dataset, value }) => [dataset.asks, value]);
      ask({ step: asked().step, ...Object.fromEntries(chosen), [control.dataset.asks]: control.value });
    },
  },
  input: { "[data-slides]": onSlide },
  focusin: { "[data-slides]": () => (gesture = crypto.randomUUID()) },
  pointerdown: { "[data-slides]": () => (gesture = crypto.randomUUID()), "[data-chart]": dragAcross },
  submit: {
    "#keep": keep,
  },
};

for (const [type, actions] of Object.entries(ACTIONS)) {
  document.addEventListener(type, (event) => {
    for (const [selector, act] of Object.entries(actions)) {
      const control = event.target.closest?.(selector);
      if (control) act(control, event);
    }
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") placing.end();
  const key = event.key?.toLowerCase(), isTyping = event.target.matches("input:not([type])");
  if (!(event.ctrlKey || event.metaKey) || isTyping || !["z", "y"].includes(key)) return;
  event.preventDefault();
  document.getElementById(key === "y" || event.shiftKey ? "redo" : "undo").click();
});
