// What a slide's pages share: brightness, the reviewer's place, and what has been in view.

import { keep, recall } from "./kept.js";
import { ask } from "./requests.js";

const BRIGHTNESSES = [0.8, 1, 1.3, 1.7, 2.3];
const USUAL = BRIGHTNESSES.indexOf(1);

function brighten(steps) {
  const level = Math.max(0, Math.min((recall("brightness") ?? USUAL) + steps, BRIGHTNESSES.length - 1));
  keep("brightness", level);
  document.documentElement.style.setProperty("--brightness", BRIGHTNESSES[level]);
  for (const button of document.querySelectorAll("[data-brighten]")) {
    button.classList.toggle("changed", Math.sign(level - USUAL) === Number(button.dataset.brighten));
  }
}

brighten(0);
for (const button of document.querySelectorAll("[data-brighten]")) {
  button.addEventListener("click", () => brighten(Number(button.dataset.brighten)));
}

// Coming back from a cell or a field, a gallery is scrolled as it was left.
const place = `scroll ${location.pathname}${location.search}`;
if (document.querySelector(".gallery:not(.graver)")) {
  if (/\/(cells|fields)\/|cluster=/.test(document.referrer)) scrollTo(0, recall(place) ?? 0);
  addEventListener("pagehide", () => keep(place, scrollY));
}

// NILM without the glass needs these pictures to have been in view, and not just on the page.
const screen = document.querySelector("[data-shown]");
if (screen) {
  const { shown, token } = screen.dataset;
  const pictures = [...screen.querySelectorAll(screen.matches(".wide") ? ".gap img" : ".tile img")];
  const seen = new Set(recall(`seen ${token}`));
  const report = () => {
    keep(`seen ${token}`, [...seen]);
    if (!pictures.every((picture) => seen.has(picture.src))) return;
    watcher.disconnect();
    keep(`seen ${token}`, []);
    const body = new URLSearchParams({ token });
    ask(shown, { method: "POST", body, keepalive: true }).catch(() => {});
  };
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, intersectionRatio } of entries) if (intersectionRatio >= 0.5) seen.add(target.src);
      report();
    },
    { threshold: 0.5 },
  );
  for (const picture of pictures) {
    if (picture.complete && picture.naturalWidth) watcher.observe(picture);
    else picture.addEventListener("load", () => watcher.observe(picture));
  }
}
