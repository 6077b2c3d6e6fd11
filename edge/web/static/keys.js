// Keyboard shortcuts, and telling them from a barcode reader, which types faster than a person.

const BURST_MS = 90;
const SHORTEST_BARCODE = 3;

let burst = ""; // What has been typed since the last pause.
let typedAt = -Infinity;
let waiting;

const shortcut = (key) =>
  [...document.querySelectorAll("[data-key]")].find((control) =>
    control.dataset.key.toLowerCase().split(" ").includes(key.toLowerCase()),
  );

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  const barcode = document.querySelector("[data-barcode]");
  const typing = event.target.closest("input:not([type=checkbox]), textarea, select");
  const printable = event.key.length === 1;
  const follows = event.timeStamp - typedAt < BURST_MS && !event.repeat;
  if (printable) {
    [burst, typedAt] = [follows ? burst + event.key : event.key, event.timeStamp];
    clearTimeout(waiting);
  } else if (["Enter", "Tab"].includes(event.key) && follows) {
    clearTimeout(waiting);
    if (!typing) return event.preventDefault(); // It would press whatever has the focus.
    if (typing === barcode && barcode.type === "search") {
      if (burst.length >= SHORTEST_BARCODE && !barcode.dataset.fresh) barcode.value = burst;
      event.preventDefault();
      return barcode.form.requestSubmit();
    }
  }
  if (typing) return;
  if (printable && barcode) {
    // A reader types wherever the focus is, and a scan takes the place of the one before.
    if (event.key === " ") return;
    barcode.focus();
    if (barcode.type === "search") {
      barcode.select();
      barcode.dataset.fresh = "true";
    }
    return;
  }
  const control = shortcut(event.key);
  if (!control) return;
  event.preventDefault();
  // A key held down must not label cells that the reviewer has not seen.
  if (event.repeat && control.type === "submit") return;
  if (!printable || event.repeat) control.click();
  else if (!follows && !control.disabled) waiting = setTimeout(() => control.click(), BURST_MS);
});
