// The verdict and the ranking at the count on show, for all scenes together.
const CROWDED_ROWS = 8;

function gainAxis(rows) {
  const gains = rows.filter((row) => row.gain && !row.remark).map((row) => row.gain);
  // One vast interval must not squeeze the rest, so each counts only as far as twice its value.
  const low = Math.min(1, ...gains.map(([value, end]) => Math.max(end ?? value, value / 2)));
  const high = Math.max(1.5, ...gains.map(([value, , end]) => Math.min(end ?? value, value * 2))) * 1.02;
  const step = high / low < 2.2 ? 1.5 : 2 ** Math.ceil(Math.log2(high / low) / 3);
  const ticks = wholeNumbers(-3, 3).map((power) => step ** power).filter((tick) => tick >= low && tick <= high);
  return { ticks, place: (gain) => 100 * clamp(Math.log(gain / low) / Math.log(high / low), 0, 1) };
}

function barCell({ sampler, gain }, { place }) {
  const stretch = (kind, ...ends) => element("span", { class: kind, style: `left: ${place(Math.min(...ends))}%; right: ${100 - place(Math.max(...ends))}%` });
  const [value, low, high] = gain ?? [1];
  return element("td", { class: "bars", style: `--color: ${samplers.get(sampler).color}` },
    element("div", {}, stretch("from-baseline", 1, value), stretch("unity", 1), low < high && stretch("interval", low ?? value, high)));
}

function rankingRow(row, axis) {
  const { sampler, rank, text, remark, explanation } = row;
  const figures = remark ? [element("td", { class: "remark", colspan: 2 }, remark)] : [barCell(row, axis), element("td", { class: "gain" }, text)];
  return element("tr", { "aria-current": sampler === state.sampler && "true", title: explanation, onclick: () => update({ sampler }) },
    element("td", { class: "words" }, rank),
    element("th", { scope: "row", class: "words" }, element("button", { "data-control": sampler }, samplerLabel(sampler))), figures);
}

// Every count's verdict holds its room unseen, so that the picture stays put while counts are flipped.
$("verdict").append(...data.standings.map(({ verdict: [answer, reservations] }) =>
  element("p", { class: "spacer" }, element("span", { class: "answer" }, answer), element("span", { class: "reservations" }, reservations))));

const drawRanking = whenChanged(() => [state.spp, state.sampler], () => {
  const { rows, verdict: [answer, reservations], note } = standingAt(state.spp), axis = gainAxis(rows);
  const ticks = axis.ticks.map((tick) => element("span", { class: "tick", style: `left: ${axis.place(tick)}%` }, tick < 1 ? `1/${1 / tick}` : `${tick}×`));
  [$("answer").textContent, $("reservations").textContent] = [answer, reservations];
  $("ranking-title").textContent = `Ranking at ${budget(state.spp)}${data.scenes.length > 1 ? `, over all ${data.scenes.length} scenes` : ""}`;
  $("ranking").classList.toggle("crowded", rows.length > CROWDED_ROWS);
  fill($("ranking"),
    element("thead", {}, element("tr", {}, element("th", { "aria-label": "rank" }, "#"), element("th", { class: "words" }, "sampler"),
      element("th", { class: "bars", "aria-label": "95% interval" }, element("div", {}, ticks)), element("th", {}, "gain"))),
    element("tbody", {}, rows.map((row) => rankingRow(row, axis))));
  fill($("ranking-note"), element("strong", {}, "Gain"), ` ${note}`);
});
