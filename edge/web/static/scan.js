// The scan page only watches: the scan runs in the server, and goes on when the page is closed.

import { ask, pause, restAfter, watch } from "./requests.js";
import { watchMap } from "./scan_map.js";
import { sound } from "./scan_tone.js";

const scan = document.querySelector(".scan");
const canvas = scan.querySelector("[data-live]");
const barcode = scan.querySelector("[data-barcode]");
const part = (id) => document.getElementById(id);

function say(id, text = "") {
  // Unchanged text is left alone, or a screen reader would repeat it.
  if (part(id) && part(id).textContent !== text) part(id).textContent = text;
}

// The page is not reloaded under someone who has typed within so long.
const TYPING_MS = 2000;
let typedAt = -TYPING_MS;
let sending = 0;

// A barcode reader types wherever the focus is, and its Enter would press whatever has it.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey) return;
  if (event.key === "Tab" && event.target === barcode && barcode.value && !barcode.closest(".asked")) {
    event.preventDefault(); // Some readers end with Tab.
    barcode.form.requestSubmit();
  }
  if (event.key.length !== 1 || event.key === " ") return;
  scan.querySelector("dialog[open]")?.close();
  // A stray key from long ago, which nobody can see, is no part of this barcode.
  if (!barcode.closest(".asked") && performance.now() - typedAt > 5 * TYPING_MS) barcode.value = "";
  typedAt = performance.now();
  barcode.focus();
});

barcode.form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!barcode.value.trim()) return;
  const body = new FormData(barcode.form);
  barcode.value = "";
  sending += 1;
  try {
    say("notice", (await (await ask(barcode.form.action, { method: "POST", body })).json()).notice);
  } catch (error) {
    say("notice", error.message);
  }
  sending -= 1;
});

const typing = () => sending || (barcode.value && performance.now() - typedAt < TYPING_MS);

// At the least. A warning to slow down is given for under a second.
const [SWEEPING_MS, AT_REST_MS, PROGRESS_MS] = [200, 1000, 700];
// An urgent warning of up to so many letters has room to be written large.
const LARGE_LETTERS = 32;
const stopButtons = scan.querySelectorAll("[data-stop]");

function show(status) {
  if (status.notice) say("notice", status.notice);
  for (const id of ["slide", "specimen", "advice", "guidance", "sharpness", "percent", "waiting", "failure"]) say(id, status[id]);
  for (const id of ["focus", "done"]) if (part(id)) part(id).value = status[id] ?? 0;
  scan.classList.toggle("waiting", Boolean(status.waiting));
  scan.classList.toggle("brief", status.advice?.length <= LARGE_LETTERS);
  warn(status.urgent, status.too_fast);
  scan.dispatchEvent(new CustomEvent("status", { detail: status }));
}

function warn(urgent, tooFast) {
  scan.classList.toggle("urgent", Boolean(urgent));
  if (urgent) sound(tooFast);
}

async function follow() {
  for (;;) {
    let response;
    try {
      const status = await (response = await ask(scan.dataset.status)).json();
      const busy = scan.querySelector("[aria-busy]") || typing();
      const changed = status.phase !== scan.dataset.phase || Boolean(status.motorised) !== "motorised" in scan.dataset;
      if (changed && !busy) return status.onward ? location.assign(status.onward) : location.reload();
      show(status);
    } catch (error) {
      say(canvas ? "advice" : "guidance", error.message);
      warn(false);
    }
    await restAfter(response, canvas ? SWEEPING_MS : AT_REST_MS);
  }
}

// What has not changed stays, so that its pictures are not fetched again and a tap on it holds.
function renew(parent, html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const old = [...parent.children];
  const wanted = [...fresh.children].map((child) => old.find((each) => each.isEqualNode(child)) ?? child);
  for (const child of old) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at] ?? null));
}

async function followProgress() {
  for (let response; ; ) {
    await restAfter(response, PROGRESS_MS);
    if (document.hidden) continue;
    try {
      const { version, parts } = await (response = await ask(`${scan.dataset.progress}?version=${scan.dataset.version}`)).json();
      for (const [id, html] of Object.entries(parts)) renew(part(id), html);
      scan.dataset.version = version;
    } catch {
      response = null; // The status says what is wrong.
    }
  }
}

let stopping = false;
// Until the rig has heard it. It goes round the form, which may be busy with something else.
async function stop() {
  if (stopping) return;
  stopping = true;
  for (;;) {
    try {
      await ask(stopButtons[0].formAction, { method: "POST", priority: "high" });
      break;
    } catch (error) {
      say("notice", `${stopButtons[0].dataset.stop} ${error.message}`);
      if (!error.mayPass) break;
      await pause(200);
    }
  }
  stopping = false;
}

for (const button of stopButtons) {
  // A finger that slips or lingers makes no click. A key makes only that.
  button.addEventListener("pointerdown", stop);
  button.addEventListener("click", (event) => (event.preventDefault(), stop()));
}
if (stopButtons.length) addEventListener("keydown", ({ key }) => key === "Escape" && stop());

if (canvas) {
  watch(canvas, "GET", () => {});
  watchMap(scan.querySelector("[data-map]"), "motorised" in scan.dataset);
}
follow();
followProgress();
