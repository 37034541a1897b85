// The view, kept in the address so that it can be bookmarked and comes back with the Back button.
const ADDRESS_MILLISECONDS = 350; // Browsers refuse to change an address much more often.

// Each reader turns text into a value, or into undefined if the text is no longer, or never was, valid.
const oneOf = (values) => (text) => values.find((value) => String(value) === text);
const numberIn = (low, high) => (text) => (text.trim() && Number.isFinite(Number(text)) ? clamp(Number(text), low, high) : undefined);
const pixelIn = (text) => (/^\d+,\d+$/.test(text) ? text.split(",").map(Number) : undefined);

/** Shows the view that the address names, now and whenever it changes. Returns the function that records one. */
function followAddress(defaults, readers, show) {
  const written = (value) => String(typeof value === "number" ? Number(value.toFixed(4)) : value);
  let wanted, resting = false;

  function read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const values = Object.entries(readers).map(([name, reader]) => [name, (given.has(name) ? reader(given.get(name)) : undefined) ?? defaults[name]]);
    show(Object.fromEntries(values));
  }

  function write() {
    resting = wanted !== location.hash.slice(1);
    if (!resting) return;
    history.replaceState(null, "", wanted ? `#${wanted}` : location.href.split("#")[0]);
    setTimeout(write, ADDRESS_MILLISECONDS);
  }

  addEventListener("hashchange", read);
  addEventListener("beforeunload", write);
  queueMicrotask(read);
  return (state) => {
    const changed = Object.keys(readers).filter((name) => written(state[name]) !== written(defaults[name]));
    wanted = String(new URLSearchParams(changed.map((name) => [name, written(state[name])]))).replaceAll("%2C", ",");
    if (!resting) write();
  };
}
