// Change stations, and ask for places on the map: by click or tap, by keyboard, or typed.

const NOT_YET = "The stations are still being sited. Change them once they are final.";
const BY_KEYS = " Or move the map with the arrow keys, and press Enter for the cross.";

const placing = {
  form: document.getElementById("placing"),
  // Is given each place as "lat, lon" while one is being asked for.
  take: null,

  start(words, take, finish) {
    const { form } = this;
    this.end();
    Object.assign(this, { take, finish, source: document.activeElement });
    form.querySelector("p").textContent = words + (stage.isStill ? "" : BY_KEYS);
    form.elements.finish.hidden = !finish;
    form.hidden = false;
    document.body.classList.add("is-placing");
    stage.setPlacing(true);
    if (stage.isStill) form.elements.place.focus();
    document.getElementById("stage").scrollIntoView({ block: "nearest" });
  },

  end() {
    if (!this.take) return;
    this.take = null;
    this.form.reset();
    this.form.hidden = true;
    document.body.classList.remove("is-placing");
    stage.showCorners([]);
    stage.setPlacing(false);
    if (this.source.closest("#panel")) this.source.focus({ preventScroll: true });
  },
};

function placeText(lat, lon) {
  return `${lat.toFixed(6)}, ${(((lon + 540) % 360) - 180).toFixed(6)}`;
}

function changeStation(message, source) {
  return change({ ...message, layout: stage.shown.layout }, source);
}

function askPlaceFor(words, message) {
  placing.start(words, (place) => {
    placing.end();
    changeStation({ ...message, place });
  });
}

function drawArea() {
  const corners = [];
  function take(place) {
    const corner = place.split(",").map(Number);
    if (corner.length !== 2 || !corner.every(Number.isFinite)) return showRefusal("Type a latitude and then a longitude, with a comma between.");
    clearRefusal();
    corners.push(corner);
    stage.showCorners(corners);
  }
  placing.start("Click each corner of the area, and then finish it.", take, () => {
    placing.end();
    change({ do: "DrawArea", corners });
  });
}

// `action` is a control's `data-edit`, and `station` the number of the station that it is for.
function edit(action, station, source) {
  clearRefusal();
  if (action === "area") return drawArea();
  if (!stage.shown?.canEdit) return showRefusal(NOT_YET, source);
  if (action === "add") askPlaceFor("Click where the new station goes.", { do: "AddStation" });
  if (action === "move") askPlaceFor(`Click where station ${station} goes.`, { do: "MoveStation", station });
  if (action === "pin") changeStation({ do: "PinStation", station, is_pinned: !stage.shown.pinned.includes(station) }, source);
  if (action !== "remove") return;
  // The control is about to go, and would take the focus with it.
  (source.closest("#panel details")?.firstElementChild ?? document.getElementById("map")).focus({ preventScroll: true });
  changeStation({ do: "RemoveStation", station });
}

placing.form.onsubmit = (event) => {
  const { place } = placing.form.elements, typed = place.value;
  event.preventDefault();
  place.value = "";
  placing.take(typed);
};
placing.form.elements.finish.onclick = () => placing.finish();
placing.form.elements.cancel.onclick = () => placing.end();
