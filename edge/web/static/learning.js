// Following a run of learning until it has ended.

import { ask, pause } from "./requests.js";

const state = document.querySelector("[data-state]");
const noAnswer = document.getElementById("no-answer");

while (state.querySelector("[data-running]")) {
  await pause(1000);
  try {
    state.innerHTML = (await (await ask(state.dataset.state)).json()).parts;
    noAnswer.hidden = true;
  } catch (error) {
    Object.assign(noAnswer, { textContent: error.message, hidden: false });
  }
}
