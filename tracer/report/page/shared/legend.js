// Keys to colours.

/** A bar of evenly spaced `colors`. Each tick is a place from 0 to 1 and its label; `ends` says what low and high mean. */
function colorScale({ colors, ticks, ends }) {
  const tick = ([place, label]) => element("span", { style: `left: ${100 * place}%; --anchor: ${place === 0 ? 0 : place === 1 ? 100 : 50}%` }, label);
  return element("div", { class: "scale" },
    element("div", { class: "ends" }, element("span", {}, `← ${ends[0]}`), element("span", { class: "roomy" }, "logarithmic scale"),
      element("span", { class: "cramped" }, "log scale"), element("span", {}, `${ends[1]} →`)),
    element("div", { class: "bar", style: `background: linear-gradient(to right, ${colors.join()})` }),
    element("div", { class: "ticks" }, ticks.map(tick)));
}

const swatches = (key) => element("div", { class: "swatches" }, key.map(([label, color]) => element("span", { style: `--color: ${color}` }, label)));
