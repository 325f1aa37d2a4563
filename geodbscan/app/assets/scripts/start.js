// Start with the live map if Leaflet comes, and with a picture if it does not.

// A network that neither answers nor refuses gets this long. Leaflet may still come later.
const LEAFLET_WAIT_MS = 2500;
let stage = null;

function useStage(chosen) {
  stage = chosen;
  document.getElementById("picture").hidden = !stage.isStill;
  document.body.classList.toggle("is-still", stage.isStill);
  refresh();
}

// The cookie has the token from now on, and an address is easily passed on by mistake.
history.replaceState(null, "", `/${location.hash}`);
const waiting = setTimeout(() => useStage(new StillStage()), LEAFLET_WAIT_MS);
loadLeaflet(...JSON.parse(document.body.dataset.leaflet)).then((isLoaded) => {
  clearTimeout(waiting);
  if (isLoaded || !stage) useStage(isLoaded ? startLiveMap() : new StillStage());
});

// A change that is under way ends with a view of whatever step is open by then.
const refreshIfIdle = () => stage && !waitingChanges && refresh();
addEventListener("hashchange", () => {
  placing.end();
  refreshIfIdle();
});
otherTabs.onmessage = () => (document.hidden ? document.addEventListener("visibilitychange", refreshIfIdle, { once: true }) : refreshIfIdle());
// An upload would be cut short.
addEventListener("beforeunload", (event) => uploading && uploading.readyState % XMLHttpRequest.DONE && event.preventDefault());
