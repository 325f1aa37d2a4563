// The map's side of the window. `LiveStage` in live.js draws on Leaflet, and this draws a picture.

class Stage {
  // The map's message that is on show, or null.
  shown = null;

  async show(map, step) {
    this.shown = map;
    await this.draw(map, step);
    document.body.dataset.map = map.isFirst ? "first" : "whole";
    document.dispatchEvent(new Event("app:drawn"));
  }

  // What is on show no longer answers what was asked.
  outdate(isEmpty) {
    if (this.shown) this.shown.canEdit = false;
    document.body.dataset.map = isEmpty || !this.shown ? "none" : "outdated";
  }
}

class StillStage extends Stage {
  isStill = true;
  frame = document.getElementById("picture");

  constructor() {
    super();
    this.frame.hidden = false;
    this.frame.onclick = (event) => placing.take && event.target.closest(".still > .scene") && placing.take(this.placeAt(event));
  }

  get scene() {
    return this.frame.querySelector(".still > .scene");
  }

  // West, south, east and north.
  get box() {
    const [south, west, north, east] = this.shown.box;
    return [west, south, east, north];
  }

  draw({ html, areas }) {
    this.frame.innerHTML = html;
    const polygons = (areas?.features ?? []).flatMap(({ geometry }) => (geometry.type === "Polygon" ? [geometry.coordinates] : geometry.coordinates));
    for (const [outline] of polygons) this.outline(outline.map(([lon, lat]) => [lat, lon]), "kept-clear");
  }

  placeAt({ clientX, clientY }) {
    const { width, height } = this.scene.viewBox.baseVal, [west, south, east, north] = this.box;
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.scene.getScreenCTM().inverse());
    return placeText(north - (y / height) * (north - south), west + (x / width) * (east - west));
  }

  outline(corners, className) {
    const { width, height } = this.scene.viewBox.baseVal, [west, south, east, north] = this.box;
    const points = corners.map(([lat, lon]) => [(width * (((lon - west + 540) % 360) - 180)) / (east - west), (height * (north - lat)) / (north - south)]);
    const shape = this.scene.appendChild(document.createElementNS(this.scene.namespaceURI, "polygon"));
    shape.setAttribute("points", points.join(" "));
    shape.setAttribute("class", className);
  }

  showCorners(corners) {
    this.frame.querySelector(".drawn")?.remove();
    if (corners.length) this.outline(corners, "kept-clear drawn");
  }

  // A picture cannot do these.
  setPlacing() {}
  goTo() {}
  colourBy() {}
}
