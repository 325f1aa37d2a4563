// Talk to the server: post changes one after another, and then ask for the view of the open step.

const GONE = "The app has stopped. Start it again, and open the address that it prints. Your work is kept.";
// While a slider moves, each of its values gets this long to show a first answer.
const PATIENCE_MS = 700;
const otherTabs = new BroadcastChannel("geodbscan");

// The request for the view that is under way, and a promise of its first map.
let viewing = { controller: new AbortController(), firstMap: Promise.resolve() };
let changes = Promise.resolve(), waitingChanges = 0;

// What the address says that this tab shows. See `Asked` in answers.py.
function asked() {
  return { step: "data", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

function ask(values) {
  location.hash = new URLSearchParams(values);
}

async function* messagesOf(response) {
  if (response.status === 403) throw new Error(GONE);
  if (!response.ok) return yield await response.json();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pieces = [];
  for (let read; !(read = await reader.read()).done; ) {
    const [first, ...others] = read.value.split("\n");
    pieces.push(first);
    for (const next of others) {
      yield JSON.parse(pieces.join(""));
      pieces = [next];
    }
  }
}

// Show the open step. A newer call takes the place of one that is under way.
async function refresh() {
  viewing.controller.abort();
  const controller = new AbortController(), { signal } = controller;
  let drewMap;
  viewing = { controller, firstMap: new Promise((resolve) => (drewMap = resolve)) };
  setTimeout(drewMap, PATIENCE_MS);
  status.working();
  try {
    const query = new URLSearchParams({ ...asked(), still: stage.isStill });
    for await (const message of messagesOf(await fetch(`/api/view?${query}`, { signal }))) {
      if (signal.aborted) return;
      if ("share" in message) status.progress(message);
      if (message.html) showPanel(message);
      if (message.map) await stage.show(message.map, message.step).then(drewMap);
      if (signal.aborted) return;
      // Another tab has changed the plan, or has pressed Stop.
      if (message.end === "cancelled") return status.stopped();
      if (message.end) return slide.isWaiting || status.done();
    }
    throw new Error(GONE);
  } catch (fault) {
    if (!signal.aborted) status.failed(fault);
  } finally {
    drewMap();
  }
}

// Ask for a change, once those before it are made. A refusal is shown beside `source`.
// `make` may be a function that does some work first, and gives the change. Resolves to whether it was made.
function change(make, source) {
  viewing.controller.abort();
  clearRefusal();
  status.working();
  holdsValues = true;
  waitingChanges += 1;
  changes = changes.then(async () => {
    let isMade = false;
    try {
      const body = JSON.stringify(typeof make === "function" ? await make() : make);
      isMade = await follow(await fetch("/api/change", { method: "POST", body }));
    } catch (fault) {
      if (fault.name !== "AbortError") showRefusal(fault instanceof TypeError ? GONE : fault.message, source);
    }
    waitingChanges -= 1;
    if (isMade) otherTabs.postMessage("changed");
    if (!waitingChanges) {
      holdsValues = slide.isWaiting;
      refresh();
    }
    return isMade;
  });
  return changes;
}

async function follow(response) {
  for await (const message of messagesOf(response)) {
    if ("share" in message) status.progress(message);
    if (message.refused) throw new Error(message.refused);
    if (message.end) return message.end === "done";
  }
  throw new Error(GONE);
}

// Send a slider's values no faster than the map can follow, and always its last one.
const slide = {
  isWaiting: false,
  async to(message, source) {
    Object.assign(this, { message });
    holdsValues = true;
    status.working();
    if (this.isWaiting) return;
    this.isWaiting = true;
    await changes;
    await viewing.firstMap;
    this.isWaiting = false;
    change(this.message, source);
  },
};
