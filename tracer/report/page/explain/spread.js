// The pixel's value in each replicate, for every sampler.
function estimatesOf(draw) {
  const replicates = draw.estimates.length / data.pixels.length;
  return [...draw.estimates.subarray(state.pixel * replicates, (state.pixel + 1) * replicates)];
}

const absenceOf = (sampler) => (drawOf(sampler, state.spp) ? null : `${samplers.get(sampler).short} cannot make ${state.spp} samples.`);

function spreadRow(sampler, place) {
  const isChosen = sampler === state.sampler, absence = absenceOf(sampler);
  const row = (...cells) => element("tr", { "aria-current": isChosen && "true" }, element("th", { scope: "row", class: "words" }, samplerLabel(sampler)), cells);
  if (absence) return row(element("td", { colspan: 2, class: "words note" }, absence));
  const draw = drawOf(sampler, state.spp), values = estimatesOf(draw);
  const dots = values.map((value, n) => shape("circle", { cx: place(value), cy: n ? 14 + 3 * (n % 5 - 2) : 14, r: isChosen && !n ? 5 : 3, class: isChosen && !n && "ringed" }));
  return row(element("td", { class: "strip" }, shape("svg", { style: `--color: ${colorOf(sampler)}` }, shape("line", { x1: place(means[state.pixel]), x2: place(means[state.pixel]), y2: "100%" }), dots.reverse())),
    element("td", {}, draw.deviations[state.pixel]));
}

/** All counts share one scale, so that the spread is seen to shrink. */
function drawSpread() {
  const mean = means[state.pixel], values = data.draws.flatMap(estimatesOf), errors = values.map((value) => Math.abs(value - mean)).sort((a, b) => a - b);
  const reach = Math.max(1.2 * errors[Math.floor(0.97 * errors.length)], 1e-3 * Math.abs(mean)) || 1;
  const low = Math.max(mean - reach, Math.min(0, ...values)), high = mean + reach;
  const place = (value) => `${2 + 96 * clamp((value - low) / (high - low), 0, 1)}%`;
  const ticks = [low, high].map((value) => element("span", {}, figure(value)));
  $("spread-title").textContent = `The pixel’s value, ${figure(mean)}, as several replicates find it`;
  fill($("spread"),
    element("thead", {}, element("tr", {}, element("th", { class: "words" }, "sampler"), element("th", {}, element("div", { class: "values" }, ticks)), element("th", {}, "deviation"))),
    element("tbody", {}, names.map((sampler) => spreadRow(sampler, place))));
}
