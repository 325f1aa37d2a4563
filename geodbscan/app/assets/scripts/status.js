// Say what the app is doing, and why a change was refused.

// Quicker work shows no progress, which would only flicker.
const QUIET_MS = 350;

const status = {
  bar: document.getElementById("status"),

  set(text, { share, isWorking = false, canGoOn = false } = {}) {
    const { bar } = this, progress = bar.querySelector("progress");
    bar.querySelector("p").textContent = text;
    if (share) progress.value = share;
    else progress.removeAttribute("value");
    progress.hidden = bar.querySelector("#stop").hidden = !isWorking;
    bar.querySelector("#go-on").hidden = !canGoOn;
  },

  working() {
    document.body.dataset.state = "working";
    this.set("Working", { isWorking: true });
    this.timer ??= setTimeout(() => (this.bar.hidden = false), QUIET_MS);
  },

  progress({ step, share }) {
    this.set(step || "Working", { share, isWorking: true });
  },

  settle(state, text) {
    this.timer = clearTimeout(this.timer);
    document.body.dataset.state = state;
    this.set(text, { canGoOn: Boolean(text) });
    this.bar.hidden = !text;
  },

  done() {
    this.settle("done", "");
  },

  stopped() {
    this.settle("stopped", "Stopped. What is greyed is not final.");
  },

  failed(fault) {
    console.error(fault);
    this.settle("stopped", GONE);
  },
};

function stop() {
  viewing.controller.abort();
  uploading?.abort();
  fetch("/api/stop", { method: "POST" }).catch(() => {});
  status.stopped();
}

// Ask in a dialog. `choices` has each button's answer by its words. Resolves to "" for Cancel.
function answerTo(question, choices) {
  const dialog = document.getElementById("question");
  const buttons = Object.entries({ Cancel: "", ...choices }).map(([words, value]) => Object.assign(element("button", value === "yes" ? "danger" : "", words), { value }));
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".buttons").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

function clearRefusal() {
  document.getElementById("refusal")?.remove();
}

// The server's own markup never has this note, so it is put back after each new panel.
let refusal = null;

function showRefusal(text, source) {
  const note = Object.assign(element("p", "problem", text), { id: "refusal", role: "alert" });
  refusal = { note, homeId: source?.closest("#panel :is(.field, li, details, div)[id]")?.id };
  placeRefusal();
  note.scrollIntoView({ block: "nearest" });
}

// It goes in the field that it is about, or over the map if that is where the change was made.
function placeRefusal() {
  const home = document.getElementById(refusal.homeId) ?? document.getElementById("stage");
  if (refusal.note.parentElement !== home) home.append(refusal.note);
}

let shownStep = null, shownProblem = "";
// The id of what is to take the place of a control that has the focus.
let wantedFocus = null;

function showPanel({ html, step, undo, redo, isEmpty, hasProblem, hasTrips }) {
  const hasRefusal = refusal?.note.isConnected && step === shownStep;
  if (step !== shownStep) clearRefusal();
  showHtml(html, step !== shownStep);
  if (hasRefusal) placeRefusal();
  shownStep = document.body.dataset.step = step;
  document.title = `${document.querySelector("#panel h2").textContent} \u2013 geodbscan`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.step === step ? "step" : null;
  for (const [id, action] of Object.entries({ undo, redo })) {
    const control = document.getElementById(id);
    Object.assign(control, { ariaDisabled: String(action === null), title: action ? `${control.textContent} ${action}` : "" });
  }
  if (wantedFocus && document.activeElement === document.body) (document.getElementById(wantedFocus) ?? document.querySelector("nav [aria-current]")).focus();
  wantedFocus = null;
  document.body.dataset.hasTrips = hasTrips;
  if (isEmpty || hasProblem) stage.outdate(isEmpty);
  const problem = document.getElementById("problem");
  if (problem && problem.textContent !== shownProblem) problem.scrollIntoView({ block: "nearest" });
  shownProblem = problem?.textContent ?? "";
}
