// What is on show, and the rules that keep it consistent.
const REFERENCE = "reference", MODES = ["image", "variance", "gain", "error"], EXPOSURE_REACH = 10;
const FITTED = { zoom: 1, x: 0.5, y: 0.5 };

const standingAt = (level) => data.standings.find((standing) => standing.level === level);
const rankedNames = (level) => [...standingAt(level).rows.map((row) => row.sampler), REFERENCE];

/** The baseline, unless that is the sampler itself. */
const naturalRival = (sampler, level) => (sampler === data.baseline ? rankedNames(level).find((name) => name !== sampler) : data.baseline);

const winner = rankedNames(data.level)[0];
const OPENING = {
  scene: data.scenes[0].name, spp: data.level, sampler: winner, against: naturalRival(winner, data.level), show: "image",
  wipe: 0.5, ...FITTED, pin: null, exposure: data.exposure, fireflies: false, table: data.scenes[0].tables[0].topic, counts: false,
};
/** `x` and `y` are the middle of the view, in fractions of the image, and `zoom` is relative to the fit. So a view outlasts its window. */
const state = { ...OPENING, pointed: null };

const scene = () => data.scenes.find(({ name }) => name === state.scene);
const levels = data.standings.map(({ level }) => level);
const budget = (level) => (level ? `${level} spp` : "equal time");
const shortName = (name) => samplers.get(name)?.short ?? name;
const entryOf = (name) => (name === REFERENCE ? scene().reference : scene().entries.find(({ sampler, level }) => sampler === name && level === state.spp));

/** Left and right. A gain map is itself the comparison with the baseline, so it needs no wipe against that. */
function shownEntries() {
  const wipes = state.against && !(state.show === "gain" && state.against === data.baseline);
  return (wipes ? [state.sampler, state.against] : [state.sampler]).map(entryOf);
}

function applyChanges(changes) {
  const before = { ...state };
  if (changes.scene && changes.scene !== state.scene) Object.assign(state, FITTED, { pin: null, pointed: null });
  if (["zoom", "x", "y"].some((name) => name in changes)) state.pointed = null;
  Object.assign(state, changes);
  if (state.sampler === state.against) {
    // Choosing the one on the other side swaps them.
    if (before.sampler !== state.sampler) state.against = before.sampler;
    else state.sampler = before.against || naturalRival(state.against, state.spp);
  }
  state.exposure = clamp(state.exposure, data.exposure - EXPOSURE_REACH, data.exposure + EXPOSURE_REACH);
  state.wipe = clamp(state.wipe, 0, 1);
  if (state.pin && !isInside(state.pin)) state.pin = null;
}

const isInside = ([x, y]) => x >= 0 && y >= 0 && x < scene().width && y < scene().height;

/** The next in the ranking that is not already on the other side. */
function neighbour(step) {
  const names = rankedNames(state.spp).filter((name) => name !== state.against);
  return names.at((names.indexOf(state.sampler) + step) % names.length);
}
