// Marks are small dots. One grows to hold its label only where it then covers no other.

// In pixels: the sides of a small mark that is round or square, and the height of one with a label.
const DOT_PX = 8, SQUARE_PX = 6, LABEL_PX = 18, LETTER_PX = 7;
// A small mark with a sign, such as a cross, is this much larger.
const SIGN_SCALE = 1.9;
// With more of those in view, they would cover the trips, and are as small as the others.
const MOST_SIGNS = 30;
// The scale of small marks in a colouring that is not about stations.
const QUIET_SCALE = 0.45;
// Small marks have that size from the second zoom on, and shrink to this share of it at the first.
const FAR_ZOOM = 11.5, NEAR_ZOOM = 14, FAR_SCALE = 0.62;
// The least gap between two marks with labels.
const LABEL_GAP_PX = 5;
// The map has a label for each so many square pixels at most, so that the trips stay in sight.
const AREA_A_LABEL = 22000;
const LABEL_ZOOM = 12.5;

// The tables are the way to a mark by keyboard, so that Tab need not pass every one.
function newMark(place) {
  const icon = L.divIcon({ className: "plan-mark", iconSize: null });
  return L.marker(place, { icon, keyboard: false, bubblingMouseEvents: true });
}

function boxAround({ x, y }, width, height = width) {
  return { left: x - width / 2, top: y - height / 2, right: x + width / 2, bottom: y + height / 2 };
}

function overlap(a, b, gap = 0) {
  return a.left < b.right + gap && b.left < a.right + gap && a.top < b.bottom + gap && b.top < a.bottom + gap;
}

// Give an element the shape and colours of a mark. With no label it is small, by `scale`.
function dressMark(mark, { is_round: isRound, sign }, { fillColor, color }, label, { scale, hasSign } = { scale: 1, hasSign: true }) {
  const text = label || (hasSign && sign) || "";
  const smallPx = text ? SIGN_SCALE * SQUARE_PX : scale * (isRound ? DOT_PX : SQUARE_PX);
  const height = label ? LABEL_PX : Math.round(smallPx), width = label ? labelWidth(label) : height;
  mark.textContent = text;
  mark.classList.toggle("is-round", isRound);
  mark.style.setProperty("--edge", `${label ? 1.3 : scale}px`);
  for (const [name, value] of Object.entries({ width: `${width}px`, height: `${height}px`, fill: fillColor, ink: color })) {
    mark.style.setProperty(`--${name}`, value);
  }
  return mark;
}

function labelWidth(label) {
  return Math.max(LABEL_PX, LETTER_PX * label.length + 4);
}

// The marks of the layers that are on, in the order in which they get room, with their pixels.
function listMarks({ map, featureLayers, allFeatureLayers, chosen }) {
  const marks = allFeatureLayers.filter((layer) => featureLayers.has(layer)).flatMap((layer) => (
    layer.features.filter(({ geometry, properties }) => geometry.type === "Point" && !properties.radius).map((feature) => {
      const marker = layer.byId.get(feature.id), at = map.latLngToContainerPoint(marker.getLatLng());
      const look = layer.marks[feature.properties.kind] ?? { is_round: true };
      return { feature, marker, at, look, box: boxAround(at, DOT_PX), label: "", isChosen: feature.id === chosen };
    })
  ));
  const urgency = ({ isChosen, feature }) => 2 * isChosen + Boolean(feature.properties.changed);
  return marks.sort((a, b) => urgency(b) - urgency(a));
}

// A label may cover a mark that waits for a closer zoom for its own, such as a stand's.
// From afar a label would cover all the trips of its station, so only a few stations have any then.
function giveLabels(marks, zoom, room) {
  const wanting = marks.filter(({ feature, isChosen }) => isChosen || (feature.properties.label_zoom ?? 0) <= zoom);
  const labelled = [], mostLabels = zoom >= LABEL_ZOOM || wanting.length <= room ? room : 0;
  for (const mark of wanting) {
    const { label } = mark.feature.properties;
    if (!label || (labelled.length >= mostLabels && !mark.isChosen)) continue;
    const box = boxAround(mark.at, labelWidth(label), LABEL_PX);
    const isInTheWay = (other) => other !== mark && overlap(box, other.box, other.label ? LABEL_GAP_PX : -2);
    if (mark.isChosen || !wanting.some(isInTheWay)) labelled.push(Object.assign(mark, { label, box }));
  }
  for (const mark of marks) {
    mark.isHidden = !mark.label && labelled.some(({ box }) => overlap(box, boxAround(mark.at, 0), 1));
  }
}

// How the marks with no label look at this zoom.
function smallLook(marks, zoom, isQuiet) {
  const nearness = Math.min(Math.max((zoom - FAR_ZOOM) / (NEAR_ZOOM - FAR_ZOOM), 0), 1);
  const scale = isQuiet ? QUIET_SCALE : FAR_SCALE + (1 - FAR_SCALE) * nearness;
  return { scale, hasSign: !isQuiet && marks.filter(({ look }) => look.sign).length <= MOST_SIGNS };
}

// Lay out all the marks for the present view. `state.marks` is then those that can be seen.
function arrangeMarks(state) {
  const { map } = state, size = map.getSize(), view = { left: 0, top: 0, right: size.x, bottom: size.y };
  const all = listMarks(state), inView = all.filter(({ box }) => overlap(box, view));
  const hasCallout = ({ feature, isChosen }) => feature.properties.callout && !isChosen;
  const plain = inView.filter((mark) => !hasCallout(mark));
  const isQuiet = state.colourings[state.colouring]?.isOfStations === false;
  giveLabels(plain, map.getZoom(), isQuiet ? 0 : Math.max(10, (size.x * size.y) / AREA_A_LABEL));
  // Words beside a gap could cover the reach of the chosen station.
  const mostCallouts = isQuiet || state.isChanged || state.find(state.chosen) ? 0 : size.x < 500 ? 2 : 3;
  placeCallouts(state.canvas, all.filter(hasCallout), mostCallouts, plain, view, state.covered());
  const small = smallLook(plain, map.getZoom(), isQuiet);
  for (const { feature, marker, look, label, isChosen, isHidden, callout } of all) {
    const mark = dressMark(marker.getElement(), look, feature.style, label, callout ? undefined : small);
    if (callout) mark.append(...calloutElements(feature, callout));
    Object.assign(mark.dataset, { id: feature.id, kind: feature.properties.kind });
    mark.hidden = Boolean(isHidden);
    mark.classList.toggle("is-chosen", isChosen);
    mark.classList.toggle("is-changed", Boolean(feature.properties.changed));
    marker.setZIndexOffset(isChosen ? 3000 : label ? 2000 : look.is_round ? 1000 : 0);
  }
  state.marks = inView.filter(({ isHidden }) => !isHidden);
}
