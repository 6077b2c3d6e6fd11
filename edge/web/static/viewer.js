// Zooming, panning and tapping a field, with a scale bar that stays true.

import { keep, recall } from "./kept.js";
import { showScale } from "./scale_bar.js";

const viewer = document.querySelector(".viewer");
const [pane, field, bar, chosen, aim] = [".pane", "svg", ".scale-bar", ".chosen", ".aim"].map(
  (part) => viewer.querySelector(part),
);
const { width, height } = field.viewBox.baseVal;
const umPerPx = Number(field.dataset.umPerPx);

const ZOOM_STEP = 1.6;
const MOST_SCREEN_PX_PER_UM = 14;
const CELL_VIEW_UM = 85; // A whole cell, and a little of its neighbours.
const FINGER_PX = 16;
const AIM_STEP_UM = 3;
// Longer than the gap within a double tap, whose second half would land on this page.
const SETTLING_MS = 500;

let scale = 0; // Screen pixels for each pixel of the field.
let settled = false;

function centre() {
  const [shown, whole] = [pane, field].map((part) => part.getBoundingClientRect());
  return [
    (shown.left + shown.width / 2 - whole.left) / scale,
    (shown.top + shown.height / 2 - whole.top) / scale,
  ];
}

function show(wanted, x, y) {
  const fit = Math.min(pane.clientWidth / width, pane.clientHeight / height);
  scale = Math.max(fit, Math.min(wanted, MOST_SCREEN_PX_PER_UM * umPerPx));
  Object.assign(field.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  pane.scrollTo(x * scale - pane.clientWidth / 2, y * scale - pane.clientHeight / 2);
  showScale(bar, scale / umPerPx);
}

// The zoom holds from one cell to the next, and each field is found as it was left.
const focus = () => (chosen ? [chosen.dataset.x, chosen.dataset.y] : centre());
for (const button of viewer.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => {
    show(scale * ZOOM_STEP ** button.dataset.zoom, ...focus());
    if (chosen) keep("cell zoom", scale / umPerPx);
  });
}
addEventListener("resize", () => show(scale, ...focus()));
if (chosen) {
  const usual = Math.min(pane.clientWidth, pane.clientHeight) / CELL_VIEW_UM;
  show((recall("cell zoom") ?? usual) * umPerPx, ...focus());
} else {
  show(...(recall(location.pathname) ?? [0, width / 2, height / 2]));
  addEventListener("pagehide", () => keep(location.pathname, [scale, ...centre()]));
}

const outlines = viewer.querySelector("[data-outlines]");
const outlinesKey = chosen ? "no pointer" : "no outlines";
function setBare(bare) {
  keep(outlinesKey, viewer.classList.toggle("bare", bare));
  outlines.ariaPressed = String(!bare);
}
setBare(Boolean(recall(outlinesKey)));
outlines.addEventListener("click", () => setBare(!recall(outlinesKey)));

// Nothing is marked or opened until the picture has been there to see.
function settle() {
  setTimeout(() => {
    settled = true;
    viewer.classList.add("settled");
    for (const button of document.querySelectorAll("[name=label]")) button.disabled = false;
  }, SETTLING_MS);
}
if (document.readyState === "complete") settle();
else addEventListener("load", settle);

function open(x, y, reach) {
  if (!(settled && viewer.dataset.tap && x >= 0 && y >= 0 && x < width && y < height)) return;
  const point = { x: Math.floor(x), y: Math.floor(y), reach: Math.round(reach) };
  location.assign(`${viewer.dataset.tap}?${new URLSearchParams(point)}`);
}

// A finger scrolls the pane by itself. A mouse drags it, and a drag is not a click on a cell.
let dragged = 0;
pane.addEventListener("pointerdown", () => (dragged = 0));
pane.addEventListener("pointermove", ({ pointerType, buttons, movementX, movementY }) => {
  if (pointerType !== "mouse" || !buttons) return;
  dragged += Math.abs(movementX) + Math.abs(movementY);
  pane.scrollBy(-movementX, -movementY);
});
pane.addEventListener("dragstart", (event) => event.preventDefault());
pane.addEventListener("click", (event) => {
  if (!event.detail) return; // Enter on an outline follows its link.
  event.preventDefault();
  const { left, top } = field.getBoundingClientRect();
  if (dragged <= 6) open((event.clientX - left) / scale, (event.clientY - top) / scale, FINGER_PX / scale);
});

// With no finger or mouse: the arrow keys move a pointer, and Enter takes what it points at.
const aiming = viewer.querySelector("[data-aim]");
let aimed = null;
function aimAt(point) {
  aimed = point && [Math.max(0, Math.min(point[0], width - 1)), Math.max(0, Math.min(point[1], height - 1))];
  aiming.ariaPressed = String(viewer.classList.toggle("aiming", Boolean(aimed)));
  if (!aimed) return;
  aim.setAttribute("transform", `translate(${aimed})`);
  show(scale, ...aimed);
  pane.focus();
}
aiming?.addEventListener("click", () => aimAt(aimed ? null : centre()));
pane.addEventListener("keydown", (event) => {
  const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!aimed || !(way || ["Enter", "Escape"].includes(event.key))) return;
  event.preventDefault();
  const step = ((event.shiftKey ? 10 : 1) * AIM_STEP_UM) / umPerPx;
  if (event.key === "Enter") open(...aimed, 0);
  else aimAt(way ? aimed.map((at, axis) => at + way[axis] * step) : null);
});
