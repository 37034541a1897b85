// Building the page. Users' names only ever become text nodes and attribute values.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const samplers = new Map(data.samplers.map((sampler) => [sampler.name, sampler]));
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const isPresent = (child) => child !== null && child !== undefined && child !== false;

function furnished(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(isPresent));
  return node;
}
const element = (tag, attributes = {}, ...children) => furnished(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) => furnished(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces the contents. The keyboard's focus passes to the control with the same `data-control`. */
function fill(holder, ...children) {
  const focused = holder.contains(document.activeElement) && document.activeElement.dataset.control;
  holder.replaceChildren(...children.flat().filter(isPresent));
  [...holder.querySelectorAll("[data-control]")].find((control) => control.dataset.control === focused)?.focus({ preventScroll: true });
}

/** A function that draws only when what it depends on has changed, so that panning rebuilds no table. */
function whenChanged(dependencies, draw) {
  let drawn;
  return () => {
    const current = JSON.stringify(dependencies());
    if (current !== drawn) draw();
    drawn = current;
  };
}

/** One of several choices, each a value and its label. They are kept in place, so that no click is lost. */
function buttons(holder, choices, current, choose) {
  if (!holder.children.length) holder.append(...choices.map(([value, label]) => element("button", { onclick: () => choose(value) }, label)));
  choices.forEach(([value], n) => holder.children[n].setAttribute("aria-pressed", value === current));
}

/** A long name may wrap where its parts meet. */
const breakable = (name) => name.split(/(?=[+:=,_])/).flatMap((part) => [element("wbr"), part]).slice(1);

/** By its short name, unless other words are given. */
function samplerLabel(name, words) {
  const { short = name, color = "#c3c8cf", role } = samplers.get(name) ?? {};
  return element("span", { class: "sampler", style: `--color: ${color}`, title: name },
    element("span", {}, breakable(words ?? short), role && " ", role && element("small", {}, role)));
}

/** A cleared context that counts in CSS pixels, as sharp as the screen. */
function contextOf(canvas) {
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
