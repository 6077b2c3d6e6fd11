// Filling in this device's time, and keeping it current while a password is typed.

const { own, date, time, zone } = document.getElementById("clock").elements;

function tick() {
  date.readOnly = time.readOnly = own.checked;
  if (!own.checked) return;
  // Swedish writes both as the fields want them.
  const now = new Date().toLocaleString("sv-SE", { timeZone: zone.value });
  time.step = 1;
  [date.value, time.value] = now.split(" ");
}

own.addEventListener("change", () => {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if (own.checked && [...zone.options].some(({ value }) => value === timeZone)) zone.value = timeZone;
  tick();
});
zone.addEventListener("change", tick);
own.form.addEventListener("submit", tick);
setInterval(tick, 1000);
own.closest("label").hidden = false;
tick();
