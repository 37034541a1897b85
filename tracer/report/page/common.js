// What all pages share. Each defines `update(changes)`. Users' names only ever go into textContent.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const colors = new Map(data.colors);
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

async function inflate(text) {
  const compressed = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpack(text) {
  const planes = await inflate(text), bytes = new Uint8Array(planes.length), count = planes.length / 4;
  for (let plane = 0; plane < 4; plane++) for (let n = 0; n < count; n++) bytes[4 * n + plane] = planes[plane * count + n];
  return new Float32Array(bytes.buffer);
}

/** A cleared context that counts in CSS pixels, as sharp as the screen. */
function contextOf(canvas) {
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function buttons(id, labels, current, choose) {
  const holder = $(id);
  while (holder.children.length > labels.length) holder.lastChild.remove();
  labels.forEach((label, n) => {
    const button = holder.children[n] ?? holder.appendChild(document.createElement("button"));
    button.textContent = label;
    button.ariaPressed = n === current;
    button.style.setProperty("--color", colors.get(label) ?? "#ccc");
    button.onclick = () => update(choose(n));
  });
}

/** Each action returns the changes for its key. */
function onKeys(actions) {
  addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()], steersControl = event.key.startsWith("Arrow") && event.target.matches("select, input");
    if (!action || steersControl || event.metaKey || event.ctrlKey !== event.altKey) return;
    event.preventDefault();
    update(action());
  });
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0], sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const key = (row) => JSON.parse(row.cells[heading.cellIndex].dataset.key);
  const order = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
  body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
}
for (const heading of document.querySelectorAll("th")) {
  heading.onclick = () => sortBy(heading);
  heading.onkeydown = (event) => event.key === "Enter" && sortBy(heading);
}
