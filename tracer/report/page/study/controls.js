// Buttons, selectors and keys.
const ZOOM_STEP = Math.SQRT2, WIPE_STEP = 0.05;
const sceneNames = data.scenes.map(({ name }) => name);

const drawChoices = whenChanged(() => state.spp, () => {
  const options = () => rankedNames(state.spp).map((name) => new Option(shortName(name), name));
  fill($("sampler"), options());
  fill($("rival"), new Option("nothing", ""), options());
});

function drawControls() {
  const modeLabels = { image: "Image", variance: data.metric.label, gain: "Gain", error: "Error" };
  drawChoices();
  buttons($("counts"), levels.map((level) => [level, level || "equal time"]), state.spp, (spp) => update({ spp }));
  buttons($("modes"), Object.entries(modeLabels), state.show, (show) => update({ show }));
  for (const [id, value] of Object.entries({ scene: state.scene, sampler: state.sampler, rival: state.against, exposure: state.exposure })) {
    // Setting even the same value would disturb an open selector.
    if ($(id).value !== String(value)) $(id).value = value;
  }
  $("fireflies").checked = state.fireflies;
  $("every-count").checked = state.counts;
  $("exposure").disabled = state.show !== "image";
  $("stops").textContent = `${state.exposure < 0 ? "−" : "+"}${Math.abs(state.exposure).toFixed(1)}`;
}

fill($("scene"), sceneNames.map((name) => new Option(name, name)));
$("scene-choice").hidden = sceneNames.length === 1;
$("every-count-choice").hidden = levels.length === 1;
Object.assign($("exposure"), { min: data.exposure - EXPOSURE_REACH, max: data.exposure + EXPOSURE_REACH });

$("scene").onchange = ({ target }) => update({ scene: target.value });
$("sampler").onchange = ({ target }) => update({ sampler: target.value });
$("rival").onchange = ({ target }) => update({ against: target.value });
$("fireflies").onchange = ({ target }) => update({ fireflies: target.checked });
$("every-count").onchange = ({ target }) => update({ counts: target.checked });
$("exposure").oninput = ({ target }) => update({ exposure: Number(target.value) });
$("zoom-in").onclick = () => update(moved(ZOOM_STEP));
$("zoom-out").onclick = () => update(moved(1 / ZOOM_STEP));
$("fit").onclick = () => update(FITTED);
$("release").onclick = () => update({ pin: null });

/** Each gives the changes that its key makes. */
const KEYS = {
  arrowright: () => ({ sampler: neighbour(1) }),
  arrowleft: () => ({ sampler: neighbour(-1) }),
  "shift arrowleft": () => nudged(-1, 0),
  "shift arrowright": () => nudged(1, 0),
  "shift arrowup": () => nudged(0, -1),
  "shift arrowdown": () => nudged(0, 1),
  "[": () => ({ spp: stepAmong(levels, state.spp, -1) }),
  "]": () => ({ spp: stepAmong(levels, state.spp, 1) }),
  "+": () => moved(ZOOM_STEP),
  "=": () => moved(ZOOM_STEP),
  "-": () => moved(1 / ZOOM_STEP),
  ",": () => ({ wipe: state.wipe - WIPE_STEP }),
  ".": () => ({ wipe: state.wipe + WIPE_STEP }),
  b: () => ({ exposure: state.exposure + 0.5 }),
  d: () => ({ exposure: state.exposure - 0.5 }),
  f: () => ({ fireflies: !state.fireflies }),
  p: () => ({ pin: state.pin ? null : state.pointed ?? pixelAt(stageMiddle()) }),
  r: () => FITTED,
  s: () => ({ scene: sceneNames[(sceneNames.indexOf(state.scene) + 1) % sceneNames.length] }),
  w: () => ({ against: state.against ? "" : naturalRival(state.sampler, state.spp), wipe: 0.5 }),
  escape: () => ({ pin: null }),
  0: () => ({ sampler: REFERENCE }),
};
for (const show of MODES) KEYS[show[0]] = () => ({ show });
for (let n = 1; n <= 9; n++) KEYS[n] = () => ({ sampler: rankedNames(state.spp)[n - 1] ?? state.sampler });
onKeys(Object.fromEntries(Object.entries(KEYS).map(([key, changes]) => [key, () => update(changes())])));
