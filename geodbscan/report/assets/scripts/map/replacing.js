// Give a map that is open other parts, and keep its view and its tiles. See `MapParts.as_data`.

const MAKERS = { dotCanvas, dotLayer, featureLayer, hourSlider, weekPlayer };

// Areas under the trips are slow to make and seldom change, so a first answer leaves them there.
function isBackdrop(layer) {
  return ["ground", "under"].includes(layer.level);
}

// `chosen` has what the reader picked: the `colouring`, and whether each layer shows, by its name.
// With `keepsBackdrop`, the map's districts and zones stay. Resolves once all is drawn.
function replaceParts(state, { parts, panel: panelData }, chosen, keepsBackdrop) {
  const { map } = state, stays = (layer) => keepsBackdrop && isBackdrop(layer);
  const overlays = Object.fromEntries(state.allFeatureLayers.filter(stays).map((layer) => [layer.name, layer]));
  const colourBy = chosen.colouring in panelData.colourings ? chosen.colouring : panelData.colourBy;
  // While this waits to load, nothing is drawn. So the map goes from the old parts to the new at once.
  state.load(panelData, () => fillPanel(state, { ...panelData, colourBy }, [{}, overlays]));
  for (const cleanUp of state.cleanUps.splice(0)) cleanUp();
  for (const layer of [state.canvas, ...state.dotLayers, ...state.allFeatureLayers]) if (layer && !stays(layer)) layer.remove();
  state.allFeatureLayers = state.allFeatureLayers.filter(stays);
  for (const { maker, data, show } of parts) {
    const layer = MAKERS[maker](map, data);
    if (data.name) overlays[data.name] = layer;
    if (chosen.layers[data.name] ?? show) layer.addTo(map);
  }
  return new Promise((resolve) => state.whenLoaded(resolve));
}
