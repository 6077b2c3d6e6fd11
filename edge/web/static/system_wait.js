// Waiting through an update or a restart, during which the rig does not answer for a while.

import { ask, pause } from "./requests.js";

const { wait } = document.querySelector("[data-wait]").dataset;

for (let waiting = true; waiting; ) {
  await pause(2000);
  try {
    ({ waiting } = await (await ask(wait)).json());
  } catch (error) {
    waiting = error.mayPass ?? true;
  }
}
location.reload();
