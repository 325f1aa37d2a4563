// Play through the week. Each hotspot's circle grows and shrinks with its trips an hour.

// The whole week plays in about this many milliseconds, and no step is longer than the second.
const PLAY_MS = 40000, LONGEST_STEP_MS = 900;

function circlesOf({ allFeatureLayers }) {
  return allFeatureLayers.flatMap((layer) => layer.getLayers().filter(({ feature }) => feature.properties.radius).map((circle) => [layer, circle]));
}

// `data.rates` has a row for each hotspot, and first one for the outliers. A step of null is the whole week.
function showStep(state, data, step) {
  const { rates, labels, mostRadius } = data, most = Math.max(...rates.slice(1).map((row) => Math.max(...row)), 1e-9);
  for (const [layer, circle] of circlesOf(state)) {
    const { hotspot, radius } = circle.feature.properties, rate = rates[hotspot]?.[step] ?? 0;
    circle.setRadius(step === null ? radius : mostRadius * Math.sqrt(rate / most));
    // Part-time hotspots are what the week is played for.
    if (step !== null && !data.hasPlayed) layer.addTo(state.map);
    circle.getElement()?.classList.toggle("is-idle", step !== null && !rate);
  }
  data.hasPlayed ||= step !== null;
  if (state.canvas) {
    const factors = rates.map((row) => (row[step] ? (labels.length * row[step]) / sum(row) : 0)), { hotspot } = state.canvas.dots.columns;
    state.canvas.factorOf = step === null ? null : (i) => factors[hotspot[i]] ?? 0;
  }
  state.redraw();
}

function stepText({ labels, rates, hasRates }, step) {
  if (step === null) return "All hours";
  return hasRates ? `${labels[step]}: about ${counted(Math.round(sum(rates.map((row) => row[step]))), "pickup")} an hour` : labels[step];
}

function addWeekPlayer(state, data) {
  const last = data.labels.length - 1, text = element("span", "plan-hour");
  const slider = Object.assign(element("input", ""), { type: "range", min: -1, max: last, value: -1 });
  const play = button("Play", () => (timer ? stop() : start())), all = button("All hours", () => stop(go(-1)));
  let timer = null;

  function describe(step) {
    slider.ariaValueText = text.textContent = stepText(data, step);
    all.hidden = step === null;
  }

  function go(value) {
    const step = value < 0 ? null : value;
    slider.value = value;
    describe(step);
    showStep(state, data, step);
  }

  function start() {
    const next = () => go(Number(slider.value) < last ? Number(slider.value) + 1 : 0);
    timer = setInterval(next, Math.min(PLAY_MS / data.labels.length, LONGEST_STEP_MS));
    play.textContent = "Pause";
    next();
  }

  function stop() {
    timer = clearInterval(timer);
    play.textContent = "Play";
  }

  slider.oninput = () => stop(go(Number(slider.value)));
  describe(null);
  // It comes first, so that details which open do not move it from under the pointer.
  const player = element("div", "plan-choices plan-player", element("label", "", text, slider), play, all);
  state.choices.parentElement.prepend(player);
  state.cleanUps.push(stop, () => player.remove());
}

function weekPlayer(map, payload) {
  const state = stateOf(map);
  state.load(payload, (data) => state.whenLoaded(() => state.choices && addWeekPlayer(state, data)));
}
