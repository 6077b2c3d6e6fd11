// Keyboard shortcuts, and telling them from a barcode reader, which types faster than a person.

const BURST_MS = 90;
// A key that marks a cell waits longer, for the slowest readers.
const MARKING_MS = 250;
const SHORTEST_BARCODE = 2;

const barcode = document.querySelector("[data-barcode]");
const search = barcode?.type === "search" ? barcode : null;
let burst = ""; // What has been typed since the last pause.
let typedAt = -Infinity;
let replaced = false; // Whether typing has already taken the place of the last search.
let waiting;

const shortcut = (key) =>
  [...document.querySelectorAll("[data-key]")].find((control) =>
    control.dataset.key.toLowerCase().split(" ").includes(key.toLowerCase()),
  );

// A reader ends with Enter or Tab, which would press or leave whatever has the focus.
function endScan(event, scanned, typing) {
  if (!typing || typing === search) event.preventDefault();
  if (!typing || typing !== search) return;
  if (!replaced) search.value = scanned;
  search.form.requestSubmit();
}

function press(event, quietMs) {
  const control = shortcut(event.key);
  if (!control) return;
  event.preventDefault();
  // A key held down must not label cells that the reviewer has not seen.
  if (event.repeat && control.type === "submit") return;
  if (event.key.length > 1 || event.repeat) control.click();
  else if (!control.disabled) {
    const needed = control.type === "submit" ? MARKING_MS : BURST_MS;
    if (quietMs >= needed) waiting = setTimeout(() => control.click(), needed);
  }
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (event.target.type === "range" && event.key.startsWith("Arrow")) return;
  const typing = event.target.closest("input:not([type=checkbox], [type=range]), textarea, select");
  const quietMs = event.timeStamp - typedAt;
  const follows = quietMs < BURST_MS && !event.repeat;
  const printable = event.key.length === 1;
  if (printable) {
    [burst, typedAt] = [follows ? burst + event.key : event.key, event.timeStamp];
    clearTimeout(waiting);
  } else if (["Enter", "Tab"].includes(event.key)) {
    if (follows && burst.length >= SHORTEST_BARCODE) endScan(event, burst, typing);
    else if (quietMs < MARKING_MS && event.target.name === "label") event.preventDefault();
    burst = "";
  }
  if (typing) return;
  if (!(printable && barcode)) return press(event, quietMs);
  // A reader types wherever the focus is.
  if (event.key === " ") return;
  barcode.focus();
  search?.select();
  replaced = true;
});
addEventListener("pageshow", () => (replaced = false));
search?.addEventListener("blur", () => (replaced = false));
