// While a USB stick is being written or read: saying so, and starting nothing else.

const note = Object.assign(document.createElement("p"), { className: "note warn", role: "status" });

// After bench.js, which has by then turned away a second tap on the same form.
addEventListener("submit", (event) => {
  if (note.isConnected) event.preventDefault();
  if (event.defaultPrevented || !event.submitter?.dataset.busy) return;
  // A "Saved" from before must not pass for this one's.
  document.querySelectorAll("main > .note").forEach((old) => (old.style.visibility = "hidden"));
  note.textContent = event.submitter.dataset.busy;
  event.submitter.parentElement.after(note);
  note.scrollIntoView({ block: "nearest" });
});
addEventListener("pageshow", () => note.remove());

// A reload then shows the Transfer page afresh, and neither saves nor takes in a second time.
history.replaceState(null, "", document.querySelector("[data-address]")?.dataset.address);
