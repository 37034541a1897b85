// The legend and caption under the picture.
const cssColors = (ramp) => ramp.filter((_, n) => n % 5 === 0).map((color) => `rgb(${color.join(" ")})`);
const wholeNumbers = (low, high) => Array.from({ length: high - low + 1 }, (_, n) => low + n);

function scaleOf(mode) {
  const [low, high] = scene().ranges[mode], isGain = mode === "gain", baseline = shortName(data.baseline);
  const stride = isGain && high > 3 ? (high % 2 ? high : 2) : 1;
  const gainLabel = (power) => (power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`);
  const ticks = wholeNumbers(low, high).filter((power) => power % stride === 0).map((power) =>
    [(power - low) / (high - low), `${power === low ? "≤ " : power === high ? "≥ " : ""}${isGain ? gainLabel(power) : powerOfTen(power)}`]);
  const ends = isGain ? ["worse", `better than ${baseline}`] : ["less, and better", "more, and worse"];
  return colorScale({ colors: cssColors(rampOf(mode)), ticks, ends });
}

const drawCaption = whenChanged(() => [state.scene, state.show], () => {
  const [title, meaning] = data.captions[state.show], caption = element("p", { class: "note" }, element("strong", {}, `${title}.`), ` ${meaning}`);
  if (state.show === "image") return fill($("legend"), caption);
  const neutral = state.show === "gain" ? ["White: no clear difference", "#f7f7f7"] : ["Black: this little, or none", "#000004"];
  fill($("legend"), scaleOf(state.show), swatches([neutral, ["Grey stripes: no map, for the reason given", "var(--no-map)"]]), caption);
});
