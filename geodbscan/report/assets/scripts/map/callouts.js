// The first few places in view that have a callout are named beside the trips, on a line.

// Where the end of a line is tried, in pixels to either side of its place and below it.
const LEADER_ACROSS = [14, 36, 60, 90, 125, 165], LEADER_DOWN = [0, -28, 28, -64, 64, -110, 110, -170, 170];
const CALLOUT_LINE_PX = 16;
// A line this long is as bad as words that lie wholly on trips. One that slants counts for more.
const COSTLY_LEADER_PX = 1500, SLANT_COST = 1.4;
// The zoom buttons, in the map's top left corner, and the room for the scale and the credits.
const ZOOM_BUTTONS = { left: 0, top: 0, right: 50, bottom: 80 }, FOOT_PX = 30;

const calloutPen = Object.assign(element("canvas", "").getContext("2d"), { font: "700 12.5px system-ui, sans-serif" });

// The line and the words, to go inside a mark.
function calloutElements(feature, { across, down }) {
  const line = element("span", "plan-leader"), words = element("span", "plan-callout", feature.properties.callout.join("\n"));
  line.style.width = `${Math.hypot(across, down) - DOT_PX / 2}px`;
  line.style.transform = `rotate(${Math.atan2(down, across)}rad) translateX(${DOT_PX / 2}px)`;
  words.style.transform = `translate(${across}px, ${down}px) translate(${across < 0 ? -100 : 0}%, -50%)`;
  return [line, words];
}

// Small boxes along a line, which tell what it crosses.
function boxesAlong({ x, y }, across, down) {
  const count = Math.ceil(Math.hypot(across, down) / DOT_PX);
  return Array.from({ length: count }, (_, i) => boxAround({ x: x + (across * (i + 1)) / count, y: y + (down * (i + 1)) / count }, 3));
}

// The place for a mark's words that covers fewest trips, on a short line that crosses no label.
function bestCallout({ feature, at }, canvas, taken, labels, view) {
  const lines = feature.properties.callout, width = Math.max(...lines.map((line) => calloutPen.measureText(line).width)) + 10;
  const choices = LEADER_ACROSS.flatMap((length) => [-1, 1].flatMap((side) => LEADER_DOWN.map((down) => {
    const box = boxAround({ x: at.x + side * (length + width / 2), y: at.y + down }, width, lines.length * CALLOUT_LINE_PX);
    return { across: side * length, down, box, line: boxesAlong(at, side * length, down) };
  })));
  const isInView = ({ left, top, right, bottom }) => left > 0 && top > 0 && right < view.right && bottom < view.bottom - FOOT_PX;
  const isClear = (box, others) => !others.some((other) => overlap(box, other));
  const free = choices.filter(({ box, line }) => isInView(box) && isClear(box, taken) && line.every((part) => isClear(part, labels)));
  const cost = ({ box, across, down }) => (canvas?.inkIn(box) ?? 0) + (Math.abs(across) + SLANT_COST * Math.abs(down)) / COSTLY_LEADER_PX;
  return free.map((choice) => ({ ...choice, cost: cost(choice) })).sort((a, b) => a.cost - b.cost)[0];
}

// One whose words fit nowhere shows its label. The others wait until the map is closer, or elsewhere.
function placeCallouts(canvas, marks, most, others, view, covered) {
  const named = marks.filter(({ box }) => overlap(box, view)).slice(0, most);
  const taken = [ZOOM_BUTTONS, covered ?? ZOOM_BUTTONS, ...[...others, ...named].map(({ box }) => box)];
  const labels = others.filter(({ label }) => label).map(({ box }) => box);
  for (const mark of marks) mark.isHidden = !named.includes(mark);
  for (const mark of named) {
    mark.callout = bestCallout(mark, canvas, taken, labels, view);
    if (!mark.callout) {
      Object.assign(mark, { label: mark.feature.properties.label, box: boxAround(mark.at, LABEL_PX) });
      continue;
    }
    for (const boxes of [taken, labels]) boxes.push(mark.callout.box, ...mark.callout.line);
  }
}
