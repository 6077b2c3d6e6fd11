// The scan page only watches: the scan runs in the server, and goes on when the page is closed.

import { ask, pause, watch } from "./requests.js";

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

async function follow() {
  for (;;) {
    try {
      const status = await (await ask(`${scan.dataset.status}?version=${scan.dataset.version}`)).json();
      const busy = scan.querySelector("[aria-busy]") || typing();
      if (status.phase !== scan.dataset.phase && !busy) return location.reload();
      for (const [id, html] of Object.entries(status.parts ?? {})) part(id).innerHTML = html;
      scan.dataset.version = status.version ?? scan.dataset.version;
      if (status.notice) say("notice", status.notice);
      for (const id of ["slide", "specimen", "advice", "guidance", "sharpness"]) say(id, status[id]);
      scan.dispatchEvent(new CustomEvent("status", { detail: status }));
      if (canvas) part("focus").value = status.focus ?? 0;
    } catch (error) {
      say(canvas ? "advice" : "guidance", error.message);
    }
    await pause(canvas ? 300 : 1000);
  }
}

if (canvas) watch(canvas, "GET", () => {});
follow();
