// The stage's buttons. A tap during a move is dropped, so that none is left to run after Stop.

import { ask, pause } from "./requests.js";

const page = document.querySelector(".jogging");
const [said, place, stop, replace] = ["said", "place", "stop", "replace"].map((id) => document.getElementById(id));
// The action that is under way.
let current = null;

function say(text, failed) {
  Object.assign(said, { textContent: text, hidden: !text, className: failed ? "note bad" : "note" });
}

const post = async (url, body) => (await ask(url, { method: "POST", body })).json();

async function act({ act: url, axis, way }) {
  const stride = page.querySelector("[name=stride]:checked").dataset;
  const body = new URLSearchParams(axis ? { [axis]: way * (axis === "z" ? stride.focus : stride.across) } : {});
  say("");
  page.classList.add("moving");
  try {
    const answer = await post(url, body);
    place.textContent = answer.place;
    for (const button of page.querySelectorAll("[data-needs-middle]")) button.disabled = !answer.has_middle;
    say(answer.said, answer.failed);
  } catch (error) {
    say(error.message, true);
  }
  page.classList.remove("moving");
  current = null;
}

// Stop may overtake the move that it is meant for, so it is repeated until that has ended.
async function halt() {
  const meant = current;
  do {
    await post(stop.dataset.stop).then(
      (answer) => meant || say(answer.said),
      (error) => say(error.message, true),
    );
    await pause(100);
  } while (meant && current === meant);
}

page.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-act]");
  if (!button || current) return;
  const start = () => (current ??= act(button.dataset));
  if (!("confirm" in button.dataset) || page.querySelector("[data-needs-middle]").disabled) return start();
  replace.returnValue = "";
  replace.onclose = () => replace.returnValue === "lose" && start();
  replace.showModal();
});
// A finger that slips or lingers makes no click. A key makes only that.
stop.addEventListener("pointerdown", halt);
stop.addEventListener("click", ({ detail }) => detail || halt());
addEventListener("keydown", ({ key }) => key === "Escape" && !replace.open && halt());
