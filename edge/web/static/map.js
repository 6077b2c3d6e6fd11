// The reviewer's map. Places are in µm, and at zoom z each is 2^z pixels.

import { keep, recall } from "./kept.js";
import { overlay } from "./map_overlay.js";
import { tileLayer } from "./map_tiles.js";
import { ask, pause } from "./requests.js";
import { showScale } from "./scale_bar.js";

const viewer = document.querySelector(".slide-map");
const [pane, bar, status, notes, more, openCell, findCell, outlines] = [
  ".map", ".scale-bar", "#map-status", "#map-notes", "#map-more", "#open-cell", "#find-cell", "[data-outlines]",
].map((part) => document.querySelector(part));
const [sentences, kinds, [coarsest, finest]] = ["sentences", "kinds", "zooms"].map((name) => JSON.parse(viewer.dataset[name]));

const CELL_ZOOM = 1;
// From here on a field is large enough to be aimed at. Farther out, a tap zooms in.
const FIELDS_OPEN_FROM_ZOOM = -2;
const FINGER_PX = 20;
const SETTLING_MS = 500; // As in viewer.js.
const CHECK_MS = 5000;
const RETRY_MS = 1000;

const say = (name, values) => sentences[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
const place = ([x, y]) => L.latLng(y, x);
const calm = matchMedia("(prefers-reduced-motion)").matches;
const map = L.map(pane, {
  crs: L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) }),
  maxZoom: finest + 1, zoomSnap: 0.25, zoomControl: false, attributionControl: false, doubleClickZoom: false,
  fadeAnimation: false, zoomAnimation: !calm, inertia: !calm, bounceAtZoomLimits: false,
});
const viewKey = `map ${viewer.dataset.slide}`;
let shown = null; // What the server gave, with its `tiles`, `drawn` overlay and `whole` bounds.
let trouble = {};
let settledAt = Infinity;

function report() {
  const said = [...(shown?.notes ?? []), trouble.damaged && say("damaged"), trouble.error, trouble.offline && document.body.dataset.offline];
  const text = [...new Set(said.filter(Boolean))].join(" ");
  if (notes.textContent !== text) notes.textContent = text;
  notes.hidden = !text;
  const [counts, chosen] = [shown?.drawn?.counts(), shown?.drawn?.chosen];
  const rank = shown?.points?.indexOf(chosen) + 1;
  let line = !shown ? say("loading") : !counts ? say("empty") : shown.drawn.bare ? say("hidden") : say(counts.shown < counts.all ? "some" : "every", counts);
  if (trouble.drafts) line = say("drawing");
  if (rank) line = `${say("chosen", { name: chosen.label ?? kinds[chosen.kind], rank, all: shown.points.length })} ${line}`;
  if (status.textContent !== line) status.textContent = line;
}

// Abnormal marks, then flags that nobody has marked, then the other marks.
function pointsOf({ flags, marks }) {
  const marked = marks.map(([id, x, y, label, abnormal]) => ({ id, x, y, label, abnormal }));
  const ids = new Set(marked.map(({ id }) => id));
  const flagged = flags.filter(([id]) => !ids.has(id)).map(([id, x, y, kind]) => ({ id, x, y, kind }));
  return [...marked.filter((mark) => mark.abnormal), ...flagged, ...marked.filter((mark) => !mark.abnormal)];
}

const addressOf = ({ id }) => viewer.dataset.cell.replace(/\/0\?/, `/${id}?`);

function choose(point) {
  shown.drawn.chosen = point;
  openCell.hidden = findCell.hidden = !point;
  if (point) openCell.href = addressOf(point);
  if (point) findCell.href = findCell.dataset.address.replace("/0/glass", `/${point.id}/glass`);
  shown.drawn.draw();
}

function remember() {
  if (shown?.drawn) keep(viewKey, { centre: map.getCenter(), zoom: map.getZoom(), id: shown.drawn.chosen?.id });
}

const showWhole = () => map.fitBounds(shown.whole, { padding: [16, 16], animate: false });

function display(toTarget) {
  const { address, parts, gaps, target } = shown;
  const whole = (shown.whole = L.latLngBounds(parts.flatMap((box) => [place(box), place(box.slice(2))])));
  const left = recall(viewKey);
  map.invalidateSize().options.minZoom = coarsest;
  map.options.minZoom = Math.max(coarsest, Math.min(map.getBoundsZoom(whole, false, [32, 32]), 0) - 1);
  if (toTarget && target.cell) map.setView(place(target.cell.slice(1)), CELL_ZOOM, { animate: false });
  else if (toTarget && target.field) map.fitBounds(target.field.map(place), { padding: [60, 60], animate: false });
  else if (left && whole.pad(0.5).contains(left.centre)) map.setView(left.centre, left.zoom, { animate: false });
  else showWhole();
  const options = { tileSize: Number(viewer.dataset.tilePx), bounds: whole, minZoom: coarsest, maxZoom: finest + 1, maxNativeZoom: finest };
  shown.tiles = tileLayer(address, options, (news) => {
    if (news.outdated) return shown?.address === address && load();
    const changed = Object.keys(news).some((key) => news[key] !== trouble[key]);
    if (changed) (Object.assign(trouble, news), report());
  }).addTo(map);
  shown.points = pointsOf(shown);
  shown.drawn = overlay(map, { points: shown.points, gaps, parts, field: target.field }, say);
  const [id, x, y] = target.cell ?? [];
  const wanted = toTarget && (id || target.field) ? id : left?.id;
  choose([...shown.points, id && { id, x, y }].find((point) => point && point.id === wanted));
  setBare(Boolean(recall("bare map")));
  for (const button of document.querySelectorAll("[data-step]")) button.disabled = !shown.points.length;
  settledAt = performance.now() + SETTLING_MS;
  bar.hidden = false;
  showScale(bar, 2 ** map.getZoom());
}

// The old map goes first: it may show fields that have since been withdrawn.
let loading = false;
async function load(toTarget = false) {
  if (loading) return;
  remember();
  shown?.tiles?.remove();
  shown?.drawn?.remove();
  [loading, shown, trouble, more.hidden, openCell.hidden, findCell.hidden, bar.hidden] = [true, null, {}, true, true, true, true];
  while (!shown) {
    report();
    try {
      [shown, trouble] = [await (await ask(viewer.dataset.contents)).json(), {}];
    } catch (error) {
      if (error.status === 401) return location.reload();
      trouble = { error: error.status === 503 ? "" : error.message };
      report();
      await pause(error.status === 503 ? RETRY_MS : CHECK_MS);
    }
  }
  loading = false;
  report();
  if (shown.parts.length) display(toTarget);
  report();
}

async function check() {
  if (!shown || document.hidden) return;
  const { address } = shown;
  try {
    const { latest } = await (await ask(address)).json();
    if (shown?.address === address && !latest) shown.drawn ? (more.hidden = false) : load();
  } catch (error) {
    if ([401, 409].includes(error.status) && shown?.address === address) load();
  }
}

function open(at) {
  if (!shown?.drawn || performance.now() < settledAt) return;
  const point = shown.drawn.pointAt(at, FINGER_PX);
  if (point) {
    choose(point);
    location.assign(addressOf(point));
  } else if (map.getZoom() >= FIELDS_OPEN_FROM_ZOOM) {
    location.assign(`${shown.address}/at?${new URLSearchParams({ x: at.lng, y: at.lat })}`);
  } else {
    settledAt = performance.now() + SETTLING_MS;
    map.setView(at, map.getZoom() + 2);
  }
}

function step(by) {
  const { points, drawn } = shown;
  const at = points.indexOf(drawn.chosen);
  const point = points.at(at < 0 ? Math.min(by, 0) : (at + by) % points.length);
  choose(point);
  map.setView(place([point.x, point.y]), Math.max(map.getZoom(), CELL_ZOOM), { animate: false });
  pane.focus();
  report();
}

function setBare(bare) {
  keep("bare map", (shown.drawn.bare = bare));
  outlines.ariaPressed = String(!bare);
  shown.drawn.draw();
  report();
}

const onPress = (selector, act) =>
  document.querySelectorAll(selector).forEach((button) => button.addEventListener("click", () => shown?.drawn && act(button.dataset)));
onPress("[data-zoom]", ({ zoom }) => map.setZoom(map.getZoom() + Number(zoom)));
onPress("[data-step]", ({ step: by }) => step(Number(by)));
onPress("[data-whole]", showWhole);
onPress("[data-outlines]", () => setBare(!shown.drawn.bare));
onPress("#map-more button", () => load());
map.on("click", ({ latlng }) => open(latlng));
map.on("moveend", () => {
  showScale(bar, 2 ** map.getZoom());
  if (!shown?.drawn) return;
  // The middle of the view stays over the slide, so that nobody gets lost in the dark.
  const [{ lat, lng }, { whole }] = [map.getCenter(), shown];
  const held = place([
    Math.max(whole.getWest(), Math.min(lng, whole.getEast())),
    Math.max(whole.getSouth(), Math.min(lat, whole.getNorth())),
  ]);
  if (map.project(held).distanceTo(map.project([lat, lng])) > 2) map.panTo(held);
  report();
});
pane.addEventListener("keydown", ({ key }) => {
  if (key.startsWith("Arrow")) pane.classList.add("keyed");
  if (key === "Enter" && shown?.drawn) open(map.getCenter());
  // Leaflet would take it for itself.
  if (key === "Escape") document.querySelector("[data-key=Escape]").click();
});
pane.addEventListener("pointerdown", () => pane.classList.remove("keyed"));
new ResizeObserver(() => map.invalidateSize()).observe(pane);
addEventListener("pagehide", remember);
addEventListener("pageshow", ({ persisted }) => persisted && load());
addEventListener("visibilitychange", check);

pane.focus({ focusVisible: false });
await load(performance.getEntriesByType("navigation")[0]?.type === "navigate");
for (;;) await pause(CHECK_MS).then(check);
