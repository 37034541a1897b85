// The page of an explanation: every change goes through `update`.
const drawTables = whenChanged(() => [state.sampler, document.body.clientWidth], () => {
  data.tables.forEach((table, n) => drawTable($("tables").children[n] ?? $("tables").appendChild(element("div")), table, state.sampler));
});

function drawControls() {
  buttons($("samplers"), names.map((name) => [name, samplerLabel(name)]), state.sampler, (sampler) => update({ sampler }));
  buttons($("counts"), counts.map((count) => [count, count]), state.spp, (spp) => update({ spp }));
  $("position").textContent = `Pixel ${data.pixels[state.pixel].join(", ")}${state.pin ? ", pinned" : ""}`;
  $("hint").textContent = absenceOf(state.sampler) ?? (state.pin ? "Click or tap it again to unpin." : "Point at the image; click or tap to pin.");
}

function update(changes = {}) {
  const moves = ["sampler", "spp"].some((name) => name in changes && changes[name] !== state[name]) && !matchMedia("(prefers-reduced-motion)").matches;
  Object.assign(motion, moves ? { from: motion.shown, started: performance.now() } : { started: -Infinity });
  Object.assign(state, changes);
  if (state.pin) state.pixel = nearest(...state.pin);
  recordView(state);
  drawControls();
  drawMap();
  drawShares();
  drawPairs();
  drawSpread();
  drawTables();
}

function step(across, down) {
  const [x, y] = data.pixels[state.pixel], [wide, tall] = data.spacing;
  update({ pin: data.pixels[nearest(x + across * wide, y + down * tall)] });
}

const nextSampler = (by) => update({ sampler: names.at((names.indexOf(state.sampler) + by) % names.length) });
onKeys({
  arrowleft: () => nextSampler(-1),
  arrowright: () => nextSampler(1),
  "shift arrowleft": () => step(-1, 0),
  "shift arrowright": () => step(1, 0),
  "shift arrowup": () => step(0, -1),
  "shift arrowdown": () => step(0, 1),
  "[": () => update({ spp: stepAmong(counts, state.spp, -1) }),
  "]": () => update({ spp: stepAmong(counts, state.spp, 1) }),
  m: () => update({ map: (state.map + 1) % data.maps.length }),
  p: () => update({ pin: state.pin ? null : data.pixels[state.pixel] }),
  escape: () => update({ pin: null }),
  ...Object.fromEntries(names.slice(0, 9).map((sampler, n) => [n + 1, () => update({ sampler })])),
});

$("pairs").style.setProperty("--pairs", panels.length);
const recordView = followAddress(OPENING, { map: oneOf([...data.maps.keys()]), sampler: oneOf(names), spp: oneOf(counts), pin: pixelIn }, update);
addEventListener("resize", () => update());
