// Following work in the background, filling in the rig's health, and waiting for an archive's disk.

import { ask, pause } from "./requests.js";

const answer = async (url) => (await ask(url)).json();

async function follow(card) {
  const [bar, trouble] = card.querySelectorAll("progress, [role=alert]");
  for (;;) {
    try {
      const { running, share } = await answer(card.dataset.chore);
      if (!running) return location.replace(location.pathname);
      if (share) bar.value = share;
      trouble.hidden = true;
    } catch (error) {
      Object.assign(trouble, { textContent: error.message, hidden: false });
    }
    await pause(500);
  }
}

async function examine(place) {
  try {
    place.innerHTML = (await answer(place.dataset.health)).parts;
  } catch (error) {
    place.textContent = error.message;
  }
}

async function awaitDisk(form) {
  while (!(await answer(form.dataset.awaitDisk).catch(() => ({}))).ready) await pause(2000);
  form.requestSubmit();
}

document.querySelectorAll("[data-chore]").forEach(follow);
document.querySelectorAll("[data-health]").forEach(examine);
document.querySelectorAll("[data-await-disk]").forEach(awaitDisk);
