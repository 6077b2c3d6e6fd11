// Find on the glass. Each answer brings a picture together with what is drawn on it.

import { ask, pause } from "./requests.js";

const LOOK_EVERY_MS = 100;
// An older picture would pass for a live one.
const STALE_MS = 3000;
// The arrow's length, as a share of the picture's shorter side.
const ARROW_SHARE = 0.3;

const page = document.querySelector(".glass");
const [live, ring, arrow, distance, reading, again, notice, words, drive, stop] =
  "live ring arrow distance reading again notice words drive stop".split(" ").map((id) => document.getElementById(id));
const [picture, objective] = [live.querySelector("image"), page.querySelector("[name=objective]")];
let token = null;
let round = 0; // Each start ends the one before it.
let starting = Promise.resolve();
let sending = null; // A tap during it is dropped, so that none is left to run after Stop.
let driving = false;
let refusal = "";
let stale;

const post = async (url, fields = {}, more = {}) =>
  (await ask(url, { method: "POST", body: new URLSearchParams(fields), ...more })).json();

function write(element, text) {
  if (element.textContent !== text) element.textContent = text; // A screen reader says each change.
}

function draw(view) {
  const [width, height] = view.size ?? [];
  page.dataset.step = view.step;
  page.classList.toggle("moving", (driving = Boolean(view.driving)));
  write(words, view.words);
  write(distance, view.distance ?? "");
  write(notice, refusal || view.notice || "");
  notice.hidden = !notice.textContent;
  reading.hidden = !(view.read < 1);
  reading.querySelector("progress").value = view.read ?? 0;
  again.hidden = view.step !== "ended";
  if (drive) drive.disabled = driving || !view.size;
  for (const button of page.querySelectorAll("[data-z]")) button.disabled = driving;
  if (!view.picture) return picture.removeAttribute("href");
  live.setAttribute("viewBox", `0 0 ${width} ${height}`);
  picture.setAttribute("href", view.picture);
  if (!view.away) return;
  const [x, y] = view.away;
  const degrees = (Math.atan2(y, x) * 180) / Math.PI;
  const length = ARROW_SHARE * Math.min(width, height);
  document.getElementById("stored").setAttribute("transform", `rotate(${90 * Math.round(view.degrees / 90)})`);
  ring.setAttribute("transform", `translate(${width / 2 + x} ${height / 2 + y})`);
  arrow.setAttribute("transform", `translate(${width / 2} ${height / 2}) rotate(${degrees}) scale(${length})`);
}

async function search() {
  const mine = ++round;
  [token, refusal] = [null, ""];
  clearTimeout(stale);
  draw({ step: "starting", words: page.dataset.putOn });
  try {
    // One after another, so that the last objective chosen is the one in use.
    starting = starting.catch(() => {}).then(() => post(page.dataset.start, objective ? { objective: objective.value } : {}));
    const own = (await starting).token;
    while (mine === round) {
      token = own;
      if (!document.hidden) {
        const view = await post(page.dataset.look, { token });
        if (mine !== round) return;
        draw(view);
      }
      clearTimeout(stale);
      stale = setTimeout(() => draw({ step: "stale", words: document.body.dataset.offline, driving }), STALE_MS);
      await pause(LOOK_EVERY_MS);
    }
  } catch (error) {
    if (mine !== round) return;
    clearTimeout(stale);
    draw({ step: "ended", words: error.message });
  }
}

async function send(url, fields) {
  refusal = "";
  try {
    const answer = await post(url, fields);
    if (answer.failed) refusal = answer.said;
  } catch (error) {
    refusal = error.message;
  }
  sending = null;
}

// Stop may overtake the tap that it is meant for, so it is repeated once that has been answered.
async function halt() {
  for (const wait of [null, sending]) {
    await wait;
    await post(page.dataset.stop).catch((error) => (refusal = error.message));
  }
}

page.addEventListener("click", ({ target }) => {
  const { post: url, z } = target.closest("[data-post]")?.dataset ?? {};
  if (url) sending ??= send(url, z ? { z } : { token });
});
live.addEventListener("click", ({ clientX, clientY }) => {
  if (!live.dataset.push || !picture.hasAttribute("href")) return;
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(live.getScreenCTM().inverse());
  const { width, height } = live.viewBox.baseVal;
  sending ??= send(live.dataset.push, { x: x - width / 2, y: y - height / 2 });
});
again.addEventListener("click", search);
objective?.addEventListener("change", () => {
  // A reload and the next cell keep the choice.
  const chosen = (address) => {
    const url = new URL(address);
    url.searchParams.set("objective", objective.value);
    return url;
  };
  history.replaceState(null, "", chosen(location.href));
  for (const link of document.querySelectorAll(".bar a[data-key^=Arrow]")) link.href = chosen(link.href);
  search();
});
// A finger that slips or lingers makes no click. A key makes only that.
stop?.addEventListener("pointerdown", halt);
stop?.addEventListener("click", ({ detail }) => detail || halt());
// Escape leaves the page, unless the stage is moving.
addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Escape" || !(driving || sending)) return;
    event.preventDefault();
    halt();
  },
  true,
);
addEventListener("pagehide", () => {
  round++;
  if (token && drive) post(page.dataset.stop, { token }, { keepalive: true }).catch(() => {});
});
addEventListener("pageshow", ({ persisted }) => persisted && search());
page.dataset.putOn = words.textContent;
search();
