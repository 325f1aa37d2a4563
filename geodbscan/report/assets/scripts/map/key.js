// The key. It is made from what the map shows now, so it follows a user's styles and a reader's changes.

function keyRow(sample, label, trips) {
  const count = trips === null ? [] : [element("span", "plan-count", number(trips))];
  return element("li", "", element("span", "plan-sample", sample), element("span", "", label), ...count);
}

function swatch(colours) {
  const patch = element("i", colours.length > 1 ? "is-wide" : "");
  const stops = colours.map((colour, i) => `${colour} ${(100 * i) / colours.length}% ${(100 * (i + 1)) / colours.length}%`);
  patch.style.background = `linear-gradient(90deg, ${stops})`;
  return patch;
}

// A line counts the trips that are drawn in its colour, and is left out if there are none.
function colourRows({ canvas, dotLayers }, { column, key }) {
  const layers = [...dotLayers], layerOf = canvas?.layerFinder();
  const rows = key.map(({ label, colours, values }) => {
    if (!values) return keyRow(swatch(colours), label, null);
    const trips = canvas?.tripsWith(column, values, (i) => layerOf(i)?.colour === null);
    return trips && keyRow(swatch(colours), label, trips);
  });
  const ownRows = layers.filter(({ colour }) => colour && canvas && column && column !== "trips").map((layer) => {
    const trips = sum(layer.values.map((value) => canvas.tripsWith(layer.column, [value, value])));
    return keyRow(swatch([layer.colour]), layer.name, trips);
  });
  return [...rows.filter(Boolean), ...ownRows];
}

// One line for each kind of mark. A callout explains itself.
function markRows({ featureLayers, allFeatureLayers }) {
  const rows = new Map();
  for (const layer of allFeatureLayers.filter((one) => featureLayers.has(one))) {
    for (const { properties, style } of layer.features) {
      const look = layer.marks[properties.kind];
      if (!look || properties.callout || rows.has(look.meaning)) continue;
      rows.set(look.meaning, keyRow(dressMark(element("span", "plan-mark"), look, style, ""), look.meaning, null));
    }
  }
  return [...rows.values()];
}

function addKey(state, holder) {
  const title = element("h3", ""), colours = element("ul", ""), marks = element("ul", "");
  holder.append(title, colours, marks);
  state.map.on("plan:paint", () => {
    const colouring = state.colourings[state.colouring];
    title.textContent = colouring.title;
    colours.replaceChildren(...colourRows(state, colouring));
    marks.replaceChildren(...markRows(state));
  });
}
