// Files that are dropped on the page or chosen. One that lands on a slot gets that slot's role.

const MOST_UPLOAD_BYTES = Number(document.body.dataset.mostUploadBytes);
let uploading = null;

// fetch cannot tell how much of a file has been sent.
function upload(batch, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = (uploading = Object.assign(new XMLHttpRequest(), { responseType: "json" }));
    request.open("PUT", `/api/uploads/${batch}?${new URLSearchParams({ name: file.name })}`);
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onload = () => (request.status === 200 ? resolve() : reject(new Error(request.response?.refused ?? GONE)));
    request.onerror = () => reject(new Error(`${file.name} could not be copied. If it is a folder, drop the files in it. Otherwise check that the disk has room and that the app is running.`));
    request.onabort = () => reject(new DOMException("Stopped", "AbortError"));
    request.send(file);
  });
}

function bring(files, role, source) {
  if (!files.length) return;
  const batch = crypto.randomUUID().replaceAll("-", ""), allBytes = sum(files.map(({ size }) => size));
  async function send() {
    const large = files.find(({ size }) => size > MOST_UPLOAD_BYTES);
    if (large) throw new Error(`${large.name} is over the limit of ${MOST_UPLOAD_BYTES / 1e9} GB for one file. Compress it, or split it.`);
    let sentBytes = 0;
    for (const file of files) {
      await upload(batch, file, (bytes) => status.progress({ step: `Copying ${file.name}`, share: (sentBytes + bytes) / allBytes }));
      sentBytes += file.size;
    }
    return { do: "Bring", batch, role: role || null };
  }
  if (!role) ask({ step: "data" });
  change(send, source);
}

function pick(role, source) {
  const picker = document.getElementById("picker");
  Object.assign(picker, { wanted: { role, source } }).click();
}

document.getElementById("picker").onchange = ({ target: picker }) => {
  bring([...picker.files], picker.wanted?.role, picker.wanted?.source);
  Object.assign(picker, { value: "", wanted: null });
};

function markDropTarget(target) {
  document.querySelector(".is-drop-target")?.classList.remove("is-drop-target");
  target?.classList.add("is-drop-target");
}

// With a plan in hand, a wrong guess at a file's role would put that plan away.
async function dropped(files, slot) {
  if (slot || document.body.dataset.hasTrips !== "true") return bring(files, slot?.dataset.role, slot);
  const roles = { "Pickups for a new plan": "new", "More pickups": "trips", "Today's stands": "existing", Districts: "districts", Streets: "streets", Zones: "zones", Landmarks: "landmarks", "Places that must have a station": "must_serve" };
  const role = await answerTo(`What is in ${files.length > 1 ? `these ${files.length} files` : files[0].name}?`, roles);
  if (role) bring(files, role === "new" ? null : role);
}

const slotUnder = ({ target }) => target.closest?.("[data-role]");
const hasFiles = ({ dataTransfer }) => dataTransfer?.types.includes("Files");

document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  markDropTarget(slotUnder(event) ?? document.getElementById("stage"));
});
document.addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || markDropTarget(null));
document.addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  markDropTarget(null);
  dropped([...event.dataTransfer.files], slotUnder(event));
});
