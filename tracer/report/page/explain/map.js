// The image, on which a pixel is chosen.
const drawLegend = whenChanged(() => state.map, () => {
  const { name, url, key, scale, meaning } = data.maps[state.map];
  $("map").src = url;
  fill($("legend"), scale && colorScale(scale), swatches(key), element("p", { class: "note" }, element("strong", {}, `${name}.`), ` ${meaning}`));
});

function drawMap() {
  const [x, y] = data.pixels[state.pixel];
  buttons($("maps"), data.maps.map(({ name }, n) => [n, name]), state.map, (map) => update({ map }));
  drawLegend();
  Object.assign($("ring").style, { left: `${100 * (x + 0.5) / data.width}%`, top: `${100 * (y + 0.5) / data.height}%` });
}

function pixelUnder({ clientX, clientY }) {
  const { left, top, width, height } = $("map").getBoundingClientRect();
  return nearest((clientX - left) / width * data.width - 0.5, (clientY - top) / height * data.height - 0.5);
}

$("map").onpointermove = (event) => {
  if (!state.pin && pixelUnder(event) !== state.pixel) update({ pixel: pixelUnder(event) });
};
$("map").onclick = (event) => update({ pin: state.pin && pixelUnder(event) === state.pixel ? null : data.pixels[pixelUnder(event)] });
$("frame").style.setProperty("--aspect", data.width / data.height);
