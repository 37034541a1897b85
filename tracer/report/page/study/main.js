// The page of a study: every change goes through `update`.
let latestUpdate = 0;

async function update(changes = {}) {
  applyChanges(changes);
  recordView(state);
  const ticket = ++latestUpdate;
  document.body.setAttribute("aria-busy", true);
  $("stage").style.setProperty("--aspect", scene().width / scene().height);
  drawControls();
  drawRanking();
  drawCaption();
  drawCurves();
  drawMeasurements();
  await Promise.all(shownEntries().map((entry) => load(entry, [state.show])));
  if (ticket !== latestUpdate) return;
  drawStage();
  await Promise.all(readEntries().map((entry) => load(entry, MODES)));
  if (ticket !== latestUpdate) return;
  drawReadout();
  document.body.setAttribute("aria-busy", false);
}

const everyName = rankedNames(data.level), flag = oneOf([true, false]);
const recordView = followAddress(OPENING, {
  scene: oneOf(sceneNames), spp: oneOf(levels), sampler: oneOf(everyName), against: oneOf(["", ...everyName]), show: oneOf(MODES),
  wipe: numberIn(0, 1), zoom: numberIn(0.01, 1e4), x: numberIn(0, 1), y: numberIn(0, 1), pin: pixelIn, exposure: numberIn(-200, 200),
  fireflies: flag, table: oneOf(data.scenes[0].tables.map(({ topic }) => topic)), counts: flag,
}, update);

addEventListener("resize", () => update({ pointed: null }));
// A browser may put back the values of selectors when it returns to the page.
addEventListener("pageshow", () => update());
