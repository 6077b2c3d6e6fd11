// The scan page only watches: the scan runs in the server, and goes on when the page is closed.

import { ask, pause, watch } from "./requests.js";

const scan = document.querySelector(".scan");
const canvas = scan.querySelector("[data-live]");
const part = (id) => document.getElementById(id);

function say(id, text = "") {
  // Unchanged text is left alone, or a screen reader would repeat it.
  if (part(id) && part(id).textContent !== text) part(id).textContent = text;
}

async function follow() {
  for (;;) {
    try {
      const status = await (await ask(`${scan.dataset.status}?fields=${scan.dataset.fields}`)).json();
      const leaving = scan.querySelector("[aria-busy]");
      if (status.phase !== scan.dataset.phase && !leaving) return location.reload();
      if (status.parts) part("progress").innerHTML = status.parts;
      scan.dataset.fields = status.fields;
      for (const id of ["advice", "guidance", "sharpness"]) say(id, status[id]);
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
