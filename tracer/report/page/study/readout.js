// Every sampler's values at the pixel that is pinned or pointed at.
const READ_MAPS = ["variance", "gain", "error"];
const readPixel = () => state.pin ?? state.pointed;
const readEntries = () => (readPixel() ? rankedNames(state.spp).map(entryOf) : []);

function readoutRows(entry, pixel) {
  const current = { "aria-current": entry.sampler === state.sampler && "true" };
  const name = element("th", { scope: "row", class: "words" }, samplerLabel(entry.sampler));
  if (entry.absence) return element("tbody", {}, element("tr", current, name, element("td", { colspan: 3, class: "note", title: entry.absence }, "no image at this count")));
  const cell = (mode) => element("td", { title: entry.missing[mode] }, entry.missing[mode] ? "–" : figure(valueAt(entry, mode, pixel)) + (mode === "gain" ? "×" : ""));
  const radiance = [..."RGB"].map((letter, channel) => `${letter} ${figure(valueAt(entry, "image", pixel, channel))}`).join("\u2003");
  return element("tbody", {}, element("tr", current, name, READ_MAPS.map(cell)),
    element("tr", { class: "radiance", ...current }, element("td", { colspan: 4 }, radiance)));
}

const drawReadout = whenChanged(() => [state.scene, state.spp, state.sampler, state.pin, readPixel(), innerWidth], () => {
  const pixel = readPixel();
  $("position").textContent = pixel ? `Pixel ${pixel.join(", ")}${state.pin ? ", pinned" : ""}` : "Pixel";
  $("release-holder").hidden = !state.pin;
  $("pixel-panel").style.minHeight = "";
  if (!pixel) return fill($("readout"), element("p", { class: "note invitation" }, "Point at the picture to read every sampler’s values there. Click or tap to pin the pixel."));
  const headings = READ_MAPS.map((mode) => element("th", { scope: "col", title: data.pixelColumns[mode][1] }, data.pixelColumns[mode][0]));
  fill($("readout"),
    element("table", {}, element("thead", {}, element("tr", {}, element("th", { class: "words" }, "sampler"), headings)), readEntries().map((entry) => readoutRows(entry, pixel))),
    element("dl", { class: "definitions" }, [...READ_MAPS, "image", "none"].map((mode) =>
      element("div", {}, element("dt", {}, data.pixelColumns[mode][0]), element("dd", {}, data.pixelColumns[mode][1])))));
  // Pinning is deliberate, so then the page may make room for every sampler.
  if (state.pin) $("pixel-panel").style.minHeight = `${$("readout").offsetTop - $("pixel-panel").offsetTop + $("readout").offsetHeight + 14}px`;
});
